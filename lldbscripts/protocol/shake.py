"""`--shake`: what a run is told to do, and what it saw."""

from __future__ import annotations

from typing import TypedDict

from ..report.model import Hold
from ..report.names import shown_name

PointKey = tuple[str, str]


class Schedule(TypedDict, total=False):
    """One run's part in the search."""

    learn: bool  # look for the functions where threads may race
    shake_at: list[str]
    holds: list[Hold]  # the first thread to reach any of these is held
    survey: list[Hold]  # only count the threads that reach these


class Point(TypedDict):
    """An instruction where a thread can be held."""

    hold: Hold
    is_call: bool
    distance: int  # in points, to the call that leads to the probed function


class RaceSite(TypedDict):
    """A function that threads were seen in, or near."""

    points: list[Point]
    depth: int  # 0 for the probed function itself, 1 for its caller, and so on
    named: bool  # a user or a pack asked for it
    threads: int


class Visit(TypedDict):
    """The threads that reached a surveyed point."""

    module: str
    offset: str
    tids: list[int]


class Held(TypedDict, total=False):
    """A hold as it went. Times are on the history's clock."""

    hold: Hold
    start: float
    end: float  # left out when the run ended first
    lasted: float  # seconds, until either
    timed_waits: list[int]  # the threads that were in a wait with a timeout, early in the hold
    passed: list[tuple[float, int]]  # when each other thread went by


def key_of(point: Hold | Visit) -> PointKey:
    """Return what tells one point from another."""
    return point.get("module", ""), point.get("offset", "")


def point_text(hold: Hold) -> str:
    """Return a point in words, such as `libx.so+0x1a2b (Cache::get, call 1 to malloc)`."""
    place = "+".join(filter(None, key_of(hold)))
    about = ", ".join(filter(None, (shown_name(hold.get("function", "")), hold.get("landmark"))))
    return f"{place} ({about})" if about else place
