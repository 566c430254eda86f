// XNNPACK's hidden global and two of its entry points, for a CPU that the lab has no build for.
// It prints what a debugger should find: `context=0x… slot=0x…`.

#include <stdio.h>
#include <stdlib.h>

struct xnn_allocator {
  void *context, *allocate, *reallocate, *deallocate;
  void* (*aligned_allocate)(void*, size_t, size_t);
  void* aligned_deallocate;
};

static struct {
  unsigned init_flags;
  struct xnn_allocator allocator;
} xnn_params;

__attribute__((noipa)) int xnn_initialize(const struct xnn_allocator* allocator) {
  xnn_params.allocator = *allocator;
  xnn_params.init_flags = 1;
  return 0;
}

__attribute__((noipa)) int xnn_create_softmax_nc_f32(unsigned flags, void** op) {
  if (!(xnn_params.init_flags & 1)) return 1;
  *op = xnn_params.allocator.aligned_allocate(xnn_params.allocator.context, 8, 496);
  return *op ? 0 : 6;
}

void* allocate(void* context, size_t alignment, size_t size) {
  return aligned_alloc(alignment, size);
}

int main(void) {
  void *context = malloc(16), *op;
  xnn_initialize(&(struct xnn_allocator){.context = context, .aligned_allocate = allocate});
  printf("context=%p slot=%p\n", context, (void*)&xnn_params.allocator);
  return xnn_create_softmax_nc_f32(0, &op);
}
