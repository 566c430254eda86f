"""What a report says about child processes that are not its subject."""

from __future__ import annotations

from lldbscripts.linux.signals import CRASH_SIGNALS, signal_name
from lldbscripts.report.model import Report
from remote.gdbremote.signals import SIGPIPE
from remote.gdbremote.state import Ending

_MOST_NAMED = 3
_BY_A_SHELL = 128  # added to a signal's number


def death_notes(endings: dict[str, Ending]) -> list[str]:
    """Return a sentence for each child that a signal ended. SIGPIPE is a pipe's usual end."""
    notes = []
    for child, (signalled, number) in endings.items():
        if signalled and number != SIGPIPE:
            notes.append(f"Child process {child} died of {signal_name(number)}.")
        elif not signalled and number - _BY_A_SHELL in CRASH_SIGNALS:
            notes.append(
                f"Child process {child} exited with status {number}, as a shell does when its "
                f"command dies of {signal_name(number - _BY_A_SHELL)}."
            )
    more = [f"In all, {len(notes)} child processes died."] * (len(notes) > _MOST_NAMED)
    return notes[:_MOST_NAMED] + more


def add_unwatched(report: Report, count: int, endings: dict[int, Ending], *, program: bool) -> None:
    """Add that children ran unwatched, and which died. Only a `program` can be run again."""
    notes = death_notes({str(pid): ending for pid, ending in endings.items()})
    if count:
        report["unwatched_children"] = count
    if notes or (count and not report["crashes"]):
        how = "run again with --follow-children" if program else "attach to it"
        notes.append(f"Child processes were not watched. To catch a crash in one, {how}.")
        report.setdefault("notes", []).extend(notes)
