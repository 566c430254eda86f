"""The lines of a text that can explain a failure, for when it holds no dump."""

from __future__ import annotations

import re
from collections import OrderedDict
from collections.abc import Iterable

from lldbscripts.diagnosis.rules.deaths import KILL_LINE
from remote.crashlogs.own_log import LONGEST_LINE
from remote.crashlogs.text.damage import repair
from remote.crashlogs.text.prefixes import Line, long_header, strip_prefix
from remote.crashlogs.text.prose import announces_message, is_prose, quoted_error

MOST_LINES = 2000
_LINES_OF_A_TAG = 500
_MOST_TAGS = 400
_MOST_KILLS = 1000

# Flutter and some runtimes log their errors at the level of information.
_TROUBLE = re.compile(
    r"error|fail|exception|kill|n't|not |unable|invalid|anr|unreachable|unsupported|unknown"
    r"|unresolved|missing|mismatch|assert|bad |exceed|expected|must |requires|out of |than |no "
    r"|incompatible|unimplemented|should |too |fallback|falling back|panicked"
)
_QUIET = re.compile(r"(?:[\d:. -]{1,60} )?[VDI][ /]")
# Nearly every long log is in `-v threadtime`, which this reads far faster than `strip_prefix`.
_THREADTIME = re.compile(r"\d\d-\d\d [\d:.]{12} +\d+ +\d+ ([VDIWEF]) ([^\s:]{1,100}) *: (.*)")


class Excerpt:
    """The warnings, errors and unprefixed lines of a text. No tag can crowd out another's."""

    def __init__(self) -> None:
        self.kills: list[str] = []
        self._by_tag: OrderedDict[str, OrderedDict[str, int]] = OrderedDict()
        self._count = 0
        self._announced = False  # the line before said that this one is its message

    def add_block(self, block: str) -> None:
        """Take the relevant lines from a block of whole lines."""
        header: Line | None = None
        for text in block.split("\n"):
            if _QUIET.match(text) and not (self._announced or _TROUBLE.search(text.lower())):
                continue
            if found := _THREADTIME.match(text):
                self._add(Line(found[3], 0, found.start(3), None, found[1], found[2]))
                continue
            text = repair(text[: 2 * LONGEST_LINE])
            if text.startswith("[ ") and (next_header := long_header(text)):
                header = next_header
                continue
            line = strip_prefix(text)
            self._add(header._replace(text=text) if header and not line.width else line)

    def extend(self, other: Excerpt) -> None:
        """Take the lines of a text that follows this one."""
        self.kills = [*self.kills, *other.kills][-_MOST_KILLS:]
        for _, tag, entry in other._in_order(_LINES_OF_A_TAG):
            self._keep(tag, entry)

    def lines(self) -> list[str]:
        """Return the last lines of each tag, oldest first, as `E tag: text` or as they stood."""
        share = _LINES_OF_A_TAG
        while sum(min(share, len(lines)) for lines in self._by_tag.values()) > MOST_LINES:
            share = share * 3 // 4
        return [entry for _, _, entry in self._in_order(share)]

    def _in_order(self, share: int) -> Iterable[tuple[int, str, str]]:
        return sorted(
            (count, tag, entry)
            for tag, lines in self._by_tag.items()
            for entry, count in list(lines.items())[-share:]
        )

    def _add(self, line: Line) -> None:
        text = line.text.strip()[:LONGEST_LINE]
        announced, self._announced = self._announced, announces_message(text)
        if not (announced or line.width) and is_prose(text):
            text = quoted_error(text)
        if not text:
            return
        if line.level in ("V", "D", "I") and not (announced or _TROUBLE.search(text.lower())):
            return
        level = line.level.replace("A", "F")
        entry = f"{level} {line.tag}: {text}".lstrip() if line.tag else text
        if ("ill" in text or "reason=" in text) and KILL_LINE.search(text):
            self.kills = [*self.kills[-_MOST_KILLS:], entry]
        self._keep(line.tag, entry)

    def _keep(self, tag: str, entry: str) -> None:
        """Store a line. One that repeats moves to the end."""
        self._count += 1
        lines = self._by_tag.setdefault(tag, OrderedDict())
        lines[entry] = self._count
        lines.move_to_end(entry)
        self._by_tag.move_to_end(tag)
        if len(lines) > _LINES_OF_A_TAG:
            lines.popitem(last=False)
        if len(self._by_tag) > _MOST_TAGS:
            self._by_tag.popitem(last=False)
