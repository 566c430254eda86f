"""What a process logged just before it crashed, which often names the cause."""

from __future__ import annotations

import re

from remote.crashlogs.drafts import Draft
from remote.crashlogs.text.damage import repair
from remote.crashlogs.text.prefixes import Line, strip_prefix

LOG_LINES = 30
LOOK_BACK = 400
_LOOK_BACK_WITHOUT_PID = 40
_LONGEST = 1000

# With no prefix to go by, only what runtimes print counts: the reporter's guesses are no evidence.
_PROGRAM_OUTPUT = re.compile(
    r"\[ ?(?:INFO|WARN|WARNING|ERROR|FATAL|[IWEF]:)|[IWEF] ?\d\d[\d:. ]{6}|(?:ERROR|FATAL|INFO): "
    r"|terminat(?:e called|ing )|what\(\):|libc\+\+abi|\S{1,300}:\d+: .{0,300}(?:ASSERT|Assertion)"
)


def log_entry(line: Line) -> str | None:
    """Return the line as a crash's log holds it, or None if it only repeats the report."""
    text = line.text.strip()[:_LONGEST]
    if not text or text.startswith("Fatal signal") or line.tag in ("DEBUG", "CRASH"):
        return None
    return f"{line.tag}: {text}" if line.tag else text


def own_log(draft: Draft, before: list[str], earlier: Draft | None) -> list[str]:
    """Return the crashed process's lines among those `before` its report."""
    pid = draft.crash.get("pid") or (draft.first.pid if draft.shape == "libc" else None)
    unclaimed = max(0, draft.first.number - (earlier.last_line if earlier else 0) - 1)
    if earlier and earlier.crash.get("pid") == pid:
        before = before[max(0, len(before) - unclaimed) :]
    digits = str(pid)
    nearby = len(before) - min(unclaimed, _LOOK_BACK_WITHOUT_PID)
    entries = []
    for index in range(len(before) - 1, -1, -1):
        if digits not in before[index] and (index < nearby or draft.first.pid):
            continue
        line = strip_prefix(repair(before[index][: 2 * _LONGEST]))
        if line.pid:
            is_own = line.pid == pid
        else:
            is_own = index >= nearby and bool(
                line.level or _PROGRAM_OUTPUT.match(line.text.strip())
            )
        if is_own and (entry := log_entry(line)):
            entries.append(entry)
            if len(entries) == LOG_LINES:
                break
    return entries[::-1]
