// A double for logcat. It reads /dev/log, whose lines are "TIME BUFFER PID TID LEVEL TAG MESSAGE".
#define _GNU_SOURCE
#include <error.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static const char *buffers = "main,system,crash";
static char **tags;
static double since;
static int only_pid, only_tags;

static int wanted(const char *tag) {
  for (char **each = tags; *each; each++)
    if (!strcmp(*each, tag)) return 1;
  return !only_tags;
}

static void print(const char *line) {
  static char begun[128];
  char buffer[16], tag[64], level, date[32];
  double when;
  int pid, tid, end;
  if (sscanf(line, "%lf %15s %d %d %c %63s%n", &when, buffer, &pid, &tid, &level, tag, &end) < 6)
    return;
  if (when < since || !strstr(buffers, buffer) || (only_pid && pid != only_pid) || !wanted(tag))
    return;
  if (!strstr(begun, buffer)) printf("--------- beginning of %s\n", buffer), strcat(begun, buffer);
  time_t seconds = when;
  strftime(date, sizeof date, "%m-%d %H:%M:%S", gmtime(&seconds));
  int millis = (when - seconds) * 1000;
  printf("%s.%03d %5d %5d %c %-8s: %s", date, millis, pid, tid, level, tag, line + end + 1);
}

int main(int argc, char **argv) {
  const struct option long_options[] = {{"pid", required_argument, NULL, 'p'}, {0}};
  int follow = 1;
  for (int option; (option = getopt_long(argc, argv, "b:dsT:v:", long_options, NULL)) != -1;) {
    if (option == 'b') buffers = optarg;
    else if (option == 'd') follow = 0;
    else if (option == 's') only_tags = 1;
    else if (option == 'p') only_pid = atoi(optarg);
    else if (option == 'T' && strchr(optarg, '.')) since = atof(optarg);
    else if (option != 'v' || strcmp(optarg, "threadtime")) error(1, 0, "not in this double");
  }
  tags = argv + optind;
  FILE *log = fopen("/dev/log", "r");
  if (!log) error(1, 0, "Unable to open log device 'main'");
  for (char line[8192];; usleep(50000), clearerr(log)) {
    while (fgets(line, sizeof line, log)) print(line);
    if (fflush(stdout) || !follow) return 0;
  }
}
