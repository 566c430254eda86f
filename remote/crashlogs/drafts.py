"""Crashes while they are being read, and which of them a line belongs to."""

from __future__ import annotations

from bisect import bisect_left
from collections import deque
from dataclasses import dataclass, field
from typing import Protocol

from lldbscripts.report.model import Crash, Frame, Thread
from remote.crashlogs.text.prefixes import Line

DEBUGGERD = "debuggerd"  # the family of all the formats that have `#00 pc` frames
REACH = 2000  # lines, after which a draft is no longer continued
_MOST_OUT_OF_ORDER = 256
_MOST_EARLIER = 64


@dataclass
class Draft:
    """What one report has said so far."""

    shape: str
    family: str
    first: Line
    last_line: int
    crash: Crash
    stack: list[Frame]  # where the next frame goes
    frame_number: int = -1  # of the last frame in `stack`
    marks: dict[str, str] = field(default_factory=dict)  # header lines seen, and a reader's notes
    threads: dict[str, Thread] = field(default_factory=dict)  # the other threads, by their labels
    ignored: bool = False  # it looks like a crash, and is none
    numbers: list[int] = field(default_factory=list)  # of the frames that `place` has stored

    def add(self, frame: Frame, number: int | None = None) -> None:
        """Append a frame to the stack that is being read."""
        if number and number > len(self.stack):
            frame["number"] = number
        self.stack.append(frame)
        self.frame_number = self.frame_number + 1 if number is None else number

    def place(self, frame: Frame, number: int) -> None:
        """Store a debugger's frame by its number: `up` and `bt` repeat frames, in any order."""
        if self.stack is not self.crash["frames"]:
            if number > self.frame_number:
                self.add(frame, number)
            return
        at = bisect_left(self.numbers, number)
        if number not in self.numbers[at : at + 1] and len(self.numbers) - at < _MOST_OUT_OF_ORDER:
            self.numbers.insert(at, number)
            self.stack.insert(at, {**frame, "number": number})
        self.frame_number = number

    def contradicts(self, frame: Frame, number: int) -> bool:
        """Return whether a stack starts here that cannot be the one that was placed so far."""
        if number or self.stack is not self.crash["frames"] or self.numbers[:1] != [0]:
            return False
        top = self.stack[0]
        if "pc" in top and "pc" in frame:
            return not top["pc"].startswith(frame["pc"])  # the line may be clipped
        names = [each.get("function", "").partition("(")[0] for each in (top, frame)]
        return len(self.stack) > 1 and not names[0].startswith(names[1])

    def read_into(self, stack: list[Frame]) -> None:
        """Send the frames that follow to `stack`."""
        self.stack = stack
        self.frame_number = -1

    def read_stack(self, name: str) -> None:
        """Send the frames that follow to a named stack. Only the first of a name is kept."""
        stack: list[Frame] = []
        self.crash.setdefault("stacks", {}).setdefault(name, stack)
        self.read_into(stack)

    def read_thread(self, label: str, name: str | None = None, tid: int | None = None) -> None:
        """Send the frames that follow to a thread that did not crash."""
        thread: Thread = {"frames": []}
        if name:
            thread["name"] = name
        if tid:
            thread["tid"] = tid
        self.threads[label] = thread
        self.read_into(thread["frames"])


class Quotation(Protocol):
    """Free text inside a report, which no reader may take for a part of the report."""

    def take(self, line: Line) -> bool:
        """Consume the line if it is a part of the text. Return whether it is."""

    def close(self) -> None:
        """Store the text."""


class Drafts:
    """All the drafts of one input, as seen from the line that is being read."""

    def __init__(self) -> None:
        self.all: list[Draft] = []
        self.line = Line("")
        self.earlier: deque[Line] = deque(maxlen=_MOST_EARLIER)  # the lines before `line`
        self.last_used = -REACH  # the last line that added to a draft
        self.last_prose = -1  # the last line with no log prefix that added to none
        self.quotation: Quotation | None = None
        self._latest: Draft | None = None
        self._by_writer: dict[int, Draft] = {}

    def current(self, family: str | None = None) -> Draft | None:
        """Return the draft that this line could continue, if it is of that family or shape."""
        line = self.line
        draft = self._by_writer.get(line.pid or 0)
        if draft is None or line.number - draft.last_line > REACH:
            draft = self._latest
        if draft is None or line.number - draft.last_line > REACH:
            return None
        if family not in (None, draft.family, draft.shape):
            return None
        same_writer = (line.tag, line.level) == (draft.first.tag, draft.first.level)
        return draft if same_writer or line.may_be_fatal else None

    def expect(self, line: Line) -> bool:
        """Return whether the line has the tag that the latest draft began under."""
        return self._latest is not None and self._latest.first.tag == line.tag

    def use(self, draft: Draft) -> Draft:
        """Note that this line added to the draft, and return the draft."""
        draft.last_line = self.last_used = self.line.number
        return draft

    def record(self, shape: str, family: str | None = None) -> Draft:
        """Add a draft that is complete in this one line, and so interrupts no other."""
        crash: Crash = {"frames": []}
        draft = Draft(shape, family or shape, self.line, self.line.number, crash, crash["frames"])
        self.all.append(draft)
        return self.use(draft)

    def begin(self, shape: str, family: str | None = None) -> Draft:
        """Start a new draft, which the lines that follow continue."""
        draft = self._latest = self.record(shape, family)
        if self.line.pid:
            self._by_writer[self.line.pid] = draft
        else:
            self._by_writer.clear()
        return draft

    def end(self) -> None:
        """End the drafts so far, so that no later line continues them."""
        self._latest = None
        self._by_writer.clear()

    def header(self, mark: str, shape: str, family: str | None = None) -> Draft:
        """Find the draft for a header line. Start one after frames, or if the line repeats."""
        draft = self.current(family or shape)
        if draft is None or draft.ignored or draft.crash["frames"] or mark in draft.marks:
            draft = self.begin(shape, family)
        draft.marks[mark] = ""
        return self.use(draft)

    def for_frame(self, number: int | None, shape: str, family: str | None = None) -> Draft | None:
        """Find the draft for a frame. Start a new one where the stack starts over.

        None means that the frame belongs to no crash.
        """
        draft = self.current(family or shape)
        if draft and self._continues(draft, number):
            return self.use(draft)
        if draft and self._lost_its_titles(draft):
            draft.read_into([])
            return self.use(draft)
        return self.begin(shape, family) if self.line.may_be_fatal else None

    def _lost_its_titles(self, draft: Draft) -> bool:
        """Return whether Studio's package filter dropped `backtrace:` and `allocated by`."""
        line, first = self.line, draft.first
        # The filter never drops `pid:`.
        filtered = "ids" in draft.marks and not draft.marks.keys() & {"backtrace", "signal"}
        same_writer = bool(line.level) and (line.pid, line.tag) == (first.pid, first.tag)
        return filtered and same_writer and self.last_prose < draft.last_line

    def _continues(self, draft: Draft, number: int | None) -> bool:
        if not draft.stack:
            return True
        # The Play Console of 2019 to 2022 numbers every frame #00.
        if number is None or number == draft.frame_number == 0:
            return self.last_prose < draft.last_line
        return number >= draft.frame_number
