// One way of ending, or of not ending, for each first argument.
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

extern char **environ;

static void print_hex(const char *label, const char *text) {
  printf("%s ", label);
  for (; *text; text++) printf("%02x", (unsigned char)*text);
  putchar('\n');
}

static int echo(char **words) {
  char folder[4096];
  for (; *words; words++) print_hex("arg", *words);
  for (char **variable = environ; *variable; variable++) print_hex("env", *variable);
  print_hex("cwd", getcwd(folder, sizeof folder));
  return 0;
}

__attribute__((noinline)) static void *wait_forever(void *unused) {
  for (;;) pause();
  return unused;
}

__attribute__((noinline)) static int descend(int depth) {
  return depth ? descend(depth - 1) + 1 : *(volatile int *)0x10;
}

// Each frame record names itself as its caller's, or else holds nothing but garbage.
__attribute__((noinline)) static int smash(int loop) {
  void **record = __builtin_frame_address(0);
  if (loop) record[0] = record;
  else memset(record, 0x41, 256);
  return *(volatile int *)0x10;
}

static int copy_input(void) {
  FILE *copy = fopen("outputs/copy.txt", "w");
  for (int letter; (letter = getchar()) != EOF;) fputc(letter, copy);
  fclose(copy);
  return descend(0);
}

int main(int argc, char **argv) {
  const char *what = argc > 1 ? argv[1] : "";
  if (!strcmp(what, "echo")) return echo(argv + 2);
  if (!strcmp(what, "exit")) return fputs("giving up\n", stderr), atoi(argv[2]);
  if (!strcmp(what, "killed")) raise(SIGKILL);
  if (!strcmp(what, "deep")) return descend(100000);
  if (!strcmp(what, "garbage")) return smash(0);
  if (!strcmp(what, "loop")) return smash(1);
  if (!strcmp(what, "copy")) return copy_input();
  if (!strcmp(what, "hang")) {
    pthread_t thread;
    for (int count = 0; count < 3; count++) pthread_create(&thread, NULL, wait_forever, NULL);
    wait_forever(NULL);
  }
  return 0;
}
