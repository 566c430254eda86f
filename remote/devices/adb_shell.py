"""One command under adb's shell protocol, version 2: separate streams and a real exit status."""

from __future__ import annotations

import math
import socket
import struct
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from remote.devices.base import Job, Result, Sink
from remote.errors import LinkError

# The packet kinds of adb's shell_protocol.h.
_STDIN, _STDOUT, _STDERR, _EXIT, _CLOSE_STDIN = range(5)
_HEADER = struct.Struct("<BI")
_LARGEST_INPUT = 4000  # the oldest adbd with this protocol reads into 4 KiB
_QUIET = 5.0  # seconds of silence after which the link is checked


class OverdueError(Exception):
    """The command did not end by its deadline."""


class ShellStream(Job):
    """A running command. Silence makes it check the link, so it never waits on a dead one."""

    def __init__(self, link: socket.socket, check_link: Callable[[], None]) -> None:
        self._link = link
        self._check_link = check_link
        self._pending = bytearray()
        self._ended = False
        link.settimeout(_QUIET)

    def finish(self, sink: Sink, stdin: bytes, timeout: float) -> Result:
        """Return how the command ended. Raises OverdueError, LinkError or ConnectionError."""
        deadline = time.monotonic() + timeout
        self._link.settimeout(max(min(timeout, _QUIET), 0.01))
        if len(stdin) <= _LARGEST_INPUT:
            self._feed(stdin, deadline)
        else:  # a command that writes while it reads would otherwise block us both
            threading.Thread(target=self._feed, args=(stdin, deadline), daemon=True).start()
        errors = bytearray()
        while True:
            kind, data = self._next_packet(deadline)
            if kind == _EXIT:
                return Result(data[0], b"", bytes(errors))
            (sink if kind == _STDOUT else errors.extend)(data)

    def read(self) -> bytes:
        with suppress(OSError, LinkError):
            while not self._ended:
                kind, data = self._next_packet(math.inf)
                self._ended = kind == _EXIT
                if data and not self._ended:
                    return data
        self._ended = True
        return b""

    def write(self, data: bytes) -> None:
        self._send(_packets(data), time.monotonic() + _QUIET)

    def close(self) -> None:
        self._ended = True
        with suppress(OSError):
            self._link.shutdown(socket.SHUT_RDWR)
        self._link.close()

    def _feed(self, data: bytes, deadline: float) -> None:
        self._send(_packets(data) + _HEADER.pack(_CLOSE_STDIN, 0), deadline)

    def _send(self, data: bytes, deadline: float) -> None:
        left = memoryview(data)
        with suppress(OSError):  # the reader reports a broken link
            while left and time.monotonic() < deadline:
                with suppress(TimeoutError):
                    left = left[self._link.send(left) :]

    def _next_packet(self, deadline: float) -> tuple[int, bytes]:
        self._fill(_HEADER.size, deadline)
        kind, length = _HEADER.unpack_from(self._pending)
        end = _HEADER.size + length
        self._fill(end, deadline)
        data = bytes(self._pending[_HEADER.size : end])
        del self._pending[:end]
        return kind, data

    def _fill(self, count: int, deadline: float) -> None:
        while len(self._pending) < count:
            if time.monotonic() > deadline:
                raise OverdueError
            try:
                chunk = self._link.recv(1 << 18)
            except TimeoutError:
                self._check_link()
                continue
            if not chunk:
                raise ConnectionError("the connection was closed")
            self._pending += chunk


def _packets(data: bytes) -> bytes:
    chunks = (data[at : at + _LARGEST_INPUT] for at in range(0, len(data), _LARGEST_INPUT))
    return b"".join(_HEADER.pack(_STDIN, len(chunk)) + chunk for chunk in chunks)
