"""The known causes of failures in QNN: its Genie library."""

from __future__ import annotations

from ....api import KnownCause, Signs

CAUSES = (
    KnownCause(
        "qnn-genie-context-exceeded",
        "runtime-error",
        "The prompt, its history and the answer are longer than the context that the model was "
        "compiled with.",
        "Reset the dialog, shorten the prompt or limit the answer, or use a bundle with a longer "
        "context.",
        "https://github.com/qualcomm/GenieX/pull/1281",
        [
            Signs(
                log=(
                    "Context Size was exceeded",
                    "Requested input exceeds the maximum context size",
                    "GENIE_STATUS_WARNING_CONTEXT_EXCEEDED",
                )
            )
        ],
    ),
    KnownCause(
        "qnn-genie-config",
        "qnn-setup",
        "Genie's JSON config lacks a field that this libGenie needs, has one that it does not "
        "know, or does not fit the model's files.",
        "Start from the sample config of the SDK that your libGenie.so comes from, and check its "
        "paths and sizes against the model.",
        "https://github.com/qualcomm/ai-hub-models/issues/143",
        [
            Signs(
                log=(
                    "Missing (QnnHtp|dialog|context|engine|backend|model) field: ",
                    "Unknown (QnnHtp|dialog|context|engine|backend|model|sampler) config key",
                    "Failed to validate (dialog|embedding|sampler) config",
                )
            ),
            Signs(
                log=(
                    "Failed to create (the dialog|the Genie Dialog|Genie) config",
                    r"Error validating model\. Please check your I/O",
                    "Unable to load backend extensions config",
                ),
                confidence="possible",
            ),
        ],
    ),
    KnownCause(
        "qnn-genie-not-loaded",
        "qnn-setup",
        "Genie could not load the model, usually because its binaries are for another SoC or "
        "QAIRT version, the HTP's libraries were not found, or memory ran short.",
        "Read QNN's lines before this in logcat. Run with the QAIRT version that compiled the "
        "model, and check the config's paths and ADSP_LIBRARY_PATH.",
        "https://github.com/qualcomm/ai-hub-apps/issues/26",
        [
            Signs(
                log=(
                    "Failed to create (the )?(Genie )?[dD]ialog",
                    "Failure to initialize model",
                    r"GenieDialog_create (returned:? -\d|failed)",
                ),
                confidence="possible",
            )
        ],
        broad=True,
    ),
)
