// Calls for a user's probes to watch. The first argument chooses which.
#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

#define KEEP __attribute__((noinline, noipa))

namespace mylib {
struct Cache {
  long used = 0;
  KEEP int insert(long size, const char* name) {
    long before = used;
    used = before + size;
    return name[0] == 'x' ? -1 : static_cast<int>(used);
  }
};
}  // namespace mylib

volatile long sink;

// The first instruction of `put` belongs to the inlined `at`, which has the same names.
struct Table {
  long used = 7;
  long at(long size) { return sink = size * used; }
};
struct Store {
  long used = 5;
  Table table;
  KEEP long put(long size, long extra) { return table.at(extra) + size + used; }
};

extern "C" {
KEEP long leaf(long n) { return sink = n; }
KEEP long outer(long n) { return leaf(n) + 1; }
KEEP long depth(long n) { return n ? (sink = depth(n - 1)) + 1 : 0; }
KEEP long many(long, long, long, long, long, long, long, long, long ninth) { return sink = ninth; }
KEEP long thrower(long n) { return n ? throw n : leaf(7); }
KEEP double scaled(short step) { return (sink = step) * 0.5; }
KEEP void crash() { *reinterpret_cast<volatile int*>(0x10) = 1; }
}

int main(int argc, char** argv) {
  std::string what = argv[1];
  long count = argc > 2 ? atol(argv[2]) : 0;
  if (what == "cache") {
    mylib::Cache cache;
    cache.insert(5, "first");
    cache.insert(6000, "second");
    cache.insert(7, "x-ray");
    many(1, 2, 3, 4, 5, 6, 7, 8, 0x99);
  } else if (what == "signs") {
    scaled(3);
    scaled(-9);
  } else if (what == "store") {
    Store().put(0x11, 0x21);
  } else if (what == "threads") {
    std::vector<std::thread> threads;
    for (int i = 0; i < 4; i++) threads.emplace_back([] { depth(5); });
    for (auto& thread : threads) thread.join();
  } else if (what == "hot" || what == "hot-crash") {
    for (long i = 0; i < count; i++) leaf(i);
    if (what == "hot-crash") crash();
    outer(0xabc);
  } else if (what == "paced") {
    for (long i = 0; i < count; i++) leaf(i), usleep(20000);
  } else if (what == "throw") {
    try {
      thrower(1);
    } catch (long) {
    }
    outer(5);
    thrower(0);
  } else if (what == "plugin") {
    for (long i = 1; i <= 2; i++) {
      void* plugin = dlopen(argv[2], RTLD_NOW);
      reinterpret_cast<long (*)(long)>(dlsym(plugin, "plugged"))(i);
      dlclose(plugin);
    }
  } else if (what == "fork") {
    if (fork() == 0) _exit(leaf(42));
    int status = 0;
    wait(&status);
    printf("child %d\n", WIFEXITED(status) ? WEXITSTATUS(status) : -1);
    leaf(1);
  } else if (what == "exec") {
    leaf(0xe);
    execl("/proc/self/exe", argv[0], "hot-crash", "2", nullptr);
  }
}
