// A stand-in for an app: THREADS threads and every library in FOLDER, around real XNNPACK.
// It prints each time that it finds itself to have stood still, and crashes at SIGUSR1.
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>
#include <xnnpack.h>

static volatile sig_atomic_t doomed;

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec / 1e9;
}

static void doom(int number) { doomed = 1; }

static void* idle(void* unused) {
  for (;;) pause();
}

int main(int argc, char** argv) {
  char path[512];
  DIR* folder = opendir(argv[2]);
  for (struct dirent* entry; (entry = readdir(folder));) {
    snprintf(path, sizeof path, "%s/%s", argv[2], entry->d_name);
    if (entry->d_name[0] != '.' && !dlopen(path, RTLD_LAZY)) return puts(dlerror());
  }
  xnn_initialize(NULL);
  signal(SIGUSR1, doom);
  pthread_t thread;
  for (int left = atoi(argv[1]); left > 1; left--) pthread_create(&thread, NULL, idle, NULL);
  setvbuf(stdout, NULL, _IOLBF, 0);
  puts("ready");
  for (double last = now(); !doomed;) {
    usleep(20000);
    double gap = now() - last;
    if (gap > 0.2) printf("stood %f\n", gap);
    last += gap;
  }
  return *(volatile int*)0x8;
}
