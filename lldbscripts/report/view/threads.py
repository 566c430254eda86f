"""Threads, grouped by their stacks, with what each waits for."""

from __future__ import annotations

from collections.abc import Collection

from ..model import Report, Thread
from ..origins import Origins
from ..waits import lacks_owner, stack_key, wait_text, waits_for_ever
from .blocks import Block, Prose, left_out
from .stacks import identity, stack, thread_name


def hang_blocks(
    report: Report, shown: Collection[str], origins: Origins, frames: int, limit: int
) -> list[Block]:
    """Return how the threads stand as a whole, and the stacks that no finding has `shown`."""
    threads = report.get("threads", [])
    crashed = [crash.get("tid") for crash in report.get("crashes", [])[:1]]
    rest = [thread for thread in threads if stack_key(thread) not in shown]
    verdict = "" if len(rest) < len(threads) else _verdict(threads, crashed)
    stacks = thread_stacks(rest, origins, frames, limit, {each.get("tid") for each in threads})
    return [Prose(verdict), *stacks] if verdict else stacks


def thread_stacks(
    threads: list[Thread], origins: Origins, frames: int, limit: int, tids: Collection[object] = ()
) -> list[Block]:
    """Return one stack for each set of threads that stand alike.

    The first thread's leads. Then come those that wait for a lock or a thread, and the rarest.
    """
    alike: dict[tuple[object, ...], list[Thread]] = {}
    for thread in threads:
        key = _doing(thread, tids), *map(identity, thread.get("frames", []))
        alike.setdefault(key, []).append(thread)
    sets = list(alike.values())
    sets[1:] = sorted(sets[1:], key=lambda same: (_is_idle(same[0]), len(same)))
    shown = [
        stack(
            same[0].get("frames", []),
            origins,
            frames,
            _label(same, _doing(same[0], tids)),
            same[0].get("more_frames", False),
        )
        for same in sets[:limit]
    ]
    return [*shown, *left_out(sum(map(len, sets[limit:])), "thread")]


def _verdict(threads: list[Thread], crashed: Collection[object]) -> str:
    running = [thread for thread in threads if "wait" not in thread]
    if len(running) == len(threads):  # or the report is of a dbgctl that read no waits
        return ""
    locking = any(map(lacks_owner, threads))
    unknown = " The owners are unknown: libc does not record who holds some of the locks."
    if running:
        states: dict[str, list[Thread]] = {"Crashed": [], "Running": []}
        for thread in running:
            states["Crashed" if thread.get("tid") in crashed else "Running"].append(thread)
        named = " ".join(f"{state}: {_names(same)}." for state, same in states.items() if same)
        return f"{named} The other threads are blocked.{unknown if locking else ''}"
    if locking:
        return f"Every thread is blocked.{unknown} A deadlock is neither shown nor ruled out."
    if all(map(waits_for_ever, threads)):
        return (
            "Every thread is blocked with no timeout, and the owners are unknown of what they "
            "wait for. The process may be idle until a signal or another process wakes it."
        )
    return "Every thread is blocked, some in a system call or with a timeout, as when idle."


def _is_idle(thread: Thread) -> bool:
    return thread.get("wait", {}).get("kind") not in (None, "mutex", "rwlock", "join")


def _doing(thread: Thread, tids: Collection[object]) -> str:
    return f", waiting {wait_text(thread['wait'], tids)}" if "wait" in thread else ""


def _names(threads: list[Thread]) -> str:
    names = ", ".join(thread_name(t.get("tid"), t.get("name")) for t in threads[:3])
    return names + (", ..." if len(threads) > 3 else "")


def _label(threads: list[Thread], doing: str) -> str:
    if len(threads) == 1:
        return f"Thread {_names(threads)}".strip() + doing
    return f"{len(threads)} threads: {_names(threads)}{doing}"
