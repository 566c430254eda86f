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
        "litert-lm-encoder-not-compiled",
        "runtime-error",
        "The model's {encoder} encoder could not be set up on its backend, as happens on many "
        "GPUs.",
        "Put that encoder on the CPU, or leave it off. The language model can stay on the GPU.",
        "https://github.com/DenisovAV/flutter_gemma/pull/429",
        [
            Signs(
                log=r"INTERNAL: ERROR:\s?\[\S*/(?P<encoder>vision|audio)_litert_compiled_model",
                also="Failed to create (engine|conversation)",
                confidence="possible",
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
        "litert-lm-not-run",
        "runtime-error",
        "The language model loaded and then failed to run, as it does on some GPUs, and when "
        "maxTokens is outside what the model was built for.",
        "Try the CPU backend, the model's default maxTokens and a shorter prompt. The lines with "
        "the tag tflite name the node.",
        "https://github.com/google-ai-edge/gallery/issues/889",
        [
            Signs(
                log=(
                    r"Status Code: 13\. (Message: )?ERROR:\s?\[\S*llm_litert_compiled_model",
                    r"llm_litert_compiled_model\S+\s(.*\n){0,3}?"
                    ".*Failed to (invoke|allocate tensors)",
                ),
                confidence="possible",
            )
        ],
        broad=True,
    ),
    KnownCause(
        "litert-lm-bad-logits",
        "runtime-error",
        "The sampler got no valid token, usually because the model's logits overflowed, as some "
        "models' do on the GPU.",
        "Run this model on the CPU, or with float32 activations.",
        "https://github.com/Uralstech/LiteRT-LM/blob/ad51b374e0/runtime/executor/llm_litert_compiled_model_executor.cc",
        [
            Signs(log=r"Invalid decode and sample result\. The sampled token is negative"),
            Signs(
                log=(
                    "Invalid decode and sample result",
                    r"detokenizer_calculator\.cc:\d+\) id >= 0",
                ),
                confidence="possible",
            ),
        ],
    ),
    KnownCause(
        "litert-lm-fault-in-copy",
        "buffer-overrun",
        "LiteRT-LM faulted in a copy, as it does when a conversation nears maxNumTokens, or on a "
        "second image with the vision encoder on the CPU.",
        "Raise maxNumTokens, or start a new conversation well before it. For images, try the GPU "
        "as visionBackend.",
        "https://github.com/google-ai-edge/LiteRT-LM/issues/2799",
        [
            Signs(
                signal="SIGSEGV",
                null=False,
                top=r"^liblitertlm_jni(\.so)?$",
                frame="^_*mem(move|cpy)",
                confidence="possible",
            )
        ],
        broad=True,
    ),
    KnownCause(
        "litert-lm-wrong-backend",
        "bad-model",
        "The .litertlm file was not made for the backend or the kind of input that was asked for.",
        "Choose a backend that the file supports. The NPU needs a file made for its SoC, and "
        "TF_LITE_AUX is missing from any other: use the CPU or the GPU. Leave vision and audio "
        "off for a text model.",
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
        "damaged, of another format or too new.",
        "Check its size and hash, since a gated download can save a web page. Update LiteRT-LM "
        "for a new model.",
        "https://github.com/google-ai-edge/LiteRT-LM/blob/767d74f/schema/core/litertlm_read.cc",
        [
            Signs(
                log=(
                    "Invalid magic number or failed to read",
                    r"This reader doesn't support version \d+",
                    "Invalid header end offset",
                    "Invalid LiteRT-LM section range",
                    r"Section \d+ has invalid offsets",
                    "Failed to parse (Llm|Executor)Metadata",
                    "Failed to decompress HuggingFace tokenizer data",
                    "Cannot mmap empty file",
                )
            ),
            Signs(
                log=(
                    r"Unable to create Llm\w+Executor, model is null",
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
        "litert-lm-part-missing",
        "bad-model",
        "A part of the model, such as its decoder, embedder or tokenizer, is missing or "
        "unreadable: the download is incomplete, or the file was bundled wrongly or for another "
        "platform.",
        "Download it again and compare its size and hash. Take the file made for Android, and "
        "bundle a SentencePiece tokenizer only as that.",
        "https://github.com/Uralstech/LiteRT-LM/blob/ad51b374e0/runtime/components/model_resources_litert_lm.cc",
        [
            Signs(
                log=(
                    "NOT_FOUND: TF_?LITE_(PREFILL_DECODE|(PER_LAYER_)?EMBEDDER)",
                    "No tokenizer found in the model",
                    "embedding_lookup_ is null",
                    "but embedding lookup model is not initialized",
                    r"Failed to (create|initialize) engine.*sentencepiece_processor\.cc.*ParseFrom",
                ),
                confidence="possible",
            )
        ],
    ),
    KnownCause(
        "litert-lm-other-signatures",
        "bad-model",
        "The model's signatures are not those that this release expects: the file is newer than "
        "the runtime, or was exported for another one.",
        "Update LiteRT-LM, MediaPipe or the plug-in, or pin the model's download to an older "
        "revision. Run a .litertlm file with LiteRT-LM.",
        "https://github.com/DenisovAV/flutter_gemma/issues/259",
        [
            Signs(log="(Encoder|Adapter) model must have exactly one signature but got"),
            Signs(log="Unsupported model signature", confidence="possible"),
        ],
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
        "litert-lm-classes-removed",
        "jni-error",
        "R8 removed the getters of LiteRT-LM's configuration classes, which its native code finds "
        "by name.",
        "Add `-keep class com.google.ai.edge.litertlm.** { *; }`, since the package brings no "
        "rules of its own.",
        "https://github.com/soniqo/speech-android/pull/77",
        [
            Signs(log="JNI DETECTED ERROR.*mid == null", also=r"litertlm\.LiteRtLmJni\."),
            Signs(
                frame="JniAbort",
                under="_LiteRtLmJni_nativeCreate(Conversation|Session)$",
                message="^$",
                confidence="possible",
            ),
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
        "litert-lm-template-failed",
        "bad-model",
        "The model's chat template failed on these messages, or renders earlier turns differently "
        "once a new one is added.",
        "Check the roles and their order, and try with no system message or tools. Update "
        "LiteRT-LM, or export with a simpler template.",
        "https://github.com/Uralstech/LiteRT-LM/blob/ad51b374e0/runtime/conversation/conversation.cc",
        [
            Signs(
                log=(
                    "(INTERNAL|Message): Failed to apply template: ",
                    "new rendered (template )?string (does not start with|is shorter than) the",
                    "Failed to select jinja prompt template",
                )
            )
        ],
        broad=True,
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
                    "(Vision|Audio) options should not be null",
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
        "litert-lm-media-format",
        "runtime-error",
        "The message's image or audio could not be decoded.",
        "Pass the bytes of a whole file, such as a PNG, a JPEG or a mono WAV, and not raw pixels "
        "or samples.",
        "https://github.com/Uralstech/LiteRT-LM/blob/ad51b374e0/support/preprocessor/stb_image_preprocessor.cc",
        [
            Signs(
                log=(
                    r"Failed to decode image\. Reason: ",
                    "Failed to initialize miniaudio decoder, error code",
                )
            )
        ],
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
            Signs(
                log=(
                    "Exception: Conversation is not alive",
                    r"Model is closed\. Create a new instance",
                    "Bad state: Conversation handle is closed",
                    "PRECONDITION: Execution manager is not available",
                )
            ),
            Signs(
                log=r"Exception: (Engine is not initialized|Session is (not alive|closed already))",
                also=r"litertlm\.(Engine|Session)\.",
            ),
            Signs(
                signal="SIGSEGV",
                frame=(
                    "^litert::lm::Conversation::CancelProcess$",
                    r"_LiteRtLmJni_native\w*CancelProcess$",
                ),
                confidence="possible",
            ),
        ],
    ),
    KnownCause(
        "litert-lm-flutter-no-engine",
        "bad-model",
        "flutter_gemma could not make the engine: the model is damaged or newer than the plug-in, "
        "or the backend, such as the NPU, is not available for it.",
        "Read the lines with the tags native and litert before it. Update the plug-in, check the "
        "file's size, and try the CPU.",
        "https://github.com/DenisovAV/flutter_gemma/issues/259",
        [Signs(log=r"Failed to create engine\. Model may be invalid", confidence="possible")],
        broad=True,
    ),
    KnownCause(
        "litert-lm-flutter-not-registered",
        "missing-backend",
        "flutter_gemma has no engine for this model: none was registered, or the model was "
        "installed with the wrong file type.",
        "Pass the engine's package to FlutterGemma.initialize, and install a .litertlm file with "
        "fileType: ModelFileType.litertlm.",
        "https://github.com/gerfalcon/offline_menu_translator/pull/8",
        [
            Signs(
                log=(
                    "No inference engine can handle this model",
                    r"No embedding backend registered\. Add flutter_gemma",
                    "is a LiteRT-LM model .{1,3} it should be handled by Dart FFI",
                )
            )
        ],
    ),
    KnownCause(
        "litert-lm-flutter-not-installed",
        "bad-model",
        "flutter_gemma has no model to load: none was installed, or its file has gone.",
        "Await FlutterGemma.installModel(...).install(), or installEmbedder, before you ask for "
        "the active model.",
        "https://github.com/DenisovAV/flutter_gemma/blob/f19ee6ca/packages/flutter_gemma/lib/mobile/flutter_gemma_mobile.dart",
        [
            Signs(
                log=(
                    r"No active \w+ model set\. Use `?FlutterGemma",
                    r"(is no longer installed|file paths not found)\. Use the `?modelManager",
                )
            )
        ],
    ),
    KnownCause(
        "litert-lm-flutter-abi",
        "bad-library",
        "flutter_gemma has LiteRT-LM only for arm64, and this device or emulator has another ABI.",
        "Run on an arm64 phone or emulator, or use a .task model.",
        "https://github.com/DenisovAV/flutter_gemma/blob/f19ee6ca/packages/flutter_gemma_litertlm/lib/src/ffi/litert_lm_client.dart",
        [Signs(log="flutter_gemma .{1,30} require an arm64-v8a Android device")],
    ),
)
