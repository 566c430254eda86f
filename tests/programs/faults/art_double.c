// A double of ART's fault handling, built as libart.so. Like ART it mends its own SIGBUS faults,
// and calls an exported hook for any other before the fault goes on to the default action.
#define _GNU_SOURCE
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

static int file;
static volatile char* page;

__attribute__((noinline, noipa)) void art_sigsegv_fault(void) {}
__attribute__((noinline, noipa)) void art_sigbus_fault(void) {}

static void handler(int number, siginfo_t* info, void* context) {
  if (number == SIGBUS && info->si_addr == page && ftruncate(file, 4096) == 0) return;
  number == SIGBUS ? art_sigbus_fault() : art_sigsegv_fault();
  signal(number, SIG_DFL);
  raise(number);
}

void art_start(void) {
  struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO};
  sigaction(SIGBUS, &action, NULL);
  sigaction(SIGSEGV, &action, NULL);
  file = memfd_create("heap", 0);
  page = mmap(NULL, 4096, PROT_READ, MAP_SHARED, file, 0);
}

void art_routine_fault(void) {
  if (ftruncate(file, 0) == 0) (void)*page;
}
