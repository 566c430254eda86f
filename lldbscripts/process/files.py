"""Files on the machine where the process runs, such as those under /proc."""

from __future__ import annotations

import re
from typing import Protocol

import lldb

from .commands import send_packet

_CHUNK = 0x10000
_LIMIT = 16 << 20


class Files(Protocol):
    """A way to read the device's files."""

    def read(self, path: str) -> bytes | None:
        """Return a file's contents, or None."""

    def size(self, path: str) -> int | None:
        """Return a file's size, or None."""


class PacketFiles:
    """Text files, read through lldb-server. lldb cuts an answer at a NUL, so no binary ones."""

    def __init__(self, target: lldb.SBTarget) -> None:
        self._target = target

    def read(self, path: str) -> bytes | None:
        """Return a text file's contents, or None."""
        descriptor, _ = self._ask(f"open:{path.encode(errors='surrogateescape').hex()},0,0")
        if descriptor is None:
            return None
        try:
            data = b""
            while len(data) < _LIMIT:
                count, chunk = self._ask(f"pread:{descriptor:x},{_CHUNK:x},{len(data):x}")
                if count != len(chunk):
                    return None
                if not chunk:
                    break
                data += chunk
            return data
        finally:
            self._ask(f"close:{descriptor:x}")

    def size(self, path: str) -> int | None:
        """Return a file's size, or None."""
        size, _ = self._ask(f"size:{path.encode(errors='surrogateescape').hex()}")
        return size if size != 2**64 - 1 else None

    def _ask(self, request: str) -> tuple[int | None, bytes]:
        answer = send_packet(self._target, f"vFile:{request}") or ""
        match = re.fullmatch(r"F([0-9a-f]+)(?:;(.*))?", answer, re.DOTALL)
        if not match:
            return None, b""
        return int(match[1], 16), (match[2] or "").encode(errors="surrogateescape")
