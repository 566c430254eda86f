"""The known causes of failures in QNN: its backends, contexts and graphs."""

from __future__ import annotations

from ....api import KnownCause, Signs

CAUSES = (
    KnownCause(
        "qnn-path-separator",
        "qnn-setup",
        "ADSP_LIBRARY_PATH has a ':' between its folders, and the DSP's loader splits it only at "
        "';', so it finds no skel library.",
        "Separate the folders with ';', and quote the value in the shell.",
        "https://github.com/qualcomm/fastrpc/issues/379",
        [
            Signs(
                log=(
                    r"apps_std_fopen\w* .*/[\w.-]+:/\S*Skel\.so",
                    r"""ADSP_LIBRARY_PATH=["']?[^\s;:]+:[/.$]""",
                ),
                also=("Failed to load skel", "0x80000406", "Transport layer setup failed"),
            )
        ],
    ),
    KnownCause(
        "qnn-mixed-versions",
        "qnn-setup",
        "The QNN libraries in this process come from different SDK versions; the phone may carry "
        "its own copy.",
        "Ship all of them, the skel too, from the SDK that the runtime was built with, and put "
        "their folder first in LD_LIBRARY_PATH and ADSP_LIBRARY_PATH.",
        "https://github.com/pytorch/executorch/issues/8762",
        [
            Signs(
                log=(
                    "(Stub|Skel|Prepare) lib id mismatch",
                    r"Qnn API version [\d.]+ is not supported",
                )
            ),
            # https://github.com/qualcomm/ai-hub-apps/issues/26
            Signs(
                log=(
                    "Unable to find a valid (system )?interface",
                    "Failed to find valid interface",
                ),
                also="(?i)qnn",
                confidence="possible",
            ),
            Signs(
                log=("PrepareLibLoader Failed dlsym", "QNN_COMMON_ERROR_INCOMPATIBLE_BINARIES"),
                confidence="possible",
            ),
        ],
    ),
    KnownCause(
        "qnn-soc-unsupported",
        "qnn-setup",
        "This QNN SDK does not know or support this SoC, or the firmware does not offer the HTP "
        "to an unsigned app.",
        "Check the SoC in the SDK's list of supported ones, and update the SDK. Otherwise use the "
        "GPU or the CPU on this device.",
        "https://github.com/qualcomm/ai-hub-apps/issues/130",
        [
            Signs(
                log=(
                    "unsigned PD or DSPRPC_GET_DSP_INFO not supported",
                    "(?i:Unsupported Snapdragon ?Model|Unsupported SoC model)",
                    r"SoC model \(\w{1,40}\) is unknown",
                    "QNN_COMMON_ERROR_PLATFORM_NOT_SUPPORTED",
                    "QNN_BACKEND_ERROR_UNSUPPORTED_PLATFORM",
                    # https://github.com/pytorch/executorch/issues/16465
                    "No Snapdragon SOC detected",
                )
            )
        ],
    ),
    KnownCause(
        "qnn-skel-unsigned",
        "qnn-setup",
        "The DSP refused the skel library's signature: an unsigned one was loaded into a signed "
        "process domain.",
        "Ask for the unsigned process domain, not a signed or adaptive one. Where the SoC has "
        "none, use the GPU or the CPU.",
        "https://github.com/qualcomm/ai-hub-apps/issues/46",
        [Signs(log=r"signature verify (start )?failed for lib(Qnn|Snpe)\w+Skel")],
    ),
    KnownCause(
        "qnn-skel-not-loaded",
        "qnn-setup",
        "QNN or SNPE could not load its skel library on the DSP.",
        "Ship libQnnHtpV*Skel.so (or libSnpe*Skel.so) and its Stub for this SoC, from one SDK and "
        "as real files. Put their folder in ADSP_LIBRARY_PATH before QNN starts, and in an app "
        "declare libcdsprpc.so with <uses-native-library>.",
        "https://github.com/pytorch/executorch/issues/9084",
        [
            Signs(
                log=(
                    "Failed to load skel",
                    "qnn_open failed, 0x80000406",
                    "Unable to load lib 0x80000406",
                    "Unable to load Skel Library",
                    "Failed to create transport for device",
                    "Transport layer setup failed",
                    r"Error 0x80000406: remote_handle\w+ failed for \S*lib(Qnn|Snpe)\w+Skel",
                    r"Failed to create device(\. Error)?: 14001",
                    r"Failed to create device_handle for Backend ID \d+, error=14001",
                )
            ),
            Signs(
                log=(
                    "QNN_DEVICE_ERROR_INVALID_CONFIG",
                    "Device Creation failure",
                    "Failed to (parse|load) (default )?platform (config|info): 14001",
                    "Failed to retrieve skel build id",
                    r"remote_handle\w+ failed for \S*lib(Qnn|Snpe)\w+Skel",
                    r"(?i:device_?create)\b.{0,30}\b14001\b",
                    "ERROR: Also make sure ADSP_LIBRARY_PATH points to",
                ),
                confidence="possible",
            ),
        ],
        broad=True,
    ),
    KnownCause(
        "qnn-context-of-another-soc",
        "bad-model",
        "The context binary asks for what this SoC lacks: more VTCM, fp16, or another Hexagon "
        "architecture.",
        "Compile the model again with this SoC's model number, dsp_arch and vtcm_mb.",
        "https://github.com/qualcomm/ai-hub-models/issues/289",
        [
            Signs(
                log=r"Request feature (vtcm size|arch|fp16 enable) with value \d+"
                " (un|not )supported"
            ),
            Signs(
                log=r"context from binary.*(err|Error|code:) (5005|0x138d)\b", confidence="possible"
            ),
            # https://github.com/qualcomm/ai-hub-models/issues/105
            Signs(log=r"context index = 0 : err 1009\b", confidence="possible"),
            Signs(log=r"Unsupported HTP [aA]rch \d+", confidence="possible"),
        ],
    ),
    KnownCause(
        "qnn-context-of-another-version",
        "bad-model",
        "The context binary was compiled with a newer QAIRT (QNN SDK) version than the one that "
        "loads it, or for another SoC.",
        "Run with a QAIRT version that is at least as new, or compile the model again for this "
        "SDK and SoC.",
        "https://github.com/qualcomm/ai-hub-apps/issues/148",
        [
            Signs(
                log=(
                    "Using newer context binary on old SDK",
                    "Unsupported context binary version",
                    "Can't read future blob",
                    r"context (from binary|blob).*(err|Error|code:) (5000|0x1388)\b",
                )
            ),
            Signs(
                log=("Versioning error found in Context Blob", "QNN_CONTEXT_ERROR_BINARY_VERSION"),
                confidence="possible",
            ),
        ],
    ),
    KnownCause(
        "qnn-context-file",
        "bad-model",
        "The context binary is not at that path, is cut short, or is another kind of file.",
        "Check the path, size and hash of each .bin on the phone. In Genie they are listed under "
        "ctx-bins, and an EPContext model needs its .bin beside it.",
        "https://github.com/microsoft/onnxruntime/blob/c9bdbd70c5/onnxruntime/core/providers/qnn/builder/onnx_ctx_model_helper.cc",
        [
            Signs(
                log=(
                    "NSPModel: (Can't access model|Error opening) file",
                    r"Received path to an empty file\. Nothing to deserialize",
                    "file path in ep_cache_context does not exist",
                    "Empty cache file encountered",
                )
            ),
            Signs(
                log=("Malformed context blob", "Cannot determine blob format"),
                confidence="possible",
            ),
        ],
    ),
    KnownCause(
        "qnn-dsp-memory",
        "out-of-memory",
        "The model's weights could not be mapped into the DSP's memory.",
        "Quantize further, shorten the context, or split the model into more shards, and free "
        "other contexts first.",
        "https://github.com/pytorch/executorch/issues/6728",
        [
            Signs(
                log=(
                    "fastrpc memory map for fd: .* failed",
                    "Failed to map weights buffer to device",
                    "Could not allocate persistent weights buffer",
                    "Failed to initialize graph memory",
                    "Failed to find available PD",
                    "Failed to map (weights buffer on|shared weights|the spill-fill)",
                )
            ),
            # The model's first part loaded, so its SoC and version are right.
            Signs(log=r"context index = [1-9]\d* : err (1002|1007|4000)\b", confidence="possible"),
            # https://github.com/microsoft/onnxruntime/issues/25696
            Signs(
                log=(
                    r"apps_mem_request_mmap64 failed for fd \w+ of size \d{9}",
                    "Failed to register memHandles .*Current PD has",
                ),
                confidence="possible",
            ),
        ],
    ),
    KnownCause(
        "qnn-library-missing",
        "qnn-setup",
        "{library:A QNN backend library} could not be opened.",
        "Package libQnnHtp.so, libQnnSystem.so and the Stub for this SoC, or add their folder to "
        "LD_LIBRARY_PATH. In an app declare libcdsprpc.so, which the Stub needs, with "
        "<uses-native-library>. A model that is compiled on the device needs libQnnHtpPrepare.so "
        "too.",
        "https://github.com/pytorch/executorch/blob/cff6f4dd32/backends/qualcomm/runtime/backends/QnnImplementation.cpp#L79",
        [
            Signs(
                log=(
                    r"Cannot Open QNN library (?P<library>[\w./-]+)",
                    "Fail to load Qnn (system )?library",
                    r"Unable to load (backend|system library)(, error:|\. \S*dl[eE]rror)",
                    r"PrepareLibLoader Failed loading (?P<library>\w+\.so)",
                    r"Failed to dlopen '\S*?(?P<library>libQnn\w+\.so)",
                    "loadRemoteSymbols failed with err",
                    "Unable to open backend extension library",
                    'dlopen failed: library "'
                    r'(?P<library>libQnn(Htp(V\d+Stub)?|System)\.so)" not found',
                )
            )
        ],
        broad=True,
    ),
    KnownCause(
        "qnn-context-refused",
        "qnn-setup",
        "The DSP refused the model's context binary.",
        "Check that it was compiled for this SoC and with this QAIRT version, and try a smaller "
        "model to rule out the DSP's memory.",
        "https://github.com/alibaba/MNN/issues/4048",
        [
            Signs(
                log=("Skel failed to process context binary", "Context create from binary failed"),
                confidence="possible",
            ),
            Signs(
                log=(
                    "Failed to interpret QNN context binary",
                    "Failed to (get context binary info|create context from binary)",
                    "(Can't|Could not) create context from binary",
                    "Create From Binary (FAILED|failure)",
                    "Failed to load from EpContext model",
                ),
                confidence="possible",
            ),
        ],
        broad=True,
    ),
    KnownCause(
        "qnn-no-dsp-session",
        "qnn-setup",
        "QNN could not open a session on the DSP: FastRPC returned {status:an error}.",
        "Read FastRPC's lines before it in logcat; AEEStdErr.h names the status by its last two "
        "digits. Check that the skel and stub are those for this SoC.",
        "https://github.com/qualcomm/fastrpc/blob/29851fd/inc/AEEStdErr.h",
        [Signs(log=r"qnn_open failed, (?P<status>0x\w+)", confidence="possible")],
        broad=True,
    ),
    KnownCause(
        "qnn-soc-lacks-type",
        "runtime-error",
        "This SoC's HTP lacks what the model needs: fp16, which float models run in, or a newer "
        "Hexagon architecture for one of its operators.",
        "Quantize the whole model, with 8-bit weights before V73, or run it on the GPU or the CPU "
        "on this SoC.",
        "https://github.com/pytorch/executorch/pull/22542",
        [
            Signs(log="The SocModel doesn't support FP16"),
            # https://github.com/pytorch/executorch/issues/17296
            Signs(
                log=r"has incorrect Value (6[689]|7[359]), expected >= [678]\d\b",
                confidence="possible",
            ),
        ],
    ),
    KnownCause(
        "qnn-graph-not-prepared",
        "runtime-error",
        "The HTP could not compile an operator of this graph, for its type, its shape or its need "
        "of VTCM.",
        "Find the operator in the lines before. Quantize it, shrink or replace it, or leave it to "
        "the CPU, and try a newer SDK.",
        "https://github.com/microsoft/onnxruntime/issues/21800",
        [
            Signs(
                log=(
                    "could not create op:",
                    r"graph prepare failed \d+",
                    "not sufficiently tiled to fit in TCM",
                )
            ),
            Signs(
                log=(
                    r"Failed to finalize (QNN graph|graph \(id|Qnn Graph)",
                    "Graph Finalize failure",
                ),
                confidence="possible",
            ),
        ],
    ),
    KnownCause(
        "qnn-operator-refused",
        "runtime-error",
        "QNN refused an operator's types or shapes. That is fatal only where nothing else can run "
        "the operator.",
        "Quantize the model as the HTP needs, with fixed shapes, or leave that operator to the "
        "CPU.",
        "https://github.com/microsoft/onnxruntime/issues/22369",
        [
            Signs(
                log=(
                    r"Failed to validate op \S+ with error 0xc26",
                    r"backendValidateOpConfig\(\) failed",
                    "Dynamic shape is not supported yet, for (in|out)put",
                    "Failed to compose Qnn graph",
                ),
                confidence="possible",
            )
        ],
        broad=True,
    ),
    KnownCause(
        "qnn-input-size",
        "runtime-error",
        "An input or output does not have the size or the id of the graph's own tensor.",
        "Use the shape and type that the model was compiled with; a quantized one takes 8 or 16 "
        "bits an element. In qnn-net-run, input files are float32 unless it is told otherwise.",
        "https://github.com/microsoft/onnxruntime/blob/c9bdbd70c5/onnxruntime/core/providers/qnn/builder/qnn_model.cc",
        [
            Signs(
                log=(
                    "Tensor data size does not match QNN tensor data size",
                    r"Expected Tensor ID: \d+ not found in user-provided",
                    r"file size in bytes \(\d+\), should be equal to",
                    r"tensor '\S+' expects \d+ bytes, but you provide",
                )
            )
        ],
    ),
    KnownCause(
        "qnn-run-failed",
        "driver-failure",
        "QNN could not run a graph that had loaded: memory ran short, the DSP's session died, or "
        "the tensors are not the graph's.",
        "Read QNN's and FastRPC's lines before this. Close other apps, try a smaller model, and "
        "check each tensor's size.",
        "https://github.com/xororz/local-dream/issues/165",
        [
            Signs(
                log=(
                    r"QNN graph execute error\. Error code: (?!6001)",
                    r"Graph \S+ failed in execution with err (?!6001)",
                    "[eE]xecution failed on (the )?skel side",
                    "Graph Execution failure",
                    r"QNN \w+ exec failed",
                ),
                confidence="possible",
            )
        ],
        broad=True,
    ),
    KnownCause(
        "qnn-backend-not-started",
        "qnn-setup",
        "QNN's backend did not start on this device.",
        "Check that the SDK supports this SoC, and that its libraries are of the version that the "
        "runtime was built with. In an app declare libcdsprpc.so, or libOpenCL.so for the GPU, "
        "with <uses-native-library>.",
        "https://github.com/microsoft/onnxruntime/issues/20124",
        [
            Signs(
                log=(
                    "QNN SetupBackend failed",
                    "Failed to (create|set up) QNN manager",
                    "QNN with NPU backend is not supported on this device",
                    "Could not initialize backend due to error",
                ),
                confidence="possible",
            ),
            Signs(log="Failed to create backend_handle for Backend ID"),
        ],
        broad=True,
    ),
    KnownCause(
        "qnn-library-older",
        "qnn-setup",
        "The QNN library has version {version}, which is older than the runtime was built for. "
        "The runtime may only warn of this, and go on.",
        "Ship the QNN libraries of the SDK that the runtime was built with.",
        "https://github.com/pytorch/executorch/pull/4998",
        [
            Signs(
                log=r"library version (?P<version>[\d.]{1,20}) is mismatched\. The minimum"
                " supported",
                confidence="possible",
            )
        ],
        broad=True,
    ),
)
