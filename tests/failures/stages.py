"""Brings an unattended attach to a stage and holds it there, with no help from the product."""

import os
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from tests.lab.tools import wait_for

from .scene import PATIENCE, Command
from .watching import read, status


@dataclass(frozen=True)
class Held:
    """A command at a stage. `go_on` lets the party that was frozen there run again."""

    command: Command
    go_on: Callable[[], None] = lambda: None


def _freeze(command, pid):
    os.kill(pid, signal.SIGSTOP)

    def thaw():
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGCONT)

    return Held(command, thaw)


def _spin_until(check):
    deadline = time.monotonic() + PATIENCE
    while not check():
        assert time.monotonic() < deadline
        time.sleep(0.0005)


def deploying(scene, subject):
    """lldb is starting, and the process has not been touched."""
    command = scene.attach(subject.pid)
    return _freeze(command, scene.family.lldb)


def attaching(scene, subject):
    """The server has stopped the process, and lldb has not yet resumed it."""
    command = scene.attach(subject.pid)
    lldb = scene.family.lldb
    _spin_until(lambda: subject.tracer)
    return _freeze(command, lldb)


def running(scene, subject):
    """The probes are armed, and have been hit."""
    command = scene.attached(subject.pid)
    subject.step()
    return Held(command)


def capturing(scene, subject):
    """The process has faulted, and lldb is reading it."""
    command = running(scene, subject).command
    lldb, supervisor = scene.family.lldb, scene.family.supervisor
    held = _freeze(command, lldb)
    subject.tell("crash")
    wait_for(lambda: status(subject.pid, "State") == "t", "the fault")
    # The capture begins by reading the memory map, for which the supervisor starts a command.
    faults = read(supervisor, "stat").split()[10]
    held.go_on()
    _spin_until(lambda: read(supervisor, "stat").split()[10] != faults)
    return _freeze(command, lldb)


BEFORE_A_CRASH = (deploying, attaching, running)
