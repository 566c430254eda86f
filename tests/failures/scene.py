"""One test's dbgctl commands, and the promises that hold however they end."""

import json
import stat
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from tests.lab.commands import Result
from tests.lab.tools import LabError, wait_for
from tests.report.schema import validate

from .watching import MARK, Family

PATIENCE = 90  # for a starved machine; tests/bench measures how long things take


def read_bundle(folder):
    """Return a bundle's report, having checked that the bundle is valid, whole and private."""
    report = json.loads((folder / "report.json").read_text())
    validate(report)
    assert (folder / "report.md").stat().st_size
    for path in (folder, *folder.rglob("*")):
        assert "partial" not in path.name
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0, path
    return report


def hits(report, at="step"):
    """Return how often a probe was hit."""
    return next(probe["hits"] for probe in report["probes"] if probe["at"] == at)


class Command:
    """A running dbgctl. What it prints goes to files, so that it can be read at any time."""

    def __init__(self, dbgctl, args, **options):
        logs = Path(tempfile.mkdtemp(dir=dbgctl.folder))
        self._stdout, self._stderr = logs / "stdout", logs / "stderr"
        with self._stdout.open("w") as stdout, self._stderr.open("w") as stderr:
            self.process = dbgctl.start(*args, stdout=stdout, stderr=stderr, **options)
        self.pid = self.process.pid

    def wait_for(self, text, timeout=PATIENCE):
        """Return standard output, once either stream has a text."""

        def printed():
            over = self.process.poll() is not None
            found = text in self._result().output
            assert found or not over, self._result()
            return found

        wait_for(printed, repr(text), timeout)
        return self._result().stdout

    def finish(self, timeout=PATIENCE):
        """Return the result, which has no traceback."""
        try:
            self.process.wait(timeout)
        except subprocess.TimeoutExpired:
            raise AssertionError(f"it does not end:\n{self._result()}") from None
        result = self._result()
        assert "Traceback" not in result.output, result
        return result

    def _result(self):
        streams = (path.read_text(errors="replace") for path in (self._stdout, self._stderr))
        return Result(self.process.args, self.process.returncode, *streams)


class Scene:
    """Starts commands whose processes and temporary files can be told from all others."""

    def __init__(self, dbgctl):
        self.dbgctl = dbgctl
        self.folder = dbgctl.folder
        self.out = self.folder / "bundle"
        self.temporary = self.folder / "tmp"
        self.temporary.mkdir()
        self.family = Family(str(self.folder))
        self.env = {MARK: self.family.name, "TMPDIR": self.temporary}

    def use_cache(self, folder):
        """Give later commands another cache."""
        self.dbgctl = replace(self.dbgctl, cache=folder)

    def start(self, *args, device="local", env=None, **options):
        """Return a running command."""
        return Command(self.dbgctl, args, device=device, env=self.env | (env or {}), **options)

    def run(self, *args, **options):
        """Return the result of a command."""
        return self.start(*args, **options).finish()

    def terminal(self, *args, device="local"):
        """Return a command that runs in a terminal."""
        terminal = self.dbgctl.terminal(*args, device=device, env=self.env, timeout=PATIENCE)
        terminal.logfile_read = sys.stdout  # pytest shows it if the test fails
        return terminal

    def attach(self, pid, *args, **options):
        """Return an unattended attach that has a probe on `step`."""
        words = ("attach", "--batch", "--pid", pid, "--probe", "step", "--out", self.out)
        return self.start(*words, *args, **options)

    def attached(self, pid, *args, **options):
        """Return such an attach, once its probes are armed."""
        command = self.attach(pid, *args, **options)
        command.wait_for("armed")
        return command

    def launch(self, *args, **options):
        """Return a running `run-until-crash`."""
        return self.start("run-until-crash", "--out", self.out, *args, **options)

    def report(self):
        """Return the checked report, once nothing is left running."""
        self.assert_nothing_left()
        return read_bundle(self.out)

    def assert_nothing_left(self):
        """Check that no process, no temporary file and no half file of the cache remains."""
        try:
            wait_for(lambda: not self.family.members(), "all to end", PATIENCE / 2)
        except LabError:
            raise AssertionError(f"still running: {self.family.members()}") from None
        left = [path for path in self.temporary.rglob("*") if not path.is_dir()]
        left = [path for path in left if path.name != "diagnostics.log"]  # a crashed lldb's own
        left += self.dbgctl.cache.rglob("*.partial")
        assert not left, left
