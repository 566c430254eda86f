"""The few kinds of block that a report is made of. Their text is raw: renderers make it safe."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Union

from ..model import Crash, SourceLine, Variable

Tone = Literal["plain", "bad", "warn", "good", "quiet"]


@dataclass(frozen=True)
class Extent:
    """How much a medium has room for."""

    crashes: int
    findings: int
    frames: int
    threads: int
    rows: int
    lines: int
    appendix: bool


SCREEN = Extent(crashes=10, findings=1, frames=8, threads=12, rows=16, lines=10, appendix=False)
ISSUE = Extent(crashes=10, findings=3, frames=32, threads=24, rows=60, lines=40, appendix=True)
PAGE = Extent(crashes=50, findings=20, frames=256, threads=500, rows=1000, lines=400, appendix=True)


@dataclass(frozen=True)
class Prose:
    """A sentence or a few."""

    text: str
    label: str = ""
    tone: Tone = "plain"


@dataclass(frozen=True)
class Items:
    """A list of sentences."""

    items: Sequence[str]
    label: str = ""
    numbered: bool = False


@dataclass(frozen=True)
class Verbatim:
    """Text whose lines and spaces matter: a command, or a program's output."""

    text: str
    label: str = ""


@dataclass(frozen=True)
class Table:
    """Rows of short cells. The last column is for remarks, and may be long."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]


@dataclass(frozen=True)
class Call:
    """One row of a stack. A row with no number stands for frames that were left out."""

    number: str
    function: str
    location: str = ""  # file and line
    place: str = ""  # module and offset
    remark: str = ""
    line: int = 0
    source: Sequence[SourceLine] = ()
    variables: Sequence[Variable] = ()
    focus: bool = False  # the frame to look at first


@dataclass(frozen=True)
class Stack:
    """A thread's calls, innermost first."""

    calls: Sequence[Call]
    label: str = ""


Block = Union[Prose, Items, Verbatim, Table, Stack]


@dataclass(frozen=True)
class Section:
    """Blocks under one heading."""

    title: str
    blocks: Sequence[Block]
    tone: Tone = "plain"
    badge: str = ""
    folded: bool = False  # for look-up: closed at first, where the medium can
    crash: Crash | None = None  # the crash that this section shows, for media that can draw it


def counted(count: int, noun: str, plural: str = "") -> str:
    """Return `1 run` or `2 runs`."""
    return f"{count} {noun if count == 1 else plural or noun + 's'}"


def joined(*parts: object, by: str = ", ") -> str:
    """Return the parts that are not empty, as one string."""
    return by.join(str(part) for part in parts if part)


def table(header: Sequence[str], rows: Sequence[Sequence[str]], limit: int) -> list[Block]:
    """Return up to `limit` rows without their empty columns, and a line that counts the rest."""
    if not rows:
        return []
    used = [i for i in range(len(header)) if any(row[i] for row in rows[:limit])] or [0]
    shown = Table([header[i] for i in used], [[row[i] for i in used] for row in rows[:limit]])
    return [shown, *left_out(len(rows) - limit, "row")]


def left_out(count: int, noun: str, plural: str = "") -> list[Block]:
    """Return a line that says how many were not shown, if any."""
    more = counted(count, f"more {noun}", plural and f"more {plural}")
    return [Prose(f"... and {more} in the JSON report", tone="quiet")] if count > 0 else []


def tail(text: str, limit: int) -> str:
    """Return the last `limit` lines of `text`."""
    lines = text.rstrip().split("\n")
    return "\n".join(lines if len(lines) <= limit else ["...", *lines[-limit:]])
