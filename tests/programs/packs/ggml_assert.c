// A stand-in for ggml: its `ggml_abort` and its macro, and the check that llama.cpp makes on a
// batch. It prints nothing, as in an app, whose standard error goes nowhere.
//
//   ggml_assert TOKENS      more than 512 fail the assertion, and a negative number another check

#include <stdlib.h>

__attribute__((noipa, noreturn)) void ggml_abort(const char* file, int line, const char* fmt, ...) {
  abort();
}

#define GGML_ASSERT(x) \
  if (!(x)) ggml_abort("llama-context.cpp", 919, "GGML_ASSERT(%s) failed", #x)

int main(int argc, char** argv) {
  const struct {
    int n_batch;
  } cparams = {512};
  const int n_tokens_all = argc > 1 ? atoi(argv[1]) : 0;
  if (n_tokens_all < 0) ggml_abort("ggml.c", 7, "%d tokens of %zu", n_tokens_all, (size_t)512);
  GGML_ASSERT(n_tokens_all <= cparams.n_batch);
}
