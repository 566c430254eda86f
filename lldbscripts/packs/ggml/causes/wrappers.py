"""The known causes of failures in llama.cpp and whisper.cpp: bindings and wrappers."""

from __future__ import annotations

from ....api import KnownCause, Signs

# What an app calls first on a model, a vocabulary or a context.
_FIRST_CALLS = (
    "llama_(n_(ctx|u?batch|vocab|embd)|get_(model|memory)|(new_context_with|init_from)_model)",
    "llama_(tokenize|decode|kv_cache_clear|context::(decode|n_ctx|get_model|get_memory))",
    r"llama_model_(get_vocab|n_\w+|chat_template|desc|meta_val_str)|llama_model::\w+",
    r"llama_vocab(::|_)(n_tokens|tokenize|get_add_bos|(token_)?[be]os)",
    r"whisper_(n_vocab|is_multilingual|full_n_segments|(reset|print)_timings|pcm_to_mel\w*)",
    "mtmd_(support_(vision|audio)|tokenize)",
)

CAUSES = (
    KnownCause(
        "llama-binding-mismatch",
        "bad-library",
        "llama.cpp faulted on its parameters as it began to load, as it does when a binding's "
        "structs are from another version than the library.",
        "Use the library that was built for this release of the binding, or generate the binding "
        "again from its llama.h.",
        "https://github.com/netdur/llama_cpp_dart/issues/68",
        [
            Signs(
                top=(
                    r"^llama_(model_loader::llama_model_loader|\w+_default_params)",
                    "^llama_(load_model|model_load)_from_file(_impl)?$",
                ),
                signal="SIGSEGV",
                confidence="possible",
            )
        ],
    ),
    KnownCause(
        "ggml-null-context",
        "null-dereference",
        "{call:The runtime} was given a null handle, as it is when the model did not load and the "
        "result was not checked.",
        "Check the result of the call that loads the model, and the model file's path. Send "
        "ggml's log to logcat to see why it failed.",
        "https://github.com/sk3llo/whisper_ggml/issues/3",
        [
            Signs(top="^(?P<call>whisper_full(_with_state|_parallel)?)$", null=True),
            Signs(log="_model: model cannot be NULL", signal="SIGSEGV", confidence="possible"),
            Signs(top=r"^rnllama::\w+::loadModel$", null=True, confidence="possible"),
            Signs(frame="LlamaContext_loadModelDetails$", null=True, confidence="possible"),
            Signs(
                top=[rf"^(?P<call>{each})$" for each in _FIRST_CALLS],
                null=True,
                confidence="possible",
            ),
        ],
        broad=True,
    ),
    KnownCause(
        "ggml-wrapper-not-loaded",
        "bad-model",
        "The wrapper could not load the model, and does not say why. Usually the path is wrong, "
        "the file is cut short or of another format, or the model is newer than the bundled "
        "runtime; or no backend was loaded.",
        "Pass the path of a real file, and check its size. whisper.cpp takes a ggml .bin, and "
        "llama.cpp a GGUF of an architecture that it knows. ggml's own log gives the reason.",
        "https://github.com/mybigday/whisper.rn/issues/86",
        [
            Signs(
                log=(
                    "Couldn't create context (with path|from asset|from input stream)",
                    "(Error|Exception): Failed to initialize context",
                    "failed to initialize whisper context",
                    r"Exception: load(_m|M)odel\(\) failed",
                    r"(unable|[fF]ailed) to load model.*\.gguf",
                    "is_model_loaded false",
                    "LlamaException: Could not load model at",
                    r"failed to load model .*ggml-[\w.-]+\.bin",
                    "llama_model_loader: failed to load model from",
                    "Failed to load (the w|W)hisper model",
                    r"'_model != ffi\.nullptr': Failed to load model",
                    r"com\.arm\.aichat\.UnsupportedArchitectureException",
                    "LLM service couldn't be created",
                    "Failed to create LLM ?[sS]ervice",
                    "Whisper model isn't loaded!",
                    r"(LlamaModelLoad|LoadWeightsFailed|WhisperModelLoad)Exception\b",
                    "null result from llama cpp",
                ),
                confidence="possible",
            ),
            Signs(
                log="Failed to load (the )?model",
                also=r"llama_cpp_error|llama\.rn|initLlama|RNLlama|initWhisper|RNWhisper",
                confidence="possible",
            ),
        ],
        broad=True,
    ),
    KnownCause(
        "llama-context-busy",
        "runtime-error",
        "The context was used while it was still generating, or after it was released.",
        "Await or stop one completion before the next, and make a new context after release().",
        "https://github.com/mybigday/llama.rn/blob/638383c6c3/cpp/jsi/RNLlamaJSI.cpp",
        [
            Signs(
                log=(
                    r"(Error|Exception): Context (is busy|not found)\b",
                    "(Error|Exception): Context was released",
                    "(Error|Exception): The context is transcribing",
                    "LlamaEngine has been disposed",
                    "Cannot dispose while processing, please use DisposeAsync",
                )
            )
        ],
    ),
    KnownCause(
        "llama-projector-not-loaded",
        "bad-model",
        "The mmproj file did not load: its path is wrong, it belongs to another model, or it is "
        "newer than this llama.cpp.",
        "Pass the real path of the mmproj that was published with the model, and try it with the "
        "GPU off.",
        "https://github.com/mybigday/llama.rn/blob/638383c6c3/cpp/rn-mtmd.hpp",
        [
            Signs(
                log=("Failed to initialize multimodal context", "Failed to load CLIP model from"),
                confidence="possible",
            )
        ],
        broad=True,
    ),
    KnownCause(
        "ggml-of-another-version",
        "bad-library",
        "The ggml or llama.cpp library that was loaded lacks {symbol}: it is of another version "
        "than the library that needs it.",
        "Take all of these libraries from one build. Two plug-ins that each ship libggml.so "
        "conflict, and so does an installed copy that comes first in LD_LIBRARY_PATH.",
        "https://github.com/netdur/llama_cpp_dart/issues/61",
        [Signs(log=r'cannot locate symbol "(?P<symbol>(ggml|gguf|llama)_\w+)"')],
    ),
    KnownCause(
        "llama-rn-32-bit",
        "bad-library",
        "llama.rn has only 64-bit libraries, and this device's Android is 32-bit.",
        "Run on an arm64 or x86_64 system, and turn the feature off on others.",
        "https://github.com/mybigday/llama.rn/blob/638383c6c3/android/src/main/java/com/rnllama/RNLlama.java#L176",
        [Signs(log="Only 64-bit architectures are supported")],
    ),
    KnownCause(
        "llama-python-on-android",
        "bad-library",
        "llama-cpp-python's loader does not know this platform, as on Android, where Python 3.13 "
        "and later set sys.platform to android.",
        "Add android beside linux in load_shared_library, in llama_cpp/_ctypes_extensions.py, or "
        "use an older Python.",
        "https://github.com/abetlen/llama-cpp-python/blob/3691546f/llama_cpp/_ctypes_extensions.py",
        [Signs(log="RuntimeError: Unsupported platform$", also="llama_cpp")],
    ),
    KnownCause(
        "ggml-dotnet-no-runtime",
        "bad-library",
        "The .NET wrapper found no native library for this platform: its runtime package is "
        "missing, or the app's target framework is not one that it has an Android build for.",
        "Add Whisper.net.Runtime or a LLamaSharp backend of the wrapper's version, and target a "
        "current netX.0-android.",
        "https://github.com/sandrohanea/whisper.net/issues/157",
        [
            Signs(
                log=(
                    "Failed to load native whisper library",
                    "(?i:unsupported os platform), architecture: ",
                    "The native library cannot be correctly loaded",
                ),
                confidence="possible",
            )
        ],
        broad=True,
    ),
    KnownCause(
        "llama-android-out-of-turn",
        "runtime-error",
        "llama.cpp's Android example was called in the wrong state: a model was already loaded, "
        "none was ready, or an earlier error was not cleared.",
        "Wait for the engine's state before each call. Call cleanUp() before another model and "
        "after an error, and set the system prompt right after loading.",
        "https://github.com/ggml-org/llama.cpp/blob/0a28aad6ae/examples/llama.android/lib/src/main/java/com/arm/aichat/internal/InferenceEngineImpl.kt",
        [
            Signs(
                log=(
                    r"Exception: Cannot ((un)?load model|process system prompt) in [A-Z]\w+!?$",
                    "User prompt discarded due to: ",
                    r"System prompt must be set \W*RIGHT AFTER",
                )
            )
        ],
        broad=True,
    ),
)
