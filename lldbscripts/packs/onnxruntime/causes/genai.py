"""The known causes of failures in ONNX Runtime: its GenAI library."""

from __future__ import annotations

from ....api import KnownCause, Signs

CAUSES = (
    KnownCause(
        "onnxruntime-genai-config",
        "bad-model",
        "{file:A file of the model} is cut short, or is not in the folder that was given as the "
        "model.",
        "Pass the model's folder, with all of its files, as a real path. A plain ONNX export has "
        "no genai_config.json: make the model with the model builder.",
        "https://github.com/microsoft/onnxruntime-genai/blob/a0c04eb131/src/config.cpp",
        [
            Signs(
                log=(
                    r"Error opening \S*(?P<file>genai_config\.json)",
                    r"(?P<file>genai_config\.json)'.*Unexpected end of JSON data",
                    r"(Failed to open a json|Invalid) file: \S*(?P<file>tokenizer\w*\.json)",
                )
            )
        ],
    ),
    KnownCause(
        "onnxruntime-genai-too-old",
        "bad-model",
        "This onnxruntime-genai does not know a setting, the model type or the tokenizer in the "
        "model's files, as when the model is newer than it.",
        "Update onnxruntime-genai and ONNX Runtime together.",
        "https://github.com/microsoft/onnxruntime-genai/blob/a0c04eb131/src/config.cpp",
        [
            Signs(
                log=(
                    r"genai_config\.json.*Unknown value",
                    r"JSON Error: \S* ?Unknown value\b.* at line \d+ index",
                    r"Unsupported model_type in config\.json",
                    r"Unsupported tokenizer class: \w",
                )
            )
        ],
    ),
    KnownCause(
        "onnxruntime-genai-length",
        "runtime-error",
        "The prompt and its history exceed max_length, or max_length exceeds the model's context.",
        "Shorten the prompt, or raise max_length within the model's context_length.",
        "https://github.com/microsoft/onnxruntime-genai/blob/a0c04eb131/src/generators.cpp",
        [
            Signs(
                log=(
                    "sequence length.{0,20} exceeds max length",
                    "cannot be greater than model context_length",
                    "sequence length already at max_length",
                    r"input sequence_length \(\d+\) is >= max_length",
                    "User-defined tokens exceed max_length",
                )
            )
        ],
    ),
    KnownCause(
        "onnxruntime-genai-no-prompt",
        "runtime-error",
        "The generator was asked for a token with no prompt: none was appended, or it was empty.",
        "Append the encoded prompt to the generator before the first generateNextToken.",
        "https://github.com/microsoft/onnxruntime-genai/blob/a0c04eb131/src/generators.cpp",
        [
            Signs(
                log=(
                    "GenerateNextToken called with no prior state",
                    "(Exception|runtime_error): input_ids is empty",
                )
            )
        ],
    ),
    KnownCause(
        "onnxruntime-genai-media-tags",
        "runtime-error",
        "The prompt's image or audio tags are not as many as the images or clips that were given.",
        "Put one tag in the prompt for each, in the form that this model uses.",
        "https://github.com/microsoft/onnxruntime-genai/blob/a0c04eb131/src/models/phi_multimodal_processor.cpp",
        [Signs(log="Number of (unique )?(image|audio) (tags|tokens) (does not match|exceeds) the")],
    ),
    KnownCause(
        "onnxruntime-genai-cache-too-large",
        "out-of-memory",
        "The KV cache for max_length tokens, by default the model's whole context, could not be "
        "allocated.",
        "Set the search option max_length to what the app needs.",
        "https://github.com/microsoft/onnxruntime-genai/issues/1379",
        [Signs(log="Could not allocate the key-value cache buffer")],
    ),
)
