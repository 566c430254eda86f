"""Breakpad's minidump_stackwalk: `Crash reason:`, `Thread 4 (crashed)`, `0 lib.so + 0x1a2b`."""

from __future__ import annotations

import re

from remote.crashlogs import fields
from remote.crashlogs.bodies.body import Body, Found, skip
from remote.crashlogs.drafts import Draft, Drafts

SHAPE = "breakpad"

_REGISTER = r"(\w{1,6}) = (0x[0-9a-f]{8,16})\b"
_SOURCE = re.compile(r" \[([^\[\]]{1,500}) : (\d+)(?: \+ 0x[0-9a-f]+)?\]")
_OFFSET = re.compile(r" \+ 0x[0-9a-f]+")


def _reason(found: Found, drafts: Drafts) -> None:
    fields.set_signal(drafts.header("reason", SHAPE).crash, found[1], found[2])


def _address(found: Found, drafts: Drafts) -> None:
    fields.set_signal(drafts.header("address", SHAPE).crash, None, address=found[1])


def _crashed_thread(found: Found, drafts: Drafts) -> None:
    draft = drafts.header("crashed", SHAPE)
    draft.read_into(draft.crash["frames"])


def _other_thread(found: Found, draft: Draft) -> None:
    draft.read_thread(found[1])


def _frame(found: Found, drafts: Drafts) -> None:
    if draft := drafts.for_frame(int(found["number"]), SHAPE):
        _add_frame(found, draft)


def _add_frame(found: Found, draft: Draft) -> None:
    frame = fields.located(found["module"], found["offset"])
    symbol = found["symbol"] or ""
    if source := _SOURCE.search(symbol):
        fields.set_location(frame, f"{source[1]}:{source[2]}")
        symbol = symbol[: source.start()]
    elif offset := _OFFSET.search(symbol):
        symbol = symbol[: offset.end()]
    fields.set_function(frame, symbol)
    draft.add(frame, int(found["number"]))


def _frame_in_no_module(found: Found, draft: Draft) -> None:
    draft.add(fields.located("", pc=found[2]), int(found[1]))


def _registers(found: Found, draft: Draft) -> None:
    if draft.stack is draft.crash["frames"] and len(draft.stack) == 1:
        fields.add_registers(draft.crash, re.findall(_REGISTER, found.string))


_FRAME = r"(?P<number>\d{{1,4}}) (?P<module>{})(?: \+ (?P<offset>0x[0-9a-f*]+)|!(?P<symbol>.+))"

BODY = Body(
    SHAPE,
    cues={"Crash address:": "", "(crashed)": "", ".so + 0x": ""},
    starts=[
        r"Crash (?:reason|address):",
        r"Thread \d+(?: \(crashed\)|(?=\s+0\s))",
        r"\d{1,4}\s+[\w+-]{1,100}\.[\w.+@-]{1,100}(?:!| \+ 0x)",
        r"\d{1,4}\s+0x[0-9a-f]+(?=\s+\w+ = 0x|\s+Found by)",
        r"Found by: ",
    ],
    lines={
        r"Crash reason: (SIG[A-Z]+)(?: ?/ ?([A-Z][A-Z_]+))?": _reason,
        r"Crash address: (\S+)": _address,
        r"Thread \d+ .{0,40}\(crashed\)": _crashed_thread,
        _FRAME.format(r"[\w.+-]{1,200}\.so"): _frame,
    },
    inner={
        r"Thread (\d+)\b": _other_thread,
        _FRAME.format(r"[^!]{1,200}?"): _add_frame,
        r"(\d{1,4}) (0x[0-9a-f]+)\b": _frame_in_no_module,
        _REGISTER: _registers,
        r"Found by: ": skip,
    },
)
