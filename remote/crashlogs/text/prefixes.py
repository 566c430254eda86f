"""The second layer: take the log prefix off a line, and keep what it says about the writer."""

from __future__ import annotations

import re
from typing import NamedTuple


class Line(NamedTuple):
    """A line of a report, and the log prefix that it stood behind."""

    text: str
    number: int = 0
    width: int = 0  # of the prefix; 0 when there was none
    pid: int | None = None
    level: str = ""
    tag: str = ""
    prefix: str = ""

    @property
    def seconds(self) -> int | None:
        """Return the prefix's time of day, if it has one."""
        found = _TIME_OF_DAY.search(self.prefix)
        return int(found[1]) * 3600 + int(found[2]) * 60 + int(found[3]) if found else None

    @property
    def may_be_fatal(self) -> bool:
        """Return whether crashes are logged in this way. Stacks are logged for other ends too."""
        if self.tag in ("RefBase", "CallStack"):
            return False
        return self.level in ("", "F", "A") or _CRASH_TAG.match(self.tag) is not None


_CRASH_TAG = re.compile(r"DEBUG|CRASH|AndroidRuntime|AEE|wrap\.sh|crash_dump|CrashReport")
_TIME_OF_DAY = re.compile(r"(\d\d):(\d\d):(\d\d)")

_CLOCK = r"(?:(?:\d{4}[-/])?\d\d[-/]\d\d[ T\t]{1,4})?\d\d:\d\d:\d\d(?:[.,:]\d{3,9})?(?: [+-]\d{4})?"
_STAMP = rf"(?:{_CLOCK}|\d{{1,10}}\.\d{{3,9}})"
_GAP = r"\s{1,100}"
_SPACES = r" {1,100}"
_PID = r"(?P<pid>\d{1,7})"
_LETTER = r"(?:[DIWEFA]|V(?! {1,2}\[(?:lib)?jvm\.))"  # HotSpot marks its own frames with a V
_LEVEL = rf"(?P<level>{_LETTER})"
_LEVEL_WORD = rf"(?P<level>(?i:Verbose|Debug|Info|Warn(?:ing)?|Error|Fatal|Assert)|{_LETTER})"
_COLUMNS = rf"(?P<columns>(?:[^\s#]\S{{0,99}}{_GAP}){{0,4}}?)"
_PROCESS = r"(?:crash_dump\d\d|pid-\d+|[a-z]\w{0,40}(?:\.{1,3}[\w:]{1,60}){1,9})"

_PREFIXES = tuple(
    re.compile(pattern)
    for pattern in (
        # -v threadtime, with or without the uid
        rf"{_STAMP}{_GAP}(?:\w{{1,20}}{_GAP})??{_PID}{_GAP}\d{{1,7}}{_GAP}{_LEVEL} "
        r"(?!(?:DEBUG|libc)? +[^\s:])(?P<tag>.{0,100}?):(?: |$)",
        # -v brief, time and tag, Eclipse, and the old Android Studio
        rf"(?:{_STAMP}:?{_GAP})?(?:{_PID}-\d{{1,7}}(?:/\S{{0,200}})? |\? |{_PROCESS} )?{_LEVEL}/"
        r"(?P<tag>.{0,100}?)(?:\( {0,6}(?P<late_pid>\d{1,7})\))? ?:(?: |$)",
        # the old Android Studio with its tag hidden
        rf"{_CLOCK}{_GAP}(?:{_PID}-\d{{1,7}}(?:/\S{{0,200}})? |\? |{_PROCESS} )?{_LEVEL}:(?: |$)",
        # exports that spell the level out, or that part the columns with tabs
        rf"{_STAMP}{_GAP}{_PID}{_GAP}\d{{1,7}}{_GAP}{_LEVEL_WORD}{_GAP}(?P<tag>\S{{1,100}})(?:\s|$)",
        rf"{_STAMP}{_SPACES}{_LEVEL_WORD}{_SPACES}{_PID}{_SPACES}\d{{1,7}}{_SPACES}"
        rf"(?:{_PROCESS}{_SPACES})?(?P<tag>\S{{1,100}})(?: |$)",
        rf"(?:{_STAMP}\t)?(?:{_PID}(?:[-\t]\d{{1,7}})?\t)?(?P<columns>(?:[^\t]{{1,100}}\t){{0,2}}?)"
        rf"{_LEVEL_WORD}(?:\t(?:[^\t]{{0,100}}\t){{0,5}}|(?<=\t.)$)",
        # the new Android Studio, where any column can be hidden
        rf"{_CLOCK}{_GAP}(?:{_PID}(?:-\d{{1,7}})?{_GAP})?{_COLUMNS}{_LEVEL}(?:  ?|$)",
        rf"{_PID}-\d{{1,7}}{_GAP}{_COLUMNS}{_LEVEL}(?:  ?|$)",
        rf"{_COLUMNS}(?<!\S)(?<!\S ){_LEVEL}(?:  |$)",
        rf"(?P<columns>(?:DEBUG|libc) |(?:\S{{1,100}} )?{_PROCESS} ){_LEVEL}(?: |$)",
        rf"{_CLOCK}(?:{_GAP}{_PID}-\d{{1,7}})?(?:{_GAP}(?P<tag>DEBUG|libc))?"
        rf"(?:{_GAP}(?:crash_dump\d\d|pid-\d+))?(?:  ?|$)",
        # what is left of a prefix whose start was cut off
        rf"(?:{_LEVEL} )?(?P<tag>DEBUG|libc|CRASH|RefBase|CallStack) {{0,8}}:(?: |$)",
    )
)
_FLUTTER = re.compile(r"\[ {0,8}(?:\+\d{1,7} ms)? {0,8}\](?: |$)")
_LONG = re.compile(
    rf"\[ {_STAMP}{_GAP}(?:\w{{1,20}}: {{0,6}})??{_PID}: {{0,6}}\w{{1,10}} "
    rf"{_LEVEL}/(?P<tag>.{{0,100}})\]"
)
_PROCESS_NAME = re.compile(_PROCESS)
_INNER_PREFIX = re.compile(
    rf"(?<![\w:./-])(?:(?:\[ )?{_CLOCK}|[VDIWEFA]/\w|\[ +(?:\+\d+ ms)?\]"
    r"|\d{1,7}-\d{1,7} +(?:DEBUG|libc) )"
    r"|(?:20\d\d-)?\d\d-\d\d \d\d:\d\d:|[IEFA]/(?:DEBUG|libc)\b"  # these even with no space before
)
_PREFIX_REACH = 500


def strip_prefix(text: str, number: int = 0) -> Line:
    """Return the line without its log prefix. The message keeps its own indentation."""
    start = len(text) - len(text.lstrip())
    flutter = _FLUTTER.match(text, start)
    width = flutter.end() if flutter else 0
    rest = text[width or start :]
    for prefix in _PREFIXES:
        if found := prefix.match(rest, 0, _PREFIX_REACH):
            width = (width or start) + found.end()
            return _line(found, text[width:].rstrip(), number, width)
    return Line(text[width:].rstrip(), number, width)


def long_header(text: str) -> Line | None:
    """Return the prefix that `logcat -v long` writes on a line of its own, if this is one."""
    found = _LONG.fullmatch(text.strip())
    return _line(found, "", 0, len(text)) if found else None


def split_at_prefixes(text: str) -> list[str]:
    """Return the log lines that share this line because their line breaks were lost."""
    cuts = [0]
    position = strip_prefix(text[:_PREFIX_REACH]).width
    while found := _INNER_PREFIX.search(text, position):
        start, position = found.span()
        head = text[start : start + _PREFIX_REACH]
        if header := _LONG.match(head[: head.find("]") + 1]):
            position = start + header.end()
            cuts += [start, position + 1]
        elif (line := strip_prefix(head)).level or (line.width and head[0] == "["):
            position = start + line.width
            cuts.append(start)
    if len(cuts) == 1:
        return [text]
    lines = (text[start:end] for start, end in zip(cuts, [*cuts[1:], len(text)], strict=True))
    return [line for line in lines if line.strip()]


def _line(found: re.Match[str], text: str, number: int, width: int) -> Line:
    parts = found.groupdict("")
    pid = parts.get("pid") or parts.get("late_pid")
    tag = parts.get("tag") or _tag_column(parts.get("columns", ""))
    level = parts.get("level", "")[:1].upper()
    return Line(text, number, width, int(pid) if pid else None, level, tag.strip(), found[0])


def _tag_column(columns: str) -> str:
    names = columns.split()
    if not names or (len(names) == 1 and _PROCESS_NAME.fullmatch(names[0])):
        return ""
    return names[0]
