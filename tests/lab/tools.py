"""Running the host's tools, with failures that say what to do."""

import shlex
import shutil
import socket
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

CHECKOUT = Path(__file__).resolve().parents[2]


class LabError(Exception):
    """A part of the lab is missing or could not be built."""


def need(tool: str, remedy: str = "`make test` installs it.") -> str:
    """Return the path of a tool that must be installed."""
    found = shutil.which(tool)
    if found is None:
        raise LabError(f"{tool} is not on PATH. {remedy}")
    return found


def run(*command: object, **options) -> str:
    """Return the standard output of a command that must succeed."""
    words = [str(word) for word in command]
    need(words[0])
    done = subprocess.run(words, capture_output=True, text=True, errors="replace", **options)
    if done.returncode != 0:
        output = (done.stdout + done.stderr)[-4000:]
        raise LabError(f"{shlex.join(words)} ended with status {done.returncode}:\n{output}")
    return done.stdout


def free_port() -> int:
    """Return a loopback port that nothing listens on."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(check: Callable[[], T], what: str, timeout: float = 60) -> T:
    """Return the first true result of `check`, which is polled until the timeout."""
    deadline = time.monotonic() + timeout
    pause = 0.02
    while not (result := check()):
        if time.monotonic() > deadline:
            raise LabError(f"waited {timeout:g} s for {what}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.5)
    return result
