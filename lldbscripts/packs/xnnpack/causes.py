"""The known causes of failures in XNNPACK and KleidiAI."""

from __future__ import annotations

from ...api import KnownCause, Signs

CAUSES = (
    KnownCause(
        "xnnpack-emulator-sme",
        "unsupported-instruction",
        "The arm64 emulator seems to offer SME, as it does on an Apple M4, and the runtime's "
        "first SME instruction faults.",
        "Run on a phone or on another host, or use a release or build of the runtime without SME "
        "kernels.",
        "https://github.com/google-ai-edge/mediapipe/issues/6293",
        [
            Signs(signal="SIGILL", device=r"sdk_gphone\w*_arm64|emu64a", cpu="SME"),
            Signs(
                signal="SIGILL",
                device=r"sdk_gphone\w*_arm64|emu64a",
                frame="_sme2?(_|$)|init_pf32_gemm_config",
            ),
            Signs(
                signal="SIGILL",
                device=r"sdk_gphone\w*_arm64|emu64a",
                cpu="^arm64$",
                confidence="possible",
            ),
        ],
    ),
    KnownCause(
        "kleidiai-too-new",
        "unsupported-instruction",
        "A KleidiAI kernel that needs a newer CPU extension ran on this CPU.",
        "Update the runtime, or build it without KleidiAI (GGML_CPU_KLEIDIAI=OFF, "
        "MNN_KLEIDIAI=OFF).",
        "https://github.com/leehack/llamadart/issues/95",
        [Signs(signal="SIGILL", top="^kai_|KleidiAI::", confidence="possible")],
        broad=True,
    ),
    KnownCause(
        "xnnpack-reads-past-input",
        "buffer-overrun",
        "An XNNPACK kernel read a few bytes past a buffer that lacks the padding which it expects.",
        "Give input buffers XNN_EXTRA_BYTES (16) to spare, and update the runtime.",
        "https://github.com/google/XNNPACK/issues/9982",
        [
            Signs(
                log=r"Buffer Overflow, (\d|1[0-5]) bytes? right of",
                top=r"^xnn_\w+_ukernel",
                signal="SIGSEGV",
                confidence="possible",
            )
        ],
    ),
    KnownCause(
        "xnnpack-cache-file",
        "runtime-error",
        "XNNPACK's weight cache file could not be written, or does not fit this model.",
        "Delete the .xnnpack_cache file, and keep as much storage free as the model's size.",
        "https://github.com/google-ai-edge/LiteRT/blob/f67457790/tflite/delegates/xnnpack/weight_cache.cc#L265",
        [
            Signs(
                log=(
                    "cannot append buffer to cache file",
                    "Inserting data in the cache failed",
                    "Cannot reserve space in a cache that isn't building",
                ),
                confidence="possible",
            )
        ],
    ),
    KnownCause(
        "xnnpack-cpu-lacks-kernel",
        "missing-kernel",
        "XNNPACK has no kernel for this operator's type on this CPU, as with fp16 on an older Arm "
        "core, or on an emulator.",
        "Use a float32 or int8 model, do not force fp16, or run without XNNPACK on this device.",
        "https://github.com/google/XNNPACK/blob/75db3c093b/src/operators/fully-connected-nc.c",
        [
            Signs(
                log=(
                    "operator: unsupported hardware configuration",
                    "XNNPACK initialization failed: hardware not supported",
                    "xnn_status_unsupported_hardware",
                ),
                confidence="possible",
            )
        ],
    ),
    KnownCause(
        "xnnpack-out-of-memory",
        "out-of-memory",
        "XNNPACK could not allocate memory for its packed copy of the weights, or for its tensors.",
        "Use a smaller model or input, and free other models first.",
        "https://github.com/google/XNNPACK/blob/75db3c093b/src/runtime.c",
        [
            Signs(
                log=(
                    r"failed to allocate \d+ bytes for (.{1,60} packed weights|runtime workspace)",
                    "xnn_status_out_of_memory",
                )
            )
        ],
    ),
    KnownCause(
        "xnnpack-shapes",
        "runtime-error",
        "An operator's shapes do not fit each other, as when an input was resized and the model "
        "has a fixed size inside.",
        "Pass the shape that the model was converted with, or convert it again for the new one.",
        "https://github.com/google/XNNPACK/blob/75db3c093b/src/operators/binary-elementwise-nd.c",
        [
            Signs(
                log=(
                    r"shape dimension #\d+ of input1 \(\d+\) does not match",
                    "Cannot infer output shape given input number of elements",
                )
            )
        ],
    ),
)
