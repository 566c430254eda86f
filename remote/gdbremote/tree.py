"""Runs a program and all its descendants under one lldb-server, and lends one at a time to lldb.

lldb follows one side of a fork. lldb-server can hold any number of processes, so the others are
resumed from here, with no breakpoints, and stop only at a fork, an exec or a fault.
"""

from __future__ import annotations

import posixpath
import re
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from lldbscripts.linux.signals import CRASH_SIGNALS, SIGTRAP, survives
from lldbscripts.protocol.messages import Launch
from remote.devices.base import decode, encode
from remote.gdbremote.packets import unescape
from remote.gdbremote.shared_server import SharedServer
from remote.gdbremote.signals import pass_signals, restore_sigpipe
from remote.gdbremote.state import Ending, parse_ending
from remote.gdbremote.stops import Stop, parse_stop, threads_of

# The server turns these on only in the processes that it has when it is told of them
# (GDBRemoteCommunicationServerLLGS::HandleFeatures), so it is told again after each fork.
# It overlooks the first of the list.
_FEATURES = b"qSupported:swbreak+;multiprocess+;fork-events+;vfork-events+"
_FORKS = (b"fork", b"vfork")
_STATUS_SIZE = 0x2000


class Lineage(NamedTuple):
    """Names the same process in each run: which child of which child, after how many execs."""

    births: tuple[int, ...] = ()
    execs: int = 0


@dataclass
class Member:
    """One process of the tree."""

    pid: int
    lineage: Lineage
    executable: str
    children: int = 0
    stop: bytes = b""  # the reply that told of its last stop
    ending: Ending | None = None
    fatal: bytes = b""  # the stop, if it was at a fault that has no handler
    handled: int | None = None  # a fault that went to its handler while lldb did not have it

    @property
    def name(self) -> str:
        """The base name of its program."""
        return posixpath.basename(self.executable)


class LaunchError(Exception):
    """The server would not start the program. The message is its own."""


class ProcessTree:
    """Keeps a tree running. It holds a process that `wanted` asks for, and the first that crashes.

    `wanted` is asked at each process's birth and after each exec, while no other is lent.
    """

    def __init__(self, server: SharedServer, wanted: Callable[[Member], bool]) -> None:
        self.server = server
        self.members: dict[int, Member] = {}
        self.lent: Member | None = None
        self.crashed: Member | None = None
        self.lost = False  # the server has gone, and all that it said has been taken in
        self.changed = threading.Event()
        self._wanted = wanted
        self._awaited: Member | None = None

    @property
    def root(self) -> Member:
        """The program that was launched."""
        return next(iter(self.members.values()))

    @property
    def alive(self) -> list[Member]:
        """The processes that have not ended, oldest first."""
        return [member for member in list(self.members.values()) if member.ending is None]

    def launch(self, launch: Launch, arch: str) -> None:
        """Start the program, and from then on follow it in the background. Raises LaunchError."""
        reply = next(iter(self.server.ask([_FEATURES, *_launch_requests(launch)])[::-1]), b"")
        if not (stop := parse_stop(reply)):
            raise LaunchError(decode(_unhex(reply.partition(b";")[2])) or "no reason was given")
        restore_sigpipe(self.server.ask, stop, arch)
        self._admit(Member(stop.pid, Lineage(execs=1), self._executable(stop.pid), stop=reply))
        threading.Thread(target=self._follow, daemon=True).start()

    def hold(self, member: Member) -> None:
        """Stop a running process, so that it becomes `lent`."""
        self._wanted, self.lent = (lambda _: False), None
        self._awaited = member
        self.server.interrupt(member.pid)

    def connect(self, member: Member) -> socket.socket:
        """Return a connection on which lldb can attach to a process that is held."""
        return self.server.lend(member.stop)

    def _follow(self) -> None:
        for event in iter(self.server.events.get, None):
            member = self.members[event.pid]
            if event.forked:
                self._forked(member, event.forked)
            elif ending := parse_ending(event.reply):
                member.ending = ending
                self.lent = None if self.lent is member else self.lent
            elif stop := parse_stop(event.reply):
                member.stop = event.reply
                self._stopped(member, stop, event.lent)
            self.changed.set()
        self.lost = True
        self.changed.set()

    def _stopped(self, member: Member, stop: Stop, lent: bool) -> None:
        if stop.fields.get(b"reason") == b"exec":
            member.lineage = member.lineage._replace(execs=member.lineage.execs + 1)
            member.executable = self._executable(member.pid)
            return None if lent else self._offer(member)
        if lent:  # lldb may lose it to a kill before it has judged the stop
            self._record_faults(member, {stop.signal} - {SIGTRAP})
            return None
        signals = {}
        for thread in self._threads(stop):
            reason = thread.fields.get(b"reason")
            if reason in _FORKS:
                self._forked(member, int(thread.fields[reason][1:].partition(b".")[0], 16))
            elif reason in (b"signal", b"breakpoint"):
                signals[thread.tid] = thread.signal
        if self._record_faults(member, set(signals.values())):
            self.crashed = self.crashed or member
        elif member is self._awaited:
            self.lent = member
        else:
            self.server.resume(stop.pid, stop.resume_with(signals) + b";c:p%x.-1" % stop.pid)
        return None

    def _threads(self, stop: Stop) -> list[Stop]:
        """Return why each thread of a stopped process stands."""
        listed = threads_of(stop.pid, b"".join(self.server.ask([b"qfThreadInfo"])))
        asked = [b"qThreadStopInfo%x" % tid for tid in listed if tid != stop.tid]
        replies = self.server.ask([b"Hg" + stop.thread(), *asked]) if asked else []
        return [stop, *filter(None, map(parse_stop, replies))]

    def _forked(self, parent: Member, pid: int) -> None:
        parent.children += 1
        lineage = Lineage((*parent.lineage.births, parent.children))
        self.members.pop(pid, None)  # an earlier owner of the pid
        self._admit(Member(pid, lineage, parent.executable))

    def _admit(self, member: Member) -> None:
        self.members[member.pid] = member
        select = b"Hgp%x.%x" % (member.pid, member.pid)
        replies = self.server.ask([_FEATURES, select, pass_signals(but=CRASH_SIGNALS), b"?"])
        member.stop = member.stop or b"".join(replies[-1:])
        self._offer(member)

    def _offer(self, member: Member) -> None:
        if self.lent is None and self.crashed is None and self._wanted(member):
            self.lent = member
        else:
            self.server.resume(member.pid, b"vCont;c:p%x.-1" % member.pid)

    def _record_faults(self, member: Member, signals: set[int]) -> bool:
        """Set `fatal` or `handled`, unless it has been killed since. Return whether it is fatal."""
        faults = signals.intersection(CRASH_SIGNALS)
        status = self._read(f"/proc/{member.pid}/status") if faults else b""
        if status and any(not survives(status, number) for number in faults):
            member.fatal = member.stop
            return True
        if status and member is not self.lent:
            member.handled = min(faults)
        return False

    def _read(self, path: str) -> bytes:
        (opened,) = self.server.ask([b"vFile:open:%s,0,0" % _hex(path)]) or [b""]
        if not re.fullmatch(rb"F[0-9a-f]+", opened):
            return b""
        read = b"vFile:pread:%s,%x,0" % (opened[1:], _STATUS_SIZE)
        replies = self.server.ask([read, b"vFile:close:" + opened[1:]])
        return unescape(b"".join(replies[:1]).partition(b";")[2])

    def _executable(self, pid: int) -> str:
        described = b"".join(self.server.ask([b"qProcessInfoPID:%d" % pid]))
        name = re.search(rb";name:([0-9a-f]*);", described)
        return decode(_unhex(name[1])) if name else ""


def _launch_requests(launch: Launch) -> list[bytes]:
    command = (launch["executable"], *launch["args"])
    return [
        *(b"QThreadSuffixSupported", b"QEnableErrorStrings"),
        b"QSetSTDIN:" + _hex(launch["stdin"]),
        b"QSetSTDOUT:" + _hex(launch["stdout"]),
        b"QSetSTDERR:" + _hex(launch["stderr"]),
        b"QSetWorkingDir:" + _hex(launch["cwd"]),
        b"QSetDisableASLR:%d" % (not launch["aslr"]),
        *(b"QEnvironmentHexEncoded:" + _hex(f"{k}={v}") for k, v in launch["env"].items()),
        b";".join([b"vRun", *map(_hex, command)]),
    ]


def _hex(text: str) -> bytes:
    return encode(text).hex().encode()


def _unhex(digits: bytes) -> bytes:
    with suppress(ValueError):
        return bytes.fromhex(digits.decode())
    return b""
