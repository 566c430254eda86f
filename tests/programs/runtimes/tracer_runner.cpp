// The runner of a mixed build. It has ET_EVENT_TRACER_ENABLED and is linked first, so its copies
// of the scope's inline constructor and destructor are the ones that the core calls.

#include <executorch/runtime/core/event_tracer_hooks.h>

#include <cstdio>

bool run_model();

void profile_loading(executorch::runtime::EventTracer* tracer) {
  executorch::runtime::internal::EventTracerProfileOpScope scope(tracer, "load");
}

int main() {
  profile_loading(nullptr);
  if (!run_model()) return 3;
  std::puts("done");
}
