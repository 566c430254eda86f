// Stands for ExecuTorch's core in a mixed build: the real `Method` class, with a body that keeps
// only what matters here, a profiling scope around each instruction.

#include <executorch/runtime/core/event_tracer_hooks.h>
#include <executorch/runtime/executor/method.h>

namespace executorch::runtime {

static Error relu_kernel() {
  return Error::Ok;
}

Error Method::execute_instruction() {
  Error (*kernel)();  // The scope's neighbour on the stack.
  internal::EventTracerProfileOpScope scope(event_tracer_, "OPERATOR_CALL");
  kernel = relu_kernel;
  ++step_state_.instr_idx;
  return kernel();
}

Error Method::execute() {
  step_state_ = {0, 0};
  return execute_instruction();
}

Method::~Method() = default;

// `Program` is the only class that may construct a method.
class Program {
 public:
  static Error run() {
    return Method(nullptr, nullptr, /*event_tracer=*/nullptr, nullptr).execute();
  }
};

}  // namespace executorch::runtime

bool run_model() {
  return executorch::runtime::Program::run() == executorch::runtime::Error::Ok;
}
