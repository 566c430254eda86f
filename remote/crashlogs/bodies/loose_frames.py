"""Frames that were shortened, and have lost their pc or their number: `#02 libx.so (f+12)`."""

from __future__ import annotations

import re
from itertools import takewhile

from remote.crashlogs import fields
from remote.crashlogs.bodies.body import Body, Found
from remote.crashlogs.bodies.pc_frames import parse_frame
from remote.crashlogs.drafts import DEBUGGERD, Drafts


def _frame(found: Found, drafts: Drafts) -> None:
    parts = found.groupdict()
    number = int(parts["number"]) if "number" in parts else None
    if draft := drafts.for_frame(number, DEBUGGERD):
        frame = parse_frame(parts.get("offset", ""), parts["rest"])
        fields.set_function(frame, parts.get("function", ""))
        fields.set_location(frame, parts.get("place", ""))
        draft.add(frame, number)


def _path_frame(found: Found, drafts: Drafts) -> None:
    """Read a row that starts with a path, and the rows above it that did not yet show a stack."""
    if drafts.earlier and _BEFORE_A_PATH.search(drafts.earlier[-1].text[-40:]):
        return
    if draft := drafts.for_frame(None, DEBUGGERD):
        own = (line.text for line in reversed(drafts.earlier) if line.may_be_fatal)
        for text in [] if draft.stack else reversed([*takewhile(_PLAIN_PATH.match, own)]):
            draft.add(parse_frame("", text.removeprefix("at ")))
        parts = found.groupdict("")
        draft.add(parse_frame(parts.get("offset", ""), parts["rest"] + parts.get("symbol", "")))
        draft.marks["paths"] = ""


def _plain_path(found: Found, drafts: Drafts) -> None:
    """Read a path that shows no place in the code, as a list of files has too, inside a stack."""
    draft = drafts.current(DEBUGGERD)
    if draft and "paths" in draft.marks and drafts.last_prose < draft.last_line:
        _path_frame(found, drafts)


def _own_frame(found: Found, drafts: Drafts) -> None:
    number = int(found["number"])
    if draft := drafts.for_frame(number, _OWN):
        frame = fields.located("", pc=found["pc"])
        fields.set_function(frame, found["function"] or "")
        draft.add(frame, number)
        if frame.get("function", "").endswith("abort"):
            fields.set_signal(draft.crash, "SIGABRT")
        draft.ignored = "signal" not in draft.crash  # a table of addresses has such rows too


_OWN = "own-backtrace"
_GAP = r"(?:\.{2,}|\u2026|<[^<>]{0,20}>|\[[\w. ]{0,20}\]|\?+|(?:0x)?[0-9a-f]*(?:\.{2,}|\u2026)\w*)"
_START = rf"#(?P<number>\d{{1,5}}):? (?:pc )?(?:{_GAP} )?"
_LIBRARY = r"\S{1,1000}\.(?:so|apk|odex|oat)"
# With no pc and no library, only a name that no prose has is taken for a function.
_FUNCTION = (
    r"(?=[\w~]{1,200}::[\w~(]|Java_\w|_Z\w|\w{1,200} at )"
    r"[\w:~]{1,1000}(?:[(<].*[)>]\S{0,200})?(?: const)?(?: ?\+ ?\w+)?(?: at \S+:\d+)?$"
)
_PATH = r"(?=[\w/.~\u2026])(?=\S{0,1000}[/!])[^\s:]{1,1000}"
_CODE_FILE = rf"{_PATH}\.(?:so|apk|odex|oat|vdex|jar)"
_MAPPING = rf"(?:{_CODE_FILE}|/system/bin/\w+|/memfd:\S+ \(deleted\)|\[anon:[^\]]{{1,500}}\])"
_PLACE = r"\((?:offset 0x\w+\)|BuildId: \w+\)|Java_\w|_Z\w|\w+::|\S.{0,4000}\+ ?(?:0x\w+|\d+)\))"
_PLAIN_PATH = re.compile(rf"(?:at )?(?P<rest>{_MAPPING}(?: \(\w+\))?)$")
# A path after one of these is the wrapped end of another tool's frame, or of a logged one.
_BEFORE_A_PATH = re.compile(r"(?:^| )(?:#\d+|pc|from|(?:0x)?[0-9a-f]{8,16}|pc \w+)$")

BODY = Body(
    DEBUGGERD,
    cues={"#00 ": "", "+) (": "", "0: 0x": "[0-9a-f]{8}"},
    starts=[rf"#\d+\s+{_LIBRARY}\s+\("],
    lines={
        rf"{_START}(?P<rest>{_LIBRARY}(?: \(.*| {_FUNCTION}|$))": _frame,
        rf"{_START}(?P<rest>{_LIBRARY}) ?\+ ?(?P<offset>0x[0-9a-f]{{1,16}})$": _frame,
        rf"{_START}(?P<rest>{_LIBRARY}) (?P<function>\w{{1,200}} ?\+ ?\d{{1,9}})$": _frame,
        rf"{_START}(?P<function>\S.{{0,4000}}) \((?P<rest>{_LIBRARY})\)$": _frame,
        rf"{_START}(?P<rest>{_FUNCTION})": _frame,
        rf"{_START}(?P<rest>[\w:~]{{1,1000}}\(.*\)(?: const)?) (?P<place>\S+\.\w+:\d+)$": _frame,
        rf"#(?P<number>\d{{1,5}}) pc {_GAP} (?P<rest>.+)": _frame,
        # What a library prints of its own stack as it aborts.
        r"(?P<number>\d{1,3}): (?P<pc>0x[0-9a-f]{8,16})"
        r"(?: (?P<function>[A-Za-z_][\w.]{0,4000}))?$": _own_frame,
        # With no number either.
        r"(?:at )?(?P<rest>lib[\w.+-]{1,200}\.so \(\S.*\+\d+\).*)": _frame,
        # Every number was erased, as by a reporter that groups crashes, so this is no wrapped end.
        rf"(?P<rest>{_LIBRARY}) (?:\(offset \w*\) )?\((?P<function>\S.{{0,4000}})\+\)"
        r"(?: \(\))?$": _frame,
        rf"(?:at )?(?P<rest>{_MAPPING} {_PLACE}.*)": _path_frame,
        rf"(?:at )?(?P<rest>{_CODE_FILE}) ?\+ ?(?P<offset>0x[0-9a-f]{{1,16}})"
        r"(?P<symbol> \(.*)?$": _path_frame,
        _PLAIN_PATH.pattern: _plain_path,
    },
)
