"""A bounded record of probe hits and the values that they read."""

from __future__ import annotations

import itertools
from collections import deque
from dataclasses import dataclass, field

from ..report.model import Hit, Value

FIRST_KEPT = 16
LAST_KEPT = 112


@dataclass(eq=False)
class Record:
    """One hit, with each value and its place in the order of all values."""

    hit: Hit
    values: list[tuple[int, Value]] = field(default_factory=list)


class History:
    """The first and the latest hits of each probe, so that a hot one drowns no other."""

    def __init__(self) -> None:
        self._first: dict[str, list[Record]] = {}
        self._last: dict[str, deque[Record]] = {}
        self.count = 0

    def next_number(self) -> int:
        """Return a number above all that were given before."""
        self.count += 1
        return self.count

    def keep(self, record: Record) -> None:
        """Add a hit, which may still gain values."""
        at = record.hit["at"]
        first = self._first.setdefault(at, [])
        if len(first) < FIRST_KEPT:
            first.append(record)
        else:
            self._last.setdefault(at, deque(maxlen=LAST_KEPT)).append(record)

    def records(self) -> list[Record]:
        """Return what is kept, oldest first."""
        kept = itertools.chain(*self._first.values(), *self._last.values())
        return sorted(kept, key=lambda record: record.hit["seq"])
