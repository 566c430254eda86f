"""The known causes of failures in MediaPipe: running a task or a graph."""

from __future__ import annotations

from ....api import KnownCause, Signs

CAUSES = (
    KnownCause(
        "mediapipe-timestamps",
        "runtime-error",
        "A frame's timestamp was not set, or not greater than the one before it.",
        "Send frames from one thread with strictly rising timestamps, and make a new task when a "
        "video restarts.",
        "https://github.com/google-ai-edge/mediapipe/blob/85c0cdc7d/mediapipe/framework/input_stream_manager.cc#L160",
        [
            Signs(
                log=(
                    "Packet timestamp mismatch on a calculator",
                    "Input timestamp must be monotonically increasing",
                    "smaller timestamp than the processed timestamp",
                    "timestamp not specified or set to illegal value",
                    "Recei?ving a frame with invalid timestamp",
                    "timestamp needs to be explicitly set if not in static image mode",
                    "a timestamp associated with the image is required",
                )
            )
        ],
    ),
    KnownCause(
        "mediapipe-used-after-close",
        "use-after-free",
        "A frame was sent to a task that had been closed.",
        "Stop the camera and drain its executor before close().",
        "https://github.com/google-ai-edge/mediapipe/issues/3951",
        [
            Signs(
                null=True,
                frame=(
                    r"^Java_com_google_mediapipe_framework_\w*PacketCreator_nativeCreate",
                    r"^Java_com_google_mediapipe_framework_Graph_native\w+PacketToInputStream",
                ),
                confidence="possible",
            )
        ],
    ),
    KnownCause(
        "mediapipe-packet-type",
        "runtime-error",
        "The app read a packet as another type than its stream carries, or when it was empty or "
        "released.",
        "Use the getter for that stream's type (getProtoVector for a list), inside the callback.",
        "https://github.com/google-ai-edge/mediapipe/issues/701",
        [
            Signs(
                log=(
                    r"Packet::Get\(\) failed",
                    'The Packet stores ".*", but ".*" was requested',
                    r"does not match the expected type\. Expected: mediapipe\.",
                )
            ),
            Signs(
                frame="^Java_com_google_mediapipe_framework_PacketGetter_native",
                confidence="possible",
            ),
        ],
    ),
    KnownCause(
        "mediapipe-proto-not-registered",
        "runtime-error",
        "MediaPipe has no type name for the class of {message}, since none was registered.",
        "Parse PacketGetter.getProtoBytes with the class's parseFrom, or call "
        "ProtoUtil.registerTypeName first.",
        "https://github.com/google-ai-edge/mediapipe/blob/85c0cdc7d/mediapipe/java/com/google/mediapipe/framework/ProtoUtil.java#L57",
        [
            Signs(
                log=(
                    r"does not match the expected type\. Expected: null Got: (?P<message>[\w.]+)",
                    r"the protobuf type name for class: (class )?(?P<message>[\w.$]+\w)",
                )
            )
        ],
    ),
    KnownCause(
        "mediapipe-no-stream-name",
        "jni-error",
        "A packet was sent to a stream whose name is null, as when FrameProcessor gets a Bitmap "
        "and has no CPU input stream.",
        "Call setVideoInputStreamCpu with the graph's input stream before onNewFrame(bitmap).",
        "https://github.com/google-ai-edge/mediapipe/blob/85c0cdc7d/mediapipe/java/com/google/mediapipe/components/FrameProcessor.java#L544",
        [
            Signs(
                log="GetStringUTFChars received NULL jstring",
                also=r"Graph\.native\w+PacketToInputStream",
            )
        ],
    ),
    KnownCause(
        "mediapipe-no-gl-context",
        "driver-failure",
        "The GPU delegate could not get an OpenGL ES context on this device.",
        "Use Delegate.CPU, or a phone in place of an emulator.",
        "https://github.com/google-ai-edge/mediapipe/blob/85c0cdc7d/mediapipe/framework/calculator_graph.cc#L733",
        [
            Signs(log='"kGpuService", required by node .* was not provided'),
            Signs(
                log=(
                    "Unable to initialize EGL",
                    r"eglChooseConfig\(\) returned no matching EGL configuration",
                ),
                unless="Successfully initialized EGL",
                confidence="possible",
            ),
            Signs(
                log=(
                    r"GL error: 0x50\d",
                    "Could not create GL context: EGL error",
                    "Unable to find a suitable EGLConfig",
                ),
                also=r"com\.google\.mediapipe\.glutil",
                confidence="possible",
            ),
        ],
    ),
    KnownCause(
        "mediapipe-delegate-refused",
        "runtime-error",
        "MediaPipe could not hand the model to its delegate on this device.",
        "Catch the exception and fall back to the CPU. The lines with the tag tflite say what "
        "the delegate refused.",
        "https://github.com/google-ai-edge/mediapipe/issues/4328",
        [Signs(log="(RET_CHECK failure|failed: ).*(ModifyGraphWithDelegate|BindBufferToTensor)")],
        broad=True,
    ),
    KnownCause(
        "mediapipe-running-mode",
        "runtime-error",
        "The call does not belong to the running mode that the task was made with.",
        "Use detect for IMAGE, detectForVideo for VIDEO and detectAsync for LIVE_STREAM, or the "
        "like for other tasks.",
        "https://github.com/google-ai-edge/mediapipe/blob/85c0cdc7d/mediapipe/tasks/java/com/google/mediapipe/tasks/vision/core/BaseVisionTaskApi.java",
        [Signs(log=r"Task is not initialized with [\w ]+ mode")],
    ),
    KnownCause(
        "mediapipe-bad-option",
        "runtime-error",
        "The task refused its options: {said}.",
        "Set a result listener for the stream mode and no other, give the model in one way only, "
        "and keep each value within the limit in the message.",
        "https://github.com/google-ai-edge/mediapipe/blob/85c0cdc7d/mediapipe/tasks/java/com/google/mediapipe/tasks/vision/handlandmarker/HandLandmarker.java",
        [
            Signs(
                log=(
                    "(?P<said>a user-defined result listener (must|shouldn't) be provided)",
                    "(?P<said>specify only one of the model asset path), the model",
                    r"(?P<said>\w+ doesn't support region-of-interest)",
                    "(?P<said>Expected rotation to be a multiple of 90)",
                    "(?P<said>At least one of `outputConfidenceMasks` and .* must be set)",
                    "(?P<said>ResultListener is (not set|provided) in the ImageSegmenterOptions)",
                    "(?P<said>Category allowlist and denylist are mutually exclusive)",
                    "If specified, (?P<said>maxResults must be > 0)",
                    r"(?P<said>Expected RectF values in \[0,1\])",
                )
            )
        ],
    ),
    KnownCause(
        "mediapipe-image-format",
        "runtime-error",
        "The image is in a pixel format that MediaPipe does not take, or its buffer does not fit "
        "its size and format.",
        "Copy a bitmap to ARGB_8888, set the camera's output format to RGBA_8888, and make a "
        "buffer with allocateDirect.",
        "https://github.com/google-ai-edge/mediapipe/blob/85c0cdc7d/mediapipe/java/com/google/mediapipe/framework/AndroidPacketCreator.java",
        [
            Signs(
                log=(
                    r"(bitmap|media image) must use (ARGB|RGBA)_8888 config",
                    r"Unsupported MediaPipe Image image format",
                    "Bitmap must use ARGB_8888 config",
                    r"(The size of the buffer|Input buffer size) should be:? \d+",
                    "Channels (should be:|must be either) 1, 3, or 4",
                    r"Bitmap stride: \d+ ?(times bitmap height|is not equal to 4 times)",
                    r"Cannot get direct access to the input buffer\. It should be",
                )
            )
        ],
    ),
    KnownCause(
        "mediapipe-image-container",
        "runtime-error",
        "The MPImage was read with the extractor of another kind of storage, as when a mask's "
        "ByteBuffer is read as a Bitmap.",
        "Use the extractor that fits: ByteBufferExtractor for a mask, and BitmapExtractor only "
        "for an image made from a Bitmap.",
        "https://github.com/google-ai-edge/mediapipe/blob/85c0cdc7d/mediapipe/java/com/google/mediapipe/framework/image/BitmapExtractor.java",
        [Signs(log="from an? MPImage created by objects other than")],
    ),
    KnownCause(
        "mediapipe-graph-config",
        "runtime-error",
        "The graph and the code around it disagree: a stream or side packet is missing or has the "
        "wrong tag or type, or the graph is of another version.",
        "Supply every side packet before the graph starts, use the graph's own stream names, and "
        "build the .binarypb and the library from one commit.",
        "https://github.com/google-ai-edge/mediapipe/blob/85c0cdc7d/mediapipe/framework/validated_graph_config.cc",
        [
            Signs(
                log=(
                    "Side packet .* is required but was not provided",
                    "does not have a corresponding output stream",
                    "Failed to parse the graph",
                    "Unable to attach observer to output stream",
                    "which is not a graph input stream",
                    "expects packets of type .* but the connected output stream",
                    "FillExpectations failed to validate",
                    r"::GetContract\(?\)? failed to validate",
                    r"Error parsing text-format mediapipe\.CalculatorGraphConfig",
                )
            )
        ],
    ),
    KnownCause(
        "mediapipe-detector-outputs",
        "bad-model",
        "The model's boxes or scores do not have the shape that TensorsToDetectionsCalculator was "
        "configured for.",
        "Set num_boxes, num_coords, num_classes and the anchors from this model's outputs, or use "
        "the model that the graph or task was made for.",
        "https://github.com/google-ai-edge/mediapipe/blob/85c0cdc7d/mediapipe/calculators/tensor/tensors_to_detections_calculator.cc",
        [
            Signs(
                log=r"(RET_CHECK failure|Check failed).*(raw_(box|score)|detection_[a-z]+)_tensor"
                r"(->|\.)(shape\(\)\.)?dims"
            )
        ],
    ),
    KnownCause(
        "mediapipe-input-tensor",
        "bad-model",
        "The tensor that the graph made does not have the size or type of the model's input.",
        "Set the width, height and range of ImageToTensorCalculator from this model's input; a "
        "quantized model needs an integer range.",
        "https://github.com/google-ai-edge/mediapipe/blob/85c0cdc7d/mediapipe/calculators/tensor/inference_calculator_utils.cc",
        [
            Signs(
                log=(
                    "TfLiteTensor and Tensor (sizes|shape) do not match",
                    "(interpreter tensor type|Tensor and TfLiteTensor types) do not match",
                    "MediaPipe and TfLite tensor (type|bytes) do not match",
                    "LiteRt input buffer size (differs from|is smaller than) MP",
                )
            )
        ],
    ),
    KnownCause(
        "mediapipe-task-not-running",
        "runtime-error",
        "The task or graph was used before it started, after close(), or after it had failed.",
        "Stop sending frames before closing. If it was open, fix the first error in the log.",
        "https://github.com/google-ai-edge/mediapipe/blob/85c0cdc7d/mediapipe/tasks/java/com/google/mediapipe/tasks/core/TaskRunner.java",
        [
            Signs(
                log=(
                    "The (task|solution) graph hasn't been successfully started",
                    r"AddPacketToInputStream\(\) is called before StartRun",
                    r"Invalid context, tearDown\(\) might have been called",
                    "Task runner is currently not running",
                    "Forcefully aborting to prevent the framework running out of memory",
                )
            )
        ],
        broad=True,
    ),
    KnownCause(
        "mediapipe-gpu-mask",
        "runtime-error",
        "MediaPipe met an image of no known pixel format, as ImageSegmenter does with the GPU "
        "delegate on some phones.",
        "Use Delegate.CPU for this task.",
        "https://github.com/google-ai-edge/mediapipe-samples/issues/484",
        [Signs(log="Check failed: ImageFormat::UNKNOWN != format_", confidence="possible")],
    ),
)
