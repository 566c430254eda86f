// Two threads share a table that is made at first use. The second can find it promised and not
// yet made. With `locked`, they cannot. It is also a library, whose `main` an app can call.
//
// REBUILT moves all of the code, and FIXED is the build that always locks.

#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <mutex>
#include <thread>

struct Table {
  int entries[16];
};

static std::mutex lock;
static bool locked, promised;
static Table* table;

extern "C" __attribute__((noinline)) Table* build_table(int size) {
  auto* made = new Table{};
  for (int index = 0; index < size; ++index) made->entries[index] = index;
  return made;
}

__attribute__((noinline)) int look_up(int index) {
#ifdef REBUILT
  if (index < 0) std::puts("a negative index");
#endif
  std::unique_lock<std::mutex> guard(lock, std::defer_lock);
  if (locked) guard.lock();
  if (!promised) {
    promised = true;
    table = build_table(16);
  }
  return table->entries[index];
}

int main(int argc, char** argv) {
  locked = argc > 1 && std::strcmp(argv[1], "locked") == 0;
#ifdef FIXED
  locked = true;
#endif
  int first = 0, second = 0;
  std::thread early([&] { first = look_up(1); });
  std::thread late([&] {
    for (int nap = 0; nap < 20; ++nap) usleep(20'000);
    second = look_up(2);
  });
  early.join();
  late.join();
  return first + second == 3 ? 0 : 3;
}
