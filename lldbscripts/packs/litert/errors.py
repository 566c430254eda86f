"""How the errors of LiteRT look in pasted text."""

from __future__ import annotations

from ...api import ErrorFormat, tagged

ERRORS = ErrorFormat(
    [
        tagged("tflite|litert"),
        r"Internal error: (Cannot create interpreter|Failed to (run on the given|resize \d)"
        "|Unexpected failure when preparing tensor)",
        r"\bTensorFlow Lite Error: \S|Failed to create engine\. Model may be invalid",
        r"Failed to call nativeSendMessage: |\bStatus Code: \d\d?\. Message: \S",
        r"Failed to (create (conversation|engine)|start nativeSendMessageAsync): [A-Z_]{7,19}: ",
        r"Error occurred when initializing (Image|Object|Audio)[A-Z]",
        r"\bLiteRt\w*Exception: \S|\bTfLite\w+Delegate\w* (Init|Prepare|Invoke): ",
        r"RET_CHECK failure \(\S*/litert",
        r"(^|: )ERROR: \[?\S*(tensorflow/lite|tflite|litert(_lm)?)/\S+\.(cc|h):\d+",
    ],
    "Try the same model and input with this release on a desktop. If it fails there too, the "
    "model or the input is at fault; if not, the delegate or the package.",
    "https://github.com/google-ai-edge/LiteRT/blob/f67457790/tflite/java/src/main/native/nativeinterpreterwrapper_jni.cc#L539",
    harmless=r"not supported by GPU delegate|tflite: [A-Z_\d]+: ",  # a list of those operators
)
