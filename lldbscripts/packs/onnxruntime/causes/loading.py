"""The known causes of failures in ONNX Runtime: making a session."""

from __future__ import annotations

from ....api import KnownCause, Signs

_A_FOLDER = r"Load model from \S+/ failed: ?Protobuf parsing failed"

CAUSES = (
    KnownCause(
        "onnxruntime-nhwc-node-refused",
        "runtime-error",
        "{provider} took a node and then refused it, as QNN does with a float model on an SoC "
        "whose HTP has no fp16.",
        "Log at the verbose level to see why the provider refused. For QNN's HTP, quantize the "
        "model, or run it on the CPU on this SoC.",
        "https://github.com/microsoft/onnxruntime/issues/21848",
        [
            Signs(
                log=r"NHWC format as requested by (?P<provider>\w+), but was not selected",
                confidence="possible",
            )
        ],
    ),
    KnownCause(
        "onnxruntime-bad-model-file",
        "bad-model",
        "The model file is missing, empty, cut short or not in the format that it was loaded as "
        "(ONNX or ORT).",
        "Check its path, size and hash on the phone, and download or copy it again.",
        "https://github.com/k2-fsa/sherpa-onnx/issues/2034",
        [
            Signs(
                log=(
                    "No graph was found in the protobuf",
                    "rotobuf parsing failed",
                    "INVALID_PROTOBUF|ErrorCode:InvalidProtobuf",
                    "ORT model verification failed",
                    "ModelProto does not have a graph",
                    "Missing (opset in the model|model IR version)",
                    r"is (null|missing)\. Invalid ORT format model",
                    "Invalid (ONNX model, the byte array is zero|model buffer, no elements)",
                    "corrupted protobuf data: tensor shape size",
                    "UnpackTensor: the pre-allocated? size does not match",
                ),
                unless=_A_FOLDER,
            )
        ],
    ),
    KnownCause(
        "onnxruntime-file-not-opened",
        "bad-model",
        "The model, or its separate weights file, is not at the path that was given, or the app "
        "may not read it there.",
        "Pass the path of a real file in the app's own folders. An asset or a resource has no "
        "path: read its bytes, or copy it out first.",
        "https://github.com/microsoft/onnxruntime/issues/9759",
        [
            Signs(
                log=(
                    "Invalid fd was supplied: -1",
                    r"Load model .*failed\. File doesn't exist",
                    "NO_SUCHFILE|ErrorCode:NoSuchFile",
                    _A_FOLDER,
                    r"Load model .*failed:system error number (2|13)\b",
                    r'open file "?\S+\.(onnx|ort)"? failed',
                    r"File at `[^`]+\.(onnx|ort)` does not exist",
                    r"Model file not found at path: \S+\.(onnx|ort)\b",
                    r"FileNotFoundException: \S+\.(onnx|ort)($|.{0,30}(ENOENT|No such file))",
                )
            )
        ],
    ),
    KnownCause(
        "onnxruntime-not-ort-format",
        "bad-model",
        "This minimal build reads only the ORT format, and was given something else: an .onnx "
        "model, or a buffer that was never filled.",
        "For an .onnx model, use the full onnxruntime-android package or convert it. For an .ort "
        "model, check that all of its bytes were read.",
        "https://github.com/microsoft/onnxruntime/issues/7553",
        [
            Signs(
                log=(
                    "ONNX format model is not supported in this build",
                    "Loading anything other than ORT format models is not enabled",
                )
            )
        ],
    ),
    KnownCause(
        "onnxruntime-external-data",
        "bad-model",
        "The model's separate weights file is cut short, or cannot be found because the model was "
        "loaded from bytes.",
        "Put the whole data file beside the model, and load the model by its path.",
        "https://github.com/microsoft/onnxruntime-inference-examples/issues/444",
        [
            Signs(
                log=(
                    "are out of bounds or can ?not be read in full",
                    "model_path must not be empty",
                    r"(file_size|open file|GetFileLength).*\.onnx[._]data",
                    "External data path (does not exist|validation failed|for model loaded from)",
                    "External data range is outside the file",
                    "ReadFileIntoBuffer - unexpected end of file",
                )
            )
        ],
    ),
    KnownCause(
        "onnxruntime-model-too-new",
        "bad-model",
        "The model's format is of a version that this ONNX Runtime does not read.",
        "Update ONNX Runtime, or the plug-in that bundles it, or export the model with a lower IR "
        "version or opset.",
        "https://github.com/k2-fsa/sherpa-onnx/issues/3261",
        [
            Signs(
                log=(
                    "Unsupported model IR version",
                    r"only \*guarantees\* support for models stamped",
                    r"The ORT format model version \[\w+\] is not supported",
                    r"Current official support for domain \S+ is till opset",
                    "Unknown model file format version",
                )
            )
        ],
    ),
    KnownCause(
        "onnxruntime-invalid-graph",
        "bad-model",
        "A node of the model does not fit this ONNX Runtime's definition of its operator.",
        "Use a release at least as new as the one that the model was made for. If it fails there "
        "too, export it again and run onnx.checker on it.",
        "https://github.com/microsoft/onnxruntime-inference-examples/issues/437",
        [
            Signs(
                log=(
                    r"This is an invalid model\. (Type Error|In Node|Error in Node)",
                    r"No Op registered for \w+ with domain_version",
                    r"Error Unrecognized attribute: \w+ for operator",
                )
            ),
            # https://github.com/microsoft/onnxruntime-inference-examples/issues/302
            Signs(log=r"subgraph_\w+\.cc:\d+ Validate ", confidence="possible"),
        ],
    ),
    KnownCause(
        "onnxruntime-mixed-floats",
        "bad-model",
        "A node of the model has float16 where float32 is expected, or the reverse, as after a "
        "conversion to float16.",
        "Use the float32 model, or convert it again and leave the node that is named in float32.",
        "https://github.com/microsoft/onnxruntime/issues/25522",
        [
            Signs(
                log=r"Type \(tensor\(float(16)?\)\) of output arg .*"
                r" expected type \(tensor\(float(16)?\)"
            )
        ],
    ),
    KnownCause(
        "onnxruntime-graph-contradicts",
        "bad-model",
        "The model's graph contradicts itself in its shapes, types or connections, as after a "
        "faulty export or an edit.",
        "Export it again, and check it with onnx.checker and full_check=True. If it passes, "
        "update ONNX Runtime.",
        "https://github.com/microsoft/onnxruntime/issues/1133",
        [
            Signs(
                log=(
                    r"(failed:|Op \(\w+\) |Output:\S+ )\[(Shape|Type)InferenceError\]",
                    r"Type Error: Type \(.*\) of output arg .* does not match expected type",
                    r"This is an invalid model\. (Graph output|Error: |Tensor does not have)",
                    "is not a graph input, initializer, or output of a previous node",
                )
            )
        ],
        broad=True,
    ),
    KnownCause(
        "onnxruntime-fusion-failed",
        "runtime-error",
        "ONNX Runtime's graph optimizer failed as it fused nodes around a cast that it had added.",
        "Set the session's optimization level to BASIC_OPT (ORT_ENABLE_BASIC).",
        "https://github.com/dineshsoudagar/local-llms-on-android/issues/5",
        [Signs(log="get index by a name which does not exist: ?InsertedPrecisionFreeCast")],
    ),
    KnownCause(
        "onnxruntime-no-locale",
        "runtime-error",
        "The model's StringNormalizer asks for the locale {locale}, which this system lacks.",
        "Set that node's locale attribute to one that the system has, or on iOS update ONNX "
        "Runtime.",
        "https://github.com/microsoft/onnxruntime/issues/17017",
        [Signs(log=r"Failed to construct locale with name:(?P<locale>[\w.-]+)")],
    ),
    KnownCause(
        "onnxruntime-optimized-elsewhere",
        "bad-model",
        "The model was saved after ONNX Runtime had optimized it for another CPU, so it has NCHWc "
        "operators that this device lacks.",
        "Ship the original model, or optimize it at no more than the extended level.",
        "https://github.com/microsoft/onnxruntime/pull/7126",
        [Signs(log=r"com\.microsoft\.nchwc:\w+(\(-?\d+\))? is not a registered function/op")],
    ),
    KnownCause(
        "onnxruntime-custom-operator",
        "missing-kernel",
        "The model uses {operator:an operator}, which is not registered: it is a custom one, or "
        "is newer than this ONNX Runtime.",
        "For ai.onnx.contrib or com.microsoft.extensions, add onnxruntime-extensions and call "
        "registerCustomOpLibrary; its Android package has only some operators. Otherwise update "
        "ONNX Runtime.",
        "https://github.com/microsoft/onnxruntime/issues/7929",
        [Signs(log=r" (?P<operator>[\w.:]+)(\(-?\d+\))? is not a registered function/op")],
    ),
    KnownCause(
        "onnxruntime-missing-kernel",
        "missing-kernel",
        "This build of ONNX Runtime lacks {operator:an operator or type}, which the model uses.",
        "Use the full onnxruntime-android package of a current release, since releases add "
        "kernels. Or register the library of a custom operator, or export the model without it.",
        "https://github.com/microsoft/onnxruntime/issues/7929",
        [
            Signs(
                log=(
                    r"Could not find an implementation for (the node )?(?P<operator>\S+)",
                    r"Failed to find kernel def hash .* for (?P<operator>\S+)",
                    r"Failed to find kernel for (?P<operator>\S+)",
                    r"and type \((?P<operator>\w+)\) kernel (not found|is not supported) in",
                    "Status Message: .*(type|element size).* not supported in this build",
                )
            )
        ],
    ),
    KnownCause(
        "onnxruntime-no-env",
        "runtime-error",
        "ONNX Runtime was used with no living Ort::Env.",
        "Create the Env first, and keep it for as long as any session.",
        "https://github.com/microsoft/onnxruntime/issues/6274",
        [
            Signs(
                log="Attempt to use DefaultLogger but none has been registered",
                unless="Error in cpuinfo",
                confidence="possible",
            ),
            Signs(log="Status Message: Attempt to use DefaultLogger but none"),
            # https://github.com/microsoft/onnxruntime/issues/6114
            Signs(
                top="^onnxruntime::logging::(LoggingManager|Logger|ISink)::",
                signal="SIGSEGV|^$",
                confidence="possible",
            ),
        ],
    ),
    KnownCause(
        "onnxruntime-no-cpu-list",
        "uncaught-exception",
        "ONNX Runtime could not read the CPU lists in /sys/devices/system/cpu, as under proot or "
        "in a sandbox, and threw as it started.",
        "Update ONNX Runtime, or make the files `possible` and `present` readable there.",
        "https://github.com/microsoft/onnxruntime/pull/28230",
        [
            Signs(
                log="failed to parse both lists of possible and present processors",
                also=("Attempt to use DefaultLogger", "Failed to initialize CPU info"),
            )
        ],
    ),
    KnownCause(
        "onnxruntime-no-cpu-fallback",
        "runtime-error",
        "The accelerator cannot run all of this model, and the session's options forbid falling "
        "back to the CPU.",
        "Drop NNAPI's CPU_DISABLED flag or session.disable_cpu_ep_fallback, or export with fixed "
        "shapes and supported operators.",
        "https://github.com/microsoft/onnxruntime/issues/12793",
        [
            Signs(
                log=(
                    "The model cannot run using (the )?current set of target devices",
                    "fallback to CPU EP has been explicitly disabled",
                )
            )
        ],
    ),
    KnownCause(
        "onnxruntime-nnapi-builder",
        "runtime-error",
        "An execution provider, such as NNAPI's, took a part of the model and then failed to "
        "convert it.",
        "Create the session without that provider, or without NNAPI's USE_FP16 flag. Export with "
        "fixed shapes, and try a newer release.",
        "https://github.com/microsoft/onnxruntime/issues/11488",
        [
            Signs(
                log="Exception during initialization: unordered_map::at: key not found",
                confidence="possible",
            ),
            Signs(
                log=(
                    r"(model|op)_builder(_helpers)?\.cc:\d+ \w+",
                    r"xnn_create_\w+ (failed|returned)",
                ),
                also="ORT_(FAIL|INVALID_ARGUMENT)|Ort::Exception|ErrorCode:Fail",
                confidence="possible",
            ),
            Signs(
                log=(
                    "shape_proto cannot be null for (in|out)put",
                    r"AddNnapi\w+ .*does not evenly divide",
                )
            ),
        ],
    ),
    KnownCause(
        "onnxruntime-react-native-not-loaded",
        "bad-model",
        "onnxruntime-react-native could not make a session, and does not say why. The path may be "
        "wrong, or the package may lack one of the model's operators.",
        "Pass the path of a real file, and update the package: early releases have only some "
        "operators. The native log gives the reason.",
        "https://github.com/microsoft/onnxruntime/issues/10253",
        [
            Signs(
                log="Can't load a model: (Can't create InferenceSession|[fF]ailed to load model)",
                confidence="possible",
            )
        ],
        broad=True,
    ),
    KnownCause(
        "onnxruntime-terminate",
        "abort",
        "std::terminate was called with no exception to report, as when one of ONNX Runtime's "
        "checks of a precondition fails.",
        "No catch block can stop this. If a session was being created, leave out the XNNPACK "
        "provider, which ends this way on a Resize node with empty scales.",
        "https://github.com/microsoft/onnxruntime/issues/32298",
        [
            Signs(
                message=r'(^|: |")terminating("|$)',
                module="libonnxruntime",
                unless="uncaught",
                confidence="possible",
            )
        ],
        broad=True,
    ),
)
