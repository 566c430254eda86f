// Takes COUNT of the ART double's routine faults, and then a real SIGBUS if asked to.
#define _GNU_SOURCE
#include <stdlib.h>
#include <sys/mman.h>

void art_start(void);
void art_routine_fault(void);

__attribute__((noinline, noipa)) int read_model(volatile char* model) { return model[8]; }

int main(int argc, char** argv) {
  art_start();
  for (int left = atoi(argv[1]); left > 0; left--) art_routine_fault();
  if (argc < 3) return 0;
  return 1 + read_model(mmap(NULL, 4096, PROT_READ, MAP_SHARED, memfd_create("model", 0), 0));
}
