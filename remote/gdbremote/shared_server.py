"""One connection to lldb-server, shared by several running processes and one lldb.

The server answers requests in order even while processes run, and tells of each stop when it
comes, with its pid (GDBRemoteCommunicationServerLLGS.cpp). lldb is shown one process alone.
"""

from __future__ import annotations

import queue
import re
import socket
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from remote.gdbremote.packets import ACK, INTERRUPT, frame, payload_of, read_items
from remote.gdbremote.stops import parse_stop, threads_of
from remote.loopback import hang_up

_TIMEOUT = 30.0
_KILL_TIMEOUT = 3.0
_EVENT = re.compile(rb"T[0-9a-f]{2}thread:p([0-9a-f]+)\.|[WX][0-9a-f]{2};process:([0-9a-f]+)$")
# A resume has a reply only if it fails. This follows each, so that the next reply can be placed.
_ECHO = b"qEcho:resumed"
# What lldb-server says while it has no process.
_BEFORE_ATTACH = {b"qProcessInfo": b"E44", b"qC": b"E44", b"qfThreadInfo": b"OK"}
# The lists in a stop reply would be those of the server's current process, and with none it crashes
# (SendStopReplyPacketForThread).
_BEFORE_ATTACH[b"QListThreadsInStopReply"] = b""

_Receiver = Callable[[bytes], None]


def _drop(reply: bytes) -> None:
    """Ignore a reply."""


def _if_selected(selection: bytes, reply: bytes) -> bytes:
    """Return a reply, or the error of the `Hg` that should have chosen its process."""
    return reply if selection == b"OK" else selection


class Event(NamedTuple):
    """A process's stop or end, or a child of the lent process that lldb has let go."""

    pid: int
    reply: bytes = b""
    lent: bool = False  # lldb sees to it
    forked: int | None = None


class SharedServer:
    """Sorts the server's packets into replies and `events`, which end with None."""

    def __init__(self, server: socket.socket, trace: Callable[[str], None] | None = None) -> None:
        self.events: queue.Queue[Event | None] = queue.Queue()
        self.lost = False
        self.last_heard = time.monotonic()
        self.running: set[int] = set()
        self._server = server
        self._trace = trace
        self._expected: deque[tuple[bytes, _Receiver]] = deque()  # each request that has no reply
        self._sending = threading.Lock()
        self._loan: _Loan | None = None
        threading.Thread(target=self._from_server, daemon=True).start()
        self.ask([b"QStartNoAckMode"])
        self._write(ACK)

    def ask(self, batch: list[bytes], timeout: float = _TIMEOUT) -> list[bytes]:
        """Send requests in one go, and return their replies. A resume's reply is the next stop."""
        inbox: queue.Queue[bytes] = queue.Queue()
        self.send([(request, inbox.put) for request in batch])
        replies: list[bytes] = []
        deadline = time.monotonic() + timeout
        while len(replies) < len(batch) and not self.lost and time.monotonic() < deadline:
            with suppress(queue.Empty):
                replies.append(inbox.get(timeout=0.1))
        return replies

    def resume(self, pid: int, request: bytes, on_error: _Receiver = _drop) -> None:
        """Send a request that resumes a process. Its next stop is an event."""
        self.running.add(pid)
        self.send([(_ECHO, on_error)], before=frame(request))

    def interrupt(self, pid: int) -> None:
        """Ask for a stop of a running process."""
        self.send([(b"Hcp%x.-1" % pid, _drop), (_ECHO, _drop)], between=INTERRUPT)

    def lend(self, stop_reply: bytes) -> socket.socket:
        """Return a connection to what seems a server of its own for one stopped process."""
        near, far = socket.socketpair()
        self._loan = _Loan(self, near, stop_reply)
        if self.lost:
            self._loan.close()
        return far

    def close(self, *, kill: bool) -> None:
        """Hang up, after killing every process that the server has if it can still hear."""
        if kill:
            self.send([], before=frame(b"k"))
            self.ask([b"qHostInfo"], _KILL_TIMEOUT)  # its answer shows that the first has arrived
        hang_up(self._server)

    def send(
        self, batch: list[tuple[bytes, _Receiver]], before: bytes = b"", between: bytes = b""
    ) -> None:
        """Send requests in one write. Each reply goes to the receiver beside its request."""
        data = before + between.join(frame(request) for request, _ in batch)
        with self._sending:
            if self._trace:
                self._trace(f">> {data[:200]!r}")
            self._expected.extend(batch)
            self._write(data)

    def _write(self, data: bytes) -> None:
        with suppress(OSError):  # the reader notices the loss
            self._server.sendall(data)

    def _from_server(self) -> None:
        for reply in (r for r in map(payload_of, read_items(self._server)) if r is not None):
            self.last_heard = time.monotonic()
            if self._trace:
                self._trace(f"<< {reply[:100]!r}")
            about = _EVENT.match(reply)
            if about and (about[2] or int(about[1], 16) in self.running):
                self._happened(int(about[1] or about[2], 16), reply)
            elif self._expected and self._expected[0][0] == _ECHO != reply:
                self._expected[0][1](reply)
            elif self._expected:
                receiver = self._expected.popleft()[1]
                if reply != _ECHO:
                    receiver(reply)
        self.lost = True
        self.events.put(None)
        if self._loan:
            self._loan.close()

    def _happened(self, pid: int, reply: bytes) -> None:
        self.running.discard(pid)
        loan = self._loan if self._loan and self._loan.pid == pid else None
        self.events.put(Event(pid, reply, lent=loan is not None))
        if loan:
            loan.stopped(reply)


class _Loan:
    """Plays lldb-server for one process. The children that lldb lets go stay with the server."""

    def __init__(self, server: SharedServer, client: socket.socket, stop_reply: bytes) -> None:
        stop = parse_stop(stop_reply)
        assert stop is not None
        self.pid = stop.pid
        self._server = server
        self._client = client
        self._thread = stop.thread()
        self._ended = False
        # Told of an exec, lldb would drop the target that it has just made.
        self._first_stop: bytes | None = stop_reply.replace(b";reason:exec;", b";reason:signal;")
        threading.Thread(target=self._from_client, daemon=True).start()

    def stopped(self, reply: bytes) -> None:
        """Pass on a stop of the process with the list of its threads, or its end.

        lldb would ask for the list itself. If it is cut off just then, it has no thread at all and
        overflows its stack (Process::UpdateThreadListIfNeeded, ThreadPlanStackMap::Update).
        """
        stop = parse_stop(reply)
        if stop is None:
            self._ended = True
            self._reply(reply)
            return

        def pass_on(listing: bytes) -> None:
            threads = b",".join(b"%x" % tid for tid in threads_of(self.pid, listing) or [stop.tid])
            if not self._ended:
                self._reply(reply + b"threads:%s;" % threads)

        self._thread = stop.thread()
        self._server.send([(b"qfThreadInfo", pass_on)])

    def close(self) -> None:
        """Hang up on lldb."""
        hang_up(self._client)

    def _from_client(self) -> None:
        for item in read_items(self._client):
            if item == INTERRUPT:
                self._server.interrupt(self.pid)
            elif (request := payload_of(item)) is not None:
                self._carry(request)
        self._client.close()

    def _carry(self, request: bytes) -> None:
        if request == b"QStartNoAckMode":
            self._reply(b"OK", ACK)
        elif self._first_stop and request in _BEFORE_ATTACH:
            answer = _BEFORE_ATTACH[request]  # in its turn, since these come among others
            self._server.send([(b"qEcho:", lambda _: self._reply(answer))])
        elif self._first_stop and request.startswith(b"vAttach;"):
            reply, self._first_stop = self._first_stop, None
            self._server.send([(self._select, lambda how: self._reply(_if_selected(how, reply)))])
        elif request.startswith(b"vCont;"):
            self._server.resume(self.pid, request, self._refused)
        elif request.startswith((b"k", b"vKill")):
            self._reply(b"X09;process:%x" % self.pid)  # it stands still, and ends with the tree
        elif request.startswith(b"D;") and (child := int(request[2:], 16)) != self.pid:
            self._server.events.put(Event(self.pid, forked=child))
            self._reply(b"OK")
        else:
            self._forward(b"D;%x" % self.pid if request == b"D" else request)

    def _forward(self, request: bytes) -> None:
        # The server reads and writes memory through its current thread, and any process's stop
        # changes that (SendStopReasonForState). So each request goes with its own choice.
        # If that fails, as it does once the process has been killed, the request reaches another.
        if request.startswith(b"Hg"):
            process = b"" if request.startswith(b"Hgp") else self._thread.partition(b".")[0] + b"."
            self._thread, request = process + request[2:], b""
        receiver = self._own_threads if request == b"qfThreadInfo" else self._reply
        if self._ended or not request:
            self._server.send([(self._select, receiver)])
            return
        chosen: list[bytes] = []

        def answered(reply: bytes) -> None:
            receiver(_if_selected(chosen[0], reply))

        self._server.send([(self._select, chosen.append), (request, answered)])

    @property
    def _select(self) -> bytes:
        return b"Hg" + self._thread

    def _own_threads(self, reply: bytes) -> None:
        own = [b"p%x.%x" % (self.pid, tid) for tid in threads_of(self.pid, reply)]
        self._reply(b"m" + b",".join(own) if own else b"OK")

    def _refused(self, error: bytes) -> None:
        self._server.running.discard(self.pid)
        self._reply(error)

    def _reply(self, reply: bytes, before: bytes = b"") -> None:
        with suppress(OSError):
            self._client.sendall(before + frame(reply))
