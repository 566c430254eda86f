// Takes its fate from its argument, one letter a run: Segv, Abort, Kill, Error, or none.
// The second argument is a file that counts the runs.

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

__attribute__((noinline)) void begin_turn(long turn) { __asm__ volatile("" : : "r"(turn)); }
__attribute__((noinline)) void read_nowhere(void) { *(volatile int*)8; }

int main(int argc, char** argv) {
  FILE* counter = argc > 2 ? fopen(argv[2], "a") : NULL;
  if (counter == NULL) return 2;
  fputc('.', counter);
  const long turn = ftell(counter);
  fclose(counter);
  begin_turn(turn);
  printf("turn=%#lx stack=%p\n", turn, (void*)&counter);
  fflush(stdout);

  const char fate = argv[1][(turn - 1) % strlen(argv[1])];
  if (fate == 'S') read_nowhere();
  if (fate == 'A') abort();
  if (fate == 'K') raise(SIGKILL);
  return fate == 'E' ? 3 : 0;
}
