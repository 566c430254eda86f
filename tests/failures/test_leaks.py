"""Many runs in a row leak nothing."""

import os
import signal
from pathlib import Path

import pytest

from tests.failures.scene import PATIENCE
from tests.failures.watching import status

pytestmark = pytest.mark.slow


def holdings(pid):
    """Return a process's descriptors, threads and megabytes."""
    descriptors = len(list(Path(f"/proc/{pid}/fd").iterdir()))
    return descriptors, int(status(pid, "Threads")), int(status(pid, "RssAnon")) >> 10


def test_200_runs(scene, misbehave):
    command = scene.launch("--runs", 200, "--probe", "main", "--", misbehave)
    watched = (scene.family.supervisor, scene.family.lldb)
    seen = []
    for run in (20, 180):
        command.wait_for(f"run {run} of", 3 * PATIENCE)
        os.kill(watched[0], signal.SIGSTOP)
        seen.append([len(scene.family.members()), *(n for pid in watched for n in holdings(pid))])
        os.kill(watched[0], signal.SIGCONT)

    assert command.finish().status == 0
    assert scene.report()["runs"] == 200
    # They were seen at any point of a run, but one of anything for each run would be 160.
    assert all(late - early < 20 for early, late in zip(*seen, strict=True)), seen
