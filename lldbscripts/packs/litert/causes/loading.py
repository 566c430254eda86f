"""The known causes of failures in LiteRT: loading a model."""

from __future__ import annotations

from ....api import KnownCause, Signs

CAUSES = (
    KnownCause(
        "litert-model-not-opened",
        "bad-model",
        "{file:The model file} could not be opened: it is not there, or the app may not read it.",
        "Pass the path of a real file in the app's own folders. An asset has no path: map it with "
        "AssetManager.openFd.",
        "https://github.com/TensorSpeech/TensorFlowTTS/issues/144",
        [
            Signs(
                log=(
                    "Lite model: Could not open '(?P<file>[^']+)'",
                    r"Could not open '(?P<file>[^']+\.(tflite|lite))'",
                )
            ),
            Signs(
                log=r"FileNotFoundException: (?P<file>\S+\.(tflite|lite|task))($|.{0,30}(ENOENT"
                "|No such file))",
                unless="failed: Out of memory",
            ),
            Signs(
                log=(
                    r"LiteRtException: Failed to open asset",
                    r"Failed to load model with path: (?P<file>\S+), error: (?P=file)$",
                )
            ),
        ],
    ),
    KnownCause(
        "litert-model-buffer",
        "bad-model",
        "The model's bytes are not aligned to 4 bytes, or not in a direct buffer, as LiteRT needs "
        "them. Only 32-bit Arm checks the alignment.",
        "Pass a mapped or direct ByteBuffer in native order. For a MediaPipe .task bundle, update "
        "MediaPipe and download the bundle again.",
        "https://github.com/google-ai-edge/mediapipe/issues/4178",
        [
            Signs(
                log=(
                    "The supplied buffer is not 4-bytes aligned",
                    "Model ByteBuffer should be either a MappedByteBuffer",
                    "model buffer should be either a direct ByteBuffer",
                )
            ),
            Signs(
                log="pre-loaded flatbuffer: The model allocation is null/empty",
                confidence="possible",
            ),
        ],
    ),
    KnownCause(
        "litert-bad-model-file",
        "bad-model",
        "The model file is empty or cut short, compressed in the APK or not a TensorFlow Lite "
        "model.",
        'Check its size and hash, set `noCompress "tflite"`, and map the asset with its offset '
        "and length.",
        "https://github.com/google-ai-edge/LiteRT/blob/f67457790/tflite/java/src/main/native/nativeinterpreterwrapper_jni.cc#L388",
        [
            Signs(
                log=(
                    "is not a valid (TensorFlow Lite model flatbuffer|flatbuffer model)",
                    "The model is not a valid Flatbuffer",
                    "Model provided has model identifier",
                    r"Model provided is schema version \d+ not equal",
                    "ByteBuffer does not encode a valid model",
                    "does not encode a valid TensorFlow ?Lite model(?!: Mmap of .* error '12')",
                    "Model provided must have at least 7 bytes",
                    "Could not build model from the provided pre-loaded flatbuffer: The model"
                    " is not",
                    "Unable to create model from (buffer|file)",
                    "The model is not a valid FlatBuffer",
                    r"Constant buffer \d+ specified an out of range offset",
                    r"Tensor \d+ specifies out of range buffer",
                    "Asked to mmap .* This is over the length of file",
                    "mmap of size 0 requested",
                    "The identifier of the model is invalid",
                    "flatbuffer model has invalid ",
                    "dispatch op bytecode range is outside the model",
                )
            ),
            Signs(
                log="Failed to load model from (buffer|file)$",
                also="litert|LiteRt",
                unless="Could not open|Mmap of",
                confidence="possible",
            ),
        ],
    ),
    KnownCause(
        "litert-fault-in-model-file",
        "bad-model",
        "LiteRT faulted while it unpacked the model, as it does when the file is cut short, or its "
        "buffer was already freed.",
        "Compare the file's size and hash with the original's, and keep the buffer and the "
        "FlatBufferModel for the interpreter's whole life. VerifyAndBuildFromBuffer gives an error "
        "for a bad file instead of a crash.",
        "https://github.com/google-ai-edge/LiteRT/issues/10080",
        [
            Signs(
                frame=r"^litert::.{0,60}UnpackModel$",
                signal="SIGSEGV|SIGBUS|^$",
                null=False,
                message="^$",
                confidence="possible",
            ),
            Signs(
                top=r"^tflite::(impl::)?(FlatBufferModel|InterpreterBuilder::(Build|Parse)"
                "|GetRegistrationFromOpCode)",
                signal="SEGV_|BUS_ADRERR|^(SIGSEGV)?$",
                null=False,
                confidence="possible",
            ),
        ],
    ),
    KnownCause(
        "litert-flex-operator",
        "missing-kernel",
        "The model has TensorFlow (Flex) operators, and the app does not have the Flex delegate.",
        "Add tensorflow-lite-select-tf-ops of the runtime's version, or convert with "
        "TFLITE_BUILTINS alone.",
        "https://github.com/google-ai-edge/LiteRT/blob/f67457790/tflite/core/subgraph.cc",
        [
            Signs(
                log=(
                    r"Select TensorFlow op\(s\), included in the given model",
                    "Regular TensorFlow ops are not supported by this interpreter",
                    r"\(Flex\w+\) failed to prepare",
                    "custom op(:| for name) '?Flex",
                )
            ),
            Signs(log="TFLite: Failed to .*Status: unresolved-ops", confidence="possible"),
        ],
    ),
    KnownCause(
        "litert-npu-model",
        "missing-backend",
        "The model was compiled for an NPU, and no NPU accelerator took it.",
        "Choose the NPU and ship its dispatch library, or use the model's file for the CPU and "
        "GPU.",
        "https://github.com/google-ai-edge/LiteRT/blob/f67457790/litert/runtime/dispatch/dispatch_delegate.cc",
        [Signs(log="Encountered unresolved custom op: DISPATCH_OP")],
    ),
    KnownCause(
        "litert-custom-operator",
        "missing-kernel",
        "The model has the custom operator {operator:that is named}, which is not registered in "
        "this runtime.",
        "Register it with the op resolver, use a newer runtime or the library that has it, or "
        "export without it. An edgetpu operator needs its delegate.",
        "https://github.com/tensorflow/tensorflow/issues/33231",
        [
            Signs(
                log=(
                    r"Didn't find custom op for name '(?P<operator>[\w-]+)'",
                    r"Encountered unresolved custom op: (?P<operator>[\w-]+)",
                )
            )
        ],
    ),
    KnownCause(
        "litert-missing-operator",
        "missing-kernel",
        "The model needs {operator:an operator}, in a version that this runtime lacks: its "
        "converter is newer than the runtime.",
        "Update the runtime, or the plug-in that bundles it, to the converter's version, or "
        "convert with an older TensorFlow.",
        "https://github.com/google-ai-edge/LiteRT/blob/f67457790/tflite/core/api/op_resolver.cc#L45",
        [
            Signs(
                log=(
                    r"Didn't find op for builtin opcode '(?P<operator>\w+)'",
                    "Op builtin_code out o[fr] range",
                )
            ),
            Signs(log=r"Tensor \d+ is invalidly specified in schema", confidence="possible"),
            Signs(  # the first releases threw nothing when the interpreter could not be made
                log=r"Exception: Invalid handle to Interpreter\.\n.*\.getInputDims\(",
                confidence="possible",
            ),
        ],
    ),
    KnownCause(
        "litert-unknown-tensor-type",
        "bad-model",
        "The model has a tensor of type {type}, which this runtime is too old to know.",
        "Update the runtime, or the support library or plug-in that brings it in.",
        "https://github.com/robotemi/sdk/issues/266",
        [Signs(log=r"Unsupported data type (?P<type>\d+) in tensor")],
    ),
    KnownCause(
        "litert-quantization",
        "bad-model",
        "This runtime does not accept the quantization parameters of one of the model's tensors.",
        "Use a runtime as new as the converter, or quantize the model again.",
        "https://github.com/google-ai-edge/LiteRT/blob/f67457790/tflite/core/interpreter_builder.cc",
        [
            Signs(
                log=(
                    "Quantization parameters has non-null scale",
                    r"QuantizationParam has \d+ zero_point",
                    "quantized_dimension must be in range",
                    "num_scales must be 1 for per-layer",
                    r"Tensor \d+ has invalid quantization parameters",
                    r"kernel_util\.cc:\d+ (scale_diff|std::abs\(input_product_scale)",
                    r"\.cc:\d+ (input_product_scale < output_scale|real_multiplier < 1\.0)",
                )
            )
        ],
    ),
    KnownCause(
        "litert-no-metadata",
        "bad-model",
        "The model lacks the metadata (labels, normalization values or tensor descriptions) that "
        "the Task or Support library reads from it.",
        "Add it with the metadata writer, or run the model with the plain Interpreter.",
        "https://github.com/tensorflow/tensorflow/issues/84829",
        [
            Signs(
                log=(
                    "requires specifying Normalization ?Options metadata",
                    "This model does not contain associated files",
                    "Models are assumed to have the ModelMetadata",
                    "does not contain (model )?metadata",
                    "require TFLite Model Metadata but none",
                    "No associated file with name:",
                    "Missing audio format metadata in the model",
                    "Expected (Audio|BoundingBox|Image)Properties for tensor",
                    "No metadata or input process unit found",
                    r"output tensors \(\d+\) and output tensors metadata",
                    r"tensors that recorded in the metadata is \d+",
                    "Invalid metadata schema version: expected",
                    "is not found in the object detector metadata",
                )
            )
        ],
    ),
    KnownCause(
        "litert-not-an-ssd-model",
        "bad-model",
        "ObjectDetector takes only a model with the 4 outputs of an SSD in their order, and this "
        "one has {outputs:other outputs}.",
        "Export an SSD with its post-processing and metadata, and update the Task library; "
        "TensorFlow 2.6 changed the outputs' order. Or decode the outputs yourself.",
        "https://github.com/tensorflow/tensorflow/issues/58189",
        [
            Signs(
                log=(
                    r"SSD models are expected to have exactly 4 outputs, found (?P<outputs>\d+)",
                    r"Output tensor at index \d+ is expected to have \d dimensions",
                    "Expected a model with 2 or 4 output tensors",
                    r"Expected 4 output tensors, found (?P<outputs>\d+)",
                    r"Expected tensor with dimensions \[1\] at index",
                    "Expected (locations|classes|scores) tensor with dimensions",
                )
            )
        ],
    ),
    KnownCause(
        "litert-not-allocated",
        "runtime-error",
        "The model's tensors could not be allocated: it has a Flex or custom operator that this "
        "runtime lacks, or an input has a shape that it does not take.",
        "Read the lines with the tag tflite just before it, which name the operator. Export with "
        "built-in operators only, and feed the model's own shape.",
        "https://github.com/ultralytics/yolov5/issues/10251",
        [
            Signs(
                log=(
                    r"initializing \w+: AllocateTensors\(\) failed",
                    "Unexpected failure when preparing tensor allocations",
                    "TFLite: Failed to allocate memory for input/output tensors",
                ),
                confidence="possible",
            )
        ],
        broad=True,
    ),
    KnownCause(
        "litert-flutter-no-interpreter",
        "runtime-error",
        "The plug-in could not make an interpreter, as when the model is from a newer converter "
        "than the runtime that the plug-in bundles.",
        "Read the lines with the tag tflite just before it. Update the plug-in or convert with an "
        "older TensorFlow, and try it with no delegate.",
        "https://github.com/tensorflow/flutter-tflite/issues/284",
        [
            Signs(
                log=(
                    r"argument\(s\): Unable to create interpreter",
                    "Failed to create TFLite interpreter from model",
                    "Exception: Failed to create TensorFlowLite Interpreter",
                    r"Failed to create the interpreter\.",
                ),
                confidence="possible",
            )
        ],
        broad=True,
    ),
    KnownCause(
        "litert-task-input",
        "bad-model",
        "The task takes only a model whose input is one RGB image of 1 x height x width x 3, in "
        "uint8 or float32.",
        "Export the model with channels last and a batch of 1, or run it with the plain "
        "Interpreter.",
        "https://github.com/tensorflow/tflite-support/blob/dd3362ea68/tensorflow_lite_support/cc/task/vision/utils/image_tensor_specs.cc",
        [
            Signs(
                log=(
                    "The input tensor should have dimensions 1 x height x width",
                    "Only 4D tensors in BHWD layout are supported",
                    "Type mismatch for input tensor",
                    "models are assumed to have a single input",
                )
            )
        ],
    ),
    KnownCause(
        "litert-not-a-classifier",
        "bad-model",
        "This API takes a classifier, and the model's output has another shape, as a detector's "
        "has.",
        "ML Kit's object detector finds the boxes itself, and takes only a classifier. Run a "
        "detection model with the Interpreter or an ObjectDetector task.",
        "https://github.com/googlesamples/mlkit/issues/402",
        [Signs(log=r"Unexpected number of dimensions for output index \d+: got \dD, expected")],
    ),
    KnownCause(
        "litert-task-refused-model",
        "bad-model",
        "The task could not be built from this model, as when it has other outputs than the task "
        "reads, or no metadata.",
        'Read the reason after "Caused by", if there is one. Run a model of another design, such '
        "as YOLO, with the plain Interpreter.",
        "https://github.com/ultralytics/ultralytics/issues/11165",
        [
            Signs(log="models are assumed to have a single (output|subgraph)"),
            Signs(
                log="Error getting native address (of|from) native library",
                unless=r"(?i:delegate)|AllocateTensors\(\) failed",
                confidence="possible",
            ),
        ],
        broad=True,
    ),
    KnownCause(
        "litert-flex-on-x86",
        "bad-library",
        "Some releases of the select-tf-ops library crash like this as they load on an x86 "
        "emulator.",
        "Update tensorflow-lite-select-tf-ops, or run on an Arm device.",
        "https://github.com/tensorflow/tensorflow/issues/38025",
        [
            Signs(
                signal="SIGSEGV",
                address="^0xfffffff4$",
                log="TensorFlow library was compiled to use SSE instructions",
            )
        ],
    ),
    KnownCause(
        "litert-jni-not-loaded",
        "bad-library",
        "LiteRT's native library did not load, as when the APK lacks it for this ABI, the release "
        "needs a newer Android, or the app has only the API package.",
        "Look for the linker's reason, after `dlopen failed`. Depend on the runtime's package too, "
        "and check abiFilters.",
        "https://github.com/google-ai-edge/LiteRT/blob/f67457790/tflite/java/src/main/java/org/tensorflow/lite/TensorFlowLite.java",
        [
            Signs(
                log=(
                    "Failed to load native TensorFlow Lite methods",
                    "Error loading native library: task_",
                ),
                unless="dlopen failed",
                confidence="possible",
            ),
            Signs(
                log=r"UnsatisfiedLinkError:? No implementation found for long org\.tensorflow\.lite"
                r"\.NativeInterpreterWrapper\.createErrorReporter",
                unless="dlopen failed",
            ),
        ],
        broad=True,
    ),
    KnownCause(
        "litert-null-interpreter",
        "bad-model",
        "The model may have failed to load or been closed, and a null interpreter was then used.",
        "Check the model and the interpreter for null before the first use. Then check the model's "
        "path and that its file is whole; the first error in the log says why.",
        "https://github.com/tensorflow/tensorflow/blob/0595e766c/tensorflow/lite/core/c/c_api.cc",
        [
            Signs(
                top=r"^(TfLiteInterpreter(AllocateTensors|Get\w+)"
                "|tflite::(impl::)?Interpreter::AllocateTensors)$",
                null=True,
                confidence="possible",
            )
        ],
        broad=True,
    ),
)
