// VARIANT changes the code, and so the build id.
#ifndef VARIANT
#define VARIANT 1
#endif

namespace shapes {
static inline __attribute__((always_inline)) int corner(volatile int *p) { return *p * VARIANT; }
static inline __attribute__((always_inline)) int side(volatile int *p) { return corner(p) + p[1]; }
int area(volatile int *p) { return side(p) * p[2]; }
}  // namespace shapes

extern "C" {
int counter = 1;
char scratch[65536];
__attribute__((noinline, visibility("hidden"))) int unexported(volatile int *p) {
  return p[3] + p[4] + counter;
}
int exported(volatile int *p) { return unexported(p) + scratch[*p]; }
}
