// An allocator of one's own for XNNPACK, wired up as ONNX Runtime's is: the context is a raw
// pointer to a C++ object, and each callback makes a virtual call on it.
#pragma once

#include <xnnpack.h>

#include <cstdio>
#include <cstdlib>

struct Allocator {
  virtual ~Allocator() = default;

  virtual void* allocate(size_t alignment, size_t size) {
    last_alignment = alignment;
    last_size = size;
    void* block = nullptr;
    return posix_memalign(&block, alignment, size) == 0 ? block : nullptr;
  }

  size_t last_alignment = 0;
  size_t last_size = 0;
};

inline void require(bool ok, const char* what) {
  if (ok) return;
  std::fprintf(stderr, "%s failed\n", what);
  std::exit(3);
}

inline void* aligned_allocate(void* context, size_t alignment, size_t size) {
  void* block = static_cast<Allocator*>(context)->allocate(alignment, size);
  require(block != nullptr, "allocation");
  return block;
}

// XNNPACK copies the table, and keeps `allocator` for the rest of the process.
inline void initialize_xnnpack(Allocator* allocator) {
  xnn_allocator table{};
  table.context = allocator;
  table.allocate = [](void* context, size_t size) { return aligned_allocate(context, 16, size); };
  table.reallocate = [](void*, void* block, size_t size) { return std::realloc(block, size); };
  table.deallocate = [](void*, void* block) { std::free(block); };
  table.aligned_allocate = aligned_allocate;
  table.aligned_deallocate = table.deallocate;
  require(xnn_initialize(&table) == xnn_status_success, "xnn_initialize");
}

// Softmax took its shape at creation until January 2024, under the same name.
inline xnn_status create_with(xnn_status (*create)(uint32_t, xnn_operator_t*), xnn_operator_t* op) {
  return create(0, op);
}

inline xnn_status create_with(
    xnn_status (*create)(size_t, size_t, size_t, uint32_t, xnn_operator_t*), xnn_operator_t* op) {
  return create(16, 16, 16, 0, op);
}

inline void create_and_delete_softmax() {
  xnn_operator_t softmax = nullptr;
  require(create_with(xnn_create_softmax_nc_f32, &softmax) == xnn_status_success, "softmax");
  xnn_delete_operator(softmax);
}
