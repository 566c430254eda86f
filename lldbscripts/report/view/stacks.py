"""Stacks as rows, with recursion and alike threads folded."""

from __future__ import annotations

from ..blame import first_own_frame
from ..model import Frame, Thread
from ..safe import number
from .blocks import Block, Call, Stack, counted, joined, left_out

_LONGEST_CYCLE = 8


def stack(frames: list[Frame], limit: int, label: str = "", more: bool = False) -> Stack:
    """Return about `limit` rows of a stack, never cut off before the program's own first frame."""
    focus = first_own_frame(frames)
    calls: list[Call] = []
    index = 0
    if focus > limit // 2:
        calls += _calls(0, frames[0], focus=False)
        calls.append(Call("", f"... {counted(focus - 2, 'frame')} of library code"))
        index = focus - 1
    while index < len(frames) and len(calls) < limit:
        period, repeats = _recursion(frames, index)
        for at in range(index, index + period):
            calls += _calls(at, frames[at], focus=at == focus)
        if repeats:
            what = "that frame" if period == 1 else f"those {period} frames"
            calls.append(Call("", f"... {what} {repeats} more times"))
        index += period * (repeats + 1)
    rest = counted(len(frames) - index, "more frame") if index < len(frames) else ""
    if rest or more:
        calls.append(Call("", "... " + joined(rest, more and "deeper frames were not captured")))
    return Stack(calls, label)


def named_stacks(stacks: dict[str, list[Frame]], limit: int) -> list[Block]:
    """Return stacks such as `freed_by`, each under its name."""
    return [
        stack(frames, limit, name.replace("_", " ").capitalize())
        for name, frames in stacks.items()
        if frames
    ]


def thread_stacks(threads: list[Thread], frames: int, limit: int) -> list[Block]:
    """Return one stack for each set of threads that stand alike: the first's, then the rarest."""
    alike: dict[tuple[object, ...], list[Thread]] = {}
    for thread in threads:
        alike.setdefault(tuple(map(_identity, thread.get("frames", []))), []).append(thread)
    sets = list(alike.values())
    sets[1:] = sorted(sets[1:], key=len)
    shown = [
        stack(same[0].get("frames", []), frames, _label(same), same[0].get("more_frames", False))
        for same in sets[:limit]
    ]
    return [*shown, *left_out(sum(map(len, sets[limit:])), "thread")]


def thread_name(tid: int | None, name: str | None) -> str:
    """Return a thread as `12 (worker)`, or as much of that as is known."""
    return joined(tid, name and (f"({name})" if tid else name), by=" ")


def frame_name(frame: Frame) -> str:
    """Return a frame's function, or failing that its place."""
    return frame.get("demangled") or frame.get("function") or _place(frame) or "??"


def _label(threads: list[Thread]) -> str:
    names = ", ".join(thread_name(t.get("tid"), t.get("name")) for t in threads[:3])
    if len(threads) == 1:
        return f"Thread {names}".strip()
    return f"{len(threads)} threads: {names}" + (", ..." if len(threads) > 3 else "")


def _identity(frame: Frame) -> tuple[object, ...]:
    return frame.get("function"), _place(frame), frame.get("line")


def _recursion(frames: list[Frame], start: int) -> tuple[int, int]:
    """Return the length of the cycle at `start` and how often it recurs, or (1, 0)."""
    for period in range(1, _LONGEST_CYCLE + 1):
        end = start + period
        while end < len(frames) and _identity(frames[end]) == _identity(frames[end - period]):
            end += 1
        repeats = (end - start) // period - 1
        if repeats >= 3:
            return period, repeats
    return 1, 0


def _place(frame: Frame) -> str:
    if "module" in frame and "module_offset" in frame:
        return f"{frame['module']}+{frame['module_offset']}"
    return joined(frame.get("module"), frame.get("pc"), by=" ")


def _calls(index: int, frame: Frame, focus: bool) -> list[Call]:
    rows = [*frame.get("inlines", [])[:_LONGEST_CYCLE], frame]
    return [
        _call(
            index, row, focus and depth == 0, inlined=row is not frame or bool(row.get("inlined"))
        )
        for depth, row in enumerate(rows)
    ]


def _call(index: int, frame: Frame, focus: bool, inlined: bool) -> Call:
    function = frame_name(frame)
    place = "" if function == _place(frame) else _place(frame)
    offset = number(frame.get("function_offset"))
    if place and offset and "file" not in frame and "doubt" not in frame:
        function += f" + {offset}"
    return Call(
        number=f"#{index}",
        function=function,
        location=joined(frame.get("file"), "file" in frame and frame.get("line"), by=":"),
        place=place,
        remark=joined(
            inlined and "inlined",
            "doubt" in frame and "name doubtful",
            frame.get("symbolized_by") == "file-name" and "matched by file name",
        ),
        line=frame.get("line", 0),
        source=frame.get("source", []),
        variables=frame.get("variables", []),
        focus=focus,
    )
