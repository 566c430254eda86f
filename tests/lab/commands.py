"""dbgctl and plain lldb, run as a user runs them."""

import json
import os
import shlex
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pexpect

from .phone.handle import Phone

DBGCTL = Path(sys.executable).with_name("dbgctl")


def lldb_under_test() -> str:
    """Return the lldb that tests use."""
    return os.environ.get("DBGCTL_LLDB") or "lldb-19"


@dataclass(frozen=True, repr=False)
class Result:
    """A finished command."""

    command: list[str]
    status: int
    stdout: str
    stderr: str
    bundle: Path | None = None

    @property
    def output(self) -> str:
        """Return both streams."""
        return self.stdout + self.stderr

    @property
    def report(self) -> dict:
        """Return the bundle's report, or else standard output read as JSON."""
        return json.loads((self.bundle / "report.json").read_text() if self.bundle else self.stdout)

    def values(self, name: str) -> list[str]:
        """Return what the report captured under a name, in order."""
        return [v["value"] for v in self.report["values"] if v["name"] == name and "value" in v]

    def probe(self, at: str) -> dict:
        """Return the first probe of the report whose place contains `at`."""
        return next(probe for probe in self.report["probes"] if at in probe["at"])

    def __repr__(self) -> str:
        streams = f"--- stdout\n{self.stdout}\n--- stderr\n{self.stderr}"
        return f"{shlex.join(self.command)}\nended with status {self.status}\n{streams}"


def _finish(command: list[str], input: str = "", **options) -> tuple[int, str, str]:
    done = subprocess.run(
        command, input=input, capture_output=True, text=True, errors="replace", **options
    )
    # pytest shortens an assertion's message, but shows all that a failing test printed.
    print(f"$ {shlex.join(command)}\n{done.stderr}{done.stdout}[status {done.returncode}]")
    return done.returncode, done.stdout, done.stderr


@dataclass(frozen=True)
class Dbgctl:
    """The installed command, with a working folder and a cache of its own.

    `device` is a Phone, "local" or a serial. In `env`, None removes a variable.
    """

    folder: Path
    cache: Path
    executable: Path = DBGCTL

    def environment(self, device: Phone | str | None = None, env: Mapping | None = None) -> dict:
        """Return the variables that a command gets."""
        merged = {**os.environ, "DBGCTL_CACHE_DIR": self.cache, "DBGCTL_LLDB": lldb_under_test()}
        merged.update(device.env if isinstance(device, Phone) else {"ANDROID_SERIAL": device})
        merged.update(env or {})
        return {name: str(value) for name, value in merged.items() if value is not None}

    def __call__(self, *args, device=None, env=None, cwd=None, input="", timeout=180) -> Result:
        """Return the result of one command, with the bundle that it wrote under its folder."""
        cwd = cwd or self.folder
        command = [str(word) for word in (self.executable, *args)]
        places = [cwd / command[i + 1] for i, word in enumerate(command[:-1]) if word == "--out"]

        def reports() -> set[Path]:
            named = (file for place in places for file in place.glob("**/report.json"))
            return {*cwd.glob("*/report.json"), *named}

        before = reports()
        env = self.environment(device, env)
        ended = _finish(command, input, cwd=cwd, env=env, timeout=timeout)
        return Result(command, *ended, next((f.parent for f in sorted(reports() - before)), None))

    def start(self, *args, device=None, env=None, **options) -> subprocess.Popen:
        """Return a running command, in a process group of its own, with text pipes."""
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(
            [str(word) for word in (self.executable, *args)],
            env=self.environment(device, env),
            **{"cwd": self.folder, "text": True, "start_new_session": True, **pipes, **options},
        )

    def terminal(self, *args, device=None, env=None, timeout=120) -> pexpect.spawn:
        """Return a running command in a real terminal."""
        return pexpect.spawn(
            str(self.executable),
            [str(word) for word in args],
            cwd=self.folder,
            env=self.environment(device, {"TERM": "xterm", "COLUMNS": None, **(env or {})}),
            timeout=timeout,
            encoding="utf-8",
            codec_errors="replace",
            dimensions=(50, 160),
        )


def run_lldb(
    commands: Sequence[str], *args: object, after_crash: Sequence[str] = (), timeout=120, **options
) -> Result:
    """Return the result of plain lldb in batch mode, which goes on to `after_crash` at a crash."""
    command = [lldb_under_test(), "--no-lldbinit", "--batch"]
    for option, lines in (("--one-line", commands), ("--one-line-on-crash", after_crash)):
        command += [word for line in lines for word in (option, line)]
    command += map(str, args)
    return Result(command, *_finish(command, timeout=timeout, **options))
