"""The adb server: where it is, and its requests (adb's docs/dev/services.md).

adbutils supplies the adb program, but does not carry the traffic: it starts a local server after
any failed connection, even to a remote one, and importing it costs more than a warm deploy.
"""

from __future__ import annotations

import os
import socket
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass

from remote.devices.base import encode
from remote.errors import DbgctlError, LinkError, UsageError
from remote.plan import Connection

_DEFAULT_PORT = 5037
_LOOPBACK = "127.0.0.1"
_PATIENCE = 10.0


class RequestError(Exception):
    """The adb server, or adbd behind it, answered FAIL. The message is its reason."""


@dataclass(frozen=True)
class AdbServer:
    """The address of an adb server. With no `port`, `host` is the path of a Unix socket."""

    host: str
    port: int | None

    def __str__(self) -> str:
        return self.host if self.port is None else f"{self.host}:{self.port}"

    def dial(self, timeout: float) -> socket.socket:
        """Return a new connection, with `timeout` set on it. Raises OSError."""
        if self.port is not None:
            link = socket.create_connection((self.host, self.port), timeout)
            link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return link
        link = socket.socket(getattr(socket, "AF_UNIX", socket.AF_INET))  # Windows has none
        try:
            link.settimeout(timeout)
            link.connect(self.host)
        except OSError:
            link.close()
            raise
        return link

    def ask(self, question: str) -> str:
        """Return the server's answer to a `host:` request. Raises LinkError."""
        try:
            with self.dial(_PATIENCE) as link:
                request(link, question)
                return _read_block(link)
        except (OSError, RequestError) as error:
            raise LinkError(
                f"no answer from the adb server at {self}: {reason(error)}.",
                "Check that `adb devices` works, and -H, -P and ADB_SERVER_SOCKET if you use them.",
            ) from error

    def ensure_running(self) -> None:
        """Start the server if it belongs on this computer and is not running, as adb does."""
        if self.port is None or self.host not in (_LOOPBACK, "::1"):
            return
        try:
            self.dial(_PATIENCE).close()
        except OSError:
            _start_server(self.port)


def locate_server(connection: Connection, environ: Mapping[str, str] = os.environ) -> AdbServer:
    """Return the server that -H and -P name, or else the one that adb itself would use."""
    spec = environ.get("ADB_SERVER_SOCKET")
    if spec and connection.adb_host is None and connection.adb_port is None:
        return _parse_socket(spec)
    host = (
        connection.adb_host
        or environ.get("ANDROID_ADB_SERVER_ADDRESS")
        or environ.get("ANDROID_ADB_SERVER_HOST")  # adbutils' name for it
    )
    if connection.adb_port is not None:
        return _tcp(host, str(connection.adb_port), "-P")
    port = environ.get("ANDROID_ADB_SERVER_PORT") or str(_DEFAULT_PORT)
    return _tcp(host, port, "ANDROID_ADB_SERVER_PORT")


def _parse_socket(spec: str) -> AdbServer:
    kind, _, address = spec.partition(":")
    if kind == "tcp":
        host, _, port = address.rpartition(":")
        return _tcp(host, port, "ADB_SERVER_SOCKET")
    if kind in ("localfilesystem", "local") and address and hasattr(socket, "AF_UNIX"):
        return AdbServer(address, None)
    raise UsageError(
        f"cannot use ADB_SERVER_SOCKET={spec}.",
        "Give it as tcp:HOST:PORT, tcp:PORT or localfilesystem:PATH.",
    )


def _tcp(host: str | None, port: str, source: str) -> AdbServer:
    if not (port.isdecimal() and 0 < int(port) < 65536):
        raise UsageError(f"{source} gives {port!r} as the adb port.", "Use 1 to 65535.")
    return AdbServer(_LOOPBACK if not host or host == "localhost" else host.strip("[]"), int(port))


def _start_server(port: int) -> None:
    import adbutils

    remedy = "Install Android's platform-tools and put adb on PATH, or use --device local."
    try:
        command = [adbutils.adb_path(), "-L", f"tcp:{port}", "start-server"]
        quiet = subprocess.DEVNULL
        subprocess.run(command, stdin=quiet, stdout=quiet, stderr=quiet, timeout=30, check=True)
    except (adbutils.AdbError, OSError, subprocess.SubprocessError) as error:
        raise DbgctlError(f"no device: cannot start an adb server: {error}", remedy) from error


def request(link: socket.socket, service: str) -> None:
    """Ask for a service on `link`. Raises RequestError if it is refused, or OSError."""
    name = encode(service)
    if len(name) > 0xFFFF:
        raise DbgctlError("a device command is too long for adb.", "Put it in a script file.")
    link.sendall(b"%04x%s" % (len(name), name))
    status = read_exactly(link, 4)
    if status == b"FAIL":
        raise RequestError(_read_block(link))
    if status != b"OKAY":
        raise ConnectionError("it does not speak adb's protocol")


def read_exactly(link: socket.socket, count: int) -> bytes:
    """Return the next `count` bytes. Raises OSError if they do not come."""
    data = bytearray()
    while len(data) < count:
        chunk = link.recv(min(count - len(data), 1 << 20))
        if not chunk:
            raise ConnectionError("the connection was closed")
        data += chunk
    return bytes(data)


def reason(error: Exception) -> str:
    """Return why a request failed, in one line with no error number."""
    return str(getattr(error, "strerror", None) or error).partition("\n")[0].rstrip(".")


def _read_block(link: socket.socket) -> str:
    try:
        length = int(read_exactly(link, 4), 16)
    except ValueError:
        raise ConnectionError("it does not speak adb's protocol") from None
    return read_exactly(link, length).decode("utf-8", "replace")
