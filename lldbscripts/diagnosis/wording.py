"""Phrases that many findings share."""

from __future__ import annotations

import re

from ..report.model import Frame
from .case import Case, frame_matches

_SYSTEM_MODULE = re.compile(
    r"(libc|libm|libc\+\+(_shared|abi)?|libstdc\+\+|libgcc_s|libpthread|libunwind|liblog|libbase"
    r"|lib(hw)?asan|libclang_rt\.[\w-]+)(\.so[.\d]*)?|\[vdso.*"
)
_DYING = (
    r"^(abort|raise|tgkill|(__)?pthread_kill\w*|__assert\w*|__cxa_\w+|__clang_call_terminate"
    r"|et_pal_abort|ggml_abort)\b|runtime_abort|pal_abort|^std::terminate|^__cxxabiv1::"
    r"|terminate_handler|^__(hwasan|asan|sanitizer)"
)


def place(frame: Frame) -> str:
    """Return a frame in a few words: its function and line, or else its module and offset."""
    function = "" if "doubt" in frame else frame.get("demangled") or frame.get("function", "")
    if function and not function.startswith("___lldb_unnamed_symbol"):
        name = _without_parameters(function)
        if "file" in frame and "line" in frame:
            file = re.split(r"[/\\]", frame["file"])[-1]
            return f"{name} ({file}:{frame['line']})"
        return name
    if "module" in frame and "module_offset" in frame:
        return f"{frame['module']}+{frame['module_offset']}"
    return frame.get("module", "")


def culprit(case: Case) -> Frame | None:
    """Return the innermost frame that is neither the C library's nor part of dying."""
    known = [frame for frame in case.frames if place(frame)]
    own = (
        frame
        for frame in known
        if not _SYSTEM_MODULE.fullmatch(frame.get("module", ""))
        and not frame_matches(frame, _DYING)
    )
    return next(own, None)


def within(case: Case) -> str:
    """Return " in FUNCTION" for the frame to blame, or nothing when no frame is known."""
    frame = culprit(case)
    return f" in {place(frame)}" if frame else ""


def count(number: int, noun: str = "byte") -> str:
    """Return a number with its noun, such as "1 byte" or "4096 bytes"."""
    return f"{number} {noun}{'' if number == 1 else 's'}"


def access(case: Case) -> str:
    """Return the faulting access as a sentence's subject, such as "A 4-byte read"."""
    instruction = case.details.get("instruction", {})
    verb, size = instruction.get("access"), instruction.get("size")
    if verb not in ("read", "write"):
        return "An access"
    if not size:
        return f"A {verb}"
    return f"{'An' if size == 8 else 'A'} {size}-byte {verb}"


def signal_line(case: Case) -> str:
    """Return the signal, its code and its address as a line of evidence."""
    code = f" ({case.code})" if case.code else ""
    address = f" at {case.details['fault_address']}" if case.fault is not None else ""
    return f"{case.signal or 'A fault'}{code}{address}."


def instruction_line(case: Case) -> str:
    """Return the faulting instruction and its pointer as a line of evidence, where known."""
    instruction = case.details.get("instruction", {})
    if "text" not in instruction:
        return ""
    base = instruction.get("base_register", "")
    value = case.register(base)
    holds = "" if value is None else f", and {base} holds {value:#x}"
    return f"The instruction is `{instruction['text']}`{holds}."


def _without_parameters(function: str) -> str:
    depth = 0
    for position in range(function.rfind(")"), 0, -1):
        depth += {")": 1, "(": -1}.get(function[position], 0)
        if depth == 0:
            return function if "::" in function[function.rfind(")") :] else function[:position]
    return function
