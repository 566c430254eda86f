"""One run as a strategy sees it."""

from __future__ import annotations

from dataclasses import dataclass, field

from lldbscripts.driver.messages import Lesson
from lldbscripts.report.model import Report
from lldbscripts.shake.messages import Schedule
from lldbscripts.why.messages import Watching


@dataclass
class Trial:
    """What a run is to do, and afterwards what came of it."""

    number: int | None  # None for a run that only looks again at a crash, and is not counted
    schedule: Schedule = field(default_factory=Schedule)
    watching: Watching | None = None
    purpose: str = ""
    leads: bool = False  # if it dies, it is shown in place of any earlier run that did
    report: Report = field(default_factory=Report)
    lesson: Lesson = field(default_factory=Lesson)

    @property
    def died(self) -> bool:
        """Whether the process crashed or was killed."""
        return self.report.get("outcome") in ("crashed", "killed")
