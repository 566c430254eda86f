// Ends in the way that its argument names, and prints what a debugger could have changed.
// With a second argument it first waits for a file of that name.
#define _GNU_SOURCE
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static char *self;
static __thread volatile int handled;
static volatile int sink;

__attribute__((noinline)) int step(int number) {
  __asm__ volatile("");
  return number + 1;
}

__attribute__((noinline)) void fault(void) { *(volatile int *)0x10 = step(41); }

static void handle(int number) { handled++; }

static void leave(int number) { _exit(128 + number); }

static void send_again(int number) { signal(number, SIG_DFL), raise(number); }

static sigjmp_buf safety;

static void jump_back(int number) { siglongjmp(safety, 1); }

static void recover(void) {
  signal(SIGSEGV, jump_back);
  if (!sigsetjmp(safety, 1)) fault();
}

static void on_threads(int count, void *(*work)(void *)) {
  pthread_t threads[count];
  for (int i = 0; i < count; i++) pthread_create(&threads[i], NULL, work, NULL);
  for (int i = 0; i < count; i++) pthread_join(threads[i], NULL);
}

static void in_a_child(void (*work)(void)) {
  pid_t child = fork();
  if (child == 0) work(), _exit(0);
  int status = 0;
  waitpid(child, &status, 0);
  if (status) printf("a child died of signal %d\n", WTERMSIG(status));
}

static void call_step(void) { sink = step(sink); }

static void *forking(void *unused) {
  for (int left = 12; left--; call_step()) in_a_child(call_step);
  return unused;
}

static void *raising(void *unused) {
  for (int left = 5; left--; call_step()) raise(SIGBUS), raise(SIGUSR1), raise(SIGRTMIN + 9);
  printf("handled %d\n", handled);
  return unused;
}

static void *stepping(void *unused) { return call_step(), unused; }

static void *idle(void *unused) { return unused; }

static void *churning(void *unused) {
  for (;;) on_threads(1, idle);
  return unused;
}

static void *outliving(void *crash) {
  usleep(300000);
  if (crash) fault();
  printf("%d\n", step(1));
  return NULL;
}

static void *replacing(void *unused) {
  execl(self, self, "status", NULL);
  return unused;
}

static void leave_main(void *crash) {
  pthread_t thread;
  pthread_create(&thread, NULL, outliving, crash);
  pthread_exit(NULL);
}

static void print_dispositions(void) {
  sigset_t blocked;
  sigprocmask(SIG_BLOCK, NULL, &blocked);
  // The first three depend on whether the tests run under nohup or in the background.
  for (int number = SIGQUIT + 1; number < 32; number++) {
    struct sigaction action;
    sigaction(number, NULL, &action);
    if (action.sa_handler == SIG_IGN) printf("%d is ignored\n", number);
    if (sigismember(&blocked, number)) printf("%d is blocked\n", number);
  }
}

static void write_to_a_closed_pipe(void) {
  int ends[2];
  if (!pipe(ends) && !close(ends[0])) printf("wrote %d\n", (int)write(ends[1], "x", 1));
}

int main(int argc, char **argv) {
  self = argv[0];
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  setvbuf(stdout, NULL, _IOLBF, 0);
  alarm(600);
  signal(SIGBUS, handle), signal(SIGUSR1, handle), signal(SIGRTMIN + 9, handle);
  printf("%s\n", argv[1]);
  while (argc > 2 && access(argv[2], F_OK)) usleep(10000);
#define ON(name) if (!strcmp(argv[1], name))
  ON("status") return step(2);
  ON("closed-pipe") print_dispositions(), write_to_a_closed_pipe();
  ON("forks") on_threads(4, forking);
  ON("signals") on_threads(3, raising);
  ON("busy") for (;;) call_step();
  ON("threads") for (int left = 4; left--;) on_threads(4, stepping);
  ON("churn") on_threads(100, churning);
  ON("some-churn") on_threads(8, churning);
  ON("main-leaves") leave_main(NULL);
  ON("main-leaves-crash") leave_main(argv);
  ON("exec") replacing(NULL);
  ON("thread-exec") on_threads(1, replacing);
  ON("fault") fault();
  ON("handler-exits") signal(SIGSEGV, leave), fault();
  ON("handler-raises") signal(SIGSEGV, send_again), fault();
  ON("recovers") return recover(), 3;
  ON("keeps-recovering") for (;;) recover(), usleep(500);
  ON("abort") step(41), abort();
  ON("child-faults") in_a_child(fault);
  ON("use-after-free") {
    char *volatile block = malloc(8);
    free(block);
    return *block;
  }
  return 0;
}
