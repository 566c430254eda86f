"""The known causes of failures in llama.cpp and whisper.cpp: running a model."""

from __future__ import annotations

from ....api import KnownCause, Signs
from .signs import aborted_in

_RETRIED = "in the KV cache, retrying with smaller batch size"  # the server may then succeed

CAUSES = (
    KnownCause(
        "llama-batch-exceeded",
        "abort",
        "The batch has more tokens than its own size, or the context's n_batch or n_ubatch.",
        "Decode the prompt in pieces of n_batch tokens, or raise n_batch and n_ubatch.",
        "https://github.com/ggml-org/whisper.cpp/blob/4834a2327/examples/talk-llama/llama-context.cpp#L1711",
        [
            Signs(
                log=(
                    r"GGML_ASSERT.*n_tokens\w* <= \S*n_u?batch",
                    "n_ubatch >= n_tokens",
                    "llama_batch size exceeded",
                    r"Requested tokens \(\d+\) exceed batch size",
                    r"LlamaBatch full \(\d+ tokens",
                    r"is too large to process\. increase the physical batch size",
                )
            ),
            aborted_in(r"^llama_(context::(de|en)code|(de|en)code\w*)$"),
            Signs(top="^(common|llama)_batch_add$", confidence="possible"),
        ],
    ),
    KnownCause(
        "llama-empty-batch",
        "runtime-error",
        "llama.cpp was given a batch with no tokens, as when the prompt is empty or all of it is "
        "already in the cache.",
        "Check the tokenizer's count, and keep at least one token of the prompt to decode.",
        "https://github.com/ggml-org/whisper.cpp/blob/4834a2327/examples/talk-llama/llama-context.cpp#L1646",
        [Signs(log=r"(de|en)code\w*: n_tokens == 0")],
    ),
    KnownCause(
        "llama-sequence-id",
        "runtime-error",
        "A token of the batch has a sequence id that the context was not made for.",
        "Set each token's seq_id, and raise n_seq_max above the largest.",
        "https://github.com/ggml-org/whisper.cpp/blob/4834a2327/examples/talk-llama/llama-batch.cpp#L62",
        [Signs(log=r"invalid seq_id\[\d+\]\[\d+\] = -?\d+ >")],
    ),
    KnownCause(
        "llama-context-full",
        "runtime-error",
        "The KV cache is full, or the batch's positions do not follow those that it holds, as "
        "after an earlier conversation.",
        "Clear or shift the cache, or raise n_ctx, and check llama_decode's result.",
        "https://github.com/ggml-org/whisper.cpp/blob/4834a2327/examples/talk-llama/llama-context.cpp#L1766",
        [
            Signs(
                log=(
                    "failed to find (a memory|(a )?KV cache) slot",
                    "have inconsistent sequence positions",
                    "required that the sequence positions remain consecutive",
                    "(Error|Exception): Context is full",
                    "Not enough context space",
                    "^context size exceeded$",
                    "could not find a KV slot for the batch",
                    "exceeds the available context size",
                    r"prompt is too long \(\d+ tokens",
                    "the required KV cache size is not big enough",
                    "llama_decode failed: 'NoKvSlot'",
                    "Decode Error 1: NoKvCacheSlot",
                    r"llama_decode(: failed to decode, ret =| returned) 1\b",
                    "(Exception|runtime_error): context size reached",
                    r"Requested tokens \(\d+\) exceed context window",
                    r"sequence \d+ positions are (not continuous|decreasing)",
                    "failed to find free space in the KV cache",
                ),
                unless=_RETRIED,
            ),
            Signs(log=_RETRIED, confidence="possible"),
        ],
    ),
    KnownCause(
        "llama-cannot-shift",
        "abort",
        "The KV cache was to be shifted, as when the context fills up, and this model's cache "
        "cannot be.",
        "Ask llama_memory_can_shift first. Turn context shifting off and raise n_ctx, or clear "
        "the cache and decode a shorter history.",
        "https://github.com/mybigday/llama.rn/blob/638383c6c3/cpp/llama-kv-cache.cpp#L855",
        [
            Signs(
                log=(
                    r"\.cpp:\d+: .*does not support K-shift",
                    r"seq_(add|div)\(\) is only supported for n_pos_per_embd",
                )
            ),
            aborted_in(r"^llama_kv_cache\w*::(seq_add|seq_div|update)$"),
        ],
    ),
    KnownCause(
        "llama-no-logits",
        "abort",
        "The app sampled a position that has no logits, as after a decode that failed.",
        "Set logits on the batch's last token, and check llama_decode's result.",
        "https://github.com/ggml-org/whisper.cpp/blob/4834a2327/examples/talk-llama/llama-context.cpp#L889",
        [
            Signs(log=(r"invalid logits id -?\d+", r"GGML_ASSERT\(logits != nullptr\)")),
            Signs(top="^(llama|common)_sampler_sample$", message="^$", confidence="possible"),
            aborted_in("^llama_(context::)?get_logits_ith$|^common_sampler::set_logits$"),
            Signs(log=r"llama_get_logits_ith\(-?\d+\) returned null"),
        ],
    ),
    KnownCause(
        "llama-batch-freed-wrongly",
        "memory-corruption",
        "llama_batch_free was given a batch that llama_batch_init did not make, as in the Android "
        "example of late 2024, or one that was already freed.",
        "Make the batch with llama_batch_init and free it once. Never free one from "
        "llama_batch_get_one.",
        "https://github.com/ggml-org/llama.cpp/issues/11055",
        [Signs(frame="^llama_batch_free$", confidence="possible")],
    ),
    KnownCause(
        "ggml-context-too-small",
        "abort",
        "The ggml context's mem_size, or its scratch buffer, is too small.",
        "Raise mem_size in ggml_init_params, or use a smaller input.",
        "https://github.com/ggml-org/whisper.cpp/blob/233fe1fc9/ggml/src/ggml.c",
        [
            Signs(
                log=(
                    r"GGML_ASSERT\(obj_new\)",
                    "not enough space in the (context's|scratch) memory pool",
                )
            ),
            aborted_in("ggml_new_(object|tensor_impl)$"),
        ],
    ),
    KnownCause(
        "ggml-shapes",
        "abort",
        "An operator was given tensors whose shapes do not fit.",
        "Check that the model's files belong together, and that this version of the runtime "
        "supports the model.",
        "https://github.com/ggml-org/whisper.cpp/blob/233fe1fc9/ggml/src/ggml.c",
        [
            Signs(log="GGML_ASSERT.*ggml_(can_mul_mat|can_repeat|are_same_shape|nelements)"),
            aborted_in("ggml_(mul_mat|reshape_[1-4]d)$"),
        ],
    ),
    KnownCause(
        "ggml-row-out-of-range",
        "abort",
        "A row index, such as a token id, is outside its tensor.",
        "Tokenize with this model's own vocabulary, and check that no token id is negative or "
        "unset.",
        "https://github.com/ggml-org/whisper.cpp/blob/233fe1fc9/ggml/src/ggml-cpu/ops.cpp#L4886",
        [
            Signs(
                log=(
                    r"GGML_ASSERT\(i01 >= 0 && i01 < ne01\)",
                    r"(init|decode\w*): invalid token\[\d+\] =",
                )
            ),
            aborted_in("ggml_compute_forward_get_rows"),
        ],
    ),
    KnownCause(
        "llama-freed-while-running",
        "use-after-free",
        "Another thread was freeing a model or context while this one was running one.",
        "Stop generation and wait for it before you free the context.",
        "https://github.com/off-grid-ai/OGAM/pull/106",
        [
            Signs(
                frame="^(llama_decode|whisper_full)|ggml_graph_compute",
                elsewhere="^(llama_(model_)?free|llama_free_model|whisper_free)$",
                confidence="possible",
            )
        ],
    ),
    KnownCause(
        "llama-cache-type",
        "runtime-error",
        "The KV cache's quantized type needs flash attention, or does not fit this model.",
        "Turn flash attention on, or keep the K and V caches in f16.",
        "https://github.com/mybigday/llama.rn/blob/638383c6c3/cpp/llama-context.cpp",
        [
            Signs(
                log=(
                    "V cache (quantization )?requires flash_attn",
                    "quantized V cache was requested, but",
                    r"cache type \S+ with block size \d+ does not divide",
                    r"model does not support different K \(\w+\) and V",
                )
            )
        ],
    ),
    KnownCause(
        "llama-sampler-chose-nothing",
        "runtime-error",
        "The sampler chain chose no token, as when it ends with a filter such as top_k or top_p.",
        "End the chain with llama_sampler_init_dist or llama_sampler_init_greedy.",
        "https://github.com/ggml-org/llama.cpp/issues/15961",
        [Signs(log=r"GGML_ASSERT\(cur_p\.selected >= 0")],
    ),
    KnownCause(
        "ggml-not-a-number",
        "abort",
        "The model's values became NaN or infinite, and an assertion of a build without NDEBUG "
        "caught it.",
        "Run on the CPU, and check the model's hash or try another quantization. A release build "
        "only hides the check.",
        "https://github.com/ggml-org/llama.cpp/pull/26651",
        [
            Signs(log=r"[Aa]ssertion (failed: )?\W?found\b", also="llama_sampler_dist_apply"),
            Signs(log=r"[Aa]ssertion (failed: )?\W?!is(nan|inf)\(", also=r"ggml[-_.]"),
        ],
    ),
    KnownCause(
        "llama-feature-off",
        "runtime-error",
        "The context was not made for what was asked of it, such as embeddings, images or audio.",
        "Turn embeddings on when you make the context. For media, load the model's mmproj first, "
        "and put one marker in the prompt for each file.",
        "https://github.com/mybigday/llama.rn/blob/638383c6c3/cpp/jsi/RNLlamaJSI.cpp",
        [
            Signs(
                log=(
                    "(Embedding|Multimodal) is not enabled",
                    "Multimodal support not enabled",
                    "model does not support (vision|audio) input",
                    r"number of bitmaps \(\d+\) does not match number of markers",
                    r"number of media markers in text \(\d+\) (exceeds|does not match)",
                    "must be created with embedding=True",
                    "Error: (Parallel mode|Vocoder is) not enabled",
                    "embedding disabled but required for reranking",
                )
            )
        ],
    ),
    KnownCause(
        "llama-embedding-model-generates",
        "bad-model",
        "An embedding or reranking model was run as one that generates text.",
        "To generate text, take a model that is made for it. To use this one, turn embeddings or "
        "reranking on when you make the context.",
        "https://github.com/ggml-org/llama.cpp/issues/11808",
        [Signs(log=r'"result_output"\) == 0 && "missing result_output tensor')],
    ),
    KnownCause(
        "llama-bad-media",
        "runtime-error",
        "llama.cpp could not read or decode the image or audio. It takes local files in few "
        "formats, and not WebP.",
        "Convert an image to JPEG or PNG and audio to WAV, and pass the whole file's bytes.",
        "https://github.com/abetlen/llama-cpp-python/issues/1140",
        [
            Signs(
                log=(
                    r"(clip|mtmd)_\w+: failed to decode image bytes",
                    "failed to decode buffer as either image",
                    "Unable to read WAV audio file from buffer",
                    "Error: Failed to load base64 media",
                    "Error: Failed to load media$",
                    "Error: (Invalid base64 media format|Image must be base64)",
                    "HTTP/HTTPS URLs are not supported yet",
                )
            )
        ],
    ),
    KnownCause(
        "llama-decode-failed",
        "runtime-error",
        "llama_decode refused the batch, usually because the context is full, or because the "
        "positions do not follow those of an earlier prompt that is still in the cache.",
        "Clear the cache before a new prompt, and keep prompt and reply within n_ctx. The result "
        "1 means no room, and -1 an empty or invalid batch.",
        "https://github.com/mybigday/llama.rn/blob/638383c6c3/cpp/llama.h",
        [
            Signs(
                log=(
                    r"llama_decode\(\) failed",
                    r"llama_decode(: failed to decode, ret =| returned) -1\b",
                    "llama_decode failed: .InvalidInputBatch",
                    "Error: Failed to evaluate chunks",
                ),
                confidence="possible",
            )
        ],
        broad=True,
    ),
    KnownCause(
        "llama-token-not-in-vocabulary",
        "uncaught-exception",
        "A token id that is not in the model's vocabulary, such as -1 for no token, was turned "
        "into text or looked up.",
        "Check the id first. A model may have no BOS or EOS token, and ids from another model do "
        "not fit.",
        "https://github.com/mybigday/llama.rn/blob/638383c6c3/cpp/llama-vocab.cpp",
        [
            Signs(
                frame=r"^llama_vocab::(impl::)?token_(to_piece|get_(attr|text))$",
                under="^__cxa_throw|throw_out_of_range",
                unless="bad_alloc",
            )
        ],
    ),
    KnownCause(
        "ggml-context-gone",
        "use-after-free",
        "ggml faulted on a tensor's memory in an app, as it does when the context is freed or "
        "used by another thread while it runs.",
        "Make all calls on one context from one thread or under one lock. Stop the run, and wait "
        "for it to return, before you free or reload the model.",
        "https://github.com/off-grid-ai/OGAM/pull/344",
        [
            Signs(
                signal="SIGSEGV SEGV_MAPERR",
                null=False,
                top=r"ggml_(vec_dot|gem[mv]|compute_forward)_",
                module=r"\.apk!|^/data/app/|librn(llama|whisper)",
                confidence="possible",
            )
        ],
        broad=True,
    ),
    KnownCause(
        "ggml-silent-assertion",
        "abort",
        "A ggml check failed in the function under ggml_abort, and its text went to stderr, which "
        "an app discards.",
        "Log it with ggml_set_abort_callback, or run under dbgctl, which reads it from the call.",
        "https://github.com/ggml-org/whisper.cpp/blob/233fe1fc9/ggml/include/ggml.h#L288",
        [Signs(frame="ggml_abort$", message="^$", confidence="possible")],
        broad=True,
    ),
)
