"""Pass a text through the three layers, skipping quickly over what lies between reports."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from remote.crashlogs import limits
from remote.crashlogs.drafts import Draft, Drafts
from remote.crashlogs.excerpt import Excerpt
from remote.crashlogs.grammar import Grammar, Part
from remote.crashlogs.own_log import LOOK_BACK, own_log
from remote.crashlogs.text.damage import clean_characters, is_fence, repair
from remote.crashlogs.text.lines import continues, fold_width
from remote.crashlogs.text.prefixes import Line, long_header, split_at_prefixes, strip_prefix
from remote.crashlogs.text.wrapping import Wrapped

_LONGEST_PREFIX = 200
_PASTE = 300  # lines that are read with no cue, since damage to a paste can hide every cue
_FOLLOW = 30  # lines that are read after the last one that added to a report
_AFTER = 60  # lines below a report that may hold its errors; with more, the text is a whole log
_PC_FRAME = re.compile(r"#(\d{1,5}) pc ")


class Scanned(NamedTuple):
    """What one pass over a text gives."""

    drafts: list[Draft]
    excerpt: Excerpt  # it ends where a crash with a signal was found
    ending: str  # the last megabyte or two, which is all of a paste
    after: list[str]  # the lines below the last report, if the text ends soon after it


def scan(blocks: Iterable[str], name: str, grammar: Grammar) -> Scanned:
    """Read a text that comes in blocks of whole lines."""
    scanner = _Scanner(grammar)
    for block in blocks:
        scanner.read_block(clean_characters(block))
        if len(scanner.drafts.all) > limits.REPORTS:
            raise limits.LimitError(name, f"it holds more than {limits.REPORTS:,} stacks")
    return scanner.finish()


class _Scanner:
    def __init__(self, grammar: Grammar) -> None:
        self.drafts = Drafts()
        self._grammar = grammar
        self._number = 0  # of the last line that was read or skipped
        self._recent = ["", ""]  # the last two blocks, for a crash's own log
        self._logs_found = 0
        self._excerpt = Excerpt()
        self._has_crash = False
        self._fold_width: int | None = None
        self._wrapped: Wrapped | None = None
        self._loose = Line("")  # the last line, if it held no record
        self._long_header: Line | None = None
        self._long_blanks = 0

    def read_block(self, block: str) -> None:
        self._recent = [self._recent[1], block]
        self._fold_width = fold_width(block)
        position = 0
        for cue in self._grammar.cues(block):
            position = self._follow(block, position, cue)
            if cue < position or self._is_logged_stack(block, position, cue):
                continue
            position = self._skip(block, position, cue)
            while cue >= position:
                position = self._read_line(block, position)
        position = self._follow(block, position, len(block))
        if position < len(block):  # the last line may belong with a cue in the next block
            self._read_line(block, self._skip(block, position, len(block)))
        self._find_logs()
        if not self._has_crash:
            self._excerpt.add_block(block)

    def finish(self) -> Scanned:
        self._flush()
        self._close_quotation()
        self._find_logs()
        ending, left = "".join(self._recent), self._number - self.drafts.last_used
        after = ending.rsplit("\n", left + 1)[1:-1] if self.drafts.all and left <= _AFTER else []
        return Scanned(self.drafts.all, self._excerpt, ending, after)

    def _follow(self, block: str, position: int, end: int) -> int:
        """Read lines up to `end` while a report may continue. Return the new position."""
        while position < end and (
            self._wrapped
            or self.drafts.quotation
            or self._number < max(_PASTE, self.drafts.last_used + _FOLLOW)
        ):
            position = self._read_line(block, position)
        return position

    def _is_logged_stack(self, block: str, position: int, cue: int) -> bool:
        """Return whether the cue is a frame that is logged for debugging. A log can be full."""
        start = block.rfind("\n", max(position - 1, 0, cue - _LONGEST_PREFIX), cue) + 1
        if block[cue] != "#" or not start:
            return False
        line = strip_prefix(block[start : cue + 1])
        return line.text.endswith("native: #") or self._is_stray(
            line._replace(text=line.text.strip())
        )

    def _is_stray(self, line: Line) -> bool:
        return line.text.startswith("#") and not (line.may_be_fatal or self.drafts.expect(line))

    def _skip(self, block: str, position: int, cue: int) -> int:
        """Skip to the line before the cue's, which may be a header or half of the cue's line."""
        start = block.rfind("\n", 0, max(block.rfind("\n", 0, cue), 0)) + 1
        if start <= position:
            return position
        self._number += block.count("\n", position, start)
        self._long_header, self._long_blanks = None, 0
        return start

    def _read_line(self, block: str, start: int) -> int:
        end = block.index("\n", start)
        self._number += 1
        pieces = [block[start:end]]
        while len(pieces[-1]) == self._fold_width and end + 1 < len(block):
            following = block[end + 1 : block.index("\n", end + 1)]
            if not continues(following):
                break
            pieces.append(following)
            end += len(following) + 1
        for text in split_at_prefixes(repair("".join(pieces))):
            for line in self._without_prefix(text):
                self._read(line)
        if is_fence(pieces[0]):  # what follows is another paste, or prose
            self._flush()
            self._close_quotation()
            self.drafts.last_prose = self._number
        self._number += len(pieces) - 1
        return end + 1

    def _without_prefix(self, text: str) -> list[Line]:
        """Strip the log prefix. `-v long` puts it above the message, and a blank line below."""
        header, blanks = self._long_header, self._long_blanks
        if header and not text:
            self._long_blanks += 1
            return []
        self._long_blanks = 0
        if next_header := long_header(text):
            self._long_header = next_header
            return [Line("", self._number)] * (blanks - 1)
        line = strip_prefix(text, self._number)
        if header and not line.width and not blanks:
            return [header._replace(text=text, number=self._number, width=0)]
        self._long_header = None
        return [Line("", self._number)] * blanks + [line]

    def _read(self, line: Line) -> None:
        if self._is_quoted(line):
            return
        loose, self._loose = self._loose, Line("")
        if loose.text and not line.width and self._grammar.starts_across(loose.text, line.text):
            line = loose._replace(text=f"{loose.text} {line.text}")
        records = self._without_title(list(self._grammar.records(line.text)))
        plain = len(records) == 1 and records[0].kind == "other"
        if plain and self._wrapped and self._wrapped.take(line._replace(text=records[0].text)):
            return
        self._flush()
        for text, kind in records:
            self._flush()
            if kind == "record" and not self._is_stray(line._replace(text=text)):
                self._wrapped = Wrapped(line._replace(text=text))
            else:
                self._dispatch(line._replace(text=text), alone=plain)
        if plain:
            self._loose = line._replace(text=records[0].text)

    def _without_title(self, records: list[Part]) -> list[Part]:
        """Drop the title that GitHub puts before a frame's number: it may read as a report."""
        if len(records) < 2 or not self._wrapped:
            return records
        if any(_PC_FRAME.match(part.text) for part in records[:-1]):
            return records
        last = _PC_FRAME.match(self._wrapped.lines()[0].text)
        frame = records[-1]
        if last and frame.text.startswith(f"#{int(last[1]) + 1} pc "):
            return [frame]
        return records

    def _is_quoted(self, line: Line) -> bool:
        if self.drafts.quotation and self.drafts.quotation.take(line):
            self.drafts.last_used = line.number
            return True
        self._close_quotation()
        return False

    def _flush(self) -> None:
        wrapped, self._wrapped = self._wrapped, None
        for line in wrapped.lines() if wrapped else ():
            self._dispatch(line, alone=False)

    def _dispatch(self, line: Line, alone: bool) -> None:
        self._close_quotation()
        drafts = self.drafts
        drafts.line = line
        self._grammar.read(drafts)
        drafts.earlier.append(line)
        if alone and not line.level and drafts.last_used != line.number and " " in line.text:
            drafts.last_prose = line.number

    def _close_quotation(self) -> None:
        quotation, self.drafts.quotation = self.drafts.quotation, None
        if quotation:
            quotation.close()

    def _find_logs(self) -> None:
        """Give each new draft its process's last lines, while their block is at hand."""
        drafts = self.drafts.all
        if self._logs_found == len(drafts):
            return
        lines = self._recent[0].rsplit("\n", LOOK_BACK)[-LOOK_BACK:-1]
        lines += self._recent[1].split("\n")[:-1]
        first_number = self._number - len(lines) + 1
        for index in range(self._logs_found, len(drafts)):
            draft = drafts[index]
            if draft.ignored or "separated" in draft.marks:
                continue
            self._has_crash |= "signal" in draft.crash and "tid" in draft.crash
            end = max(0, draft.first.number - first_number)
            earlier = drafts[index - 1] if index else None
            if log := own_log(draft, lines[max(0, end - LOOK_BACK) : end], earlier):
                draft.crash.setdefault("log", log)
        self._logs_found = len(drafts)
