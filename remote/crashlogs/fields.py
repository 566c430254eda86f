"""The values that all formats share, written as the report has them.

A value that was masked or clipped is left out, never completed.
"""

from __future__ import annotations

import re
import sys

from lldbscripts.report.model import Crash, Frame, Variable

FATAL_SIGNAL = r"SIG(?:SEGV|ABRT|BUS|ILL|FPE|TRAP|SYS|STKFLT|KILL)"
NUMBER = r"\d{1,9}"

_HEX = re.compile(r"(?:0[xX])?[0-9a-fA-F]{1,16}")
_BUILD_ID = re.compile(r"(?:[0-9a-f]{2}){4,64}")
_OFFSET = re.compile(r"\+ ?(\d{1,20}|0x[0-9a-f]{1,16})$")
_LOCATION = re.compile(r"(.+?)(?::(\d{1,9}|\?)(?::\d{1,9})?)?(?: \(discriminator \d+\))?")
_ARGUMENT = re.compile(
    r"(?:^|, )(\w{1,100})=(?:\w{1,100}@entry=)?(0x[0-9a-f]{1,16}|\d{1,20})\b(?!\.)"
)
_UNKNOWN = frozenset(
    {"", "?", "??", "???", "<unknown>", "unknown", "Unknown", "(Missing)", "Missing"}
)


def to_hex(text: str | None) -> str | None:
    """Return the number with `0x` and no padding, or None unless all its digits are there."""
    return sys.intern(hex(int(text, 16))) if text and _HEX.fullmatch(text) else None


def set_signal(
    crash: Crash, name: str | None, code: str | None = None, address: str | None = None
) -> None:
    """Store the parts of a signal that were printed."""
    if name:
        crash["signal"] = name
    if code:
        crash["code"] = code
    if fault := to_hex(address):
        crash["fault_address"] = fault


def set_ids(crash: Crash, pid: str | None = None, tid: str | None = None) -> None:
    """Store the ids that are known. The Play Console prints 0 for the others."""
    if pid and re.fullmatch(NUMBER, pid) and int(pid):
        crash["pid"] = int(pid)
    if tid and re.fullmatch(NUMBER, tid) and int(tid):
        crash["tid"] = int(tid)


def add_registers(crash: Crash, pairs: list[tuple[str, str]]) -> None:
    """Store registers. The first value of each is the one at the crash."""
    for name, text in pairs:
        if value := to_hex(text):
            crash.setdefault("registers", {}).setdefault(sys.intern(name), value)


def module_name(path: str) -> str:
    """Return the name of the file, or of the file inside an archive, that a mapping holds."""
    path = path.removesuffix(" (deleted)")
    if path.startswith(("[", "<")) and path.endswith(("]", ">")):
        if "!" not in path:
            return path
        path = path[:-1]
    return path.rpartition("!")[2].rpartition("/")[2].rpartition("\\")[2]


def located(path: str, offset: str | None = None, pc: str | None = None) -> Frame:
    """Return a frame in the module at `path`. With no module, the offset is an address."""
    frame: Frame = {}
    name = module_name(path)
    if name in _UNKNOWN:
        offset, pc = None, pc or offset
    else:
        frame["module"] = sys.intern(name)
        if name != path:
            frame["module_path"] = sys.intern(path)
    if relative := to_hex(offset):
        frame["module_offset"] = relative
    if absolute := to_hex(pc):
        frame["pc"] = absolute
    return frame


def set_function(frame: Frame, text: str) -> None:
    """Store a function as printed, and the offset that follows it apart."""
    offset = _OFFSET.search(text, max(0, len(text) - 24))
    name = (text[: offset.start()] if offset else text).strip()
    if name in _UNKNOWN:
        return
    frame["function"] = sys.intern(name)
    if offset:
        frame["function_offset"] = hex(int(offset[1], 16 if "x" in offset[1] else 10))


def set_location(frame: Frame, text: str) -> None:
    """Store `file`, `file:line` or `file:line:column`."""
    found = _LOCATION.fullmatch(text)
    if not found or found[1] in _UNKNOWN:
        return
    frame["file"] = sys.intern(found[1])
    if found[2] and found[2] != "?" and int(found[2]):
        frame["line"] = int(found[2])


def set_build_id(frame: Frame, text: str) -> None:
    """Store a build id, unless some of it was redacted."""
    text = text.replace(" ", "").lower()
    if _BUILD_ID.fullmatch(text):
        frame["build_id"] = sys.intern(text)


def set_arguments(frame: Frame, text: str) -> None:
    """Store the integers and pointers among a debugger's `name=value, …`."""
    arguments: list[Variable] = [
        {"name": name, "value": hex(int(value, 16 if "x" in value else 10)), "argument": True}
        for name, value in _ARGUMENT.findall(text)
    ]
    if arguments:
        frame["variables"] = arguments


def split_last_group(text: str) -> tuple[str, str] | None:
    """Return what stands before the parentheses that end the text, and what is inside them."""
    if not text.endswith(")"):
        return None
    depth = 0
    for found in re.finditer(r"[()]", text[::-1]):
        depth += 1 if found[0] == ")" else -1
        if depth == 0:
            start = len(text) - found.end()
            return text[:start], text[start + 1 : -1]
    return None
