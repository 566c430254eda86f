"""The known causes of failures in the drivers of the GPU, the DSP and NNAPI."""

from __future__ import annotations

from .entry import KnownCause, Signs

_GPU_DRIVER = (
    r"(lib(GLES\w*_(adreno|mali|powervr|mtk|samsung)|(SGPU)?OpenCL(_adreno|-pixel)?|gsl|CB"
    "|adreno_utils|llvm-(qcom|glnext|qgl)|mali|PVROCL|srv_um|IMGegl|usc|ufwriter|glslcompiler)"
    r"|vulkan\.\w+)(\.so)?$"
)
_NOT_INFERENCE = r"lib(hwui|flutter)\.so"
# What comes before a bare status in the runtimes' messages.
_VULKAN_SAYS = r"vk(QueueSubmit|WaitForFences|AllocateMemory|CreateDevice)( failed|\(.*\) returned)"
_OPENCL_SAYS = r"(_opencl: .* error |CL ERROR CODE : |OpenCL Error, code=)"

CAUSES = (
    KnownCause(
        "gpu-driver-fault",
        "driver-failure",
        "The crash is inside the vendor's GPU driver, which has a bug or was called in a way that "
        "it does not allow.",
        "If a model was running, run it on the CPU on this GPU. Create, run and close a GPU "
        "delegate on one thread, delete any kernel cache, and update the runtime and the phone.",
        "https://github.com/tensorflow/tensorflow/issues/74518",
        [
            Signs(top=f"^{_GPU_DRIVER}", unless=f"{_NOT_INFERENCE}|Pipeline create failed"),
            Signs(log='false && "back-end instruction validation failed"'),  # Adreno's compiler
            Signs(  # the text lacks the top frames, or the driver called back into the system
                top=r"^(libEGL\.so)?$",
                module=f"(^|/){_GPU_DRIVER}",
                unless=_NOT_INFERENCE,
                confidence="possible",
            ),
        ],
    ),
    KnownCause(
        "vulkan-shader-refused",
        "driver-failure",
        "The GPU driver's compiler refused one of the runtime's Vulkan shaders, a known fault on "
        "Adreno.",
        "Update the runtime and the driver. Until then run on the CPU on this GPU, or with OpenCL "
        "if the runtime has it.",
        "https://github.com/ggml-org/llama.cpp/issues/12421",
        [
            Signs(
                log=(
                    "createComputePipeline: Error",
                    "Compute pipeline creation failed for",
                    r"vkCreateComputePipelines(\(.*\))? (failed|returned -)",
                    "Error for create pipeline glsl_",
                )
            ),
            Signs(signal="SIGSEGV|SIGABRT|^$", log="Pipeline create failed"),
        ],
    ),
    KnownCause(
        "vulkan-device-lost",
        "driver-failure",
        "The GPU driver gave up on the work and lost the Vulkan device, which often happens under "
        "a large batch or input.",
        "Lower the batch or input size, update the runtime and the driver, or run on the CPU.",
        "https://github.com/ggml-org/llama.cpp/issues/12139",
        [
            Signs(
                log=(
                    "vk::DeviceLostError",
                    "ErrorDeviceLost",
                    "VK_ERROR_DEVICE_LOST",
                    rf"{_VULKAN_SAYS} -4\b",
                )
            )
        ],
    ),
    KnownCause(
        "vulkan-feature-missing",
        "driver-failure",
        "This device's Vulkan driver lacks a version, extension or feature that the runtime asked "
        "for.",
        "Run on the CPU or another backend on this device, and update the runtime and the driver.",
        "https://github.com/iree-org/iree/issues/9888",
        [
            Signs(
                log=(
                    r"create(Device|Instance): Error(\w+NotPresent|IncompatibleDriver)",
                    r"vkCreateDevice failed -[78]\b",
                )
            ),
            Signs(log="VK_ERROR_(EXTENSION|FEATURE)_NOT_PRESENT", confidence="possible"),
        ],
    ),
    KnownCause(
        "gpu-out-of-memory",
        "out-of-memory",
        "The GPU driver could not give the memory for a buffer.",
        "Put fewer layers on the GPU, or use a smaller model, input or context.",
        "https://github.com/ggml-org/llama.cpp/issues/5057",
        [
            Signs(
                log=(
                    r"Device memory allocation of size \d+ failed",
                    "ErrorOutOf(Device|Host)Memory",
                    rf"{_VULKAN_SAYS} -[12]\b",
                    rf"{_OPENCL_SAYS}-[46]\b",
                    r"\(clCreateBuffer\): (Memory object allocation failure|Out of)",
                    r"Delegate\w* \w+: \[GL_OUT_OF_MEMORY\]",
                    "CL_MEM_OBJECT_ALLOCATION_FAILURE",
                    "CL_OUT_OF_HOST_MEMORY",
                    "opencl_buffer_type_alloc_buffer: failed to allocate",
                    r"Alloc (Buffer \d+|Image \d+ x \d+) error, code: ?-[46]\b",
                    r"Vulkan allocMemory failed, result=-[12]\b",
                    "Insufficient GPU memory error: ",
                )
            ),
            # The size is beyond the largest buffer that the device allows, or is 0.
            Signs(
                log=(
                    "CL_INVALID_BUFFER_SIZE",
                    rf"{_OPENCL_SAYS}-61\b",
                    r"Alloc Buffer \d+ error, code: ?-61\b",
                    "OpenCL alloc (exec )?buffer failed",
                ),
                confidence="possible",
            ),
        ],
    ),
    KnownCause(
        "opencl-kernel-refused",
        "driver-failure",
        "This GPU's OpenCL driver refused a kernel, as when its work group is beyond the GPU's "
        "limit.",
        "Update the runtime, compile the model for this GPU, or run on the CPU.",
        "https://github.com/mlc-ai/mlc-llm/issues/1844",
        [
            Signs(
                log=(
                    "CL_INVALID_WORK_(GROUP|ITEM)_SIZE",
                    "CL_OUT_OF_RESOURCES",
                    "Failed to clEnqueueNDRangeKernel(?! - Invalid command queue)",
                    r"OpenCL error: clEnqueueNDRangeKernel: -5[45]\b",
                    "opencl: kernel compile error",
                    "Build program failed, err:-11",
                    rf"{_OPENCL_SAYS}-(5|11|54|55)\b",
                    "OpenCL build error for device",
                )
            )
        ],
    ),
    KnownCause(
        "gpu-work-failed",
        "driver-failure",
        "The GPU driver failed work that the runtime gave it, and does not say why.",
        "Run on the CPU on this GPU. To stay on the GPU, try a smaller input or model, and update "
        "the runtime and the driver.",
        "https://github.com/Tencent/ncnn/issues/3147",
        [
            Signs(
                log=(
                    r"vk(QueueSubmit|WaitForFences)( failed|\(.*\) returned) -(3|13)\b",
                    "vk::Queue::submit: Error(InitializationFailed|Unknown)",
                    rf"{_OPENCL_SAYS}-14\b",
                    "CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST",
                    "Execution status error for events in wait list",
                    r"Failed to .*clEnqueue\w+\)? - Invalid command queue",
                )
            ),
            # Adreno's kernel driver says this of a context that it gave up, also one that draws.
            Signs(log=r"\(IOCTL_KGSL_\w+\) failed: errno 35\b", confidence="possible"),
        ],
    ),
    KnownCause(
        "opengl-buffer-size",
        "driver-failure",
        "The GPU delegate's OpenGL backend was given a tensor that does not fit its GPU buffer.",
        "Compare the input's size with the model's. If they agree and the model runs on the CPU, "
        "run it there on this device, or let the delegate use OpenCL.",
        "https://github.com/tensorflow/tensorflow/issues/33410",
        [
            Signs(
                log=(
                    r"Write to buffer failed\. Source data is larger",
                    "ToTensorConverter: input data size does not match",
                ),
                unless="OpenCL library not loaded|Can not open OpenCL library",
            )
        ],
    ),
    KnownCause(
        "opengl-too-old",
        "driver-failure",
        "Inference on the GPU needs OpenGL ES 3.1, and this context has an older version, as on "
        "many emulators.",
        "Run on the CPU on this device, or test on a phone.",
        "https://github.com/google-ai-edge/mediapipe/issues/150",
        [
            Signs(log=r"OpenGL ES 3\.1 or above is required"),
            Signs(
                log=r"\[GL_INVALID_ENUM\].* in \S*gpu/gl/gl_(buffer|shader)\.",
                confidence="possible",
            ),
        ],
    ),
    KnownCause(
        "dsp-session-died",
        "driver-failure",
        "The process's session on the Hexagon DSP died, and calls to it now fail.",
        "Read FastRPC's lines in logcat for the reason. Open a new session, put less of the model "
        "on the DSP, update the backend, or run on the CPU.",
        "https://github.com/qualcomm/fastrpc/blob/29851fd/src/listener_android.c#L167",
        [
            Signs(
                log=(
                    "Error 0x8000040d: remote_handle(64)?_invoke failed",
                    r"Process on \w+ CRASHED",
                    r"NPU crashed\. SSR detected",
                )
            ),
            Signs(log="dspqueue_(read|write) failed", confidence="possible"),
        ],
    ),
    KnownCause(
        "tpu-mapping-refused",
        "out-of-memory",
        "The Tensor TPU's driver had no room to map a buffer, such as a large model's weights.",
        "Use a smaller model on this phone, or run on the CPU or the GPU.",
        "https://github.com/google-ai-edge/gallery/issues/1008",
        [Signs(log=r"ImportMemoryFromFd.*Could not map dma-buf.*No space left on device")],
    ),
    KnownCause(
        "nnapi-driver-died",
        "driver-failure",
        "The vendor's NNAPI driver, which is a process of its own, crashed on this model.",
        "Turn NNAPI off on this device, and run on the CPU or the GPU.",
        "https://github.com/tensorflow/tensorflow/issues/56457",
        [
            Signs(log=("ANEURALNETWORKS_DEAD_OBJECT", "because the PreparedModel object is dead")),
            Signs(module=r"/android\.hardware\.neuralnetworks[^/]*-service"),
            Signs(thread="^neuralnetworks@"),
            Signs(
                log="(neuralnetworks|ExecutionBuilder|VersionedInterfaces).*DEAD_OBJECT",
                confidence="possible",
            ),
        ],
    ),
    KnownCause(
        "npu-library-fault",
        "driver-failure",
        "The crash is inside NNAPI or the vendor's NPU library, which has a bug or was given a "
        "buffer that is too small or already freed.",
        "Run on the CPU or the GPU on this device. Keep the model's and the tensors' buffers alive "
        "until the session is closed, and update the runtime.",
        "https://github.com/android/ndk/issues/1762",
        [
            Signs(
                top=r"^lib(neuralnetworks|neuron[\w.]*)(\.so)?$",
                signal="SIGSEGV|SIGBUS|^$",
                confidence="possible",
            )
        ],
        broad=True,
    ),
    KnownCause(
        "nnapi-refused-model",
        "driver-failure",
        "NNAPI or its driver refused an operator or operand of this model.",
        "Run the model without NNAPI.",
        "https://github.com/tensorflow/tensorflow/issues/36645",
        [
            Signs(log="ANEURALNETWORKS_(BAD_DATA|OP_FAILED)"),
            Signs(log="ModelBuilder.*: Invalid Operation: NN_RET_CHECK", confidence="possible"),
        ],
    ),
)
