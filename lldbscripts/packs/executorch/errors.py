"""How the errors of ExecuTorch look in pasted text."""

from __future__ import annotations

from ...api import ErrorFormat, Status, tagged

_MEMORY = "Use a smaller model or context, and free other models first."
STATUSES = (
    Status(0x01, "Internal", "A kernel or a delegate failed. Try the model with no delegate."),
    Status(0x02, "InvalidState", "Load the method first, and use it from one thread at a time."),
    Status(0x03, "EndOfMethod", "The method has no more steps. Reset it before the next run."),
    Status(0x04, "AlreadyLoaded", "Load it only once."),
    Status(0x10, "NotSupported", "Check that the inputs have the shapes of the export."),
    Status(0x11, "NotImplemented", "Update the runtime to the exporter's version."),
    Status(0x12, "InvalidArgument", "Compare the method's name and its inputs with the export."),
    Status(0x13, "InvalidType", "Compare the inputs' types with those of the export."),
    Status(0x14, "OperatorMissing", "Link the library of the model's kernels as a whole archive."),
    Status(0x15, "RegistrationExceedingMaxKernels", "Raise MAX_KERNEL_NUM, or link fewer kernels."),
    Status(0x16, "RegistrationAlreadyRegistered", "Link each library of kernels only once."),
    Status(0x20, "NotFound", "Link the model's backend, and pass its .ptd file if it has one."),
    Status(0x21, "MemoryAllocationFailed", _MEMORY),
    Status(0x22, "AccessFailed", "Check the model's path, and that this process may read it."),
    Status(0x23, "InvalidProgram", "Check the .pte file's size, hash and exporter's version."),
    Status(0x24, "InvalidExternalData", "Use the .ptd file that was exported with this .pte file."),
    Status(0x25, "OutOfResources", _MEMORY),
    Status(0x30, "DelegateInvalidCompatibility", "Export for this backend's version and this SoC."),
    Status(0x31, "DelegateMemoryAllocationFailed", _MEMORY),
    Status(0x32, "DelegateInvalidHandle", "Check that the method loaded, and was not released."),
)
_APPLE = r"Error Domain=org\.pytorch\.executorch\.error Code=(\d+)"
# The demo apps print only the number, so nothing but the numbers of Error counts.
_DEMO = r"(?:^|: )(?:Load failed: ?|Model could not load \(Error Code: )({})\)?$".format(
    "|".join(str(each.number) for each in STATUSES[4:])
)
_REACT_NATIVE = (
    r"(?:Failed to (?:load (?:model|LLM runner)|generate text)|Forward pass failed)"
    r"(?:: Error|, error code:) (\d+)\b"
)

ERRORS = ErrorFormat(
    [
        tagged("ExecuTorch"),
        r"(^|: )[EF] \d[\d:.]+ executorch:",
        r"\[Execu[Tt]orch Error 0x\w+\]|\bExecu[Tt]orch\w*Exception: \S",
        r"\bIn function \w+\(\), assert failed",
        r"(Execution|Loading) of method \S+ failed with status 0x",
        _DEMO,
        _APPLE,
        _REACT_NATIVE,
        "The model's forward function did not succeed",
    ],
    "Its first line in logcat names the check. A release build may need "
    "EXECUTORCH_ENABLE_LOGGING to print it.",
    "https://github.com/pytorch/executorch/blob/cff6f4dd32/runtime/core/error.h",
    [r"(?:Error|status|failed[^:]{0,80}:) (0x[\da-fA-F]+)\b", _DEMO, _APPLE, _REACT_NATIVE],
    STATUSES,
    # https://github.com/pytorch/executorch/issues/3528
    harmless="Overriding output data pointer allocated by memory plan",
)


def status(code: int) -> tuple[str, ...]:
    """Return the ways in which the bindings and the demo apps print an error's code."""
    return (
        rf"method\b.{{0,30}} failed with (status|error:?) {code:#x}\b",
        rf"\[Execu[Tt]orch Error {code:#x}\]",
        rf"Domain=org\.pytorch\.executorch\.error Code={code}\b",
        rf"Model could not load \(Error Code: {code}\)",
        rf"Failed to load (model: Error|LLM runner, error code:) {code}\b",
        rf"(Forward pass|Function forward in \w+) failed.{{0,20}}(Error|error code:) {code}\b",
    )
