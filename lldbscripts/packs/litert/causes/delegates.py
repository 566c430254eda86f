"""The known causes of failures in LiteRT: delegates and accelerators."""

from __future__ import annotations

from ....api import KnownCause, Signs

CAUSES = (
    KnownCause(
        "litert-gpu-wrong-thread",
        "runtime-error",
        "The GPU delegate was created on one thread and run on another.",
        "Create, run and close it on a single-thread executor.",
        "https://github.com/google-ai-edge/LiteRT/blob/f67457790/tflite/delegates/gpu/delegate.cc#L720",
        [Signs(log="Delegate (must|should) run on the same thread where it was initialized")],
    ),
    KnownCause(
        "litert-neuron-version",
        "bad-model",
        "The model was compiled with another major version of MediaTek's Neuron SDK than the "
        "device runs.",
        "Compile it with the device's major version, or compile on the device.",
        "https://github.com/google-ai-edge/LiteRT/issues/9364",
        [Signs(log="Incompatible Neuron SDK major version")],
    ),
    KnownCause(
        "litert-qnn-too-old",
        "bad-library",
        "LiteRT found a QNN library of version {version}, which is older than it accepts.",
        "Ship the QNN libraries of the QAIRT release that this LiteRT was built with, and check "
        "that the phone's own are not loaded in their place.",
        "https://github.com/google-ai-edge/LiteRT/blob/f67457790/litert/vendors/qualcomm/qnn_manager.cc",
        [Signs(log=r"Qnn (\w+ )?library version (?P<version>[\d.]+) is not supported\. The min")],
    ),
    KnownCause(
        "litert-no-dispatch",
        "bad-library",
        "LiteRT could not find or start the vendor's NPU dispatch library, which only a model "
        "compiled for the NPU needs.",
        "Ship libLiteRtDispatch_VENDOR.so of the same LiteRT release and for this phone's vendor "
        "alone, with the vendor's libraries, as real files in the folder that you pass.",
        "https://github.com/google-ai-edge/LiteRT/blob/f67457790/litert/runtime/dispatch/dispatch_delegate.cc#L145",
        [
            Signs(
                log=(
                    "No usable Dispatch runtime found",
                    "Unsupported dispatch runtime version",
                    "Found Dispatch API with an unsupported version",
                    "LiteRT API version too new for dispatch runtime",
                    r"Incompatible dispatch version\. Found LiteRT",
                )
            ),
            Signs(  # a run on the CPU or GPU logs these too, and goes on
                log=(
                    "No dispatch library found in",
                    "Failed to initialize Dispatch API",
                    "Failed to load (NeuronAdapter|qnn) shared library",
                ),
                unless="xnnpack_cache|XNNPackDelegate|LITERT_CL|Failed to (invoke|allocate)",
                confidence="possible",
            ),
        ],
    ),
    KnownCause(
        "litert-opengl-fallback-failed",
        "driver-failure",
        "The GPU delegate could not load OpenCL, and then failed on OpenGL, its fallback.",
        'From target SDK 31, declare <uses-native-library android:name="libOpenCL.so" '
        'android:required="false"/>, and on a Pixel libOpenCL-pixel.so too. Where a device has no '
        "OpenCL, run on the CPU.",
        "https://github.com/google-ai-edge/LiteRT-LM/issues/2292",
        [
            Signs(
                log=("OpenCL library not loaded", "Can not open OpenCL library"),
                also=(
                    r"\(TfLiteGpuDelegate\w*\) failed to (invoke|prepare)",
                    "TfLiteGpuDelegate Init:",
                    "CreateSharedMemoryManager",
                ),
            )
        ],
        broad=True,
    ),
    KnownCause(
        "litert-gpu-operator",
        "runtime-error",
        "The GPU delegate cannot build an operator or a shape of this model: {why:see the line}.",
        "Run it on the CPU, update the runtime, or export with a batch of 1, fixed shapes and at "
        "most 4 dimensions.",
        "https://github.com/tensorflow/tensorflow/issues/45967",
        [
            Signs(
                log=(
                    r"GpuDelegate (Init|Prepare): (?P<why>[A-Z_\d]{3,}: .*[^.\n])",
                    r"GpuDelegate \w+: (?P<why>.*(Batch size|[dD]imension|selector"
                    r"|[sS]hape).*[^.\n])",
                    "Node is already a consumer of the value",
                    r"InferenceCalculator. failed: (?P<why>Batch size mismatch.*)",
                    r"GpuDelegate \w+: (?P<why>No shader implementation for \w+)",
                    r"GpuDelegate \w+: (?P<why>.*(bad input dims size: \d+|indexing limits))",
                ),
                unless="OpenCL library",
            )
        ],
    ),
    KnownCause(
        "litert-gpu-shader",
        "driver-failure",
        "This GPU's driver could not compile a shader or kernel that the GPU delegate made for "
        "the model.",
        "Use the CPU on this device, and try the newest runtime. Check CompatibilityList before "
        "you add the delegate.",
        "https://github.com/am15h/tflite_flutter_plugin/issues/117",
        [
            Signs(
                log=(
                    "Failed to build program executable",
                    r"Delegate\w* \w+: (Shader compilation|Program is not properly linked)",
                ),
                unless="Initialized OpenGL",
            )
        ],
    ),
    KnownCause(
        "litert-gpu-delegate-fault",
        "runtime-error",
        "The GPU delegate's own code followed a null pointer, as it does on some models that it "
        "does not fully support.",
        "Run this model with no delegate, and try the newest runtime, with the delegate of the "
        "same version.",
        "https://github.com/tensorflow/tensorflow/issues/70664",
        [
            Signs(
                null=True,
                top=r"^libtensorflowlite_gpu_(jni|delegate)(\.so)?$",
                confidence="possible",
            )
        ],
        broad=True,
    ),
    KnownCause(
        "litert-dynamic-shapes",
        "runtime-error",
        "The model has tensors of dynamic size, and the delegate takes only fixed ones.",
        "Export the model with a fixed batch and fixed shapes, or run it with no delegate.",
        "https://github.com/tensorflow/tensorflow/issues/47168",
        [
            Signs(
                log=(
                    "(apply|applying) delegate: .*only supports static-sized tensors",
                    "NNAPI was requested, but dependent sized tensors",
                )
            )
        ],
    ),
    KnownCause(
        "litert-second-delegate",
        "runtime-error",
        "A delegate was applied to a graph that an earlier one had frozen, which older releases do "
        "not allow.",
        "Add one delegate, once, to fresh options; setUseNNAPI and setUseXNNPACK each count as "
        "one. Or update the runtime.",
        "https://github.com/tensorflow/tensorflow/issues/35378",
        [Signs(log="ModifyGraphWithDelegate is disallowed when graph is immutable")],
    ),
    KnownCause(
        "litert-delegate-refused",
        "runtime-error",
        "The delegate cannot run this model on this device.",
        "Export the model with fixed shapes, or catch the error and run on the CPU.",
        "https://github.com/google-ai-edge/LiteRT/blob/f67457790/tflite/core/subgraph.cc#L2548",
        [
            Signs(
                log=(
                    "Internal error: (Failed to apply|Error applying) delegate",
                    r"\(TfLite\w+Delegate\w*\) failed to prepare",
                    r"\(TfLite(Gpu|Nnapi|Hexagon)Delegate\w*\) failed to invoke",
                    r"\(LITERT_[A-Z]+\) failed to (prepare|invoke)",
                    r"ModifyGraphWithDelegate\(\) failed for delegate",
                    r"Op code \d+ is currently not delegated to NNAPI",
                ),
                unless="XNNPack delegate failed to reshape",
            ),
            Signs(
                log="Attempting to use a delegate that only supports static-sized tensors",
                confidence="possible",
            ),
        ],
        broad=True,
    ),
    KnownCause(
        "litert-gpu-api-missing",
        "bad-library",
        "The app lacks tensorflow-lite-gpu-api, which has held GpuDelegateFactory since 2.10.",
        "Add tensorflow-lite-gpu-api (or litert-gpu-api) of the runtime's version, and keep its "
        "classes from R8.",
        "https://github.com/tensorflow/tensorflow/issues/57934",
        [Signs(log="(NoClassDefFound|ClassNotFound).*GpuDelegateFactory")],
    ),
    KnownCause(
        "litert-play-services",
        "bad-library",
        "The runtime or its GPU module in Google Play services is not on this device, did not "
        "load, or was not initialized first.",
        "Wait for TfLite.initialize, with GPU support only where isGpuDelegateAvailable says so, "
        "or bundle the runtime.",
        "https://github.com/tensorflow/tensorflow/issues/60544",
        [
            Signs(
                log=(
                    r"No acceptable module com\.google\.android\.gms\.tflite",
                    "Error loading TFLite ((GPU delegate )?module|native library)",
                    "Couldn't find TensorFlow Lite runtime's InterpreterFactoryImpl",
                    r"LinkError: No implementation found for \S+"
                    r" com\.google\.android\.gms\.tflite",
                )
            )
        ],
    ),
    KnownCause(
        "litert-play-services-delegate",
        "runtime-error",
        "The runtime in Google Play services takes a delegate's factory, and was given a delegate.",
        "Call addDelegateFactory(GpuDelegateFactory()) in place of addDelegate.",
        "https://github.com/google-ai-edge/LiteRT/blob/f67457790/tflite/java/src/main/java/org/tensorflow/lite/NativeInterpreterWrapper.java#L529",
        [Signs(log=r"Instantiated delegates \(other than NnApiDelegate\) are not allowed")],
    ),
    KnownCause(
        "litert-delegate-not-packaged",
        "bad-library",
        "The app asks for a delegate whose package it lacks.",
        "Add the GPU package of the runtime's version, or for the Task library its delegate "
        "plug-in, and keep its classes from R8.",
        "https://github.com/tensorflow/tflite-support/blob/dd3362ea68/tensorflow_lite_support/cc/port/default/tflite_wrapper.cc",
        [
            Signs(
                log=(
                    r"Could not create \w+ plugin\. Have you linked in",
                    r"Cannot inference with GPU\. Did you add",
                    r"NoClassDefFoundError.*tensorflow.lite.gpu.(GpuDelegate|CompatibilityList)\b",
                )
            ),
            Signs(log="Failed to load native GpuDelegate methods", confidence="possible"),
        ],
    ),
    KnownCause(
        "litert-hexagon-unavailable",
        "missing-backend",
        "The Hexagon delegate could not start: the chip is too new for it, as the Snapdragon 888 "
        "is, or its libraries are missing or of different versions.",
        "On such a chip use another delegate. On an older one, ship libhexagon_interface and "
        "libhexagon_nn_skel of matching versions.",
        "https://github.com/tensorflow/tensorflow/issues/47246",
        [
            Signs(
                log=("Failed to fetch Hexagon NN version", "Could not create Hexagon delegate"),
                confidence="possible",
            )
        ],
        broad=True,
    ),
    KnownCause(
        "litert-not-compiled",
        "runtime-error",
        "CompiledModel could not compile this model for the chosen accelerator.",
        "Read the operators that the lines before it name. Add the CPU to the accelerators, or "
        "use the Interpreter.",
        "https://github.com/google-ai-edge/LiteRT/issues/6517",
        [
            Signs(log=r"Some ops are not accelerated\. Add kLiteRtHwAcceleratorCpu"),
            Signs(
                log="Failed to (compile model|create compiled model|modify graph with delegate)",
                also="LiteRt|litert",
                confidence="possible",
            ),
        ],
        broad=True,
    ),
    KnownCause(
        "litert-compiled-not-run",
        "runtime-error",
        "CompiledModel failed to run: the buffers are not those of this model's signature, or the "
        "accelerator failed.",
        "Make the buffers with createInputBuffers and createOutputBuffers of the same model, and "
        "try the CPU. The lines with the tags litert and tflite say which.",
        "https://github.com/google-ai-edge/LiteRT/blob/f67457790/litert/runtime/compiled_model.cc",
        [
            Signs(
                log=(
                    "Failed to invoke the compiled model",
                    "Failed to register (in|out)put tensor buffer",
                ),
                unless="llm_litert_",
                confidence="possible",
            )
        ],
        broad=True,
    ),
)
