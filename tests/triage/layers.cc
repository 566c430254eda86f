// Crashes three calls deep, inside an inlined function. Its handler prints a tombstone.
#include <dlfcn.h>
#include <execinfo.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

namespace model {

__attribute__((always_inline)) inline int load(volatile int* cell) { return *cell; }
__attribute__((noinline)) int dense(volatile int* weights) { return load(weights + 4) + 1; }
__attribute__((noinline)) int layer(volatile int* weights) { return dense(weights) * 3; }
__attribute__((noinline)) int forward(volatile int* weights) { return layer(weights) - 2; }

}  // namespace model

static void print_tombstone(int, siginfo_t* info, void*) {
  void* stack[16];
  int depth = backtrace(stack, 16);
  printf("pid: %d, tid: %d, name: layers  >>> layers <<<\n", getpid(), getpid());
  printf("signal 11 (SIGSEGV), code 1 (SEGV_MAPERR), fault addr %p\nbacktrace:\n", info->si_addr);
  for (int i = 2; i < depth; i++) {  // after this handler and the kernel's trampoline
    Dl_info module;
    dladdr(stack[i], &module);
    uintptr_t pc = (uintptr_t)stack[i] - (uintptr_t)module.dli_fbase - (i > 2);
    printf("      #%02d pc %016lx  %s\n", i - 2, pc, module.dli_fname);
  }
  fflush(stdout);
  _exit(0);
}

int main(int argc, char**) {
  if (argc > 1) {
    struct sigaction action = {};
    action.sa_sigaction = print_tombstone;
    action.sa_flags = SA_SIGINFO;
    sigaction(SIGSEGV, &action, nullptr);
  }
  return model::forward(nullptr) + 1;
}
