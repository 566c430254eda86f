"""The adb server: where it is, and adbutils' connections to it.

Only this module imports adbutils. That is slow, so import it only where adb is needed.
"""

import os
import shutil
import socket
import subprocess
import sys
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass

from remote.devices.base import encode
from remote.errors import DbgctlError, LinkError, UsageError
from remote.host import Host, sdks
from remote.plan import Connection

# adbutils/__init__.py calls int() on this variable, even if it is empty or -P overrides it.
_hidden_port = os.environ.pop("ANDROID_ADB_SERVER_PORT", None)
try:
    import adbutils
finally:
    if _hidden_port is not None:
        os.environ["ANDROID_ADB_SERVER_PORT"] = _hidden_port

RequestError = adbutils.AdbError  # the server, or adbd behind it, answered FAIL
TRANSFER_TIMEOUT = 30.0  # flash storage can stall while it flushes

_DEFAULT_PORT = 5037
_LOOPBACK = "127.0.0.1"
_TIMEOUT = 10.0


@dataclass(frozen=True)
class AdbServer:
    """The address of an adb server. With no `port`, `host` is the path of a Unix socket."""

    host: str
    port: int | None

    def __str__(self) -> str:
        return self.host if self.port is None else f"{self.host}:{self.port}"

    def ask(self, request: str) -> str:
        """Send a `host:` request, and return the answer. Raises LinkError."""
        try:
            with closing(AdbConnection(self, _TIMEOUT)) as link:
                link.send_command(request)
                link.check_okay()
                return link.read_string_block()
        except (OSError, RequestError, ValueError) as error:
            raise LinkError(
                f"no answer from the adb server at {self}: {reason(error)}.",
                "Check that `adb devices` works, and -H, -P and ADB_SERVER_SOCKET if you use them.",
            ) from error

    def ensure_running(self) -> None:
        """Start the server if it belongs on this computer and is not running, as adb does."""
        if self.port is not None and self.host in (_LOOPBACK, "::1"):
            try:
                AdbConnection(self, _TIMEOUT).close()
            except OSError:
                _start_server(self.port)


class _QuickAckSocket(socket.socket):
    """A socket that acknowledges at once.

    The adb server holds a small write back until its last one is acknowledged, and Linux delays
    that by 40 ms. Every batch of replies would wait so long.
    """

    def recv(self, size: int, flags: int = 0, /) -> bytes:
        if sys.platform == "linux":  # the kernel clears the option by itself
            self.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
        return super().recv(size, flags)


class AdbConnection(adbutils.AdbConnection):
    """adbutils' connection, which raises ConnectionError or TimeoutError if the link fails.

    Each method says what it corrects in adbutils/_adb.py.
    """

    def __init__(self, server: AdbServer, timeout: float) -> None:
        self._server, self._timeout = server, timeout
        super().__init__(server.host, server.port or 0)

    def _safe_connect(self) -> socket.socket:
        """Connect over IPv6 and Unix sockets too, and never run `adb start-server`."""
        host, port = self._server.host, self._server.port
        try:
            if port is None:  # `getattr`, because Windows has no AF_UNIX
                with socket.socket(getattr(socket, "AF_UNIX", socket.AF_INET)) as link:
                    link.settimeout(self._timeout)
                    link.connect(host)
                    return link.dup()
            link = socket.create_connection((host, port), self._timeout)
            link = _QuickAckSocket(fileno=link.detach())
            link.settimeout(self._timeout)
            link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return link
        except OSError as error:
            raise ConnectionError(reason(error)) from error

    def send_command(self, cmd: str) -> None:
        """Send all of a request, even a long one or one that is not UTF-8."""
        request = encode(cmd)
        if len(request) > 0xFFFF:
            raise DbgctlError("a device command is too long for adb.", "Put it in a script file.")
        self.conn.sendall(b"%04x%s" % (len(request), request))

    def check_okay(self) -> None:
        """Close the socket if the request fails. Give the data that follows it a longer timeout."""
        self.conn.settimeout(self._timeout)
        try:
            super().check_okay()  # type: ignore[no-untyped-call]
        except BaseException:
            self.close()
            raise
        self.conn.settimeout(TRANSFER_TIMEOUT)

    def read(self, n: int) -> bytes:
        """Read exactly `n` bytes, so that a broken link does not look like a refused request."""
        if len(data := self._read_fully(n)) < n:
            raise ConnectionError("the connection was closed")
        return data

    def close(self) -> None:
        """Close the socket without a 10 ms sleep."""
        self.conn.close()


class AdbClient(adbutils.AdbClient):
    """adbutils' client, on those connections. `timeout` is for calls that give none."""

    def __init__(self, server: AdbServer, timeout: float) -> None:
        super().__init__(server.host, server.port or _DEFAULT_PORT)
        self._server, self.timeout = server, timeout

    def make_connection(self, timeout: float | None = None) -> AdbConnection:
        return AdbConnection(self._server, timeout or self.timeout)

    def server_version(self) -> int:
        """Make `open_transport` use the request that all servers know, without asking each time."""
        return 40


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


def find_adb(host: Host) -> str:
    """Return the adb on PATH, or else the SDK's, or else the one that adbutils may bring."""
    folders = [*host.search_path(), *(sdk / "platform-tools" for sdk in sdks(host))]
    found = shutil.which("adb", path=os.pathsep.join(map(str, folders)))
    return host.environ.get("ADBUTILS_ADB_PATH") or found or str(adbutils.adb_path())


def _start_server(port: int) -> None:
    remedy = "Install Android's platform-tools and put adb on PATH, or use --device local."
    try:
        command = [find_adb(Host()), "-L", f"tcp:{port}", "start-server"]
        quiet = subprocess.DEVNULL
        subprocess.run(command, stdin=quiet, stdout=quiet, stderr=quiet, timeout=30, check=True)
    except (adbutils.AdbError, OSError, subprocess.SubprocessError) as error:
        raise DbgctlError(f"no device: cannot start an adb server: {error}", remedy) from error


def reason(error: Exception) -> str:
    """Return why a request failed, in one line with no error number."""
    if isinstance(error, ValueError) or str(error).startswith("Unknown data"):  # from adbutils
        return "it does not speak adb's protocol"
    return str(getattr(error, "strerror", None) or error).partition("\n")[0].rstrip(".")
