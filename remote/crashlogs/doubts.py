"""Which printed function names and offsets cannot be trusted."""

from __future__ import annotations

import re
from collections import defaultdict

from lldbscripts.report.model import Crash, Frame

_LARGE_FUNCTION = 8192
_PAGE = 4096
# Android's own libraries keep all their function names, and Java methods are always named.
_FULLY_NAMED = re.compile(
    r"^/(?:system|apex)/|^lib(?:c|art|dl|m)(?:\.so)?$|\.(?:oat|odex|vdex|dex|jar)\]?$|jit-cache"
)


def mark_doubts(crash: Crash) -> None:
    """Drop offsets that are not offsets, and mark names that may be only the nearest export."""
    by_module: dict[str, list[Frame]] = defaultdict(list)
    for frame in crash["frames"]:
        if "function" in frame:
            by_module[frame.get("module_path") or frame.get("module", "")].append(frame)
    for module, frames in by_module.items():
        _drop_false_offsets(frames, crash.get("shape") == "play-console")
        if not _FULLY_NAMED.search(module):
            _mark_nearest_exports(frames, crash.get("shape") == "crashlytics")


def _drop_false_offsets(frames: list[Frame], from_play_console: bool) -> None:
    """The Play Console prints one huge, page-aligned `+N` on every frame of a library."""
    places: dict[str, set[str | None]] = defaultdict(set)
    for frame in frames:
        places[frame.get("function_offset", "0x0")].add(frame.get("module_offset"))
    for frame in frames:
        printed = frame.get("function_offset", "0x0")
        offset = int(printed, 16)
        suspect = len(places[printed]) > 1 or (from_play_console and offset % _PAGE == 0)
        if offset > _LARGE_FUNCTION and suspect:
            del frame["function_offset"]


def _mark_nearest_exports(frames: list[Frame], from_crashlytics: bool) -> None:
    for frame in frames:
        function = frame["function"]
        offset = int(frame.get("function_offset", "0x0"), 16)
        if "file" in frame:
            continue
        if function.startswith("___lldb_unnamed_symbol"):
            frame["doubt"] = "lldb made this name up for a function that has no symbol"
        elif offset > _LARGE_FUNCTION:
            frame["doubt"] = f"probably only the nearest export: the pc is {offset} bytes past it"
        elif from_crashlytics and "function_offset" not in frame and _is_c_export(function):
            frame["doubt"] = "may be only the nearest export: Crashlytics had no source line for it"


def _is_c_export(function: str) -> bool:
    return re.fullmatch(r"(?!Java_|_Z)\w+", function) is not None
