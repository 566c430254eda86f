// Runs `forward` of an ExecuTorch model on one tensor of ones.
//
//   executorch_runner MODEL
//     --short         the input ends a page early, at a page that cannot be read
//     --in-worker     with --short: a pool thread, never the caller, is the one that gets there
//     --bad-shape     the input has one dimension more than the model takes
//     --threads N     the size of the thread pool, 4 by default
//     --tracer HOW    give the method an ETDumpGen that is `live`, `freed` or `overwritten`
//     --until FILE    first run ten times a second, until FILE exists
//     --output_folder_path DIR   write DIR/output_0_0.raw, as qnn_executor_runner does
//
// An error from the runtime gives exit status 3.

#include <executorch/extension/module/module.h>
#include <executorch/extension/tensor/tensor.h>
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "options.h"

using executorch::extension::from_blob;
using executorch::extension::Module;
using executorch::runtime::Error;
using executorch::runtime::EventTracer;

static void check(Error error, const char* what) {
  if (error == Error::Ok) return;
  std::fprintf(stderr, "%s failed with error %#x\n", what, static_cast<unsigned>(error));
  std::exit(3);
}

#ifdef WITH_THREAD_POOL
// The library exports these, and the wheel has no header for them.
namespace executorch::extension::threadpool {
struct ThreadPool {
  bool _unsafe_reset_threadpool(uint32_t threads);
};
ThreadPool* get_threadpool();
}  // namespace executorch::extension::threadpool
#endif

#ifdef WITH_ETDUMP
#include <executorch/devtools/etdump/etdump_flatcc.h>
#endif

static EventTracer* new_tracer() {
#ifdef WITH_ETDUMP
  return new executorch::etdump::ETDumpGen();
#else
  check(Error::NotSupported, "--tracer");
  return nullptr;
#endif
}

__attribute__((noinline)) void release_tracer(EventTracer* tracer) {
  delete tracer;
  asm volatile("");  // Not a tail call, so that this frame is on the stack that frees.
}

// A stray write, which lands on the method's pointer to its tracer.
__attribute__((noinline)) void scribble_on_method(void* method, EventTracer* tracer) {
  auto* words = static_cast<volatile uintptr_t*>(method);
  while (*words != reinterpret_cast<uintptr_t>(tracer)) ++words;
  *words = 0x4142434440;
}

// Returns `size` bytes of ones, of which the last `missing` lie in a page that cannot be read.
static float* guarded_input(size_t size, size_t missing) {
  const size_t page = getpagesize();
  const size_t padding = missing ? 0 : 64;  // XNNPACK's kernels may read a little past the end.
  const size_t readable = (size - missing + padding + page - 1) / page * page;
  auto* block = static_cast<char*>(
      mmap(nullptr, page + readable + page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  mprotect(block + page, readable, PROT_READ | PROT_WRITE);
  auto* input = reinterpret_cast<float*>(block + page);
  std::fill_n(input, (size - missing) / sizeof(float), 1.f);
  std::printf("input=%p guard=%p\n", static_cast<void*>(input), block + page + readable);
  return input;
}

// The calling thread takes the first rows, and if it is quick it steals the last ones too. Reading
// a page that nobody supplies keeps it waiting inside its kernel.
static void stall_at_first_page(float* input, size_t size) {
  const int faults = syscall(SYS_userfaultfd, O_CLOEXEC | UFFD_USER_MODE_ONLY);
  uffdio_api api{UFFD_API, 0, 0};
  uffdio_register range{{reinterpret_cast<uintptr_t>(input), size}, UFFDIO_REGISTER_MODE_MISSING, 0};
  const bool ok = ioctl(faults, UFFDIO_API, &api) == 0 && ioctl(faults, UFFDIO_REGISTER, &range) == 0;
  check(ok ? Error::Ok : Error::NotSupported, "userfaultfd");
  madvise(input, getpagesize(), MADV_DONTNEED);
}

int main(int argc, char** argv) {
  const Options options{argc, argv};
  if (argc < 2) return 2;
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
#ifdef WITH_THREAD_POOL
  executorch::extension::threadpool::get_threadpool()->_unsafe_reset_threadpool(
      std::atoi(options.value("--threads", "4")));
#endif

  Module module(argv[1]);
  const std::string tracing = options.value("--tracer", "");
  EventTracer* tracer = tracing.empty() ? nullptr : new_tracer();
  std::printf("tracer=0x%zx\n", reinterpret_cast<size_t>(tracer));
  check(module.load_method("forward", nullptr, tracer), "load_method");

  const auto meta = module.method_meta("forward")->input_tensor_meta(0).get();
  std::vector<executorch::aten::SizesType> sizes(meta.sizes().begin(), meta.sizes().end());
  if (options.has("--bad-shape")) sizes.insert(sizes.begin(), 1);
  const size_t missing = options.has("--short") ? getpagesize() : 0;
  float* data = guarded_input(meta.nbytes(), missing);
  if (missing && options.has("--in-worker")) stall_at_first_page(data, meta.nbytes() - missing);
  const auto input = from_blob(data, sizes);

  if (const char* file = options.value("--until")) {
    while (access(file, F_OK) != 0) {
      check(module.forward(input).error(), "forward");
      usleep(100'000);
    }
  }
  if (tracing == "freed") release_tracer(tracer);
  if (tracing == "overwritten") scribble_on_method(module.method("forward").get(), tracer);

  const auto outputs = module.forward(input);
  check(outputs.error(), "forward");
  const auto& output = outputs->at(0).toTensor();
  std::printf("output[0]=%g\n", output.const_data_ptr<float>()[0]);

  if (const char* folder = options.value("--output_folder_path")) {
    FILE* file = std::fopen((std::string(folder) + "/output_0_0.raw").c_str(), "wb");
    check(file ? Error::Ok : Error::AccessFailed, folder);
    std::fwrite(output.const_data_ptr(), 1, output.nbytes(), file);
    std::fclose(file);
  }
}
