"""Many runs as one report."""

from __future__ import annotations

from lldbscripts.report.model import Crash, Finding, Report, new_report
from lldbscripts.report.signature import group_crashes, rate_ruled_out, signature

_BRIEF_FRAMES = 16
_BRIEF_KEYS = ("signal", "code", "fault_address", "pid", "tid", "thread_name", "run", "signature")


class Tally:
    """Keeps the most telling run whole, and of the others their crashes."""

    def __init__(self, keep_going: bool) -> None:
        self.runs = 0
        self.shown = new_report("live", "error")
        self._keep_going = keep_going
        self._healthy = 0
        self._crashes: list[Crash] = []
        self._findings: list[Finding] = []  # of the crashes after the first

    def add(self, report: Report) -> bool:
        """Return whether a run is now the one that is shown: the first to die, or else the last."""
        self.runs += 1
        self._healthy += _weight(report) < 2
        for crash in report["crashes"]:
            self._add_crash(crash, report["findings"])
        if _weight(self.shown) == 3 or _weight(report) < _weight(self.shown):
            return False
        self.shown = report
        return True

    def report(self) -> Report:
        """Return the shown run's report, with the crashes and the numbers of all the runs."""
        report: Report = {**self.shown, "runs": self.runs, "crashes": self._crashes}
        report["findings"] = self.shown["findings"] + self._findings
        if self._keep_going and self._crashes:
            report["groups"] = group_crashes(self._crashes, self.runs)
        elif self._healthy == self.runs > 1:
            report["rate_ruled_out"] = rate_ruled_out(self.runs)
        return report

    def _add_crash(self, crash: Crash, findings: list[Finding]) -> None:
        crash["run"], crash["signature"] = self.runs, signature(crash)
        if any(crash["signature"] == other["signature"] for other in self._crashes):
            self._crashes.append(_brief(crash))
            return
        for finding in findings:
            finding["crash"] = len(self._crashes)
        if _weight(self.shown) == 3:
            self._findings += findings
        self._crashes.append(crash)


def _weight(report: Report) -> int:
    if report["outcome"] in ("crashed", "killed"):
        return 3
    if "error" in report or report["outcome"] == "interrupted":
        return 2
    return 1 if report["findings"] else 0


def _brief(crash: Crash) -> Crash:
    """Return enough of a crash that has been seen before to count it."""
    frames = [
        {key: value for key, value in frame.items() if key not in ("variables", "source")}
        for frame in crash["frames"][:_BRIEF_FRAMES]
    ]
    kept = {key: value for key, value in crash.items() if key in _BRIEF_KEYS}
    more = {"more_frames": True} if len(frames) < len(crash["frames"]) else {}
    return {**kept, "frames": frames, "frame_count": len(frames), **more}  # type: ignore[typeddict-item]
