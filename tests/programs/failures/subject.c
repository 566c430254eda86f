// A process to inject failures around. It calls `step` until a file tells it what to do next:
// `step` makes an idle one call it once, `nothing` shows that it runs by vanishing,
// `end` makes it call `step` once more and print "done", and `crash` makes it fault.
//
// usage: subject idle | steady | threads | forks | vforks
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *mode;

__attribute__((noinline)) int step(int number) {
  __asm__ volatile("");
  return number + 1;
}

__attribute__((noinline)) void fault(void) { *(volatile int *)0x10 = 1; }

static void have_a_child(void) {
  int shares_memory = !strcmp(mode, "vforks");
  pid_t child = shares_memory ? vfork() : fork();
  if (child == 0) _exit(shares_memory ? 0 : step(-1));
  int status = 0;
  if (waitpid(child, &status, 0) != child || status != 0) printf("child harmed: %#x\n", status);
}

static void *work(void *unused) {
  for (int number = 0;; number = step(number)) {
    if (strcmp(mode, "threads")) have_a_child();
    usleep(2000);
  }
  return unused;
}

int main(int argc, char **argv) {
  mode = argc > 1 ? argv[1] : "steady";
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  setvbuf(stdout, NULL, _IONBF, 0);
  alarm(600);
  // A memory map as long as an app's. stages.py needs one that dbgctl reads with a command.
  for (int left = 400; left--;) mmap(NULL, 1, left % 2, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  int workers = !strcmp(mode, "threads") ? 16 : strstr(mode, "forks") ? 3 : 0;
  for (pthread_t thread; workers--;) pthread_create(&thread, NULL, work, NULL);
  printf("ready %d\n", getpid());
  for (int number = 0; access("end", F_OK); number++) {
    if (!access("crash", F_OK)) fault();
    if (!unlink("step") || strcmp(mode, "idle")) step(number);
    unlink("nothing");
    usleep(20000);
  }
  step(0);
  puts("done");
  return 0;
}
