"""adb's file transfer protocol (docs/dev/sync.md), with 64-bit sizes and the reason for a failure.

adbutils' own sends 4 KiB at a time, drops that reason, and miscounts from 4 GiB.
"""

from __future__ import annotations

import socket
import stat
import struct
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import BinaryIO

from remote.devices.adb_server import RequestError, read_exactly
from remote.devices.base import Sink, encode
from remote.devices.transfer import Meter

_HEADER = struct.Struct("<4sI")
_STAT_V2 = struct.Struct("<4sI32xQ24x")  # id, error, size
_LARGEST_CHUNK = 64 * 1024
_MOST_IN_FLIGHT = 16 << 20


def send_file(
    link: socket.socket,
    file: BinaryIO,
    target: PurePosixPath,
    mode: int,
    mtime: int,
    meter: Meter,
    catch_up: Callable[[], None],
) -> None:
    """Write `file` to `target`. Raises RequestError with adbd's reason, or OSError.

    An adb server can take data faster than the device does, and hold gigabytes of it. So
    `catch_up` is called now and then, to wait until the device has what was sent.
    """
    _send(link, b"SEND", encode(f"{target},{stat.S_IFREG | mode}"))
    try:
        while data := file.read(_LARGEST_CHUNK):
            _send(link, b"DATA", data)
            meter.advance(len(data))
            if meter.done % _MOST_IN_FLIGHT < len(data):
                catch_up()
        link.sendall(_HEADER.pack(b"DONE", mtime & 0xFFFFFFFF))
    except ConnectionError:
        _receive(link)  # adbd may have said why before it hung up
        raise
    _receive(link)


def file_size(link: socket.socket, path: PurePosixPath) -> int:
    """Return the size of `path`, or 0 if it is unknown. It needs adbd's `stat_v2` feature."""
    _send(link, b"STA2", encode(str(path)))
    _, error, size = _STAT_V2.unpack(read_exactly(link, _STAT_V2.size))
    return 0 if error else int(size)


def receive_file(link: socket.socket, path: PurePosixPath, sink: Sink) -> None:
    """Give the bytes of `path` to `sink`. Raises RequestError with adbd's reason, or OSError."""
    _send(link, b"RECV", encode(str(path)))
    while (data := _receive(link)) is not None:
        sink(data)


def _send(link: socket.socket, kind: bytes, data: bytes) -> None:
    link.sendall(_HEADER.pack(kind, len(data)) + data)


def _receive(link: socket.socket) -> bytes | None:
    kind, length = _HEADER.unpack(read_exactly(link, _HEADER.size))
    if kind == b"FAIL":
        raise RequestError(read_exactly(link, length).decode("utf-8", "replace"))
    return read_exactly(link, length) if kind == b"DATA" else None
