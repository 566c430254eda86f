// At -O2, GCC moves each call of abort() into a cold part, away from the rest of its function.

#include <stdio.h>
#include <stdlib.h>

__attribute__((noipa)) int inner(int count) {
  char text[64];
  snprintf(text, sizeof text, "%d", count);
  if (count == 8) abort();
  char* volatile block = malloc(8);
  free(block);
  free(block);
  return puts(text);
}

__attribute__((noipa)) int outer(int count) {
  char text[160];
  snprintf(text, sizeof text, "%d", count);
  if (count == 9) abort();
  return inner(count) + puts(text);
}

int main(int argc, char** argv) {
  (void)argv;
  return outer(argc) + 1;
}
