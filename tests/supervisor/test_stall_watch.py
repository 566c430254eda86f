"""A thread that lldb-server has lost, told from stops that are brief or that are known."""

from types import SimpleNamespace

import pytest

from remote.supervisor.watchdog import LostThreadError, StallWatch


def stat(state, ticks=0, threads=1):
    return f"7 (app) {state}{' 0' * 11} {ticks}{' 0' * 4} {threads}{' 0' * 32}\n"


def watch_after(*listings):
    """Return a watch that has seen each listing in turn."""
    texts = iter(listings)
    shell = SimpleNamespace(run=lambda script: SimpleNamespace(text=next(texts)))
    watch = StallWatch(shell, SimpleNamespace(last_heard=float("inf")), lambda: [7])
    for _ in listings:
        watch._look()
    return watch


def test_only_a_process_that_stands_still_has_missed_an_exec():
    watch_after(stat("t", 10), stat("t", 60), stat("t", 110)).check()
    watch_after(*[stat("t", threads=2)] * 2).check()
    with pytest.raises(LostThreadError, match="process 7 called exec"):
        watch_after(stat("t", 10), stat("t", 60), stat("t", 60)).check()


def test_a_process_is_stuck_at_its_end_only_if_no_thread_runs():
    main = stat("Z", threads=2) * 2
    watch_after(*[main] * 2).check()
    watch_after(*[main + stat("t", threads=3) + stat("S", threads=3)] * 2).check()
    with pytest.raises(LostThreadError, match="process 7 ended while"):
        watch_after(*[stat("S") + "\n" + main + stat("t", threads=2)] * 2).check()
