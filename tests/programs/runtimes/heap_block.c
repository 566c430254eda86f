// Writes to a heap block, and with an argument reads it again after it was freed.

#include <stdio.h>
#include <stdlib.h>

volatile int* block;

void allocated(void) {}

int main(int argc, char** argv) {
  block = malloc(32);
  allocated();
  *block = 7;
  printf("%zu bits\n", 8 * sizeof block);
  fflush(stdout);
  free((void*)block);
  return argc > 1 ? *block : 0;
}
