"""Carries the gdb-remote protocol between lldb and lldb-server, and can take lldb's place.

lldb talks to a loopback port here, so no adb forward is ever made. Whatever becomes of lldb, the
relay still has the server's connection and knows every breakpoint, so it can detach cleanly.
"""

from __future__ import annotations

import socket
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress

from remote.gdbremote.breakpoint_backup import BreakpointBackup
from remote.gdbremote.cache import ReplyCache
from remote.gdbremote.children import ChildEndings
from remote.gdbremote.packets import ACK, INTERRUPT, frame, payload_of, read_items
from remote.gdbremote.quirks import (
    LaunchEscapes,
    with_one_stopped_thread,
    without_nameless_forks,
)
from remote.gdbremote.signals import held_signals, pass_signals, restore_sigpipe
from remote.gdbremote.state import EXEC, ProtocolState
from remote.gdbremote.stops import parse_stop
from remote.loopback import Listener, hang_up

_TIMEOUT = 15.0  # stopping hundreds of threads on a busy phone takes seconds
_SLOW_STOP_SECONDS = 0.5
# lldb-server only notes these, so they are sent in one go (GDBRemoteCommunicationServerCommon.cpp).
_LAUNCH_SETTINGS = (
    *(b"QEnvironment", b"QSetSTD", b"QSetWorkingDir:", b"QLaunchArch:"),
    *(b"QSetDisableASLR:", b"QSetDetachOnError:"),
)


class Relay:
    """One connection to lldb-server, lent to one lldb.

    With `hide_libraries` lldb is told that the process has none, and so asks about none.
    With `never_kill`, lldb's request to kill the process detaches from it.
    `backup` is for a process that must outlive even the server.
    `arch` is the CPU of a program that lldb is to launch.
    `force_stop` sends SIGSTOP to a pid, for when the server does not hear an interrupt.
    """

    def __init__(
        self,
        server: socket.socket,
        *,
        hide_libraries: bool = False,
        never_kill: bool = False,
        backup: BreakpointBackup | None = None,
        arch: str = "",
        children: ChildEndings | None = None,
        force_stop: Callable[[int], None] | None = None,
        trace: Callable[[str], None] | None = None,
    ) -> None:
        self.state = ProtocolState(trace)
        self.escapes = LaunchEscapes()
        self.lost = False  # the server's side has closed
        self.last_heard = time.monotonic()
        self.round_trips = 0
        self.client_gone = threading.Event()
        self._server = server
        self._client: socket.socket | None = None
        self._cache = ReplyCache(hide_libraries=hide_libraries)
        self._never_kill = never_kill
        self._backup = backup
        self._arch = arch
        self._children = children
        self._force_stop = force_stop
        self._interrupted_at: float | None = None  # when a stop was asked for that has not come
        self._lent = False
        self._taken_back = False
        self._carrying = False  # a request of lldb's is being seen to, perhaps with some of our own
        self._asking = False  # the next answer is the relay's own
        self._queued: deque[bytes] = deque()  # its further requests, sent ahead of that answer
        self._settings: list[bytes] = []
        self._replies: list[bytes] = []
        self._changed = threading.Condition()
        self._ending = threading.Lock()
        self._turn = threading.Lock()  # lldb's, or that of `ask_between`
        threading.Thread(target=self._from_server, daemon=True).start()

    def listen(self) -> int:
        """Start to listen for lldb, and return the port."""
        listener = Listener(guarded=False)

        def wait() -> None:
            client = listener.accept(self.client_gone.is_set)
            if client:
                self.lend(client)

        threading.Thread(target=wait, daemon=True).start()
        return listener.port

    def lend(self, client: socket.socket, before: Callable[[bytes], None] | None = None) -> None:
        """Carry an lldb's requests until it leaves, or the connection is taken back.

        Each request waits until `before` has seen it.
        """
        with self._changed:
            self._client, self._lent = client, not self._taken_back
            if self.lost:
                hang_up(client)
        for item in read_items(client):
            if before:
                before(payload_of(item) or b"")
            with self._turn:
                if not self._carry(item):
                    break
        self.client_gone.set()

    def request(self, payload: bytes, timeout: float = _TIMEOUT) -> bytes | None:
        """Send a request and return its answer, or None. Only for when lldb is asking nothing."""
        return next(iter(self._ask([payload], timeout)), None)

    def ask_between(self, batch: list[bytes]) -> list[bytes]:
        """Send requests between two of lldb's. Return their replies, or as many as came in time."""
        with self._turn, self._changed:
            return self._ask(batch) if self._settle(_TIMEOUT) else []

    def hasten_stop(self) -> None:
        """Stop the process with a signal, if an interrupt has had no effect for a while.

        lldb-server reads no request while threads start and end faster than it can note them
        (NativeProcessLinux::Manager::SigchldHandler). A signal is an event like theirs.
        """
        asked, pid = self._interrupted_at, self.state.pid
        if self._force_stop and pid and asked and time.monotonic() - asked > _SLOW_STOP_SECONDS:
            self._interrupted_at = None
            self._force_stop(pid)

    def await_ending(self) -> None:
        """Wait until the server has said how the process ended, or never will.

        It refuses to resume a process that exits under it, and tells of the exit a moment later.
        """
        with self._changed:
            self._changed.wait_for(lambda: self.state.ending or self.lost, _TIMEOUT)

    def detach(self) -> bool:
        """Remove the breakpoints and detach. Return whether the process is free, or has ended."""
        with self._ending:
            if self._take_back() and self.state.holds_process:
                threads = self.request(b"qfThreadInfo") if self.state.resumed else b""
                if threads is not None:
                    removals = self.state.removals(threads)
                    if len(self._ask(removals)) == len(removals) and self._deliver_last_signals():
                        self.request(b"D")
            return not self.state.holds_process

    def kill(self) -> None:
        """End the process."""
        with self._ending:
            if self._take_back() and self.state.holds_process:
                self.request(b"k")

    def abandon(self) -> None:
        """Hang up on a server that has missed an exec or an exit, after which no trap is left."""
        self.state.forget_breakpoints()
        if self._backup:
            self._backup.finish()
        self.close()

    def close(self) -> None:
        """Hang up on both sides."""
        self._taken_back = True
        self.client_gone.set()
        hang_up(self._server)
        hang_up(self._client)

    def _carry(self, item: bytes) -> bool:
        request = payload_of(item)
        if request is not None and self._never_kill and self.state.lets_go(request):
            self.detach()
            self._send(self._client, frame(b"X09" if request == b"k" else b"OK"))
            return False
        with self._changed:
            if not self._lent:
                return False
            self._carrying = True
            answer = self._answer(request) if request and not self.state.acks else None
            if answer is not None:
                self._send(self._client, frame(answer))
            elif request and self._children:
                self._pass_on(request, frame(self._children.rewrite(request)))
            else:
                self._pass_on(request, item)
            self._carrying = False
            self._changed.notify_all()
        return True

    def _answer(self, request: bytes) -> bytes | None:
        """Answer a request of lldb's. Or do what must go before it, and return None."""
        if (known := self._known(request)) is not None:
            return known
        if self.state.repeats(request):
            return b"OK"
        if request.startswith((b"vRun;", b"vAttach;")):
            return self._start(self.escapes.unescape(request))
        if request.startswith(b"D") and self.state.lets_go(request):
            return None if self._deliver_last_signals() else b"OK"
        if self._backup:
            self._backup.before(request, self.request)
        if self._children:
            self._children.before(request, self.state.stop, self._ask)
        self._ask(self.state.child_removals(request))
        return None

    def _start(self, request: bytes) -> bytes:
        """Launch or attach, undo what that did to the process's signals, and return the reply."""
        reply = next(iter(self._ask([request], None)), b"E01")
        stop = parse_stop(reply)
        if stop and request.startswith(b"vRun;"):
            restore_sigpipe(self._ask, stop, self._arch)
            self.state.resumed, self.state.stop = False, reply
        elif stop and (held := held_signals(self._ask, stop, after_attach=True)):
            reply = self._resume_briefly(stop.resume_with(held)) or reply
        return with_one_stopped_thread(reply)

    def _deliver_last_signals(self) -> bool:
        """Deliver the signals that a detach would drop. Return whether one is still needed."""
        while (stop := parse_stop(self.state.stop)) and (held := held_signals(self._ask, stop)):
            self._ask([pass_signals()])  # so that no new one is held
            if not self._resume_briefly(stop.resume_with(held)) or not self.state.holds_process:
                break
        return self.state.holds_process and self.state.pending is None

    def _resume_briefly(self, request: bytes) -> bytes | None:
        return next(iter(self._ask([request], then=INTERRUPT)), None)

    def _ask(
        self, batch: list[bytes], timeout: float | None = _TIMEOUT, then: bytes = b""
    ) -> list[bytes]:
        """Send requests in one go, and return their replies, or as many as came in time."""
        with self._changed:
            replies: list[bytes] = []
            self._replies = replies
            if batch:
                self._asking = True
                self._queued.extend(batch[1:])
                self._pass_on(batch[0], b"".join(map(frame, batch)) + then)
                self._changed.wait_for(lambda: not self._asking or self.lost, timeout)
            return replies

    def _known(self, request: bytes) -> bytes | None:
        if request.startswith(_LAUNCH_SETTINGS):
            self._settings.append(self.escapes.unescape(request))
            return b"OK"
        batch, self._settings = self._settings + self._cache.prefetch(request), []
        self._ask(batch, None)  # lldb's request must not get in among them, however long they take
        return self._cache.answer(request)

    def _pass_on(self, request: bytes | None, item: bytes) -> None:
        if request is not None:
            if self._backup and self.state.lets_go(request):
                self._backup.finish()
            self.state.asked(request)
            self.round_trips += 1
        elif item == INTERRUPT and self.state.running:
            self._interrupted_at = self._interrupted_at or time.monotonic()
        self._send(self._server, item)

    def _from_server(self) -> None:
        for item in read_items(self._server):
            reply = payload_of(item)
            with self._changed:
                self.last_heard = time.monotonic()
                lent = self._lent and not self._asking
                if reply is not None:
                    if self.state.acks and not lent:
                        self._send(self._server, ACK)
                    if self._backup and self.state.running and EXEC in reply:
                        self._backup.start_over()
                    request = self.state.pending or b""
                    told = without_nameless_forks(request, reply)
                    item = item if told == reply else frame(told)
                    if self._asking:
                        self._replies.append(reply)
                    self._asking, self._interrupted_at = False, None
                    self._cache.record(request, told)
                    self.state.answered(reply)
                    if self._queued:
                        self._asking = True
                        self.state.asked(self._queued.popleft())
                    self._changed.notify_all()
            if lent:
                self._send(self._client, item)
        with self._changed:
            self.lost = True
            self._changed.notify_all()
            if self._lent:
                hang_up(self._client)

    def _take_back(self) -> bool:
        """Cut lldb off and stop the process. Return whether the server is ready for a request."""
        with self._changed:
            self._lent, self._taken_back = False, True
            if not self._changed.wait_for(lambda: not self._carrying or self.lost, _TIMEOUT):
                return False
            if self.state.running:
                self._pass_on(None, INTERRUPT)
            if self._settle(_SLOW_STOP_SECONDS):
                return True
        self.hasten_stop()
        with self._changed:
            return self._settle(_TIMEOUT)

    def _settle(self, timeout: float) -> bool:
        self._changed.wait_for(lambda: self.state.pending is None or self.lost, timeout)
        return self.state.pending is None

    @staticmethod
    def _send(connection: socket.socket | None, data: bytes) -> None:
        with suppress(OSError):  # its reader notices the loss
            if connection is not None:
                connection.sendall(data)
