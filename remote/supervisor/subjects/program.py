"""A program that dbgctl starts."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from lldbscripts.packs import load_packs
from lldbscripts.protocol.messages import Launch
from lldbscripts.report import model
from remote.deploy.host_arguments import unpushed_files
from remote.deploy.program import stage_program
from remote.deploy.sanitizers import with_sanitizer_options
from remote.devices.base import Device
from remote.errors import DbgctlError
from remote.plan import Plan, Program
from remote.progress import Notice, Progress
from remote.supervisor.subjects import Debuggee, Subject

_OUTPUT_KEPT = 16 * 1024
# bionic's linker, and then glibc's.
_LINKER_COMPLAINT = re.compile(
    r"^(?:CANNOT LINK EXECUTABLE|.*: (?:error while loading shared libraries|symbol lookup error)"
    r"|.*: version `.*' not found \(required by).*",
    re.MULTILINE,
)


class ProgramSubject(Subject):
    """Pushed once, and launched for each run."""

    def __init__(self, device: Device, program: Program, plan: Plan, progress: Progress) -> None:
        self._device = device
        self._program = program
        self._plan = plan
        self._staged = stage_program(device, program, progress)
        self._progress = progress
        self._warnings: list[str] | None = None

    @property
    def host_files(self) -> dict[PurePosixPath, Path]:
        """The files that were pushed."""
        return self._staged.host_files

    def begin(self) -> Debuggee:
        """Run the setup commands, and return the program to launch."""
        staged = self._staged
        staged.before_run()
        if self._warnings is None:  # only now, since a setup command may make the file
            self._warnings = unpushed_files(self._device, self._program, staged.cwd)
            for warning in self._warnings:
                self._progress(Notice(f"warning: {warning}"))
        launch: Launch = {
            "executable": str(staged.executable),
            "args": list(staged.args),
            "env": with_sanitizer_options(staged.env),
            "cwd": str(staged.cwd),
            "stdin": str(staged.stdin),
            "stdout": str(staged.stdout),
            "stderr": str(staged.stderr),
            "aslr": self._plan.aslr,
        }
        of_packs = (name for pack in load_packs(self._plan.packs) for name in pack.env)
        shown = (*self._program.env, "LD_LIBRARY_PATH", *of_packs)
        description: model.Subject = {
            "command": [launch["executable"], *launch["args"]],
            "cwd": launch["cwd"],
            "env": {name: value for name, value in staged.env.items() if name in shown},
        }
        tree = staged.is_script or self._plan.follow_children
        return Debuggee(
            self._device, staged.arch, staged.executable, description, launch, tree=tree
        )

    def problem(self, report: model.Report) -> DbgctlError | None:
        """Return the error of a run that overran, was not linked, or had an unexpected status."""
        name, status = self._staged.executable.name, report.get("exit_code")
        if report["outcome"] == "timeout":
            return DbgctlError(
                f"{name} did not end within {self._plan.timeout:g} s.",
                "Every thread's stack is in the report. If it only needs longer, raise --timeout.",
            )
        if not status and (status is None or status in self._plan.expect_exit):
            return None
        self.add_output(report)
        complaint = _LINKER_COMPLAINT.search(report["output"].get("stderr", ""))
        if complaint and status in (1, 127):
            report["outcome"] = "error"
            return DbgctlError(
                f"{name} cannot be linked: {complaint[0].strip()}",
                "Push the libraries that it needs beside it, with `files` or --file.",
            )
        if status in self._plan.expect_exit:
            return None
        return DbgctlError(
            f"{name} exited with status {status}, without a crash.",
            f"Its output is in the bundle. If that is healthy, add {status} to `expect_exit` "
            "in a scenario.",
        )

    def add_output(self, report: model.Report) -> None:
        """Add the ends of standard output and standard error."""
        if "output" not in report:
            tails = zip(("stdout", "stderr"), self._staged.output_tail(_OUTPUT_KEPT), strict=True)
            report["output"] = {name: text for name, text in tails if text}

    @contextmanager
    def output_set_aside(self, superseded: Callable[[], bool]) -> Iterator[None]:
        """Keep the last run's output through another run, unless that has superseded it."""
        self._staged.rename_output("", ".kept")
        try:
            yield
        finally:
            if not superseded():
                self._staged.rename_output(".kept", "")

    def collect(self, bundle: Path) -> list[str]:
        """Fetch the output and what `pull` names. Return notes on what is missing."""
        return [*(self._warnings or []), *self._staged.collect(bundle)]

    def close(self) -> None:
        """End whatever the program left running."""
        self._staged.close()
