"""The known causes of failures in llama.cpp and whisper.cpp: loading a model."""

from __future__ import annotations

from ....api import KnownCause, Signs
from .signs import aborted_in

_OTHER_LAYOUT = r"tensor '.*' has offset \d+, expected \d+"

CAUSES = (
    KnownCause(
        "ggml-file-not-opened",
        "bad-model",
        "The model file could not be opened: it is not at that path, or the process may not read "
        "it.",
        "Pass the path of a real file in the app's own folders, not an asset or a content:// URI.",
        "https://github.com/ggml-org/whisper.cpp/blob/233fe1fc9/ggml/src/gguf.cpp",
        [
            Signs(
                log=(
                    r"gguf_\w+: failed to open",
                    "failed to open GGUF file",
                    r"whisper_\w*init_from_file\w*: failed to open",
                    "error loading model: failed to open",
                    "failed to load CLIP model from .* Does this file exist",
                    "whisper_model_load: failed to open",
                    "failed to open VAD model",
                    r"ValueError: Model path does not exist: \S+\.gguf",
                    r"(Model|LORA) file not found: \S+\.gguf",
                    "Whisper model buffer is null or empty",
                )
            )
        ],
    ),
    KnownCause(
        "ggml-bad-model-file",
        "bad-model",
        "The model file is cut short or of another format.",
        "Check its size and hash, and pass a real path, not an asset or a content:// URI. "
        "whisper.cpp takes ggml .bin files, and llama.cpp takes GGUF.",
        "https://github.com/ggml-org/whisper.cpp/blob/233fe1fc9/ggml/src/gguf.cpp#L473",
        [
            Signs(
                log=(
                    "invalid magic characters",
                    "data is not within the file bounds",
                    r"invalid model data \(bad magic\)",
                    "not all tensors loaded from model file",
                    "has wrong size in model file",
                    r"gguf_\w+: failed to read",
                    r"invalid model \(bad ftype value",
                    r"invalid model file .* \(bad (vocab size|magic)",
                    r"unknown \(magic, version\) combination",
                    "error loading model: unexpectedly reached end",
                    "unknown tensor '.*' in model file",
                    "(runtime_error|exception during model load): unexpectedly reached end of file",
                    r"corrupted model: \d+ tensors expected",
                    "tensor '.*' has invalid data",
                    "tensor '.*' has wrong shape in model file",
                    r"invalid n_dims \d+ in model file",
                    "no tensors loaded from model file",
                    r"gguf_\w+: (bad GGUF version|string length \d+ exceeds)",
                ),
                unless=_OTHER_LAYOUT,
            )
        ],
    ),
    KnownCause(
        "llama-direct-io",
        "bad-model",
        "llama.cpp read the model with direct I/O, which this storage refuses, as an SD card may.",
        "Pass --mmap, move the model to internal storage, or update llama.cpp, which now falls "
        "back.",
        "https://github.com/ggml-org/llama.cpp/pull/18887",
        [Signs(log="error loading model: read error: Invalid argument")],
    ),
    KnownCause(
        "llama-wrong-projector",
        "bad-model",
        "The mmproj file belongs to another model, or was loaded as the model itself.",
        "Load the text model as the model, and pass the mmproj that was published with it.",
        "https://github.com/mybigday/llama.rn/blob/638383c6c3/cpp/tools/mtmd/mtmd.cpp",
        [
            Signs(
                log=(
                    r"mismatch between text model \(n_embd",
                    "CLIP cannot be used as main model",
                    "unknown model architecture: 'clip'",
                )
            )
        ],
    ),
    KnownCause(
        "llama-wrong-adapter",
        "bad-model",
        "The LoRA adapter is not a GGUF adapter for this base model.",
        "Convert it with convert_lora_to_gguf.py, against the model that you load.",
        "https://github.com/mybigday/llama.rn/blob/638383c6c3/cpp/llama-adapter.cpp",
        [
            Signs(
                log=(
                    "model arch and LoRA arch mismatch",
                    r"expect (general|adapter)\.type to be",
                    "LoRA tensor .* does not exist in base model",
                    "lora_a tensor is not transposed",
                )
            )
        ],
    ),
    KnownCause(
        "llama-split-model",
        "bad-model",
        "The model is split into several files, and one is missing, renamed or given in place of "
        "the first.",
        "Keep all parts in one folder under their own names, and load part 00001.",
        "https://github.com/mybigday/llama.rn/blob/638383c6c3/cpp/llama-model-loader.cpp",
        [
            Signs(
                log=(
                    "illegal split file idx",
                    "invalid split (file|count)",
                    "failed to load GGUF split from",
                )
            )
        ],
    ),
    KnownCause(
        "llama-saved-state",
        "bad-model",
        "The saved session does not fit this context: it is from another llama.cpp version, model "
        "or cache type, or is larger than the context.",
        "Delete the file and process the prompt again. Keep one file for each model, cache type "
        "and version.",
        "https://github.com/ggml-org/whisper.cpp/blob/4834a2327/examples/talk-llama/llama-context.cpp#L3049",
        [
            Signs(
                log=(
                    r"unknown \(magic, version\) for (session|sequence state) file",
                    "token count in (session|sequence state) file exceeded capacity",
                    r"state_read\w*: mismatched (layer count|key|value)",
                    "not enough cells in kv cache to restore state",
                    "error loading (session file|state): wrong model arch",
                )
            )
        ],
    ),
    KnownCause(
        "llama-vocabulary-only",
        "bad-model",
        "The GGUF file has no weights, like the ggml-vocab files that llama.cpp keeps for its "
        "tokenizer tests.",
        "Download a whole model. Such a file loads only with vocab_only.",
        "https://github.com/ggml-org/llama.cpp/issues/7729",
        [
            Signs(log="key-value pairs and 0 tensors from", also="error loading model"),
            Signs(
                log=(
                    "key-value pairs and 0 tensors from",
                    r"tensor 'token_embd\.weight' not found",
                ),
                unless=r"pairs and [1-9]\d* tensors|vocab only",
                confidence="possible",
            ),
        ],
    ),
    KnownCause(
        "llama-no-tokenizer",
        "bad-model",
        "The GGUF file lacks its tokenizer's {part}. An older converter drops the merges of a "
        "model that transformers 4.45 or later saved.",
        "Convert the model again with a current convert_hf_to_gguf.py, with its tokenizer files "
        "beside it.",
        "https://github.com/ggml-org/llama.cpp/pull/9696",
        [Signs(log="cannot find tokenizer (?P<part>merges|vocab) in model file")],
    ),
    KnownCause(
        "llama-model-too-new",
        "bad-model",
        "This build of llama.cpp does not know the model's {what:format, tensors or quantization}.",
        "Update llama.cpp, or the package that bundles it. Replace a Q4_0_4_4, Q4_0_4_8 or "
        "Q4_0_8_8 file with Q4_0. A fork's own type, such as BitNet's i2_s, needs that fork.",
        "https://github.com/ggml-org/whisper.cpp/blob/4834a2327/examples/talk-llama/llama-model.cpp#L353",
        [
            Signs(
                log=(
                    "unknown model (?P<what>architecture: '.*?')",
                    "unknown (?P<what>pre-tokenizer type: '.*?')",
                    r"has invalid ggml type \d+",
                    r"not a multiple of block size \(0\)",
                    r"REMOVED, use \w+ with runtime repacking",
                    "GGUFv1 is no longer supported",
                    r"this GGUF file is version \d+ but",
                    r"unknown (?P<what>projector type: \S+)",
                    "unsupported model (?P<what>architecture: '.*?')",
                    "error loading model.*unknown (?P<what>tokenizer: '.*?')",
                )
            ),
            Signs(
                log=("error loading model.*missing tensor '", "wrong number of tensors; expected"),
                confidence="possible",
            ),
            Signs(
                log=(
                    "error loading model.*(key not found in model|has wrong (shape|array length))",
                    r"error loading model: missing \S+\.weight",
                    r"error loading model.*key \S+ has wrong type",
                    r"unexpected (vision|audio) projector type \d",
                    r"error loading model.*tensor '(?!token_embd)[\w.]+' not found",
                ),
                confidence="possible",
            ),
        ],
    ),
    KnownCause(
        "ggml-out-of-memory",
        "out-of-memory",
        "ggml could not allocate memory for the model, its KV cache or its compute buffers.",
        "Use a smaller model or quantization, lower n_ctx and n_batch, and free one model before "
        "loading the next.",
        "https://github.com/ggml-org/whisper.cpp/blob/233fe1fc9/ggml/src/ggml-alloc.c#L1133",
        [
            Signs(
                log=(
                    r"failed to allocate (\S+ )?buffer (of size|for kv cache)",
                    "error loading model: (unable to allocate|mmap failed: Out of memory)",
                    "failed to allocate compute (pp |tg )?buffers",
                    "failed to allocate memory for the kv cache",
                    r"ggml_\w+_malloc: insufficient memory",
                    r"GGML_ASSERT\(ctx->mem_buffer != NULL\)",
                    "GGML_ASSERT: .*ctx->mem_buffer != NULL",
                    "ggml-hex: rpcmem_alloc failed",
                    r"ggml\w*_metal\w*: error: failed to allocate buffer",
                    r"command buffer \d+ failed with status 5\n.*(?i:out ?of ?memory)",
                    r"(whisper|kv_cache)\w*: failed to allocate (memory for|the compute buffer)",
                    r"kv_cache_init\(\) failed",
                    "output_reserve: failed to allocate output buffer",
                    "error loading model: (std::bad_alloc|posix_memalign failed with error 12)",
                    r"whisper_init_state: failed to init \w+ allocator",
                    "error loading model: mmap failed: Cannot allocate memory",
                )
            ),
            Signs(
                log=(
                    "Failed to create llama_context",
                    "failed to create context with model",
                    "create context: null reference from llama",
                    r"llama_new_context_with_model\(\) returned null",
                    "llama_init_from_model returned null",
                    r"Exception: new_context\(\) failed",
                    "IOException: Failed to prepare resources",
                    "Failed to create context from model",
                ),
                unless="model cannot be NULL",
                confidence="possible",
            ),
            aborted_in("ggml_init$"),
        ],
    ),
    KnownCause(
        "ggml-other-quantization",
        "bad-model",
        "A tensor's size does not fit its type in this build, as when the model was quantized by "
        "a fork that gives the type another layout.",
        "Take a file that was made for upstream llama.cpp, or run the fork that the model's page "
        "names.",
        "https://github.com/ggml-org/whisper.cpp/blob/233fe1fc9/ggml/src/gguf.cpp",
        [Signs(log=_OTHER_LAYOUT, confidence="possible")],
    ),
)
