// A worker runs the model if there is one, and the main thread closes it a little later. With
// `locked`, closing waits for the worker.

#include <unistd.h>

#include <cstring>
#include <mutex>
#include <thread>

struct Model {
  virtual int run(int input) { return input + 1; }
  virtual ~Model() = default;
};

static std::mutex lock;
static bool locked;
static Model* volatile model;

extern "C" __attribute__((noinline)) int tokenize(Model* user, int text) {
  asm volatile("" : : "r"(user) : "memory");
  return text * 2;
}

extern "C" __attribute__((noinline)) Model* open_model() { return new Model; }

__attribute__((noinline)) void infer() {
  std::unique_lock<std::mutex> guard(lock, std::defer_lock);
  if (locked) guard.lock();
  if (Model* current = model) current->run(tokenize(current, 21));
}

__attribute__((noinline)) void close_model() {
  std::unique_lock<std::mutex> guard(lock, std::defer_lock);
  if (locked) guard.lock();
  delete model;
  model = nullptr;
}

int main(int argc, char** argv) {
  locked = argc > 1 && std::strcmp(argv[1], "locked") == 0;
  model = open_model();
  std::thread worker(infer);
  for (int nap = 0; nap < 20; ++nap) usleep(20'000);
  close_model();
  worker.join();
}
