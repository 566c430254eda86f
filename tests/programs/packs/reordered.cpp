// A QnnGraph with one handle and a vptr, where the word after the vptr is not the handle.

#include <cstdio>

struct QnnGraph {
  virtual ~QnnGraph() = default;
  void Configure() { handle_ = this; }
  void* context_ = stdout;
  void* handle_ = nullptr;
};

int main() { QnnGraph().Configure(); }
