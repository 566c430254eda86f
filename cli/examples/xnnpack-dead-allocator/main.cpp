// Creates a softmax operator after the allocator that XNNPACK kept was freed.
// With the argument `healthy`, the allocator lives on and nothing crashes.

#include <cstring>

#include "allocator.h"

static void close_first_session(Allocator* allocator) {
  delete allocator;
}

int main(int argc, char** argv) {
  const bool healthy = argc > 1 && std::strcmp(argv[1], "healthy") == 0;

  auto* allocator = new Allocator;
  initialize_xnnpack(allocator);
  create_and_delete_softmax();
  std::printf("first softmax created, with the allocator at %p\n", static_cast<void*>(allocator));
  std::fflush(stdout);

  if (!healthy) close_first_session(allocator);

  create_and_delete_softmax();
  std::puts("second softmax created");
}
