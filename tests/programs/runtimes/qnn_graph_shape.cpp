// Classes with the names and member order of the QNN backend's, to be built with libc++ as on
// Android. There is no QNN behind them.
//
//   --state N      the cache's state: 3, online prepare, by default, which stores a null handle
//   --set-handle   store a real handle after `Configure`, as the backend does when it compiles
//   --execute      go on to `GraphExecute`, which fails with 6001 for a null handle
//   --graph NAME   `forward` by default; a long name leaves the string's inline buffer

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <unordered_map>
#include <vector>

#include "options.h"

using Qnn_GraphHandle_t = void*;
using Qnn_ErrorHandle_t = uint64_t;
struct Qnn_Tensor_t {
  uint32_t version;
};

namespace executorch::runtime {
enum class Error : uint32_t { Ok = 0, Internal = 1 };
}

namespace executorch::backends::qnn {

static const auto kFirstHandle = reinterpret_cast<Qnn_GraphHandle_t>(1);

struct QnnBackendCache {
  enum CacheState { INVALID, SERIALIZE, DESERIALIZE, ONLINE_PREPARE, MULTI_GRAPH };
  virtual ~QnnBackendCache() = default;
  CacheState state_ = INVALID;
};

struct QnnContext {
  virtual ~QnnContext() = default;
  void* handle_ = nullptr;
  void* implementation_ = nullptr;
  void* backend_ = nullptr;
  void* device_ = nullptr;
  QnnBackendCache* cache_ = nullptr;
};

class QnnGraph {
 public:
  explicit QnnGraph(QnnContext* context) : context_(context) {}
  virtual ~QnnGraph();

  __attribute__((noinline)) runtime::Error Configure(const std::string& graph_name);
  __attribute__((noinline)) Qnn_ErrorHandle_t GraphExecute(
      const std::string& graph_name,
      const std::vector<Qnn_Tensor_t>& inputs,
      std::vector<Qnn_Tensor_t>& outputs);

  void SetGraphHandle(const std::string& graph_name, Qnn_GraphHandle_t graph_handle) {
    handle_[graph_name] = graph_handle;
  }

 private:
  std::unordered_map<std::string, Qnn_GraphHandle_t> handle_;
  void* implementation_ = nullptr;
  void* backend_ = nullptr;
  QnnContext* context_;
};

QnnGraph::~QnnGraph() = default;

runtime::Error QnnGraph::Configure(const std::string& graph_name) {
  Qnn_GraphHandle_t graph_handle = nullptr;
  switch (context_->cache_->state_) {
    case QnnBackendCache::INVALID:
      return runtime::Error::Internal;
    case QnnBackendCache::ONLINE_PREPARE:
      std::fprintf(stderr, "Skip qnn_graph_create for %s\n", graph_name.c_str());
      break;
    default:
      graph_handle = kFirstHandle;
  }
  handle_[graph_name] = graph_handle;
  return runtime::Error::Ok;
}

Qnn_ErrorHandle_t QnnGraph::GraphExecute(
    const std::string& graph_name,
    const std::vector<Qnn_Tensor_t>& inputs,
    std::vector<Qnn_Tensor_t>& outputs) {
  const auto found = handle_.find(graph_name);
  if (found == handle_.end()) return 1100;
  if (found->second == nullptr) return 6001;
  outputs = inputs;
  return 0;
}

}  // namespace executorch::backends::qnn

int main(int argc, char** argv) {
  using namespace executorch::backends::qnn;
  const Options options{argc, argv};
  const std::string name = options.value("--graph", "forward");

  QnnContext context;
  context.cache_ = new QnnBackendCache;
  context.cache_->state_ = QnnBackendCache::CacheState(std::atoi(options.value("--state", "3")));
  QnnGraph graph(&context);
  if (graph.Configure(name) != executorch::runtime::Error::Ok) return 3;
  if (options.has("--set-handle")) graph.SetGraphHandle(name, kFirstHandle);
  if (options.has("--execute")) {
    std::vector<Qnn_Tensor_t> outputs;
    std::printf("status=%d\n", static_cast<int>(graph.GraphExecute(name, {{1}}, outputs)));
  }
}
