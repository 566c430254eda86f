"""What a gdb-remote conversation has done to the process, so that it can be undone without lldb."""

from __future__ import annotations

import re
import time
from collections.abc import Callable
from typing import NamedTuple

_TRACED = 100
_RESUMES = re.compile(rb"vCont;|[cs]$|[CS][0-9a-f]{2}")
_THREAD = re.compile(rb"thread:(p[0-9a-f]+\.[0-9a-f]+);")
_FORK = re.compile(rb"[;:]v?fork:(p([0-9a-f]+)\.[0-9a-f]+);")
_END = re.compile(rb"([WX])([0-9a-f]{2})(?:;|$)")


class Ending(NamedTuple):
    """How a process ended. lldb itself does not tell a signal from an exit status."""

    signalled: bool
    number: int


class Ledger:
    """Follows both directions of the conversation. `trace` is told of every packet."""

    def __init__(self, trace: Callable[[str], None] | None = None) -> None:
        self._trace = trace
        self.acks = True
        self.pending: bytes | None = None  # the request that has no answer yet
        self.asked_at = 0.0
        self.holds_process = False
        self.killed_by_request = False
        self.resumed = False
        self.ending: Ending | None = None
        self.requests = 0
        self._points: set[bytes] = set()  # breakpoints and watchpoints, less their Z
        self._thread: bytes | None = None
        self._children: dict[bytes, bytes] = {}  # forked, and not yet let go: their threads by pid
        self._in_child = False

    @property
    def running(self) -> bool:
        """Whether the process runs, so that the server hears nothing but an interrupt."""
        return self.pending is not None and _RESUMES.match(self.pending) is not None

    @property
    def has_breakpoints(self) -> bool:
        """Whether the process's code has been changed."""
        return bool(self._points)

    def asked(self, request: bytes) -> None:
        """Note a packet to the server."""
        if self._trace:
            self._trace(f"> {request[:_TRACED]!r}")
        self.pending, self.asked_at = request, time.monotonic()
        self.killed_by_request = self.killed_by_request or request.startswith((b"k", b"vKill"))
        self.requests += 1
        self.resumed = self.resumed or self.running
        if request.startswith(b"Z"):
            self._points.add(request[1:])
        elif request.startswith(b"Hgp"):
            self._in_child = request[3:].partition(b".")[0] in self._children

    def answered(self, reply: bytes) -> None:
        """Note a packet from the server."""
        if self._trace:
            self._trace(f"< {reply[:_TRACED]!r} ({len(reply)} bytes)")
        request = self.pending or b""
        if self.running and reply.startswith(b"O") and reply != b"OK":
            return  # the program's output
        if self.running or request.startswith((b"vAttach", b"vRun", b"?", b"k", b"vKill")):
            self._stopped(reply)
        elif reply == b"OK":
            self._agreed(request)
        self.pending = None

    def undoing(self) -> list[bytes]:
        """Return the requests that take out every breakpoint, and then detach."""
        removals = [b"z" + point for point in sorted(self._points)]
        requests = []
        for thread in self._children.values():
            requests += [b"Hg" + thread, *removals]
        if self._thread and (self._children or self._in_child):
            requests.append(b"Hg" + self._thread)
        return [*requests, *removals, b"D"]

    def lets_go(self, request: bytes) -> bool:
        """Return whether a request kills or detaches the process itself, and not a child."""
        if request.startswith(b"D;"):
            return request[2:].lstrip(b"0") not in self._children
        return request in (b"k", b"D", b"D1") or request.startswith(b"vKill")

    def _stopped(self, reply: bytes) -> None:
        if ended := _END.match(reply):
            self.ending = Ending(ended[1] == b"X", int(ended[2], 16))
            self.holds_process = False
        elif reply.startswith((b"T", b"S")):
            self.holds_process = True
            if thread := _THREAD.search(reply):
                self._thread = thread[1]
            if fork := _FORK.search(reply):
                self._children[fork[2]] = fork[1]

    def _agreed(self, request: bytes) -> None:
        if request == b"QStartNoAckMode":
            self.acks = False
        elif request == b"qLaunchSuccess":
            self.holds_process = True
        elif request.startswith(b"z") and not self._in_child:
            self._points.discard(request[1:])
        elif self.lets_go(request):
            self.holds_process = False
        elif request.startswith(b"D;"):
            del self._children[request[2:].lstrip(b"0")]
