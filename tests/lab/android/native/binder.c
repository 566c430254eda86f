// Stands in for a call to a system service: runs /system/framework/ITS_OWN_NAME.sh as root.
#define _GNU_SOURCE
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv) {
  char **words = calloc(argc + 2, sizeof *words);
  words[0] = "sh";
  if (asprintf(&words[1], "/system/framework/%s.sh", program_invocation_short_name) < 0) return 1;
  for (int i = 1; i < argc; i++) words[i + 1] = argv[i];
  if (setresgid(0, 0, 0) || setresuid(0, 0, 0)) return 1;
  execv("/system/bin/sh", words);
  return 127;
}
