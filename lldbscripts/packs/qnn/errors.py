"""How the errors of QNN look in pasted text."""

from __future__ import annotations

from ...api import ErrorFormat, Status, tagged

ERRORS = ErrorFormat(
    [
        tagged(r"Qnn\w*|QNN\w*"),
        r"\bQnn\w* ?<E> |\[ *ERROR *\].*\b(Qnn|QNN)|\bQNN_[A-Z_]+_ERROR_[A-Z_]+(\.|:| Error)",
        r"\berror_code=\d+; error_message=.*error_component=",  # SNPE
    ],
    "Take all of QNN's libraries from the SDK that compiled the model, and raise its log level.",
    "",
    [r"(?i)\b(?:err(?:or)?|status|code)[ :=]{1,3}(0x[\da-f]+|\d+)\b"],
    [  # The ranges are QNN_MIN_ERROR_* to QNN_MAX_ERROR_* in QnnCommon.h.
        Status(range(1000, 2000), "a general error", "Check the SoC's support and free memory."),
        Status(range(3000, 4000), "an op package error", "Check that the backend has this op."),
        Status(range(4000, 5000), "a backend error", "Check the backend's library and options."),
        Status(range(5000, 6000), "a context error", "Compile the context binary for this SoC."),
        Status(range(6000, 7000), "a graph error", "Check the graph's ops, inputs and outputs."),
        Status(range(7000, 8000), "a tensor error", "Check the tensors' shapes and types."),
        Status(range(8000, 9000), "a memory error", "Check the shared buffers' sizes and handles."),
        Status(range(14000, 15000), "a device error", "Check the skel and ADSP_LIBRARY_PATH."),
        Status(range(30000, 50000), "a system API error", "Check the context binary's file."),
    ],
)
