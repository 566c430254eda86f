"""Names and offsets that cannot be trusted because of the tool that printed them."""

from __future__ import annotations

import re

from lldbscripts.report.model import Crash, Frame
from remote.crashlogs.bodies import crashlytics
from remote.crashlogs.bodies.debuggerd import PLAY_CONSOLE

_PAGE = 4096
_C_EXPORT = re.compile(r"(?!Java_|_Z)\w+")
_FULLY_NAMED = re.compile(r"lib(?:c|m|dl|art)\.so|.*\.(?:oat|odex)")


def mark_doubts(crash: Crash) -> None:
    """Drop the offsets that are none, and mark the names that may belong to another function."""
    for frame in crash["frames"]:
        offset = int(frame.get("function_offset", "0x0"), 16)
        # In place of the offset, the Play Console can print where the library lies in its APK.
        if crash["shape"] == PLAY_CONSOLE and offset and offset % _PAGE == 0:
            del frame["function_offset"]
        elif frame.get("function", "").startswith("___lldb_unnamed_symbol"):
            frame["doubt"] = "lldb made this name up for a function that has no symbol"
        elif crash["shape"] == crashlytics.SHAPE and _is_bare_export(frame):
            frame["doubt"] = "may be just the nearest exported name: it has no offset and no line"


def _is_bare_export(frame: Frame) -> bool:
    return (
        not frame.keys() & {"file", "function_offset"}
        and _C_EXPORT.fullmatch(frame.get("function", "")) is not None
        and not _FULLY_NAMED.fullmatch(frame.get("module", "libc.so"))
    )
