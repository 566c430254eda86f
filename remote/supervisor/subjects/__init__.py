"""The three kinds of thing to debug: a running process, a program to start, and an app."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from lldbscripts.protocol.messages import Launch
from lldbscripts.report import model
from remote.android.process import Process, find_process
from remote.devices.base import Device, Shell
from remote.errors import DbgctlError
from remote.plan import Running

# Ends the present run from any thread: as a healthy one, or with an error.
Finish = Callable[[DbgctlError | None], None]


@dataclass(frozen=True)
class Debuggee:
    """One run's process: a program to `launch`, or a `pid` to attach to."""

    shell: Shell
    arch: str
    executable: PurePosixPath
    description: model.Subject
    launch: Launch | None = None
    pid: int | None = None
    tree: bool = False  # its children are debugged too

    @classmethod
    def attaching(cls, process: Process) -> Debuggee:
        """Describe a process to attach to."""
        description: model.Subject = {"command": process.command}
        if process.package:
            description["package"] = process.package
        return cls(process.shell, process.arch, process.executable, description, pid=process.pid)


class Subject(ABC):
    """Something that can be run, or attached to, once or many times."""

    @property
    def host_files(self) -> dict[PurePosixPath, Path]:
        """The device's files that came from the host."""
        return {}

    @abstractmethod
    def begin(self) -> Debuggee:
        """Prepare the next run, and return its process."""

    def armed(self, finish: Finish) -> None:  # noqa: B027
        """Act once the probes are armed. It must not block."""

    def end(self) -> None:  # noqa: B027
        """Act once the run is over."""

    def problem(self, report: model.Report) -> DbgctlError | None:
        """Return why a run that did not crash gives no verdict, or None if it was healthy."""
        return None

    def add_output(self, report: model.Report) -> None:  # noqa: B027
        """Add the end of what the last run printed."""

    def output_set_aside(self, superseded: Callable[[], bool]) -> AbstractContextManager[None]:
        """Keep the last run's output through another run, unless that has superseded it."""
        return nullcontext()

    def collect(self, bundle: Path) -> list[str]:
        """Put the last run's files into the bundle. Return notes on those that are missing."""
        return []

    def close(self) -> None:  # noqa: B027
        """Undo what was done to the device."""


class RunningSubject(Subject):
    """A process that already runs. However it ends, that is a verdict."""

    def __init__(self, device: Device, running: Running) -> None:
        self._process = find_process(device, running)

    def begin(self) -> Debuggee:
        """Return the process to attach to."""
        return Debuggee.attaching(self._process)
