// Two threads each open the process's first ONNX Runtime session with the XNNPACK provider.
// Each may then make an allocator. XNNPACK keeps one of them, and that one may be freed.
//
//   session_race MODEL [serial]
//
// With `serial`, the threads take turns and nothing crashes.

#include <onnxruntime_c_api.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <thread>

static const OrtApi* ort;
static std::atomic<int> still_starting;

static void check(OrtStatus* status) {
  if (status == nullptr) return;
  std::fprintf(stderr, "%s\n", ort->GetErrorMessage(status));
  std::_Exit(3);
}

static void open_session(OrtEnv* env, const char* model, OrtSession** session) {
  OrtSessionOptions* options;
  check(ort->CreateSessionOptions(&options));
  check(ort->SetIntraOpNumThreads(options, 1));
  check(ort->SessionOptionsAppendExecutionProvider(options, "XNNPACK", nullptr, nullptr, 0));

  --still_starting;
  while (still_starting > 0) std::this_thread::yield();

  check(ort->CreateSession(env, model, options, session));
  ort->ReleaseSessionOptions(options);
}

int main(int argc, char** argv) {
  if (argc < 2) {
    std::fprintf(stderr, "usage: %s MODEL [serial]\n", argv[0]);
    return 2;
  }
  const bool serial = argc > 2 && std::strcmp(argv[2], "serial") == 0;

  ort = OrtGetApiBase()->GetApi(ORT_API_VERSION);
  if (ort == nullptr) return 3;  // The library is older than its header, and has said so.
  OrtEnv* env;
  check(ort->CreateEnv(ORT_LOGGING_LEVEL_ERROR, "session_race", &env));

  OrtSession* sessions[2];
  still_starting = serial ? 0 : 2;
  std::thread first(open_session, env, argv[1], &sessions[0]);
  if (serial) first.join();
  std::thread second(open_session, env, argv[1], &sessions[1]);
  if (!serial) first.join();
  second.join();

  for (OrtSession* session : sessions) ort->ReleaseSession(session);
  ort->ReleaseEnv(env);
  std::puts("both sessions opened and closed");
}
