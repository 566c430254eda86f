// Correct programs in which a held thread is in the way.
//
//   leave   the process exits while the worker is held
//   last    the held main thread is left as the only one
//   spin    the main thread spins until the worker is done

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

static atomic_int started, done;

__attribute__((noinline)) void meet(void) { __asm__ volatile(""); }

static void* work(void* unused) {
  started = 1;
  meet();
  done = 1;
  return unused;
}

static void* nap(void* unused) {
  while (!started) usleep(1000);
  usleep(300000);
  return unused;
}

int main(int argc, char** argv) {
  const char* mode = argc > 1 ? argv[1] : "";
  const int last = strcmp(mode, "last") == 0;
  pthread_t other;
  pthread_create(&other, NULL, last ? nap : work, NULL);
  if (last) work(NULL);
  if (strcmp(mode, "leave") == 0) nap(NULL);
  while (strcmp(mode, "spin") == 0 && !done) continue;
}
