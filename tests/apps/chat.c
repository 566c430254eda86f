// The native library of the tests' app.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int *volatile weights;

int chat_step(int tokens) { return tokens + 1; }

int chat_open(int argc, char **argv) {
  chat_step(1);
  puts("ready");
  return 0;
}

int chat_load(int argc, char **argv) {
  static int model[1];
  FILE *file = fopen("files/model.txt", "r");
  char text[64] = "built in";
  if (file) fgets(text, sizeof text, file);
  weights = model;
  printf("model loaded: %s\n", text);
  return 0;
}

int chat_send(int argc, char **argv) {
  int tokens = chat_step(42);
  *weights = tokens;  // crashes unless a model was loaded
  puts("generation done");
  return 0;
}

int chat_hoard(int argc, char **argv) {
  for (;; usleep(50000)) memset(malloc(2 << 20), 1, 2 << 20);
}
