"""The host's lldb as a child process, with the driver loaded into it."""

import os
import queue
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from lldbscripts import LOADER
from lldbscripts.protocol.messages import Alive, ModuleSpec, ToDriver, ToSupervisor, decode, encode
from remote.loopback import Listener, hang_up
from remote.plan import Plan
from remote.toolchain import HostLldb, find_lldb

_NO_PROGRESS = "settings set show-progress false"  # it would draw over dbgctl's own
_EXIT_SECONDS = 5
_FIRST_NOTES, _LAST_NOTES = 2_000, 10_000  # of a long log; those between are dropped
_LONGEST_LOG = 1 << 20


class Aliases:
    """Links to files whose names lldb cannot take: with line breaks, backticks, bad UTF-8."""

    def __init__(self) -> None:
        self._links: dict[Path, Path] = {}

    def path(self, file: Path) -> Path:
        """Return a path to a file that lldb's API and its command line both take."""
        if _is_plain(str(file)):
            return file
        if file not in self._links:
            name = "".join(letter if _is_plain(letter) else "_" for letter in file.name)
            parent = None if _is_plain(tempfile.gettempdir()) else "/tmp"
            self._links[file] = Path(tempfile.mkdtemp(prefix="dbgctl-alias-", dir=parent), name)
            self._links[file].symlink_to(file)
        return self._links[file]

    def modules(self, specs: list[ModuleSpec]) -> list[ModuleSpec]:
        """Return modules with such paths."""
        renamed = [spec.copy() for spec in specs]
        for spec in renamed:
            spec["file"] = str(self.path(Path(spec["file"])))
            if spec["symbol_file"]:
                spec["symbol_file"] = str(self.path(Path(spec["symbol_file"])))
        return renamed

    def close(self) -> None:
        """Remove the links."""
        for link in self._links.values():
            shutil.rmtree(link.parent, ignore_errors=True)


def _is_plain(text: str) -> bool:
    # Before LLVM 16 lldb evaluates backticks even inside quotes (CommandInterpreter.cpp).
    return text.isprintable() and "`" not in text


def lldb_quote(word: object) -> str:
    """Return a path or a name as one word of an lldb command. See Aliases for the rest."""
    escaped = "".join(f"\\{letter}" if letter in '"\\' else letter for letter in str(word))
    return f'"{escaped}"'


def import_command(aliases: Aliases) -> str:
    """Return the lldb command that loads dbgctl's scripts."""
    return f"command script import {lldb_quote(aliases.path(LOADER).as_posix())}"


class Disconnected:
    """What `Debugger.receive` returns when lldb has gone."""


class Debugger:
    """One lldb. It starts at once, and messages to it wait until it is up.

    An `interactive` one shares this process's terminal, in the process group that has it.
    """

    def __init__(self, lldb: HostLldb, *, interactive: bool, terminal_group: int | None) -> None:
        self.version = lldb.version
        self._inbox: queue.Queue[ToSupervisor | Disconnected | None] = queue.Queue()
        self.interactive = interactive
        self.stopped = False
        self.last_heard: float | None = None
        self._started = time.monotonic()
        self._log = [f"{' '.join(lldb.argv)} ({lldb.version})"]
        self._connection: socket.socket | None = None
        self._unsent: list[bytes] = []
        self._sending = threading.Lock()
        self._output = tempfile.TemporaryFile()  # noqa: SIM115 - `close` closes it
        listener = Listener(guarded=True)
        self.aliases = Aliases()
        load = import_command(self.aliases)
        self._process = subprocess.Popen(
            [*lldb.argv, "--no-lldbinit", "--source-quietly", "--one-line", load]
            + (["--no-use-colors"] if os.environ.get("NO_COLOR") else [])
            + (["--one-line-before-file", _NO_PROGRESS] if interactive else ["--batch"]),
            # A crashing lldb would symbolize its own stack while the process stands stopped.
            env={
                **lldb.env,
                "LLVM_DISABLE_SYMBOLIZATION": "1",
                "DBGCTL_SUPERVISOR": listener.address,
            },
            stdin=None if interactive else subprocess.DEVNULL,
            stdout=None if interactive else self._output,
            stderr=None if interactive else self._output,
            **_joining(terminal_group if interactive else None),
        )
        threading.Thread(target=self._listen, args=(listener,), daemon=True).start()

    def send(self, message: ToDriver) -> None:
        """Tell the driver something. If lldb is gone, `receive` says so."""
        self._unsent.append(encode(message))
        self._flush()

    def receive(self, timeout: float) -> ToSupervisor | Disconnected | None:
        """Wait for the driver's next message. Return None after `timeout`, or at `wake`."""
        with suppress(queue.Empty):
            return self._inbox.get(timeout=timeout)
        return None

    def wake(self) -> None:
        """End the wait in `receive`, from any thread."""
        self._inbox.put(None)

    def unread(self) -> list[ToSupervisor | Disconnected | None]:
        """Take all that has arrived, without waiting."""
        return [self._inbox.get() for _ in range(self._inbox.qsize())]

    def note(self, text: str) -> None:
        """Add a timed line to the log."""
        self._log.append(f"[{time.monotonic() - self._started:8.3f}] {text}")
        del self._log[_FIRST_NOTES:-_LAST_NOTES]

    def log(self) -> str:
        """Return the steps of the job, and then whatever lldb printed."""
        return "\n".join([*self._log, self.output()])

    def output(self) -> str:
        """Return the end of what lldb printed."""
        self._output.seek(max(0, self._output.seek(0, os.SEEK_END) - _LONGEST_LOG))
        return self._output.read().decode(errors="replace")

    def exit_status(self) -> int | None:
        """Wait a moment for lldb to end. Return its status, or None if it still runs."""
        with suppress(subprocess.TimeoutExpired):
            return self._process.wait(_EXIT_SECONDS)
        return None

    def stop(self) -> None:
        """End lldb, whatever state it is in."""
        self.stopped = True
        hang_up(self._connection)  # the driver leaves at this, also from under a wrapper script
        self._process.kill()
        self._process.wait()

    def close(self) -> None:
        """End lldb and drop its log."""
        self.stop()
        self._output.close()
        self.aliases.close()

    def _flush(self) -> None:
        with self._sending, suppress(OSError):
            while self._connection and self._unsent:
                self._connection.sendall(self._unsent.pop(0))

    def _listen(self, listener: Listener) -> None:
        self._connection = listener.accept(lambda: self._process.poll() is not None)
        self._flush()
        with suppress(OSError, ValueError, KeyError):
            if self._connection:
                with self._connection.makefile("rb") as lines:
                    for message in map(decode, lines):
                        self.last_heard = time.monotonic()
                        if not isinstance(message, Alive):
                            self._inbox.put(message)
        self._inbox.put(Disconnected())


class DebuggerPool:
    """A job's lldb, which is replaced if it has been stopped."""

    def __init__(self, plan: Plan, terminal_group: int | None) -> None:
        self._plan = plan
        self._terminal_group = terminal_group
        self._started: list[Debugger] = []

    @cached_property
    def lldb(self) -> HostLldb:
        """The program. Raises DbgctlError if there is none."""
        return find_lldb(self._plan.connection.lldb)

    def current(self) -> Debugger:
        """Return the lldb that runs, or start one."""
        if not self._started or self._started[-1].stopped:
            interactive, group = self._plan.interactive, self._terminal_group
            self._started.append(Debugger(self.lldb, interactive=interactive, terminal_group=group))
        return self._started[-1]

    def log(self) -> str:
        """Return the logs of every lldb, oldest first."""
        return "\n".join(debugger.log() for debugger in self._started)

    def close(self) -> None:
        """End every lldb."""
        for debugger in self._started:
            debugger.close()


def _joining(group: int | None) -> dict[str, Any]:
    if sys.platform == "win32" or group is None:
        return {}
    return {"preexec_fn": lambda: os.setpgid(0, group)}
