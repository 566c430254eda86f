"""Notices a silent link, an lldb that hangs, and a thread that the server has lost."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Protocol

from remote.devices.base import Device, Shell
from remote.errors import DbgctlError
from remote.gdbremote.relay import Relay
from remote.supervisor.debugger import Debugger

_QUIET_LINK_SECONDS = 5.0
_FROZEN_LLDB_SECONDS = 20.0
_UNSTARTED_LLDB_SECONDS = 60.0
_SILENT_SERVER_SECONDS = 30.0
_IDLE_LLDB_SECONDS = 300.0  # indexing gigabytes of debug info takes minutes
_LONGEST_TICK = 0.2
_STALL_SECONDS = 2.0
_STATE, _THREADS, _STOP_CODE = 0, 17, 49  # in /proc/PID/stat, counted from after the name
# A paragraph for each process. Its threads are read only if the main one has ended.
_STAT_LINES = """for pid in {pids}; do
  read -r line </proc/$pid/stat && echo "$line"
  case $line in *") Z "*)
    for stat in /proc/$pid/task/*/stat; do read -r line <$stat && echo "$line"; done
  esac
  echo
done"""


class Server(Protocol):
    """A connection to lldb-server."""

    last_heard: float


class LostThreadError(DbgctlError):
    """lldb-server has lost track of a process, which stands still at an exec or at its end."""


class Silence:
    """Times how long something has not changed, counting only time in which it was watched.

    On a starved, swapping or suspended computer the watcher is held up as much as the watched.
    """

    def __init__(self) -> None:
        self._state: object = None
        self._looked = time.monotonic()
        self._seconds = 0.0

    def seconds(self, state: object) -> float:
        """Return for how long `state` has been the same."""
        now = time.monotonic()
        tick = min(now - self._looked, _LONGEST_TICK)
        self._seconds = self._seconds + tick if state == self._state else 0.0
        self._state, self._looked = state, now
        return self._seconds


class LinkWatch:
    """Asks a device whether it is there, when its server has been quiet."""

    def __init__(self, device: Device, server: Server) -> None:
        self._device = device
        self._server = server
        self._checked = time.monotonic()

    def check(self) -> None:
        """Check the link if the server has been quiet. Raises LinkError."""
        if time.monotonic() - max(self._server.last_heard, self._checked) > _QUIET_LINK_SECONDS:
            self._device.check_link()
            self._checked = time.monotonic()


class StallWatch:
    """Looks for a process that should run, and stands in a stop that the server keeps to itself.

    lldb-server drops the stops of a thread that it does not know (NativeProcessLinux.cpp). It
    forgets a main thread that ends, and after an exec by another thread the new program has that
    id. And it never hears of a thread that is born just as its process ends.
    """

    def __init__(self, shell: Shell, server: Server, running: Callable[[], list[int]]) -> None:
        self._shell = shell
        self._server = server
        self._running = running
        self._looked = time.monotonic()
        # Each process's stat lines, with when the server last spoke. A process that takes signal
        # after signal is often in such a stop too, but its CPU time grows.
        self._stuck: set[tuple[tuple[str, ...], float]] = set()
        self._error: LostThreadError | None = None

    def check(self) -> None:
        """Look, in the background, if the server has been quiet. Raises LostThreadError."""
        if self._error:
            raise self._error
        if time.monotonic() - max(self._server.last_heard, self._looked) > _STALL_SECONDS:
            self._looked = time.monotonic()
            threading.Thread(target=self._look, daemon=True).start()

    def _look(self) -> None:
        heard, stuck = self._server.last_heard, set()
        pids = " ".join(map(str, self._running()))
        with suppress(DbgctlError):
            listing = self._shell.run(_STAT_LINES.format(pids=pids)).text if pids else ""
            processes = (tuple(part.strip().splitlines()) for part in listing.split("\n\n"))
            stuck = {(lines, heard) for lines in processes if _is_stuck(lines)}
        for lines, _ in stuck & self._stuck:
            self._error = _lost_thread(lines[0])
        self._stuck = stuck


def _stat_fields(line: str) -> list[str]:
    return line.rpartition(") ")[2].split() + [""] * (_STOP_CODE + 1)


def _is_stuck(lines: tuple[str, ...]) -> bool:
    """Return whether each living thread of a process is in a stop that has been collected."""
    living = [fields for fields in map(_stat_fields, lines) if fields[_STATE] != "Z"]
    whole = len(lines) > 1 or all(fields[_THREADS] == "1" for fields in living)
    return whole and {(fields[_STATE], fields[_STOP_CODE]) for fields in living} == {("t", "0")}


def _lost_thread(stat: str) -> LostThreadError:
    pid = stat.split()[0]
    if _stat_fields(stat)[_STATE] == "Z":
        return LostThreadError(
            f"process {pid} ended while it was starting a thread, which lldb-server then lost.",
            "That is a race in lldb-server. Try again.",
        )
    return LostThreadError(
        f"process {pid} called exec from a thread other than its first, and "
        "lldb-server cannot follow that.",
        "Debug the program that it starts by itself, or attach to it once it runs.",
    )


class Watchdog:
    """Raises DbgctlError from `check` when the run can no longer go on."""

    def __init__(self, device: Device, shell: Shell, debugger: Debugger, relay: Relay) -> None:
        self._debugger = debugger
        self._relay = relay
        self._link = LinkWatch(device, relay)
        state = relay.state
        self._stalls = StallWatch(
            shell, relay, lambda: [state.pid] if state.pid and state.running else []
        )
        self._messages = 0
        self._heartbeat, self._server, self._work = Silence(), Silence(), Silence()

    def heard(self) -> None:
        """Note that the driver has said something, and has had its answer."""
        self._messages += 1

    def check(self, *, at_prompt: bool) -> None:
        """Check the link and the process, and lldb and lldb-server unless there is a prompt."""
        self._link.check()
        self._relay.hasten_stop()
        self._stalls.check()
        if at_prompt:
            return
        state, last_heard = self._relay.state, self._debugger.last_heard
        limit = _UNSTARTED_LLDB_SECONDS if last_heard is None else _FROZEN_LLDB_SECONDS
        if self._heartbeat.seconds(last_heard) > limit:
            raise _hung("lldb")
        unanswered = self._server.seconds(state.requests)
        idle = self._work.seconds((self._relay.last_heard, self._messages))
        if state.running:
            return
        if state.pending is not None and unanswered > _SILENT_SERVER_SECONDS:
            self._relay.close()  # it would not answer a detach either
            raise _hung("lldb-server")
        if idle > _IDLE_LLDB_SECONDS:
            raise _hung("lldb")


def _hung(who: str) -> DbgctlError:
    return DbgctlError(
        f"{who} stopped answering, and was ended.",
        f"Try again, or name another with --{who}. The bundle has its log.",
    )
