"""The known causes of failures that only whisper.cpp has."""

from __future__ import annotations

from ....api import KnownCause, Signs

# What comes before the result of whisper_full in a wrapper's message.
_WHISPER_CODE = r"(?i:whisper.{0,60}(error|failed with) code):? "

CAUSES = (
    KnownCause(
        "whisper-mel-bands",
        "bad-model",
        "The spectrogram has another number of mel bands than the model, as when a whisper.cpp "
        "from before November 2023 runs large-v3.",
        "Update whisper.cpp, or the package that bundles it, or use an older model such as medium.",
        "https://github.com/exPHAT/SwiftWhisper/issues/37",
        [Signs(log=r"mel_inp\.n_mel == n_mels")],
    ),
    KnownCause(
        "whisper-no-core-ml-model",
        "bad-model",
        "This build of whisper.cpp uses Core ML, and could not load {file} beside the model.",
        "Generate that encoder for this model, or build without Core ML.",
        "https://github.com/ggml-org/whisper.cpp/issues/2278",
        [Signs(log=r"failed to load Core ML model from '(?P<file>[^']+)'", confidence="possible")],
    ),
    KnownCause(
        "whisper-bad-audio",
        "runtime-error",
        "whisper.cpp could not read the audio file, or it is not in the format that it takes.",
        "Pass the path of a real file, not an asset, and convert it to a 16 kHz, 16-bit mono WAV "
        "with a header. Android's MediaRecorder does not write WAV, whatever the file's name.",
        "https://github.com/ggml-org/whisper.cpp/blob/233fe1fc9/examples/common-whisper.cpp",
        [
            Signs(
                log=(
                    "failed to read (WAV file|audio (file|data))",
                    "WAV file .*must be (16 kHz|16.bit|mono)",
                    "failed to open .* as WAV file",
                    "(Error|Exception): (Invalid WAV file|Unsupported WAV format)",
                    "failed to open WAV file",
                    "Only 16KHz sample rate is supported",
                    "Exception: (Invalid|Unsupported) wave file",
                )
            )
        ],
    ),
    KnownCause(
        "whisper-audio-too-short",
        "runtime-error",
        "The audio is empty or too short, so whisper.cpp returns no text.",
        "Check that the recording has samples, and pad a short clip with silence.",
        "https://github.com/ggml-org/whisper.cpp/blob/233fe1fc9/src/whisper.cpp",
        [
            Signs(
                log=(
                    r"input is too short - \d+ ms",
                    r"offset \d+ms is past the end of the audio",
                    r"whisper_\w+: no signal data available",
                ),
                confidence="possible",
            )
        ],
    ),
    KnownCause(
        "whisper-dtw-short-segment",
        "abort",
        "With DTW timestamps on, the last stretch of audio was shorter than the median filter, "
        "about 140 ms.",
        "Turn dtw_token_timestamps off. Padding the audio with silence makes it rarer.",
        "https://github.com/michaelwilhelmsen/humla/issues/181",
        [Signs(log="WHISPER_ASSERT.*filter_width < ")],
    ),
    KnownCause(
        "whisper-bad-option",
        "runtime-error",
        "whisper.cpp refused an option: {said:more than 8 decoders, or too large an audio_ctx}.",
        "Give the language as a code such as en, or auto, and keep the other options within the "
        "limit in the line.",
        "https://github.com/ggml-org/whisper.cpp/blob/233fe1fc9/src/whisper.cpp",
        [
            Signs(
                log=(
                    r"whisper_\w+: (?P<said>unknown language '.*')",
                    "error: (?P<said>unknown language = .*)",
                    "(?P<said>too many decoders requested|audio_ctx is larger than the maximum)",
                    "(?P<said>invalid number of mel bands)",
                    "(?P<said>tried to set alignment head on .*)",
                    "(?P<said>dtw_(aheads_preset should be|n_top must be) .*)",
                )
            ),
            Signs(log=rf"{_WHISPER_CODE}-[45]\b", confidence="possible"),
        ],
    ),
    KnownCause(
        "whisper-run-stopped",
        "runtime-error",
        "whisper.cpp's encoder or decoder stopped: the abort callback returned true, or the "
        "backend failed.",
        "Check that the abort callback is false until you cancel, and that its data is still "
        "alive. Otherwise try with use_gpu off.",
        "https://github.com/ggml-org/whisper.cpp/blob/233fe1fc9/src/whisper.cpp#L7060",
        [
            Signs(
                log=(
                    r"whisper_full\w*: failed to (en|de)code(?! with temp)",
                    rf"{_WHISPER_CODE}-[689]\b",
                ),
                confidence="possible",
            )
        ],
        broad=True,
    ),
)
