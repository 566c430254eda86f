"""How the errors of MediaPipe look in pasted text."""

from __future__ import annotations

from ...api import ErrorFormat, Status

_FILE = "Check the model's path, size and hash, and that the app may read it."
_CPU = "Try it with no GPU delegate."

ERRORS = ErrorFormat(
    [
        r"\bMediaPipeException: \S",
        r"\b[EF]\d{4} [\d:.]+ +\d+ (\w*calculator\w*|llm_\w+|graph|gl_context\w*|task_runner)\.cc:",
        r"Failed to (initialize (engine|session)|create session): (%s|%?[A-Z_]{7,19}: )",
        r"RET_CHECK failure \(\S*(mediapipe/|odml/(?!litert))",
        r"\bCalculator(Graph)?::\w+\(\) (for node .*)?failed",
    ],
    "Try the task's own sample model, on the CPU. If that runs, your model or the delegate is "
    "at fault; if not, the options or the package.",
    "https://github.com/google-ai-edge/mediapipe/blob/85c0cdc7d/mediapipe/java/com/google/mediapipe/framework/MediaPipeException.java#L23",
    # A status that is wrapped in Java's is nearer to the cause.
    [r"(?<![A-Z_])([A-Z_]{7,19}): ", r"MediaPipeException: ([a-z ]+):"],
    [  # absl::StatusCode
        Status(2, "UNKNOWN", "This code is generic, so go by the message."),
        Status(3, "INVALID_ARGUMENT", "Check the options, the input and the model's format."),
        Status(4, "DEADLINE_EXCEEDED", "Send less work, or allow more time."),
        Status(5, "NOT_FOUND", "Check that the named file or calculator is in the app."),
        Status(6, "ALREADY_EXISTS", "Add or start it only once."),
        Status(7, "PERMISSION_DENIED", _FILE),
        Status(8, "RESOURCE_EXHAUSTED", "Use a smaller model or input, and close other tasks."),
        Status(9, "FAILED_PRECONDITION", "Check the running mode, and that the task is open."),
        Status(11, "OUT_OF_RANGE", "Shorten the input, or raise its limit."),
        Status(12, "UNIMPLEMENTED", f"Update MediaPipe. {_CPU}"),
        Status(13, "INTERNAL", "One of its own checks failed."),
        Status(14, "UNAVAILABLE", _CPU),
        Status(15, "DATA_LOSS", _FILE),
    ],
)
