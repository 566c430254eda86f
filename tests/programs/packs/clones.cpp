// What GCC does at -O2 within one file: it clones a function whose result or argument is of no
// use, as `f.isra.0` or `f.constprop.0`, and drops the original.

#include <cstdio>
#include <string>
#include <unordered_map>

#define APART __attribute__((noinline))

namespace {

namespace by_name {
struct QnnGraph {
  APART int Configure(const std::string& graph_name) {
    handle_[graph_name] = reinterpret_cast<void*>(0x2a);
    return 0;
  }
  std::unordered_map<std::string, void*> handle_;
};
}  // namespace by_name

// One handle and no vptr: without debug info, nothing tells which word it is.
namespace unknown {
struct QnnGraph {
  APART void Configure() {
    handle_ = this;
    std::printf("%p\n", other_);
  }
  void* handle_ = nullptr;
  void* other_ = nullptr;
};
}  // namespace unknown

}  // namespace

int main(int, char** argv) {
  (new by_name::QnnGraph)->Configure(argv[0]);
  (new unknown::QnnGraph)->Configure();
}
