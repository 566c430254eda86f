"""The known causes of failures in LiteRT: running a model."""

from __future__ import annotations

from ....api import KnownCause, Signs, closed_while_running

CAUSES = (
    KnownCause(
        "litert-tensor-mismatch",
        "runtime-error",
        "A buffer's size, shape or type differs from that of the model's tensor.",
        "Size it from getInputTensor or getOutputTensor, not from another model's constants. A "
        "factor of exactly 4 in bytes means float against uint8.",
        "https://github.com/google-ai-edge/LiteRT/blob/f67457790/tflite/java/src/main/java/org/tensorflow/lite/TensorImpl.java#L427",
        [
            Signs(
                log=(
                    "DataType error: cannot resolve DataType of",
                    "Cannot (copy (to|from|between)|convert between) a TensorFlowLite (tensor"
                    "|buffer)",
                    "Cannot convert an? TensorFlowLite tensor with type",
                    "Output object shape mismatch, interpreter returned",
                    "The size of byte buffer and the shape do not match",
                    r"Failed to get input dimensions\. \d+-th input should have",
                    r"Input \d+ should have \d+ bytes, but found",
                    r"Input error: Can not resize \d+-th input",
                    r"Input (Buffer|buffer) size \(\d+\) does not match",
                    r"Mismatched lengths \(?\d+ and \d+\)? in dimension",
                    "Total elements mismatch expected:",
                    "The size of the array to be loaded does not match",
                    r"cannot (write|fill a) Java array of \d+ bytes",
                    "Cannot (copy empty/scalar Tensors|write Java scalar to non-scalar)",
                    r"Provided data count \d+ must match the required count",
                    "host memory buffer size is smaller than the given data",
                    "Exception: Array lengths cannot be 0",
                    r"number of elements \(\d+\) does not match the image",
                    r"Output buffer too small: allocated \d+, required",
                    "Tensor passed for input .* has different shape than expected",
                    r"The size of underlying ByteBuffer \(\d+\) and the shape",
                    r"Input audio buffer size \d+ does not match the model",
                    "TFLite: Invalid input type! Model expected",
                )
            ),
            Signs(log="Bad state: failed precondition", also=r"Tensor\.(setTo|copyTo)"),
            Signs(log=r"Invalid argument\(s\)$", also=r"Tensor\.data= \(package:tflite"),
            Signs(
                log=r"TensorFlowLite\.Interpreter\.(GetOut|SetIn)putTensorData \(",
                confidence="possible",
            ),
        ],
    ),
    KnownCause(
        "litert-closed-or-not-ready",
        "runtime-error",
        "The interpreter was used after close(), or before its tensors were allocated.",
        "Stop inference before closing. Call AllocateTensors after each resize, and check its "
        "result.",
        "https://github.com/google-ai-edge/LiteRT/blob/f67457790/tflite/java/src/main/java/org/tensorflow/lite/InterpreterImpl.java#L276",
        [
            Signs(
                log=(
                    "The (Interpreter|task lib) has already been closed",
                    "Internal error: (Found invalid handle|Invalid handle to)",
                    "Invoke called on model that is not ready",
                    "Tensor hasn't been allocated",
                    "Bad state: Interpreter (already deleted|not allocated)",
                )
            ),
            Signs(
                log=(
                    r"Must call (allocateTensors|invoke)\(\)\.",
                    r"Input tensor \d+ lacks data",
                    "Exception: Invalid handle to Interpreter",
                ),
                confidence="possible",
            ),
            Signs(log="Exception: The handle has been destroyed", also=r"edge\.litert\."),
        ],
    ),
    closed_while_running("litert-closed-while-running", "TfLite|tflite::|litert::"),
    KnownCause(
        "litert-freed-or-shared",
        "use-after-free",
        "The interpreter faulted while it ran, as it does when it or its model's buffer was "
        "freed, or another thread uses it.",
        "Keep the model and its bytes for the interpreter's whole life, since they are not "
        "copied. Run and close it on one thread or under one lock.",
        "https://github.com/tensorflow/tensorflow/issues/39253",
        [
            Signs(
                frame=r"^tflite::(\w+::)?(Subgraph|Interpreter)::Invoke|^TfLiteInterpreterInvoke"
                "|NativeInterpreterWrapper_run$",
                signal="SEGV_MAPERR",
                null=False,
                confidence="possible",
            ),
            Signs(
                top=r"^lib(tensorflowlite(_jni|_c)?|task_[a-z]+_jni)(\.so)?$",
                frame=(
                    "NativeInterpreterWrapper_run$|^TfLiteInterpreterInvoke$",
                    r"^Java_org_tensorflow_lite_task_\w+_(detect|classify|segment)Native$",
                ),
                null=True,
                confidence="possible",
            ),
            Signs(  # the Play Console states no signal, and may name only Java's frame
                top=r"^lib(tensorflowlite(_jni|_c)?|LiteRt)(\.so)?$",
                frame=(
                    r"NativeInterpreterWrapper[._]run$|^TfLiteInterpreterInvoke$",
                    "_litert_CompiledModel_nativeRun",
                    r"tensorflow_lite_Tensor(Impl)?_(read|write)",
                ),
                signal="SEGV_MAPERR|^(SIGSEGV)?$",
                message="^$",
                unless="^(abort|raise|tgkill)$",
                confidence="possible",
            ),
        ],
        broad=True,
    ),
    KnownCause(
        "litert-ruy-cpu-detection",
        "null-dereference",
        "The ruy inside this runtime followed a null pointer as it read this CPU's caches, a bug "
        "that ruy has since fixed.",
        "Use a release with a newer ruy, or build the runtime with one.",
        "https://github.com/tensorflow/tensorflow/issues/122686",
        [
            Signs(null=True, top="^ruy::CpuInfo::Initialize$"),
            Signs(signal="^$", top="^ruy::CpuInfo::Initialize$", confidence="possible"),
        ],
    ),
    KnownCause(
        "litert-index-out-of-range",
        "runtime-error",
        "An index in the input, such as a token id or a position, is beyond the model's table.",
        "Use the model's own vocabulary, keep the input within its longest length, and write "
        "integers in native byte order.",
        "https://github.com/google-ai-edge/LiteRT/blob/f67457790/tflite/kernels/gather.cc",
        [
            Signs(
                log=(
                    "gather(_nd)? index out of bounds",
                    "Embedding Lookup: index out of bounds",
                    r"gather\.cc:\d+ indices_has_only_positive",
                )
            ),
            Signs(
                signal="SIGSEGV|SIGABRT",
                top="^tflite::(reference|optimized)_ops::Gather",
                confidence="possible",
            ),
        ],
    ),
    KnownCause(
        "litert-input-rank",
        "runtime-error",
        "The model's first operator got an input with the wrong number of dimensions. Java's "
        "run() resizes the input to the shape of the array that it is given, even a flat one.",
        "Pass a ByteBuffer, or a nested array with all of the input's dimensions, the batch too. "
        "Check each call that resizes the input.",
        "https://github.com/google-ai-edge/LiteRT/blob/f67457790/tflite/java/src/main/java/org/tensorflow/lite/NativeInterpreterWrapper.java",
        [
            Signs(
                log=r"kernels/\w+\.cc:\d+ .*(input->dims->size|NumDimensions\(input\)"
                r"|op_context->dims).* \(\d != \d\)",
                also=r"Node number 0 \(\w+\) failed to prepare",
            )
        ],
    ),
    KnownCause(
        "litert-shape-inside",
        "runtime-error",
        "A tensor's shape does not fit an operator of the model, as after a resize of a model "
        "that was converted for one size.",
        "Feed the shape that it was converted with, or convert it with dynamic dimensions, and "
        "resize every input before allocating.",
        "https://github.com/google-ai-edge/LiteRT/blob/f67457790/tflite/kernels/reshape.cc",
        [
            Signs(
                log=(
                    "num_input_elements != num_output_elements",
                    "Given shapes, .* are not broadcastable",
                    r"d1 == d2 \|\| d1 == 1 \|\| d2 == 1 was not true",
                    "BytesRequired number of (bytes|elements) overflowed",
                    r"kernels/\w+\.cc:\d+ .*(dims->(data|size)|NumDimensions"
                    "|input_channel).* != ",
                )
            ),
            Signs(log="XNNPack delegate failed to reshape", confidence="possible"),
        ],
    ),
    KnownCause(
        "litert-resize-refused",
        "runtime-error",
        "An input cannot be resized: its dimension is fixed, or a delegate has frozen the graph.",
        "Feed the model's own shape, or convert it with that dimension dynamic and resize before "
        "you add a delegate.",
        "https://github.com/google-ai-edge/LiteRT/blob/f67457790/tflite/core/subgraph.cc",
        [
            Signs(
                log=(
                    "ResizeInputTensor is disallowed when graph is immutable",
                    r"Attempting to resize (dimension \d+ of tensor|a fixed-size tensor)",
                    "Cannot auto-resize tensor ",
                    "New shape (rank does not match|is not compatible with) current shape",
                    "Tensor does not have a dynamic shape",
                )
            )
        ],
    ),
    KnownCause(
        "litert-kernel-type",
        "runtime-error",
        "An operator of the model has a tensor type that its kernel in this runtime does not take.",
        "Update the runtime to the converter's version, or convert again with types that it "
        "supports and matching input and inference types.",
        "https://github.com/tensorflow/tensorflow/issues/42622",
        [
            Signs(
                log=(
                    r"kernels/\w+\.cc:\d+ .*(->|_|\.)type [!=]=",
                    r"Type '?\w+'? (\(\d+\) )?(is |currently )*(not |un)supported",
                ),
                also=r"Node number \d+ \(\w+\) failed to",
            )
        ],
    ),
    KnownCause(
        "litert-node-failed",
        "runtime-error",
        "The model's {operator:operator} node could not run on this input; the line before says "
        "why.",
        "Check the inputs' shapes, and that indexes such as token ids are in range. For a "
        ".litertlm model, try a larger maxTokens.",
        "https://github.com/google-ai-edge/LiteRT/blob/f67457790/tflite/core/subgraph.cc#L93",
        [
            Signs(
                log=r"Node number \d+ \((?!STABLEHLO_COMPOSITE)(?P<operator>\w+)\) failed to "
                "(prepare|invoke)"
            )
        ],
        broad=True,
    ),
    KnownCause(
        "litert-no-such-tensor",
        "runtime-error",
        "The code asks for an input or output that the model lacks, or gives another number of "
        "inputs.",
        "Take the tensors' number and names from the interpreter, or from the model's signature.",
        "https://github.com/google-ai-edge/LiteRT/blob/f67457790/tflite/java/src/main/java/org/tensorflow/lite/NativeInterpreterWrapper.java",
        [
            Signs(
                log=(
                    r"Invalid (in|out)put Tensor index: ",
                    r"is not a valid name for any (in|out)put",
                    r"Input error: (Signature|input|output) \S+ not found",
                    r"Invalid tensor index \d+, max index is",
                    "Input Values have different size than there are input tensors",
                    r"\) does not match input tensor count",
                )
            )
        ],
    ),
    KnownCause(
        "litert-null-argument",
        "runtime-error",
        "run() or a TensorImage was given null, or nothing, as an input or output.",
        "Check that the image was decoded, and allocate each output before the call.",
        "https://github.com/google-ai-edge/LiteRT/blob/f67457790/tflite/java/src/main/java/org/tensorflow/lite/TensorImpl.java#L147",
        [
            Signs(
                log=(
                    "Null (in|out)puts are allowed only if the Tensor is bound",
                    "Input error: (In|Out)puts should not be null",
                    "Cannot load null (bitmap|Image)",
                    "Exception: No image has been loaded yet",
                )
            )
        ],
    ),
    KnownCause(
        "litert-tensor-image",
        "runtime-error",
        "TensorImage takes only an ARGB_8888 bitmap, a YUV_420_888 image or a tensor with its "
        "channels last, and its operations take only RGB.",
        "Convert the image to an ARGB_8888 bitmap, make it grayscale last, and transpose a "
        "channels-first tensor.",
        "https://github.com/tensorflow/tflite-support/blob/dd3362ea68/tensorflow_lite_support/java/src/java/org/tensorflow/lite/support/image/BitmapContainer.java",
        [
            Signs(
                log=(
                    "Only supports loading (ARGB_8888 bitmaps|YUV_420_888 Image)",
                    "The shape of a (RGB|grayscale) image should be",
                    r"Only RGB images are supported in \w+Op",
                    r"Converting an android\.media\.Image to \w+ is not supported",
                )
            )
        ],
    ),
    KnownCause(
        "litert-java-type",
        "runtime-error",
        "The Java API has no form for this tensor's type. TensorBuffer and TensorImage hold only "
        "FLOAT32 and UINT8.",
        "Pass a ByteBuffer to the Interpreter, or convert the model with float32 inputs and "
        "outputs.",
        "https://github.com/tensorflow/tflite-support/blob/dd3362ea68/tensorflow_lite_support/java/src/java/org/tensorflow/lite/support/tensorbuffer/TensorBuffer.java",
        [
            Signs(
                log=(
                    "TensorBuffer does not support data type",
                    "Illegal data type for TensorImage",
                    r"DataType error: DataType \w+ is not (recognized|supported)",
                )
            )
        ],
    ),
    KnownCause(
        "litert-labels",
        "runtime-error",
        "The labels or the class count do not match the model's output: they are another model's, "
        "or the output is not a list of class scores.",
        "Use this model's own labels, with the background class if it has one. Decode a "
        "detector's or segmenter's output yourself.",
        "https://github.com/tensorflow/tensorflow/issues/50248",
        [
            Signs(
                log=(
                    r"Label number \d+ mismatch the shape on axis",
                    "Label map does not contain enough elements",
                    "Mismatch between number of labels",
                    r"Got \d+ class\(es\) for output index \d+, expected",
                    "Cannot find an axis to label",
                    "only valid when the only labeled axis is the last one",
                )
            ),
            Signs(
                log="IndexOutOfBoundsException",
                also=(
                    r"TflitePlugin\$Run(SSD|YOLO)|ObjectDetectionAPIModel\.recognizeImage",
                    r"YOLOClassifier\.|[yY]olo\w*(Classifier|Detector)\.|\.bestBox\(",
                ),
                confidence="possible",
            ),
        ],
    ),
    KnownCause(
        "litert-flutter-precondition",
        "runtime-error",
        "A call of tflite_flutter failed its check, most often because the input's shape or type "
        "is not the model's.",
        "Compare the input and output with getInputTensor and getOutputTensor, and read the lines "
        "with the tag tflite.",
        "https://github.com/am15h/tflite_flutter_plugin/issues/228",
        [Signs(log="Bad state: failed precondition", confidence="possible")],
        broad=True,
    ),
    KnownCause(
        "litert-flutter-type",
        "runtime-error",
        "tflite_flutter cannot convert between a Dart value and the type of the model's tensor.",
        "Fill lists with 0.0 for a float tensor and 0 for an integer one, or pass the bytes. "
        "Update the plug-in for other types.",
        "https://github.com/tensorflow/flutter-tflite/issues/128",
        [
            Signs(
                log=(
                    r"The input data tfliteType \S+ is unsupported",
                    r"TfLiteType\.\w+ is not Supported",
                    r"The input element is \S+ while tensor data type is",
                )
            ),
            Signs(
                log=r"type 'List<(double|int)>' is not a subtype of type '\S*List\S*' of 'value'",
                confidence="possible",
            ),
        ],
    ),
    KnownCause(
        "litert-flutter-no-labels",
        "runtime-error",
        "The tflite plug-in has no labels: loadModel was given none, or close() has dropped them.",
        "Pass `labels` to loadModel, and wait for each run to end before you close.",
        "https://github.com/shaqian/flutter_tflite/blob/ce8075a/android/src/main/java/sq/flutter/tflite/TflitePlugin.java#L239",
        [Signs(log=r"java\.util\.Vector\.\w+\(.*on a null object", also="TflitePlugin")],
    ),
)
