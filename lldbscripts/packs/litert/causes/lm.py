"""The known causes of failures in LiteRT: language models."""

from __future__ import annotations

from ....api import KnownCause, Signs

CAUSES = (
    KnownCause(
        "litert-lm-cache-too-small",
        "runtime-error",
        "An update does not fit its tensor. In a language model, that happens when maxTokens is "
        "smaller than the KV cache that it was built with.",
        "Set maxTokens to 1024 or more: it is the size of the context, and not of the reply.",
        "https://github.com/DenisovAV/flutter_gemma/pull/330",
        [
            Signs(
                log=(
                    r"\(DYNAMIC_UPDATE_SLICE\) failed to prepare",
                    r"SizeOfDimension\(update, i\) <= SizeOfDimension\(operand, i\)",
                )
            )
        ],
    ),
    KnownCause(
        "litert-lm-not-compiled",
        "runtime-error",
        "LiteRT could not compile the language model or one of its encoders for the chosen "
        "backend, as when the GPU lacks OpenCL, memory or an operator.",
        "Try the CPU backend or a smaller model, update the runtime, and declare libOpenCL.so "
        "with <uses-native-library>.",
        "https://github.com/google-ai-edge/LiteRT/issues/6743",
        [
            Signs(
                log=(
                    r"Failed to create (engine|conversation): INTERNAL: "
                    r"ERROR:\s?\[\S*compiled_model",
                    r"\(STABLEHLO_COMPOSITE\) failed to prepare",
                ),
                confidence="possible",
            )
        ],
        broad=True,
    ),
    KnownCause(
        "litert-lm-wrong-backend",
        "bad-model",
        "The .litertlm file was not made for the backend or the kind of input that was asked for.",
        "Use the backend that the message names, or the file made for yours: the NPU needs one "
        "for its SoC. Leave vision and audio off for a text model.",
        "https://github.com/google-ai-edge/LiteRT-LM/blob/041e89be0d/runtime/engine/engine_settings.cc",
        [
            Signs(
                log=(
                    r"backend constraint mismatch\. Model requires",
                    r"TF_LITE_(AUX|VISION_\w+|AUDIO_\w+) not found in the model",
                )
            )
        ],
    ),
    KnownCause(
        "litert-lm-bad-file",
        "bad-model",
        "The file is not a .litertlm or .task model that this LiteRT-LM reads: it is cut short, "
        "of another format or too new.",
        "Check its size and hash, since a gated download can save a web page. Update LiteRT-LM "
        "for a new model.",
        "https://github.com/google-ai-edge/LiteRT-LM/blob/767d74f/schema/core/litertlm_read.cc",
        [
            Signs(
                log=(
                    "Invalid magic number or failed to read",
                    r"This reader doesn't support version \d+",
                    "Invalid header end offset",
                )
            ),
            Signs(
                log=(
                    "Unsupported model signature",
                    "INVALID_ARGUMENT: (Unsupported file format|Invalid magic number)",
                ),
                confidence="possible",
            ),
        ],
    ),
    KnownCause(
        "litert-lm-unknown-format",
        "bad-model",
        "LiteRT-LM could not tell the model's format: its path does not end in .litertlm or .task, "
        "or the file is of another kind.",
        "Keep the extension when you copy or download the model, since a path is judged by that "
        "alone. A GGUF or safetensors file needs another runtime.",
        "https://github.com/Uralstech/LiteRT-LM/blob/ad51b374e0/runtime/util/file_format_util.cc",
        [Signs(log="Unsupported or unknown file format")],
    ),
    KnownCause(
        "litert-lm-second-session",
        "runtime-error",
        "A second conversation was made while the engine's first was still open.",
        "Close the old conversation or session first.",
        "https://github.com/google-ai-edge/LiteRT-LM/blob/1f94fa962d/runtime/core/session_basic.cc",
        [Signs(log=r"A session already exists\. Only one|PRECONDITION: A session already exists")],
    ),
    KnownCause(
        "litert-lm-coroutines",
        "bad-library",
        "LiteRT-LM 0.14 and later are compiled against kotlinx-coroutines 1.11, and the app has "
        "an older one.",
        "Depend on kotlinx-coroutines 1.11.0 or later, or keep litertlm at 0.13.1.",
        "https://github.com/google-ai-edge/LiteRT-LM/issues/2812",
        [
            Signs(
                log=r"NoSuchMethodError.*(close\$default.*SendChannel|SendChannel\.close)",
                also="litertlm",
            )
        ],
    ),
    KnownCause(
        "litert-lm-template",
        "bad-model",
        "The model's chat template calls Python's {method}(), which LiteRT-LM's template engine "
        "lacks.",
        "Use a .litertlm file that was made for this runtime, or export it with a template that "
        "calls no Python methods.",
        "https://github.com/google-ai-edge/LiteRT-LM/issues/3021",
        [Signs(log=r"has no method named (?P<method>\w+) \(in template:\d+\)")],
    ),
    KnownCause(
        "litert-lm-no-opencl",
        "bad-library",
        "The GPU backend needs OpenCL and could not load it: the app does not declare the "
        "library, or the device lacks it, as an emulator does.",
        "Declare libOpenCL.so and libvndksupport.so with <uses-native-library "
        'android:required="false">. Fall back to the CPU, also when the first message fails.',
        "https://github.com/google-ai-edge/mediapipe/issues/5326",
        [
            Signs(
                log=(
                    "Can not find OpenCL library on this device",
                    "(?i:initialize (engine|session): .{0,30}Can not open OpenCL library)",
                ),
                unless="Falling back to OpenGL|Using WebGPU",
            )
        ],
    ),
    KnownCause(
        "litert-lm-modality-off",
        "runtime-error",
        "The message has an image or audio, and the engine or session was made without that "
        "kind of input.",
        "Set visionBackend or audioBackend when you make the engine; in MediaPipe, enable the "
        "modality in the session's GraphOptions. The model must have that encoder.",
        "https://github.com/google-ai-edge/LiteRT-LM/blob/0760895a69/runtime/core/engine_impl.cc",
        [
            Signs(
                log=(
                    "(Vision|Audio) executor should not be null",
                    "(Vision|Audio) modality is not enabled",
                )
            )
        ],
    ),
    KnownCause(
        "litert-lm-media-count",
        "runtime-error",
        "The prompt that the chat template made does not have one placeholder for each image or "
        "audio clip of the message.",
        "Do not write placeholders such as <start_of_image> yourself, and use a model whose "
        "template takes that kind of input.",
        "https://github.com/google-ai-edge/LiteRT-LM/blob/0aac30eb94/runtime/conversation/model_data_processor/gemma3_data_processor.cc",
        [Signs(log="Provided (more|less) (images|audio) than expected in the prompt")],
    ),
    KnownCause(
        "litert-lm-tool-call",
        "runtime-error",
        "The model wrote a tool call that is not in the syntax that LiteRT-LM parses for it.",
        "Catch the error and retry, turn on constrained decoding, or simplify the tools' "
        "parameters.",
        "https://github.com/google-ai-edge/LiteRT-LM/blob/0aac30eb94/runtime/components/tool_use/parser_utils.cc",
        [Signs(log="Failed to parse tool calls from ")],
    ),
    KnownCause(
        "litert-lm-closed",
        "use-after-free",
        "A conversation or engine was used after close(), or the engine before initialize().",
        "Cancel a reply and wait for it to end before you close, and close only once.",
        "https://github.com/DenisovAV/flutter_gemma/pull/380",
        [
            Signs(log="Exception: Conversation is not alive"),
            Signs(log=r"Exception: Engine is not initialized\.", also=r"litertlm\.Engine\."),
            Signs(
                signal="SIGSEGV",
                frame="^litert::lm::Conversation::CancelProcess$",
                confidence="possible",
            ),
        ],
    ),
)
