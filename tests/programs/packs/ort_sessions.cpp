// Runs a real ONNX Runtime session of a softmax model. The second argument picks how:
//
//   reopened    release it, open another, which may get the same address, and run that
//   released    release it, and run it again
//   wrong-name  run it with an input that the model does not have

#include <onnxruntime_cxx_api.h>

#include <cstdio>
#include <string>
#include <vector>

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  const std::string mode = argv[2];
  const OrtApi& ort = Ort::GetApi();
  Ort::Env env(ORT_LOGGING_LEVEL_FATAL, "sessions");
  Ort::SessionOptions options;
  options.SetIntraOpNumThreads(1);
  Ort::Session session(env, argv[1], options);

  Ort::AllocatorWithDefaultOptions allocator;
  const std::string input = session.GetInputNameAllocated(0, allocator).get();
  const std::string output = session.GetOutputNameAllocated(0, allocator).get();
  const auto shape = session.GetInputTypeInfo(0).GetTensorTypeAndShapeInfo().GetShape();
  const Ort::Value tensor = Ort::Value::CreateTensor<float>(allocator, shape.data(), shape.size());

  const auto run = [&](OrtSession* used, const char* name) {
    const OrtValue* given = tensor;
    const char* wanted = output.c_str();
    OrtValue* result = nullptr;
    std::puts(ort.Run(used, nullptr, &name, &given, 1, &wanted, 1, &result) ? "failed" : "ran");
  };

  OrtSession* first = session.release();
  run(first, mode == "wrong-name" ? "no_such_input" : input.c_str());
  ort.ReleaseSession(first);
  if (mode == "released") run(first, input.c_str());
  if (mode == "reopened") run(Ort::Session(env, argv[1], options), input.c_str());
}
