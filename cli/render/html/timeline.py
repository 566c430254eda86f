"""Places probe hits on a time axis, in a lane for each thread."""

from __future__ import annotations

from dataclasses import dataclass

from lldbscripts.report.model import Hit, Report, Thread
from lldbscripts.report.view.appendix import hit_values
from lldbscripts.report.view.blocks import joined
from lldbscripts.report.view.stacks import frame_name, thread_name

_HITS = 1500
_LANES = 24
_COLOURS = 8
_LEFT, _RIGHT = 2.0, 90.0  # percent of the width; the crash stands beyond, since it has no time


@dataclass(frozen=True)
class Mark:
    """One hit."""

    x: float
    level: int  # each of a thread's probes has its own, so that close hits do not hide each other
    colour: int
    tip: str
    unfinished: bool


@dataclass(frozen=True)
class Lane:
    """One thread."""

    name: str
    marks: list[Mark]
    levels: int
    crashed: bool


@dataclass(frozen=True)
class Timeline:
    """Lanes over one axis."""

    lanes: list[Lane]
    legend: dict[str, int]
    ticks: list[tuple[float, str]]
    shown: int
    total: int


def timeline(report: Report) -> Timeline | None:
    """Return the drawing of the latest hits, or None when there were none."""
    hits = [hit for hit in report.get("history", []) if "time" in hit][-_HITS:]
    if not hits:
        return None
    start = min(hit["time"] for hit in hits)
    span = max(hit["time"] for hit in hits) - start
    legend = {at: i % _COLOURS for i, at in enumerate(dict.fromkeys(h.get("at", "") for h in hits))}
    by_thread: dict[int, list[Hit]] = {}
    for hit in hits:
        by_thread.setdefault(hit.get("tid", 0), []).append(hit)
    crashed, names = _threads(report, list(by_thread))
    if crashed is not None:
        by_thread.setdefault(crashed, [])
    lanes = []
    for tid in sorted(by_thread, key=lambda tid: tid != crashed)[:_LANES]:
        probes = list(dict.fromkeys(hit.get("at", "") for hit in by_thread[tid]))
        marks = [
            Mark(
                x=_x((hit["time"] - start) / span if span else 0.5),
                level=probes.index(hit.get("at", "")) % _COLOURS,
                colour=legend[hit.get("at", "")],
                tip=_tip(hit),
                unfinished=hit.get("returned") is False,
            )
            for hit in by_thread[tid]
        ]
        levels = max((mark.level for mark in marks), default=0) + 1
        lanes.append(Lane(thread_name(tid, names.get(tid)), marks, levels, tid == crashed))
    digits = 4 if span < 0.01 else 3 if span < 1 else 1
    shares = (0, 1 / 3, 2 / 3, 1) if span else (0.5,)
    ticks = [(_x(share), f"{start + span * share:.{digits}f} s") for share in shares]
    shown = sum(len(lane.marks) for lane in lanes)
    total = sum(probe.get("hits", 0) for probe in report.get("probes", []))
    return Timeline(lanes, legend, ticks, shown, max(total, len(report["history"])))


def _x(share: float) -> float:
    return round(_LEFT + share * (_RIGHT - _LEFT), 2)


def _tip(hit: Hit) -> str:
    caller = "caller" in hit and f"from {frame_name(hit['caller'])}"
    return joined(f"{hit.get('at', '')} at {hit['time']:.4f} s", caller, hit_values(hit), by="\n")


def _threads(report: Report, tids: list[int]) -> tuple[int | None, dict[int, str]]:
    """Return the thread that crashed in the run that `tids` are of, and the threads' names."""
    crashes = report.get("crashes", [])
    threads = list(report.get("threads", []))
    crashed = None
    for crash in crashes:
        own = [*crash.get("threads", []), Thread(tid=crash.get("tid", 0))]
        own[-1]["name"] = crash.get("thread_name", "")
        only_run = len(crashes) == 1 and not any("rate" in g for g in report.get("groups", []))
        if only_run or any(thread.get("tid") in tids for thread in own):
            threads += own
            crashed = crash.get("tid")
    return crashed, {thread.get("tid", 0): thread.get("name", "") for thread in threads}
