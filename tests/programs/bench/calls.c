// Calls one function COUNT times, and prints how long the calls after the first took.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

volatile long sink;

__attribute__((noinline, noipa)) void probed(long n) { sink = n; }

int main(int argc, char** argv) {
  struct timespec start, end;
  probed(0);
  clock_gettime(CLOCK_MONOTONIC, &start);
  for (long n = atol(argv[1]); n > 0; n--) probed(n);
  clock_gettime(CLOCK_MONOTONIC, &end);
  printf("took %f\n", end.tv_sec - start.tv_sec + (end.tv_nsec - start.tv_nsec) / 1e9);
}
