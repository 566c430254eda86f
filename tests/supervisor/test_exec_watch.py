"""A missed exec, told from the brief stops of a process that takes many signals."""

from types import SimpleNamespace

import pytest

from remote.supervisor.watchdog import ExecWatch, MissedExecError


def watch_after(cpu_times):
    """Return a watch that has seen a process in a collected stop, once for each CPU time."""
    lines = (f"7 (app) t{' 0' * 11} {ticks}{' 0' * 4} 1{' 0' * 32}" for ticks in cpu_times)
    shell = SimpleNamespace(run=lambda script: SimpleNamespace(text=next(lines)))
    watch = ExecWatch(shell, SimpleNamespace(last_heard=float("inf")), lambda: [7])
    for _ in cpu_times:
        watch._look()
    return watch


def test_only_a_process_that_stands_still_has_missed_an_exec():
    watch_after([10, 60, 110]).check()
    with pytest.raises(MissedExecError, match="process 7 "):
        watch_after([10, 60, 60]).check()
