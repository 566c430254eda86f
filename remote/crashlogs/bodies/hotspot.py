"""HotSpot's crash report, on the console or in an hs_err file: `C  [libx.so+0x1a2b]  f+0x1f`."""

from __future__ import annotations

import re

from lldbscripts.report.model import Frame
from remote.crashlogs import fields
from remote.crashlogs.bodies.body import Body, Found
from remote.crashlogs.drafts import Draft, Drafts

SHAPE = "hotspot"

_ABIS = {"amd64": "x86_64", "aarch64": "arm64"}
_IDS = re.compile(r"pid=(\w+), tid=(\w+)")
_CODE = re.compile(r"si_code[:=] ?(-?\d{1,4}) \(([A-Z][A-Z_]+)?\)")
_ADDRESS = re.compile(r"si_addr[:=] ?(0x(?:[0-9a-f]{8}){1,2})(?![\w*])")
_SYMBOL = re.compile(r" (\S.*?\+0x[0-9a-f]+)\b(?: \(([^()]{1,500}:\d+)\))?")


def _header(found: Found, drafts: Drafts) -> None:
    """Start a report, unless this is the file's copy of the one on the console."""
    ids = _IDS.search(found.string)
    event = f"{found['pc']} {ids and ids[1]}"
    draft = drafts.current(SHAPE)
    if draft is None or draft.marks.get("event") != event:
        draft = drafts.begin(SHAPE)
    drafts.use(draft).marks["event"] = event
    if found["name"].startswith("SIG"):
        fields.set_signal(draft.crash, found["name"])
    else:
        draft.crash["causes"] = [found["name"]]
    if ids:
        fields.set_ids(draft.crash, ids[1], ids[2])


def _section(name: str, drafts: Drafts) -> Draft:
    """Find the report for a section. The sections' order differs between Java's versions."""
    draft = drafts.current(SHAPE)
    if draft is None or name in draft.marks:
        draft = drafts.begin(SHAPE)
    draft.marks[name] = ""
    return drafts.use(draft)


def _siginfo(found: Found, drafts: Drafts) -> None:
    code, address = _CODE.search(found.string), _ADDRESS.search(found.string)
    crash = _section("siginfo", drafts).crash
    fields.set_signal(crash, found[1], code[2] if code else None, address[1] if address else None)
    if code and not code[2]:
        crash["code_number"] = int(code[1])


def _native_frames(found: Found, drafts: Drafts) -> None:
    draft = _section("frames", drafts)
    draft.read_into(draft.crash["frames"])


def _frame(found: Found, drafts: Drafts) -> None:
    parts = found.groupdict()
    frame = fields.located(parts.get("module", ""), parts.get("offset"), parts.get("pc"))
    if symbol := _SYMBOL.match(found.string, found.end()):
        fields.set_function(frame, symbol[1])
        fields.set_location(frame, symbol[2] or "")
    draft = drafts.current(SHAPE)
    if draft and draft.crash["frames"] and _place(draft.crash["frames"][0]) == _place(frame):
        drafts.use(draft).crash["frames"][0].update(frame)  # the list repeats the problematic frame
    elif draft := drafts.for_frame(None, SHAPE):
        draft.add(frame)


def _place(frame: Frame) -> tuple[object, ...]:
    return frame.get("module"), frame.get("module_offset"), frame.get("pc")


def _frame_in_no_module(found: Found, drafts: Drafts) -> None:
    if drafts.current(SHAPE):
        _frame(found, drafts)


def _java_frame(found: Found, drafts: Drafts) -> None:
    """End the stack: below Java's code lies only the VM that called it."""
    if draft := drafts.current(SHAPE):
        drafts.use(draft).read_into([])


def _abi(found: Found, draft: Draft) -> None:
    draft.crash["abi"] = _ABIS[found[1]]


def _thread(found: Found, draft: Draft) -> None:
    draft.crash["thread_name"] = found[1]


_EVENT = rf"(?:{fields.FATAL_SIGNAL}|EXCEPTION_[A-Z_]{{1,40}})"
_MODULE = r"[\w.+-]{1,200}"
_JAVA_FRAME = r"[jJ]\s+(?:\d+%?\s+(?:[cC]\d\s+)?)?[\w$]+\.[\w$./<>]{1,500}\(|v\s+~\w"

BODY = Body(
    SHAPE,
    cues={") at pc=0x": "", "Native frames: (": ""},
    starts=[
        rf"{_EVENT}\s+\(0x\w+\)\s+at\s+pc=",
        rf"[CV]\s+\[{_MODULE}\+0x",
        r"(?<=# )C\s+0x[0-9a-f]{8}",
        _JAVA_FRAME,
        r"Java VM: |Current thread \(0x|Native frames: \(|siginfo: ?si_",
    ],
    lines={
        rf"(?P<name>{_EVENT}) \(0x\w+\) at pc=(?P<pc>\w+)": _header,
        rf"siginfo: ?si_signo[:=] ?(?:\d+ \()?({fields.FATAL_SIGNAL})": _siginfo,
        r"Native frames: \(J=": _native_frames,
        rf"[CV] \[(?P<module>{_MODULE})\+(?P<offset>0x[0-9a-f*]+)\]": _frame,
        r"C (?P<pc>0x(?:[0-9a-f]{8}){1,2})\b": _frame_in_no_module,
        _JAVA_FRAME: _java_frame,
    },
    inner={
        rf"Java VM: .*\b(?:linux|bsd|windows)-({'|'.join(_ABIS)})\b": _abi,
        r'Current thread \(0x\w+\): \w+ "([^"]{1,100})"': _thread,
    },
)
