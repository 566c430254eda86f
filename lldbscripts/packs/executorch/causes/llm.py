"""The known causes of failures in ExecuTorch: LLM runners and tokenizers."""

from __future__ import annotations

from ....api import KnownCause, Signs

CAUSES = (
    KnownCause(
        "executorch-context-exceeded",
        "runtime-error",
        "The prompt and its history are longer than the context that the model was exported with.",
        "Shorten or reset the conversation, or export with a larger max_seq_len and "
        "max_context_len.",
        "https://github.com/pytorch/torchchat/issues/1395",
        [
            Signs(
                log=(
                    r"num_prompt_tokens \d+ >= (max_|seq)",
                    "Max seq length exceeded",
                    "seq_length must be less than max seq length",
                    "must be less than (key cache|cache size) at dim",
                    "sequence length exceeded - please increase",
                    "exceeding the supported max token length",
                )
            ),
            Signs(
                frame="runtime_abort",
                top=r"Runner(<.*>)?::generate(_from_\w+)?$",
                message="^$",
                confidence="possible",
            ),
            Signs(
                log=(
                    r"Max new tokens -?\d+ is (less than or equal to|<=) 0",
                    # https://github.com/software-mansion/react-native-executorch/issues/776
                    r"Failed to generate text, error code: 18\b",
                ),
                confidence="possible",
            ),
        ],
    ),
    KnownCause(
        "executorch-wrong-tokenizer",
        "bad-model",
        "The tokenizer file is missing, or not of a kind that this runner reads.",
        "Use the model's own tokenizer, in the runner's format.",
        "https://github.com/pytorch/torchchat/issues/977",
        [
            Signs(
                log=(
                    r"Failed to load \S+ as a Tiktoken, Sentencepiece",
                    "Tokenizer is null or not loaded",
                    r"Failed to load tokenizer from \S+ as",
                )
            ),
            Signs(frame="runtime_abort", under="Tiktoken::load$"),
            Signs(
                log=(
                    "Unexpected issue occurred while loading tokenizer",
                    r"Failed to load tokenizer with \S",
                    # https://github.com/pytorch/executorch/issues/6095
                    r"Model could not load \(Error Code: 18\)",
                ),
                confidence="possible",
            ),
            Signs(
                log="Error parsing json file: .*parse_error",
                also="Failed to load tokenizer",
                confidence="possible",
            ),
            Signs(
                log=r"json\.exception\.type_error\.30\d",
                also=r"hf_tokenizer\.cpp",
                confidence="possible",
            ),
        ],
    ),
    KnownCause(
        "executorch-not-an-llm",
        "bad-model",
        "The model lacks the metadata methods that the LLM runner reads, such as get_max_seq_len.",
        "Export it with export_llm, or add those methods as constant_methods.",
        "https://github.com/pytorch/executorch/blob/cff6f4dd32/extension/llm/runner/llm_runner_helper.cpp",
        [Signs(log=r"Required metadata method \w+ not found in model")],
    ),
    KnownCause(
        "executorch-regex-lookahead",
        "bad-library",
        "The tokenizer's pattern has a lookahead, which RE2 refuses. That is fatal in a build "
        "with no fallback for it.",
        "Build with SUPPORT_REGEX_LOOKAHEAD=ON, and link regex_lookahead.",
        "https://github.com/pytorch/executorch/issues/11311",
        [
            Signs(
                log=(
                    "RE2 doesn't support lookahead patterns",
                    "RE2 failed to compile pattern with lookahead",
                )
            ),
            Signs(
                log=r"invalid perl operator: \(\?!",
                unless="override fallback regex",
                confidence="possible",
            ),
        ],
    ),
    KnownCause(
        "executorch-runner-not-created",
        "bad-model",
        "The LLM runner was not created: the tokenizer did not load, the model lacks the runner's "
        "metadata, or the model type is not one that this build has.",
        "Check both paths, use the model's own tokenizer, and pass the model type of the export. "
        "A Qualcomm or MediaTek model needs an AAR that was built with its runner.",
        "https://github.com/pytorch/executorch/blob/cff6f4dd32/extension/android/jni/jni_layer_llama.cpp",
        [
            Signs(
                log=(
                    "Model runner was not created",
                    "Invalid model type category",
                    "Failed to create (llama|LLM|multimodal) runner",
                ),
                confidence="possible",
            )
        ],
        broad=True,
    ),
    KnownCause(
        "executorch-wrong-runner",
        "bad-model",
        "The model was exported for another LLM runner, with other inputs or for another family "
        "of models.",
        "Run it with the runner of its export script, at the same commit. The generic runner "
        "takes only tokens and a position, and Qualcomm's needs the model's "
        "decoder_model_version.",
        "https://github.com/pytorch/executorch/blob/cff6f4dd32/extension/llm/runner/io_manager/io_manager.h",
        [
            Signs(
                log=(
                    "Expected 2 inputs for (prefill|decode) method",
                    "Unsupported Decoder Model",
                    "More th[ae]n one output returned from executing LLM",
                )
            )
        ],
    ),
    KnownCause(
        "executorch-empty-prompt",
        "runtime-error",
        "The LLM runner was given an empty prompt.",
        "Pass some text, or call prefill() first.",
        "https://github.com/pytorch/executorch/blob/cff6f4dd32/extension/llm/runner/text_llm_runner.cpp",
        [
            Signs(
                log=(
                    "Expected at least 1 prompt token",
                    "Empty prompt requires a prior prefill",
                    "MultimodalInput vector cannot be empty",
                )
            ),
            Signs(log="[Pp]rompt cannot be null", also="(?i)executorch"),
        ],
    ),
)
