"""The known causes of failures in llama.cpp and whisper.cpp: CPU, GPU and NPU backends."""

from __future__ import annotations

from ....api import KnownCause, Signs
from .signs import aborted_in

_NO_SESSION = (
    r"ggml-hex: failed to [\w ]+ session \d+ : error (?P<code>0x\w+)",
    r"ggml-hex: \S+ (dspqueue_create failed|failed to start session): (?P<code>0x\w+)",
)

CAUSES = (
    KnownCause(
        "ggml-no-backend",
        "missing-backend",
        "No ggml backend is registered, not even the CPU.",
        "Compile with GGML_USE_CPU, as ggml's own CMake does. With GGML_BACKEND_DL, call "
        "ggml_backend_load_all_from_path with the app's native library folder, and set "
        "useLegacyPackaging so that the libraries are files there.",
        "https://github.com/ggml-org/whisper.cpp/issues/3167",
        [
            Signs(
                log=(
                    "no backends are loaded",
                    r"GGML_ASSERT\(device\) failed",
                    "no CPU backend found",
                    "failed to initialize CPU backend",
                    r"GGML_ASSERT\((cpu_dev|backend_cpu)\b",
                ),
                unless="ggml-hex: failed",
            ),
            Signs(
                top="ggml_backend_dev_(backend_reg|buffer_type)$",
                frame="whisper_init|buft_list|load_tensors",
            ),
        ],
    ),
    KnownCause(
        "ggml-hexagon-no-session",
        "driver-failure",
        "ggml's Hexagon backend could not open a session on the NPU (error {code}).",
        "For 0x80000406, put the libggml-htp library of this Hexagon version in "
        "ADSP_LIBRARY_PATH. 0x80000414 means that this DSP or its firmware lacks a feature. Keep "
        "/vendor/lib64 out of LD_LIBRARY_PATH, update ggml, or run on the CPU.",
        "https://github.com/ggml-org/llama.cpp/issues/27677",
        [
            Signs(log=_NO_SESSION, also=r"GGML_ASSERT\(device\)"),
            Signs(log=_NO_SESSION, confidence="possible"),
        ],
    ),
    KnownCause(
        "ggml-unsupported-gpu",
        "driver-failure",
        "ggml's OpenCL or Vulkan backend does not support this GPU, or its driver lacks a feature "
        "that it needs.",
        "Use the CPU or the other GPU backend on this device.",
        "https://github.com/ggml-org/whisper.cpp/blob/233fe1fc9/ggml/src/ggml-opencl/ggml-opencl.cpp",
        [
            Signs(
                log=(
                    r'GGML_ASSERT\(false && "Unsupported GPU"\)',
                    "Unsupported GPU Family: only Adreno",
                    "does not support 16-bit storage",
                    r"Vulkan 1\.2 required",
                    "Shared memory size too small for matrix multiplication",
                )
            ),
            Signs(
                log=(
                    "ggml_opencl: (Unsupported GPU|drop unsupported device)",
                    "Unsupported GPU: Mali",
                    "ggml_opencl: device does not support (FP16|subgroups)",
                ),
                confidence="possible",
            ),
            Signs(
                frame="ggml_vk_(instance_init|get_device|print_gpu_info)$",
                top="^$|unknown|ggml_vk_|^vk::",
                unless="ErrorOutOf|Pipeline|ggml_vk_(create_buffer|load_shaders)",
                confidence="possible",
            ),
        ],
    ),
    KnownCause(
        "ggml-vulkan-function-missing",
        "driver-failure",
        "ggml called vkGetBufferDeviceAddress through a null pointer: the driver reports the "
        "feature, but gives the function only with Vulkan 1.2 or its extension.",
        "Run on the CPU on this GPU, or build a ggml that enables VK_KHR_buffer_device_address.",
        "https://github.com/ggml-org/llama.cpp/pull/28593",
        [
            Signs(
                signal="SIGSEGV|^$",
                top="^$|unknown|getBufferAddress",
                frame="^vk::Device::getBufferAddress",
            ),
            Signs(address="^0x0$", frame="ggml_vk_create_buffer$", confidence="possible"),
            Signs(
                address="^0x0$",
                top="^$|unknown|ggml_",
                frame="ggml_(vk_create_buffer_device|backend_vk_buffer_type_alloc_buffer)$",
                confidence="possible",
            ),
        ],
    ),
    KnownCause(
        "ggml-old-apple-gpu",
        "driver-failure",
        "ggml's Metal kernels use {operation}, which this GPU lacks, as do the A12Z and older "
        "chips.",
        "Turn Metal off on this device, and run on the CPU.",
        "https://github.com/ggml-org/whisper.cpp/issues/1387",
        [
            Signs(
                log=r"unlowered function call to air\.(?P<operation>simd_\w+)",
                also="ggml_metal",
            )
        ],
    ),
    KnownCause(
        "ggml-metal-in-background",
        "driver-failure",
        "iOS refused the GPU's work, because the app was in the background.",
        "Stop inference before the app leaves the screen, or use the CPU there. ggml's Metal "
        "backend must be made again after this error.",
        "https://github.com/ggml-org/llama.cpp/pull/20306",
        [Signs(log=("ErrorBackgroundExecutionNotPermitted", "to submit GPU work from background"))],
    ),
    KnownCause(
        "ggml-metal-simulator",
        "driver-failure",
        "One of ggml's Metal kernels needs more buffers than the iOS simulator has.",
        "Run on a device, build without Metal for the simulator, or update ggml.",
        "https://github.com/ggml-org/llama.cpp/issues/10089",
        [Signs(log="constant buffers binding are supported in the simulator", also="ggml")],
    ),
    KnownCause(
        "ggml-metal-simulator-buffer",
        "driver-failure",
        "ggml used Metal in the iOS simulator, which crashed while it made a buffer.",
        "Turn the GPU off in the simulator, as with use_gpu = false, or run on a device.",
        "https://github.com/ggml-org/whisper.cpp/issues/2522",
        [Signs(frame="MTLSimDevice newBuffer", under=r"ggml_(backend_)?metal_")],
    ),
    KnownCause(
        "ggml-metal-no-shaders",
        "bad-library",
        "ggml could not find ggml-metal.metal or a header of it, so Metal did not start.",
        "Build with GGML_METAL_EMBED_LIBRARY=ON, or ship default.metallib in the bundle. On a "
        "Mac, GGML_METAL_PATH_RESOURCES can name the shaders' folder.",
        "https://github.com/LostRuins/koboldcpp/issues/964",
        [
            Signs(
                log=(
                    r"ggml_metal\w*: error: .*NSCocoaErrorDomain Code=(258|260)\b",
                    r"program_source:.* 'ggml-[\w-]+\.h' file not found",
                )
            )
        ],
        broad=True,
    ),
    KnownCause(
        "ggml-metal-alive-at-exit",
        "abort",
        "ggml's Metal device was destroyed, as it is at exit, while a model or context still held "
        "buffers on it.",
        "Free every context and model before exit(), or set GGML_METAL_NO_RESIDENCY=1.",
        "https://github.com/ggml-org/llama.cpp/pull/24368",
        [
            Signs(log=r"GGML_ASSERT\(\[rsets->data count\] == 0"),
            Signs(frame="ggml_metal_(rsets|device)_free$", under="ggml_abort$"),
        ],
    ),
    KnownCause(
        "ggml-metal-work-failed",
        "driver-failure",
        "Metal refused or gave up ggml's work, as it does when the GPU's memory runs out or an "
        "iOS app is in the background.",
        "Read the reason in the next line. Use a smaller model or context, and run only while the "
        "app is on the screen.",
        "https://github.com/ggml-org/llama.cpp/pull/20306",
        [Signs(log=r"command buffer \d+ failed with status 5", confidence="possible")],
        broad=True,
    ),
    KnownCause(
        "ggml-built-for-newer-cpu",
        "unsupported-instruction",
        "ggml was compiled for {extension:an extension}, and this CPU lacks it.",
        "If you build it, set GGML_NATIVE=OFF and lower -march, or set GGML_CPU_ALL_VARIANTS=ON "
        "with GGML_BACKEND_DL=ON. In Termux, -mcpu=native can turn on SVE that a Snapdragon does "
        "not offer: add +nosve. If it is prebuilt, update it or take its build for older CPUs.",
        "https://github.com/ggml-org/llama.cpp/issues/12393",
        [
            Signs(
                signal="SIGILL",
                top="ggml|^lib(rn)?(llama|whisper)",
                cpu=r"(?P<extension>i8mm|dotprod|fp16|bf16|SVE2?|SME2?|AVX\S*)",
            ),
            Signs(
                signal="SIGILL",
                top="ggml|^lib(rn)?(llama|whisper)",
                cpu=r"^\w*$",
                confidence="possible",
            ),
            Signs(
                signal="SIGILL",
                log=r"\b(llama|whisper|ggml|llm)_\w+: |system_info: |\bllama-(cli|server"
                r"|bench)\b",
                top="^$",
                confidence="possible",
            ),
            Signs(
                signal="SIGILL",
                top=r"^(lm_|wsp_)?(gguf_|(de)?quantize_row_)|^(llama|whisper)_|tinyBLAS",
                cpu=r"^\w*$",
                confidence="possible",
            ),
        ],
        broad=True,
    ),
    KnownCause(
        "ggml-no-opencl-platform",
        "driver-failure",
        "ggml found no OpenCL platform, as when the process cannot load the vendor's driver.",
        "In a shell or Termux, put /vendor/lib64 in LD_LIBRARY_PATH. In an app, declare "
        "libOpenCL.so with <uses-native-library>.",
        "https://github.com/ggml-org/llama.cpp/issues/1969",
        [
            Signs(log="clGetPlatformIDs.* error -1001"),
            Signs(
                log="ggml_opencl: (plat+form IDs not available|could find any OpenCL devices)",
                confidence="possible",
            ),
        ],
    ),
    KnownCause(
        "ggml-backend-lacks-operator",
        "missing-kernel",
        "ggml's GPU or NPU backend cannot run one of this model's operators with these types or "
        "shapes.",
        "Run on the CPU (n_gpu_layers 0), keep the KV cache in f16, try a Q4_0 or Q8_0 model, and "
        "update ggml.",
        "https://github.com/ggml-org/whisper.cpp/blob/233fe1fc9/ggml/src/ggml-backend.cpp",
        [
            Signs(
                log=(
                    "pre-allocated tensor .* that cannot run the operation",
                    r"error: op not supported \S+ \(",
                    "ggml_vulkan: Error: Missing op",
                    "Missing CPY op for types",
                    r"ggml-hex: graph-compute \S+ is not supported",
                )
            ),
            Signs(
                log=r"ggml-(opencl|vulkan|hexagon)\.cpp:\d+: (LM_|WSP_)?GGML_ASSERT",
                unless=r"out of memory|error -\d",
                confidence="possible",
            ),
            Signs(
                log=(r"GGML_ASSERT\([MK] % \d+ == 0\)", r"ggml-opencl\.cpp:\d+: not implemented"),
                confidence="possible",
            ),
            aborted_in(r"ggml_(cl_\w+|backend_sched_(backend_id_from_cur|split_graph))$"),
        ],
        broad=True,
    ),
    KnownCause(
        "ggml-backend-search",
        "uncaught-exception",
        "ggml_backend_load_all searched the working folder for backends, and threw because the "
        "process may not list it. An app's is the root folder.",
        "Call ggml_backend_load_all_from_path with the app's native library folder, or update "
        "ggml.",
        "https://github.com/ggml-org/llama.cpp/pull/10812",
        [
            Signs(frame="ggml_backend_load_(all|best)", message="filesystem_error"),
            Signs(
                log=r"filesystem error: in directory_iterator.*Permission denied \[\W?\./\W?\]",
                confidence="possible",
            ),
        ],
    ),
    KnownCause(
        "ggml-hexagon-no-driver",
        "driver-failure",
        "ggml's Hexagon backend could not load the FastRPC library, or this phone's is too old "
        "for it.",
        "In an app, declare libcdsprpc.so with <uses-native-library>. Without a recent "
        "Snapdragon, run on the CPU.",
        "https://github.com/ggml-org/whisper.cpp/blob/233fe1fc9/ggml/src/ggml-hexagon/htp-drv.cpp",
        [Signs(log=r"ggml-hex: failed to (load \S*libcdsprpc|dlsym \w)", confidence="possible")],
        broad=True,
    ),
    KnownCause(
        "ggml-hexagon-address-space",
        "out-of-memory",
        "A buffer could not be mapped into the Hexagon session, as when the model and its cache "
        "exceed the session's 3.5 GB of addresses.",
        "Use a smaller model or context, offload fewer layers, split the model over several HTP "
        "devices, or update ggml.",
        "https://github.com/ggml-org/llama.cpp/blob/0d104b6c6b/docs/backend/snapdragon/developer.md",
        [
            Signs(
                log=(
                    r"ggml-hex: \S+ buffer mapping failed",
                    "ggml-hex: fastrpc_mmap failed",
                    r"buffer size \d+ exceeds max_(bufsize|vmem)",
                )
            )
        ],
    ),
    KnownCause(
        "ggml-adreno-compiler",
        "driver-failure",
        "The GPU driver's compiler failed on one of ggml's OpenCL kernels, as those of the Adreno "
        "6xx series do.",
        "Run on the CPU or the NPU on this device, or update ggml.",
        "https://github.com/ggml-org/llama.cpp/pull/26436",
        [
            Signs(
                frame="(^|_)(load_cl_kernels|build_program_from_source)$",
                signal="SIGSEGV|SIGABRT",
                confidence="possible",
            )
        ],
    ),
    KnownCause(
        "ggml-opencl-buffer-limit",
        "driver-failure",
        "One of ggml's buffers or images is larger than the GPU's OpenCL driver allows, which is "
        "about 1 GB for a buffer on Adreno.",
        "Lower n_ctx and n_ubatch, or set GGML_OPENCL_ADRENO_USE_LARGE_BUFFER=1.",
        "https://github.com/ggml-org/llama.cpp/pull/20997",
        [
            Signs(
                log=r"ggml_opencl: .*clCreate(Image|Buffer).* error -(40|61) at",
                confidence="possible",
            )
        ],
    ),
)
