"""The known causes that hold for any runtime's model or session, and for runtimes with no pack."""

from __future__ import annotations

from .entry import KnownCause, Signs


def closed_while_running(name: str, prefix: str) -> KnownCause:
    """Return the entry for a runtime whose functions' names start with the pattern `prefix`."""
    runtime = rf"^(Java_\w+_|({prefix})(\w+::)*)"
    return KnownCause(
        name,
        "use-after-free",
        "Another thread was releasing a model or session while this one was running one.",
        "Run and close it on one thread or under one lock, and wait for inference to end before "
        "closing.",
        "https://github.com/pytorch/executorch/pull/9833",
        [
            Signs(
                signal="SIGSEGV|SIGBUS",
                frame=runtime + r"\w*(?i:run|forward|invoke|decode|generate|accept_?waveform)",
                elsewhere=runtime + r"(~|\w*(?i:delete|release|destroy|free))",
                confidence="possible",
            )
        ],
        broad=True,
    )


CAUSES = (
    KnownCause(
        "model-not-opened",
        "bad-model",
        "The runtime could not open {file:the model}.",
        "Give it the model's absolute path on the device. An asset has no path: copy it to the "
        "app's files folder first, and check that the copy or download ended.",
        "https://github.com/PaddlePaddle/Paddle-Lite/issues/6586",
        [
            Signs(
                log=(
                    r"Check failed: \w+: Unable to open file: (?P<file>\S+)",  # Paddle Lite
                    r"open file failed.{0,80}, file path: (?P<file>\S+)",  # PyTorch
                    r"\(!fs\.fail\(\)\) is false: Cannot open (?P<file>\S+)",  # TVM
                    "' does not contain model files",  # Vosk
                    r"Cannot open config file: (?P<file>\S+\.conf)",  # Vosk
                    r"the model file '(?P<file>\S+)' is not existed",  # Paddle Lite
                    r"Can't read [A-Z]+ file: (?P<file>[^\s)]+)",  # OpenCV
                )
            ),
            Signs(log="Exception: Failed to create a (speaker )?model$", confidence="possible"),
        ],
    ),
    KnownCause(
        "model-file-damaged",
        "bad-model",
        "A file of the model is cut short, damaged, or not in the runtime's format.",
        "Compare its size and hash on the device with the original's, and copy or download it "
        "again. PyTorch Mobile needs TorchScript, and not a checkpoint from torch.save().",
        "https://github.com/pytorch/pytorch/issues/31620",
        [
            Signs(
                log=(
                    "PytorchStreamReader failed reading zip archive",
                    "Encountered an? corrupted parameter shard",  # TVM
                    "Failed to read token .*expected <TransitionModel>",  # Vosk
                    r"The model format cannot be recognized\. Please make sure",  # Paddle Lite
                )
            )
        ],
    ),
    KnownCause(
        "model-of-another-version",
        "bad-model",
        "The model was exported or compiled for another version of the runtime.",
        "Update the runtime, or export the model again with the tools of the version that the app "
        "has.",
        "https://github.com/pytorch/android-demo-app/issues/217",
        [
            Signs(
                log=(
                    "Lite Interpreter versi?on number does not match",
                    r"Invalid RKNN model version \d",
                    "but the maximum supported version for reading is",  # PyTorch
                    "Legacy model format is not supported on mobile",
                    "has upgraded the naive-buffer model format",  # Paddle Lite
                    "Error: the version of opt that transformed this model",
                )
            ),
            Signs(
                log=(
                    r"created using \{?relax\.\w+\}? but a loader of that name is not registered",
                    r"(vm\.builtin\.|relax\.vm\.).* expects \d+ arguments, but \d+ were provided",
                    "Invalid number of KV cache constructor args",
                    r"Assert fail: .*: Expect arg\[\d+\] to be",
                    r"Expected at most \d+ arguments but found \d+ positional",  # PyTorch
                    r"CppException:\s+Arguments for call are not valid",
                ),
                confidence="possible",
            ),
            Signs(  # Paddle Lite gives this warning for models that run, too
                log="the version of opt that transformed this model is not consistent",
                also="Check failed: ",
                confidence="possible",
            ),
        ],
    ),
    KnownCause(
        "torch-not-for-lite",
        "bad-model",
        "PyTorch's lite interpreter was given a model that was not saved for it.",
        "Save the model with _save_for_lite_interpreter(), and replace any copy of the old file "
        "in the app's files folder.",
        "https://github.com/pytorch/android-demo-app/issues/157",
        [Signs(log=r"PytorchStreamReader failed locating file bytecode\.pkl")],
    ),
    KnownCause(
        "torch-loader-not-lite",
        "bad-library",
        "The app lacks libpytorch_jni.so, as when it calls Module.load and has only PyTorch's lite "
        "package.",
        "Load the model with LiteModuleLoader.load, or depend on pytorch_android without `_lite`.",
        "https://github.com/pytorch/pytorch/issues/58913",
        [Signs(log=(r'library "libpytorch_jni\.so" not found', r'find "libpytorch_jni\.so"'))],
    ),
    KnownCause(
        "torch-missing-operator",
        "missing-kernel",
        "This PyTorch lacks an operator of the model: it is torchvision's or a custom one, is "
        "newer than the runtime, or was left out of the build.",
        "Export the model without it, as by doing NMS in the app, or load a library that registers "
        "it. Export with the app's version of PyTorch.",
        "https://github.com/pytorch/android-demo-app/issues/178",
        [Signs(log=("Following ops cannot be found", r"Unknown builtin op: \w+::"))],
    ),
    KnownCause(
        "torch-output-type",
        "runtime-error",
        "The model returned another kind of value than the code asked for, such as a tuple and not "
        "a tensor.",
        "Unpack the result as the message's actual type, where 7 is a tuple and 2 a tensor.",
        "https://github.com/pytorch/android-demo-app/issues/26",
        [Signs(log=r"Expected IValue type \w+, actual type")],
    ),
    KnownCause(
        "torch-input-shape",
        "runtime-error",
        "An operator got a tensor of the wrong shape, as when the input's size or layout is not "
        "the one that the model was traced with.",
        "Give the input the shape that it had at export, with the channels first.",
        "https://github.com/ternaus/TernausNetV2/issues/19",
        [
            Signs(
                log=(r"weight of size .* expected input\[", "' is invalid for input of size"),
                also=r"CppException|org\.pytorch\.",
                confidence="possible",
            )
        ],
    ),
    KnownCause(
        "paddle-missing-kernel",
        "missing-kernel",
        "This Paddle Lite library lacks the kernel that the model needs for {operator:an "
        "operator}.",
        "Convert the model with the opt tool of the library's own version, and only for targets "
        "and precisions that the library was built with.",
        "https://github.com/PaddlePaddle/Paddle-Lite/issues/8130",
        [
            Signs(log=r"(kernel for|operator) '(?P<operator>\w+)' is not supported by Paddle-Lite"),
            Signs(log=r"Check failed: it != kernels\.end\(\)", confidence="possible"),
        ],
    ),
    KnownCause(
        "rknn-model-for-another-chip",
        "bad-model",
        "The RKNN model was converted for another Rockchip SoC.",
        "Convert it again with this board's SoC as the target platform.",
        "https://github.com/rockchip-linux/rknpu2/issues/25",
        [Signs(log="rknn model does not match the RKNPU hardware")],
    ),
    KnownCause(
        "rknn-input-size",
        "runtime-error",
        "The input has fewer bytes than the RKNN model needs for the type that was given.",
        "Set the input's type, which is float32 when left at 0, and resize to the model's shape.",
        "https://github.com/rockchip-linux/rknpu2/issues/9",
        [Signs(log=r"param input size\(\d+\) < model input size")],
    ),
    KnownCause(
        "mlc-model-library",
        "bad-library",
        "MLC LLM found no compiled model library by the name that the app asked for.",
        "Make `model_lib` in the app's config equal the library's system-lib prefix, and package "
        "the app again.",
        "https://github.com/mlc-ai/mlc-llm/issues/1992",
        [
            Signs(log=r"Cannot find system lib with \S+, please"),
            Signs(log="TVM runtime cannot find vm_load_executable", confidence="possible"),
        ],
    ),
    KnownCause(
        "tesseract-no-language",
        "bad-model",
        "Tesseract could not load its language data: the file is missing, unreadable or made for "
        "another engine mode.",
        "Copy LANG.traineddata to a tessdata folder in the app's files, pass that folder's parent "
        "to init, and check the result.",
        "https://github.com/adaptech-cz/Tesseract4Android/issues/50",
        [Signs(log=("Could not initialize Tesseract API with", "Data path does not exist!"))],
    ),
    KnownCause(
        "vosk-no-uuid",
        "bad-model",
        "Vosk's StorageService found no {file} in the assets: the folder is not there, or lacks "
        "the uuid file that the demo's Gradle task writes.",
        "Put the model's folder in the assets, and add a file named uuid with any text.",
        "https://github.com/alphacep/vosk-api/issues/846",
        [Signs(log=r"(unpack the model:? ?|(Error|NotFoundException): )(?P<file>[\w.-]+/uuid)\b")],
    ),
    KnownCause(
        "vosk-calls-out-of-order",
        "abort",
        "Vosk's decoder was not in the state that a call needs, as when a recognizer's calls come "
        "out of order or from two threads.",
        "Use each recognizer from one thread, and stop feeding it audio before you ask for the "
        "final result, reset it or close it.",
        "https://github.com/alphacep/vosk-api/issues/569",
        [
            Signs(
                log=(
                    r"decoder\.cc:\d+\) Assertion failed: \(!(iter\.Done|decoding_finalized_)",
                    r"You cannot call FinalizeDecoding\(\) and then call",
                ),
                confidence="possible",
            )
        ],
    ),
    KnownCause(
        "model-load-unchecked",
        "bad-model",
        "The model may have failed to load or been closed, and its null handle was then used.",
        "Check the result of each load or create call, and wait for it before the first use. Then "
        "check the model's path and that its files are whole; the first error in the log says why.",
        "https://github.com/alphacep/vosk-android-demo/issues/221",
        [
            Signs(
                log=(
                    r"(?i:(failed to|unable to|cannot|could not|couldn't) (load|open|read|create)"
                    r" (the |a )?model\b)",
                    r"(?i:\b(load model failed|model (load failed|(file )?not found)))",
                ),
                null=True,
                confidence="possible",
            ),
            Signs(top=r"^Java_\w+_PaddlePredictor_\w+$", null=True, confidence="possible"),
            Signs(frame="^vosk_recognizer_new", null=True, confidence="possible"),
            Signs(top="^Model::Ref$", frame="^vosk_recognizer_new", confidence="possible"),
        ],
        broad=True,
    ),
    closed_while_running("closed-while-running", "vosk_|pytorch_jni::|paddle::"),
)
