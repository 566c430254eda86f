"""The known causes of failures in ExecuTorch: its delegates."""

from __future__ import annotations

from ....api import KnownCause, Signs

XNNPACK_OUTPUT = "Failed to resize output tensor for XNNExecutor"

CAUSES = (
    KnownCause(
        "executorch-xnnpack-output-shape",
        "runtime-error",
        "XNNPACK computed another shape for an output than the export planned, which can happen "
        "even with the right inputs.",
        "Export and run with a newer ExecuTorch, and pass contiguous inputs. Otherwise keep the "
        "operator, such as a max pool with ceil_mode, out of the XNNPACK partition.",
        "https://github.com/pytorch/executorch/issues/9749",
        [Signs(log=XNNPACK_OUTPUT)],
    ),
    KnownCause(
        "executorch-weights-cache",
        "null-dereference",
        "ExecuTorch's XNNPACK weights cache compared against the null pointer that XNNPACK passes "
        "on a cache hit.",
        "Update ExecuTorch (1.1.0 has the bug), or build it without the weights cache.",
        "https://github.com/pytorch/executorch/pull/18295",
        [Signs(null=True, frame="memcmp", top="XNNWeightsCache::look_up_or_insert")],
    ),
    KnownCause(
        "executorch-vulkan-shader",
        "missing-kernel",
        "The Vulkan backend has no shader {shader:for an operator}: it lacks that operator for "
        "this type or storage.",
        "Update ExecuTorch and export with the same version, or keep that operator out of the "
        "Vulkan partition.",
        "https://github.com/pytorch/executorch/issues/13503",
        [Signs(log=r"Could not find ShaderInfo with name (?P<shader>\w+)")],
    ),
    KnownCause(
        "executorch-xnnpack-refused",
        "bad-model",
        "XNNPACK could not build the model's delegated graph: the exporter and the runtime are of "
        "different versions, or an operator's quantization is not one that XNNPACK takes.",
        "Export with the runtime's version, and with per-channel weights if the quantization is "
        "dynamic. The line before names the node that failed.",
        "https://github.com/pytorch/executorch/blob/cff6f4dd32/backends/xnnpack/runtime/XNNPACKBackend.cpp",
        [
            Signs(
                log=(
                    "XNNCompiler::compileModel failed",
                    "Unhandled node type:",
                    "Failed to (create|define) .*xnn_status_(unsupported|invalid)",
                ),
                confidence="possible",
            )
        ],
        broad=True,
    ),
    KnownCause(
        "executorch-vulkan-extension",
        "driver-failure",
        "One of the model's Vulkan shaders needs {feature:a feature}, which this GPU lacks.",
        "Export without fp16 or 8-bit types for this device, or use an XNNPACK export.",
        "https://github.com/pytorch/executorch/blob/cff6f4dd32/backends/vulkan/runtime/vk_api/Exception.cpp",
        [
            Signs(
                log=r"Missing support for extension or physical device feature: ?(?P<feature>\w+)?"
            )
        ],
    ),
    KnownCause(
        "executorch-no-vulkan-device",
        "driver-failure",
        "The Vulkan backend found no GPU that it can use, as on an emulator or a phone without "
        "Vulkan 1.1.",
        "Run on a phone with a Vulkan driver, or use an XNNPACK export.",
        "https://github.com/pytorch/executorch/blob/cff6f4dd32/backends/vulkan/runtime/vk_api/Runtime.cpp",
        [
            Signs(
                log=(
                    "Vulkan Runtime: (Could not initialize adapter|no suitable device adapter)",
                    "Vulkan Runtime: The global runtime could not be retrieved",
                )
            )
        ],
    ),
    KnownCause(
        "executorch-vulkan-memory",
        "out-of-memory",
        "The Vulkan backend could not make a tensor on the GPU: its memory is full, or the tensor "
        "is larger than a texture may be.",
        "Use a smaller model or input, or export with buffer storage or lower texture limits.",
        "https://github.com/pytorch/executorch/blob/cff6f4dd32/backends/vulkan/runtime/vk_api/Exception.h",
        [
            Signs(
                log=r"vma(Create(Image|Buffer)|AllocateMemory)\w*\(.*\) returned -[12]\b",
                confidence="possible",
            )
        ],
    ),
    KnownCause(
        "executorch-qnn-binary-info",
        "bad-model",
        "The model's QNN context binary has a newer format than this build of ExecuTorch reads.",
        "Build the runtime from the exporter's commit, with the QNN SDK of the export.",
        "https://github.com/pytorch/executorch/blob/cff6f4dd32/backends/qualcomm/runtime/backends/QnnBackendCache.cpp",
        [Signs(log=r"Unknown QNN (BinaryInfo|GraphInfo) version \d+")],
    ),
    KnownCause(
        "executorch-neuron-library",
        "bad-library",
        "The MediaTek backend could not load a NeuroPilot library.",
        "Ship libneuronusdk_adapter.mtk.so and libneuron_buffer_allocator.so. In an app, declare "
        "the phone's libapuware libraries with <uses-native-library>.",
        "https://github.com/pytorch/executorch/blob/cff6f4dd32/backends/mediatek/README.md",
        [
            Signs(
                log=(
                    r"Failed to load library: .*libneuron_buffer_allocator",
                    r"AdapterShimApi\W.*Unable to open library",
                ),
                confidence="possible",
            )
        ],
        broad=True,
    ),
    KnownCause(
        "executorch-neuron-refused",
        "driver-failure",
        "MediaTek's NeuroPilot refused the model, as when it was compiled for another chip or SDK "
        "version.",
        "Export for this phone's Dimensity platform, and ship the libraries of the SDK that made "
        "the export.",
        "https://github.com/pytorch/executorch/blob/cff6f4dd32/backends/mediatek/runtime/NeuronExecutor.cpp",
        [
            Signs(
                log=r"Check fail: \w+ != NEURON_NO_ERROR at line \d+ at file \S*NeuronExecutor",
                confidence="possible",
            )
        ],
        broad=True,
    ),
    KnownCause(
        "executorch-vulkan-operator",
        "missing-kernel",
        "The export gave the Vulkan backend an operator that it cannot run with this layout, rank "
        "or argument.",
        "Export and run with a newer ExecuTorch, or keep that operator out of the Vulkan "
        "partition. The backend takes few tensors of more than 4 dimensions.",
        "https://github.com/pytorch/executorch/issues/14053",
        [
            Signs(
                log=(
                    r"vulkan/runtime/graph/ops/\S+ \(.*\) is false!",
                    r"\(sizes_\.size\(\) <= 4\) is false!",
                ),
                confidence="possible",
            )
        ],
        broad=True,
    ),
    KnownCause(
        "executorch-vulkan-uniform-buffer",
        "runtime-error",
        "A tensor's metadata did not fit the Vulkan backend's uniform buffer, which older "
        "releases make too small on some GPUs.",
        "Update ExecuTorch, or use an XNNPACK export on this device.",
        "https://github.com/pytorch/executorch/blob/cff6f4dd32/.wiki/backends/vulkan/known-issues.md",
        [Signs(log="(?i:uniform data allocation has exceeded tensor uniform buffer size)")],
    ),
    KnownCause(
        "executorch-qnn-second-load",
        "runtime-error",
        "The QNN backend could not register its shared memory, as happens in ExecuTorch 1.0 when a "
        "model is unloaded and loaded again.",
        "Update ExecuTorch, or keep one model loaded for the life of the process.",
        "https://github.com/pytorch/executorch/issues/15732",
        [Signs(log="PreRegisterMem failed to get file descriptor")],
    ),
    KnownCause(
        "executorch-backend-not-started",
        "missing-backend",
        "The backend {backend:of this model} is linked in, but could not start on this device or "
        "with this model.",
        "Read the backend's own lines before this one. Export for this device with the runtime's "
        "version, or use an XNNPACK export.",
        "https://github.com/pytorch/executorch/blob/cff6f4dd32/runtime/executor/method.cpp",
        [
            Signs(
                log=(
                    r"Backend (?P<backend>\w+) is not available",
                    r"Init failed for backend (?P<backend>\w+): 0x",
                ),
                confidence="possible",
            )
        ],
        broad=True,
    ),
)
