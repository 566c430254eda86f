// Prints addresses of every sort, each with its name, and then stops on a trap.
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <thread>

namespace zoo {
struct Animal {
  virtual ~Animal() = default;
};
template <class T>
struct Cage : Animal {
  T inside[8] = {};
};
}  // namespace zoo

int counters[16] = {1};

static void show(const char* name, uintptr_t address) { printf("%s %#zx\n", name, address); }

static uintptr_t block(size_t size) {
  return reinterpret_cast<uintptr_t>(memset(malloc(size), 0x5a, size));
}

int main() {
  int local = 0;
  show("stack", reinterpret_cast<uintptr_t>(&local));
  show("global", reinterpret_cast<uintptr_t>(&counters[2]));
  show("object", reinterpret_cast<uintptr_t>(new zoo::Cage<int>));
  show("small", block(200));
  show("inside", block(3000) + 1234);
  show("large", block(1 << 20) + 500000);
  std::thread([] { show("of_thread", block(200) + 40); }).join();

  char* own = static_cast<char*>(
      mmap(nullptr, 3 << 16, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  mprotect(own + (1 << 16), 1 << 16, PROT_READ | PROT_WRITE);
  for (int i = 0; i < 1 << 16; i++) own[(1 << 16) + i] = static_cast<char>(rand());
  show("not_heap", reinterpret_cast<uintptr_t>(own + (1 << 16) + 4096 + 16));
  show("guard", reinterpret_cast<uintptr_t>(own + (2 << 16) + 8));

  uintptr_t freed[] = {block(200), block(3000), block(3000)};
  free(reinterpret_cast<void*>(freed[0]));
  free(reinterpret_cast<void*>(freed[1]));
  show("freed_small", freed[0]);
  show("freed_medium", freed[1] + 64);
  fflush(stdout);
  __builtin_trap();
}
