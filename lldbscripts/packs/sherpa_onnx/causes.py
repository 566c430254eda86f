"""The known causes of failures in sherpa-onnx."""

from __future__ import annotations

from ...api import KnownCause, Signs, closed_while_running

CAUSES = (
    KnownCause(
        "sherpa-asset-not-found",
        "bad-model",
        "{file:The model file} is not among the APK's assets.",
        "For a file on disk, pass a null assetManager. For an asset, check its exact name.",
        "https://github.com/k2-fsa/sherpa-onnx/issues/2562",
        [
            Signs(
                log=(
                    r"Read binary file: Load '?(?P<file>[^\s']+)'? failed",
                    "absolute path '(?P<file>[^']+)', but assetManager is NOT set to null",
                )
            )
        ],
    ),
    KnownCause(
        "sherpa-espeak-data",
        "bad-model",
        "dataDir is not a real folder that holds espeak-ng-data, which cannot be read from the "
        "assets.",
        "Copy espeak-ng-data out of the assets, and pass that folder's absolute path.",
        "https://github.com/k2-fsa/sherpa-onnx/blob/634265c9b/sherpa-onnx/csrc/piper-phonemize-lexicon.cc",
        [
            Signs(
                log=(
                    r"does not exist\. (Please check --\w+-data-dir|Skipping test)",
                    "Failed to initialize espeak-ng with data dir",
                    "copy the espeak-ng-data directory from the assets",
                    r"Error processing file '\S*phontab'",
                )
            )
        ],
    ),
    KnownCause(
        "sherpa-file-missing",
        "bad-model",
        "{file:A file of the config} is not at that path.",
        "Pass absolute paths of real files, copied out of the assets if there is no assetManager.",
        "https://github.com/k2-fsa/sherpa-onnx/blob/634265c9b/sherpa-onnx/csrc/file-utils.cc",
        [
            Signs(
                log=r"(?<!since context binary )('| )(?P<file>[^\s']+"
                r"\.(onnx|ort|txt|bin|fst|far|vocab|json|param|utf8))'? does not exist(\.|$)",
                also="sherpa|Validate|Errors found in config",
            ),
            Signs(log="tokens: '(?P<file>[^']+)' does not exist, you should provide"),
            Signs(
                log=(
                    r"Open (keywords|hotwords|label) file failed: '?(?P<file>[^\s']+)",
                    r"Cannot find (?P<file>tokenizer\.json|vocab\.json|merges\.txt) in: ",
                    r"open (?P<file>\S+\.utf8) failed",
                )
            ),
        ],
    ),
    KnownCause(
        "sherpa-option-missing",
        "bad-model",
        "The config lacks something that this model needs, or asks for what it cannot do: "
        "{said:see the line}.",
        "Fill in the config as sherpa's example for this very model does.",
        "https://github.com/k2-fsa/sherpa-onnx/blob/634265c9b/sherpa-onnx/csrc/offline-tts-kokoro-impl.h",
        [
            Signs(
                log=(
                    r"(?P<said>[Pp]lease (provide|pass) (either )?--[\w-]+)",
                    r"(?P<said>Please use --decoding-method=\w+)",
                    "(?P<said>Only transducer models support contextual biasing)",
                    "(?P<said>Only greedy_search is supported)",
                    r"(?P<said>Unsupported decoding method: \w*)",
                    r"(?P<said>Please (specify|provide) (an?|one|exactly one) [\w ]{0,30}model)\b",
                    r"(?P<said>Invalid [\w-]*language: \S*)",
                    r"(?P<said>Please rebuild sherpa-onnx with \S+)",
                    r"(?P<said>Only [\w ,()]+ models are currently supported by \w+)",
                    "(?P<said>No vocoder model provided)",
                    "(?P<said>TTS model requires a 16khz Vocoder)",
                    r"(?P<said>Please provide (lexicon\.txt|data dir|vocoder))",
                    r"(?P<said>--provider (is )?\w+, (which is not \w+, )?but you pass [\w ]+)",
                    "(?P<said>modeling_unit should be one of [^,]+, [^,]+)",
                    r"(?P<said>\w+ QNN does not support asset manager)",
                    "(?P<said>Please copy (all )?files (from assets )?to SD card)",
                    "(?P<said>does not support loading from asset manager)",
                    r"(?P<said>--[\w-]+ (is required|is empty|should be (>=? \d|in \S+ \S+)))",
                    r"(?P<said>Please use a (larger|smaller) value for --[\w-]+)",
                    "(?P<said>reference_(audio|text) is empty)",
                    r"(?P<said>\w+:? '' does not exist)",
                    r"(?P<said>Please don't provide [\w ]+ for moonshine v2)",
                ),
                also=r"sherpa|\.(cc|h):\w+:\d+",
            )
        ],
    ),
    KnownCause(
        "sherpa-bad-config",
        "bad-model",
        "A path or field of sherpa-onnx's config is wrong, so no recognizer or voice was made.",
        "Fix the file or field that is named just above. Copy espeak-ng-data out of the assets "
        "into a real folder.",
        "https://github.com/k2-fsa/sherpa-onnx/blob/634265c9b/sherpa-onnx/jni/offline-recognizer.cc#L534",
        [
            Signs(
                log=(
                    "Errors found in config",
                    r"Failed to create [\w ]+\. Please check your config",
                    r"Invalid \w+Config: failed to create native",
                )
            )
        ],
        broad=True,
    ),
    KnownCause(
        "sherpa-bad-tokens-file",
        "bad-model",
        "The tokens file has a score where an id belongs, as a BPE vocabulary does, so "
        "sherpa-onnx called exit().",
        "Pass the model's own tokens.txt as `tokens`.",
        "https://github.com/k2-fsa/sherpa-onnx/blob/master/sherpa-onnx/csrc/symbol-table.cc",
        [Signs(log=r"sherpa-onnx.*Error: \S+\s+-?\d+\.\d+$")],
    ),
    KnownCause(
        "sherpa-tokens-of-another-model",
        "bad-model",
        "The tokens file does not fit the model: its length differs from the vocabulary's, or it "
        "lacks the blank token.",
        "Use the tokens.txt that was exported with this model.",
        "https://github.com/k2-fsa/sherpa-onnx/blob/634265c9b/sherpa-onnx/csrc/offline-recognizer-transducer-nemo-impl.h",
        [
            Signs(
                log=(
                    r"number of lines in tokens\.txt \d+ != \d+",
                    r"tokens\.txt does not include the blank token",
                    r"We expect that tokens\.txt contains",
                    "<blk> is not the last token|Expected blank token .<blk>. at id",
                )
            ),
            Signs(
                frame="^sherpa_(onnx|ncnn)::SymbolTable::operator",
                message="out_of_range",
                confidence="possible",
            ),
        ],
    ),
    KnownCause(
        "sherpa-wrong-model-kind",
        "bad-model",
        "The model is of another kind than the config says, was not exported for sherpa, or is "
        "newer than this sherpa-onnx.",
        "Use the config field and model_type of sherpa's example for this model, streaming or "
        "not, or leave model_type empty. Update sherpa-onnx, and export with its script.",
        "https://github.com/k2-fsa/sherpa-onnx/blob/634265c9b/sherpa-onnx/csrc/macros.h#L66",
        [
            Signs(
                log=(
                    "does not exist in the metadata",
                    "Unable to create a model from specified model files",
                    "No model_type in the metadata",
                    "Unknown model type (in |for )+(online|offline|vocoder|speaker|spoken)",
                    r"Unsupported model_type: \w",
                    "Please download the (latest MeloTTS|kitten tts model)",
                    r"Expect(ed)? model type \S+ [Gg]iven",
                    "Expect a (NeMo|wespeaker or a 3d-speaker) model, given",
                    "Only whisper multilingual models can be used",
                    "Unsupported matcha tts model",
                )
            )
        ],
    ),
    KnownCause(
        "sherpa-binding-mismatch",
        "jni-error",
        "The Kotlin, Dart or C# binding does not match sherpa's native library: it is of another "
        "version, or R8 changed its classes.",
        "Take both from one release, and add `-keep class com.k2fsa.sherpa.onnx.** { *; }`. Pass "
        "a callback as an explicit class, and keep that too.",
        "https://github.com/k2-fsa/sherpa-onnx/blob/634265c9b/sherpa-onnx/jni/common.h#L49",
        [
            Signs(
                log=(
                    "NoSuch(Field|Method)Error.*com[./]k2fsa[./]sherpa",
                    r"NoSuchMethodError.*invoke\(\[F\)Ljava/lang/Integer;",
                    r"Failed to lookup symbol 'SherpaOnnx\w+': undefined symbol",
                    r"EntryPointNotFoundException.*\bSherpaOnnx[A-Z]",
                    "Failed to find (class )?com/k2fsa/",
                )
            ),
            Signs(
                log=(
                    "Failed to get field ID for",
                    "(fid|mid|java_class) == null",
                    r"Failed to (find class \w+Result|get \w+ constructor|get the callback)",
                ),
                also=("k2fsa", "sherpa-onnx"),
            ),
            # https://github.com/k2-fsa/sherpa-onnx/commit/5b6e54d36
            Signs(
                signal="SIGSEGV",
                frame="^_*strlen",
                under=r"^SherpaOnnxCreate\w+(Recognizer|Tts|Spotter|Detector)$",
                confidence="possible",
            ),
        ],
    ),
    KnownCause(
        "sherpa-package-renamed",
        "jni-error",
        "sherpa's class {type} was moved to another package, but the native library exports its "
        "methods only under the original name.",
        "Keep sherpa's Kotlin files in the package com.k2fsa.sherpa.onnx (or .ncnn), whatever the "
        "app's own is.",
        "https://github.com/k2-fsa/sherpa-onnx/issues/701",
        [
            Signs(
                log=r"No implementation found for long (?!com\.k2fsa\.sherpa\.(onnx|ncnn)\.[A-Z])"
                r"(?P<type>[\w.]+\.(O(ff|n)line[A-Z]\w+|Sherpa\w+|Vad|KeywordSpotter))"
                r"\.newFrom(Asset|File)"
            )
        ],
    ),
    KnownCause(
        "sherpa-sample-rate",
        "runtime-error",
        "A stream was fed audio at a second sampling rate, or the VAD was set to another than 16 "
        "kHz.",
        "Keep one rate for each stream, and resample to 16 kHz for the VAD.",
        "https://github.com/k2-fsa/sherpa-onnx/blob/634265c9b/sherpa-onnx/csrc/features.cc#L92",
        [
            Signs(
                log=(
                    "You changed the input sampling rate",
                    r"Expected sample rate 16000\. Given: \d+",
                )
            )
        ],
    ),
    KnownCause(
        "sherpa-decoded-too-early",
        "runtime-error",
        "A stream was decoded before it had enough audio.",
        "Decode only while isReady() is true.",
        "https://github.com/k2-fsa/sherpa-onnx/blob/634265c9b/sherpa-onnx/csrc/features.cc#L188",
        [
            Signs(log=r"features\.cc:GetFrames", also=r"\d+ \+ \d+ > \d+"),
            Signs(log=r"Please make sure IsReady\(s\) returns true"),
        ],
    ),
    KnownCause(
        "sherpa-whisper-no-end",
        "runtime-error",
        "Whisper did not find the end of the text and decoded past its limit, as it can when the "
        "audio has too little padding.",
        "Raise tail_paddings, keep each clip under 30 seconds, or try the model that is not int8.",
        "https://github.com/k2-fsa/sherpa-onnx/issues/633",
        [Signs(log="invalid expand shape", also="whisper-tail-paddings|recognizer-whisper")],
    ),
    KnownCause(
        "sherpa-audio-too-long",
        "runtime-error",
        "The clip is longer than this model takes, so only its start is transcribed.",
        "Cut the audio into shorter clips, as with the voice activity detector. Whisper takes 30 "
        "seconds.",
        "https://github.com/k2-fsa/sherpa-onnx/blob/634265c9b/sherpa-onnx/csrc/offline-recognizer-whisper-impl.h",
        [
            Signs(
                log=(
                    "Only waves less than 30 seconds are supported",
                    r"Number of input frames \d+ is too large",
                    "Truncating audio placeholders",
                    r"max_new_tokens \d+ is too small for this audio",
                ),
                confidence="possible",
            )
        ],
        broad=True,
    ),
    KnownCause(
        "sherpa-vad-version",
        "bad-model",
        "This sherpa-onnx does not support this version of the VAD model, or its window size.",
        "Use the silero_vad.onnx of sherpa's releases, at 16 kHz with a window of 512, or update "
        "sherpa-onnx.",
        "https://github.com/k2-fsa/sherpa-onnx/blob/634265c9b/sherpa-onnx/csrc/silero-vad-model.cc",
        [
            Signs(
                log=(
                    "Unsupported (silero vad|VAD) model",
                    "we require window_size to be 512",
                    r"Expect [34] inputs\. Given: \d",
                    r"(In|Out)put\[\d\]: \S+\. Expected: (input|output|sr|h|c|stateN?)$",
                    r"Please download ten-vad\.onnx",
                )
            )
        ],
    ),
    KnownCause(
        "sherpa-voices-file",
        "bad-model",
        "The voices file is cut short, or belongs to another version of the model.",
        "Use the voices.bin that came with this model.onnx.",
        "https://github.com/k2-fsa/sherpa-onnx/blob/634265c9b/sherpa-onnx/csrc/offline-tts-kokoro-model.cc",
        [Signs(log=(r"Corrupted --\w+-voices", r"Invalid voice style \.bin"))],
    ),
    KnownCause(
        "sherpa-keywords",
        "runtime-error",
        "A keyword or hotword has a token that is not in the model's tokens.txt.",
        "Convert the words with `sherpa-onnx-cli text2token`, using this model's tokens and "
        "modeling unit.",
        "https://github.com/k2-fsa/sherpa-onnx/blob/634265c9b/sherpa-onnx/csrc/utils.cc",
        [
            Signs(log="Encode keywords.* failed"),
            Signs(
                log=(
                    r"Cannot find ID for token \S+ at line",
                    "Failed to encode some hotwords",
                    "Encode hotwords failed",
                ),
                confidence="possible",
            ),
        ],
    ),
    KnownCause(
        "sherpa-no-bpe-vocab",
        "null-dereference",
        "Hotwords were encoded with a BPE modeling unit, but bpeVocab is empty or not this "
        "model's.",
        "Export bpe.vocab from the model's bpe.model, and pass it as bpeVocab.",
        "https://github.com/k2-fsa/sherpa-onnx/blob/634265c9b/sherpa-onnx/csrc/utils.cc",
        [
            Signs(
                signal="SIGSEGV",
                frame=("^ssentencepiece::", "^sherpa_onnx::EncodeHotwords$"),
                confidence="possible",
            )
        ],
    ),
    KnownCause(
        "sherpa-text-not-in-tokens",
        "bad-model",
        "The text gave no tokens, or one that the model's tokens file lacks: the lexicon, the "
        "tokens and the language may not belong together.",
        "Use the tokens.txt and the lexicon or espeak-ng-data of this very model, and text in its "
        "language.",
        "https://github.com/k2-fsa/sherpa-onnx/blob/634265c9b/sherpa-onnx/csrc/lexicon.cc",
        [
            Signs(
                log=(
                    "Failed to convert .* to token IDs",
                    "Error when reading tokens",
                    "Duplicated token .* Existing ID",
                )
            ),
            Signs(
                also="sherpa-onnx",
                message="unordered_map::at: key not found",
                confidence="possible",
            ),
        ],
    ),
    KnownCause(
        "sherpa-bad-wave",
        "runtime-error",
        "The audio file is not a plain PCM WAV that sherpa-onnx reads.",
        "Convert it to a 16-bit mono WAV, or pass the samples as floats.",
        "https://github.com/k2-fsa/sherpa-onnx/blob/634265c9b/sherpa-onnx/csrc/wave-reader.cc",
        [
            Signs(
                log=(
                    "Expected (chunk_id RIFF|format WAVE|subchunk1_size 16"
                    r"|audio_format 1)\. Given",
                    "Expected bits_per_sample .* Given",
                    "don't support WAVE_FORMAT_EXTENSIBLE",
                    r"Expected subchunk1_id 0x\w+\. Given",
                    r"Incorrect (byte rate|block align): \d+\. Expected",
                    r"Unsupported \d+ bits per sample and audio format",
                )
            ),
            Signs(log=r"Exception: Failed to read wave file\.", confidence="possible"),
        ],
    ),
    KnownCause(
        "sherpa-not-initialized",
        "runtime-error",
        "sherpa-onnx's Dart bindings were not loaded in this isolate.",
        "Call initBindings() first, in every isolate that uses it.",
        "https://github.com/k2-fsa/sherpa-onnx/blob/634265c9b/flutter/sherpa_onnx/lib/src/offline_recognizer.dart",
        [Signs(log="Please initialize sherpa-onnx first")],
    ),
    KnownCause(
        "sherpa-null-handle",
        "null-dereference",
        "sherpa-onnx was called with a null handle: its config was refused, so nothing was made, "
        "or it was already released.",
        "Read the sherpa-onnx lines at its creation, and check each path. Stop the audio thread "
        "before release().",
        "https://github.com/k2-fsa/sherpa-onnx/blob/634265c9b/sherpa-onnx/jni/offline-recognizer.cc",
        [
            Signs(
                top="[sS]herpa",
                frame=(
                    r"^Java_com_k2fsa_sherpa_\w+_(createStream|acceptWaveform|decode|isReady"
                    r"|generate\w*|getSampleRate|getNumSpeakers|getResult|reset|process\w*"
                    r"|addPunctuation|compute|inputFinished|isEndpoint|isSpeechDetected)$",
                    r"^SherpaOnnx(CreateO\w+Stream|\w+AcceptWaveform\w*|OfflineTtsGenerate\w*)$",
                    r"^SherpaOnnx(CreateKeywordStream|Is\w+Ready|Decode\w+|Get\w+Result\w*)$",
                    "^SherpaOnnxOfflineTts(SampleRate|NumSpeakers)$",
                ),
                null=True,
                confidence="possible",
            ),
            Signs(log=r"NullPointerException: \w+_\w+: O(ff|n)line\w+ pointer is null"),
        ],
        broad=True,
    ),
    KnownCause(
        "sherpa-exited",
        "bad-model",
        "sherpa-onnx called exit(), as it does on a model, file or setting that it refuses, and "
        "the app's other threads then met destroyed objects.",
        "Read its last line under the log tag sherpa-onnx, which is only a warning. Check that "
        "each file belongs to this model, and is in the right field of the config.",
        "https://github.com/k2-fsa/sherpa-onnx/blob/634265c9b/sherpa-onnx/csrc/macros.h#L54",
        [
            Signs(frame="^exit$", under="^sherpa_onnx::|^Java_com_k2fsa_sherpa_"),
            Signs(
                log="called on a destroyed mutex",
                also=r"sherpa-onnx/csrc/\S+:\w+:\d+",
                unless="^(sherpa_onnx|onnxruntime)::|/lib(sherpa|onnxruntime)",
                confidence="possible",
            ),
        ],
        broad=True,
    ),
    KnownCause(
        "sherpa-sample-count-wrapped",
        "runtime-error",
        "The 32-bit count of samples in sherpa-onnx's audio buffer overflowed, which takes 37 "
        "hours at 16 kHz.",
        "Reset the voice activity detector from time to time, or update sherpa-onnx.",
        "https://github.com/k2-fsa/sherpa-onnx/issues/2724",
        [Signs(log=r"Invalid start_index: -?\d+\. head_: -?\d+, tail_: -2\d{9}")],
    ),
    KnownCause(
        "sherpa-no-espeak-voice",
        "bad-model",
        "eSpeak NG did not find the model's voice in its data folder.",
        "Copy the whole espeak-ng-data folder, with its subfolders, to the app's files, and pass "
        "that path as data_dir.",
        "https://github.com/k2-fsa/sherpa-onnx/issues/2223",
        [Signs(log="Failed to set eSpeak-ng voice")],
    ),
    closed_while_running("sherpa-closed-while-running", "SherpaOnnx|sherpa_onnx::"),
)
