// A double for an app's process: zygote's change of identity, the wait for a debugger, a main loop.
//
// Each line on standard input is a call, "LIBRARY OFFSET ARG...", separated by tabs: the main thread
// loads the library and runs the function at that offset as it would run main.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <grp.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#include "app.h"

void log_line(char level, const char *tag, const char *format, ...) {
  char message[4000];
  struct timespec now;
  va_list values;
  va_start(values, format);
  vsnprintf(message, sizeof message, format, values);
  clock_gettime(CLOCK_REALTIME, &now);
  int log = open("/dev/log", O_WRONLY | O_APPEND);
  dprintf(log, "%lld.%06ld main %d %d %c %s %s\n", (long long)now.tv_sec, now.tv_nsec / 1000,
          getpid(), gettid(), level, tag, message);
  close(log);
}

// What the app prints goes to the log, which saves the test programs a liblog.
static void *log_output(void *output) {
  for (char line[4000]; fgets(line, sizeof line, output);)
    log_line('I', "app", "%.*s", (int)strcspn(line, "\n"), line);
  return NULL;
}

static void redirect_output(void) {
  int ends[2];
  pthread_t thread;
  pipe(ends);
  dup2(ends[1], STDOUT_FILENO);
  dup2(ends[1], STDERR_FILENO);
  setvbuf(stdout, NULL, _IOLBF, 0);
  pthread_create(&thread, NULL, log_output, fdopen(ends[0], "r"));
}

// As RuntimeInit's handler for an exception that nothing caught.
static void fail_to_link(const char *why) {
  log_line('E', "AndroidRuntime", "FATAL EXCEPTION: main");
  log_line('E', "AndroidRuntime", "Process: %s, PID: %d", getenv("APP_PROCESS"), getpid());
  log_line('E', "AndroidRuntime", "java.lang.UnsatisfiedLinkError: dlopen failed: %s", why);
  log_line('E', "AndroidRuntime", "\tat java.lang.Runtime.loadLibrary0(Runtime.java:1082)");
  log_line('I', "Process", "Sending signal. PID: %d SIG: 9", getpid());
  raise(SIGKILL);
}

static void call(char *line) {
  char *words[64] = {strtok(line, "\t\n")};
  long offset = atol(strtok(NULL, "\t\n"));
  int count = 1;
  while ((words[count] = strtok(NULL, "\t\n"))) count++;
  struct link_map *library = dlopen(words[0], RTLD_NOW);
  if (!library) fail_to_link(dlerror());
  int (*function)(int, char **) = (void *)(library->l_addr + offset);
  printf("%s returned %d\n", words[0], function(count, words));
}

static void become_app(const char *self) {
  uid_t uid = atoi(getenv("APP_UID"));
  setsid();
  if (setgroups(0, NULL) || setresgid(uid, uid, uid) || setresuid(uid, uid, uid)) exit(1);
  execl(self, getenv("APP_PROCESS"), NULL);
}

int main(int argc, char **argv) {
  if (getuid() == 0) become_app(argv[0]);
  int debuggable = atoi(getenv("APP_DEBUGGABLE"));
  size_t length = strlen(argv[0]);
  prctl(PR_SET_NAME, argv[0] + (length > 15 ? length - 15 : 0));
  prctl(PR_SET_DUMPABLE, debuggable);
  redirect_output();
  use_apks(getenv("APP_CODE"));
  if (debuggable) start_jdwp();
  if (debuggable && atoi(getenv("APP_WAIT"))) {
    log_line('W', "ActivityThread", "Application %s is waiting for the debugger on port 8100...",
             getenv("APP_PACKAGE"));
    wait_for_debugger();
  }
  close(creat(getenv("APP_SHOWN"), 0666));
  for (char line[4000]; fgets(line, sizeof line, stdin);) call(line);
}
