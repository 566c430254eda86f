// Faults that meet a handler. The first argument says what the handler does.
#define _GNU_SOURCE
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define KEEP __attribute__((noinline, noipa))

static const char* mode;
static sigjmp_buf recovery;
static volatile int recovering, reported;
static char* page;

static int is(const char* name) { return strcmp(mode, name) == 0; }

KEEP void first_fault(void) { *(volatile int*)0x18 = 1; }
KEEP void fault_in_handler(void) { *(volatile int*)0x28 = 1; }
KEEP void survived_fault(void) { *(volatile int*)0x38 = 1; }

static void* reporter(void* unused) {
  while (!reported) usleep(1000);
  abort();
}

static void handler(int number) {
  static int depth;
  if (recovering) siglongjmp(recovery, 1);
  if (is("mend")) {
    mprotect(page, 4096, PROT_READ | PROT_WRITE);
    return;
  }
  if (is("nested") && depth++ == 0) fault_in_handler();
  if (is("abort") || is("nested")) abort();
  if (is("exit") || is("jump-then-exit")) _exit(1);
  if (is("kill")) kill(getpid(), SIGKILL);
  if (is("other-thread"))
    for (reported = 1;;) pause();
  signal(number, SIG_DFL);
  if (is("raise")) raise(number);
}

int main(int argc, char** argv) {
  mode = argv[1];
  struct sigaction action = {.sa_handler = handler, .sa_flags = is("nested") ? SA_NODEFER : 0};
  sigaction(SIGSEGV, &action, NULL);
  pthread_t thread;
  if (is("other-thread")) pthread_create(&thread, NULL, reporter, NULL);
  if (is("mend")) {
    page = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *(volatile char*)page = 1;
    return 0;
  }
  if (strncmp(mode, "jump", 4) == 0) {
    recovering = 1;
    if (!sigsetjmp(recovery, 1)) survived_fault();
    recovering = 0;
    if (is("jump")) return 0;
    if (is("jump-then-abort")) abort();
  }
  first_fault();
  return 0;
}
