"""A device behind an adb server."""

from __future__ import annotations

import os
import socket
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import cached_property
from pathlib import Path, PurePosixPath

from remote.devices import adb_sync
from remote.devices.adb_server import AdbServer, RequestError, reason, request
from remote.devices.adb_shell import OverdueError, ShellStream
from remote.devices.base import Device, Job, RefusedError, Result, Sink, overran
from remote.devices.transfer import Meter, fetch_through_shell, receiving, unwritable
from remote.errors import DbgctlError, LinkError
from remote.progress import Progress, ignore

_PATIENCE = 12.0  # seconds for adbd to answer a request
_PATIENCE_ONCE_LOST = 1.5  # so that cleaning up over a dead link does not wait again and again
_TRANSFER_PATIENCE = 30.0  # flash storage can stall while it flushes


class AdbDevice(Device):
    """A phone, an emulator or a board, reached with no forward and no state in the adb server."""

    name = "shell"
    is_local = False
    home = PurePosixPath("/data/local/tmp/dbgctl")

    def __init__(self, server: AdbServer, serial: str) -> None:
        self.server = server
        self.serial = serial
        self._patience = _PATIENCE

    def stream(self, script: str, sink: Sink, *, timeout: float, stdin: bytes | None) -> Result:
        with closing(self._shell(script)) as command, self._watching_link():
            try:
                return command.finish(sink, stdin or b"", timeout)
            except OverdueError:
                raise overran(script, timeout) from None

    def spawn(self, script: str) -> Job:
        return self._shell(script)

    def check_link(self, timeout: float | None = None) -> None:
        self._sync(timeout).close()  # adbd itself answers this, and starts no process for it

    def fetch(
        self,
        path: PurePosixPath,
        dest: Path,
        *,
        offset: int = 0,
        size: int | None = None,
        progress: Progress = ignore,
    ) -> None:
        if offset or size is not None or not self._pull(path, dest, progress):
            fetch_through_shell(self, str, path, dest, offset, size, progress)

    def push(
        self,
        source: Path,
        target: PurePosixPath,
        *,
        mode: int = 0o644,
        progress: Progress = ignore,
    ) -> None:
        with source.open("rb") as file, self._sync() as link, self._watching_link():
            found = os.fstat(file.fileno())
            meter = Meter(progress, "push", target.name, found.st_size)
            try:
                mtime = int(found.st_mtime)
                adb_sync.send_file(link, file, target, mode, mtime, meter, self._catch_up)
            except RequestError as error:
                raise unwritable(target, reason(error)) from error
        meter.finish()

    def connect(self, abstract_name: str) -> socket.socket:
        return self.open_service(f"localabstract:{abstract_name}")

    def open_service(self, name: str) -> socket.socket:
        return self._open(name, self._patience)

    def _open(self, name: str, patience: float) -> socket.socket:
        try:
            link = self.server.dial(patience)
        except OSError as error:
            raise self._lost(error) from error
        try:
            self._request(link, name)
        except BaseException:
            link.close()
            raise
        self._patience = _PATIENCE
        link.settimeout(None)
        return link

    def _request(self, link: socket.socket, service: str) -> None:
        try:
            request(link, f"host:transport:{self.serial}")
        except (OSError, RequestError) as error:
            raise self._lost(error) from error
        try:
            request(link, service)
        except RequestError as error:
            raise RefusedError(f"{self.serial} refused {service[:60]}: {reason(error)}.") from error
        except OSError as error:
            raise self._lost(error) from error

    def _shell(self, script: str) -> ShellStream:
        try:  # an empty command would start an interactive shell
            return ShellStream(self.open_service(f"shell,v2,raw:{script or ':'}"), self.check_link)
        except RefusedError as error:
            self.check_link()
            raise DbgctlError(
                f"{self.serial} would not start a shell.",
                "Check that `adb shell` works. dbgctl needs Android 7 or later.",
            ) from error

    def _sync(self, patience: float | None = None) -> socket.socket:
        try:
            link = self._open("sync:", min(patience or _PATIENCE, self._patience))
        except RefusedError as error:
            raise self._lost(ConnectionError("the connection was closed")) from error
        link.settimeout(_TRANSFER_PATIENCE)
        return link

    def _catch_up(self) -> None:
        """Return once the device has what was sent to it, since a new request queues behind it."""
        with suppress(RefusedError):  # a refusal has come as far
            self._open("sync:", _TRANSFER_PATIENCE).close()

    def _pull(self, path: PurePosixPath, dest: Path, progress: Progress) -> bool:
        """Return whether adbd could read the file. SELinux lets the shell read some others."""
        try:
            with self._sync() as link, self._watching_link():
                sized = progress is not ignore and "stat_v2" in self._features
                total = adb_sync.file_size(link, path) if sized else 0
                with receiving(path, dest, total, progress, exact=False) as sink:
                    adb_sync.receive_file(link, path, sink)
        except RequestError:
            return False
        return True

    @cached_property
    def _features(self) -> list[str]:
        return self.server.ask(f"host-serial:{self.serial}:features").split(",")

    @contextmanager
    def _watching_link(self) -> Iterator[None]:
        try:
            yield
        except (ConnectionError, TimeoutError) as error:
            raise self._lost(error) from error

    def _lost(self, error: Exception) -> LinkError:
        self._patience = _PATIENCE_ONCE_LOST
        return LinkError(
            f"lost the adb link to {self.serial}: {reason(error)}.",
            "Check the cable and `dbgctl devices`, then try again.\n"
            "The next run, or `dbgctl clean`, removes whatever was left on the device.",
        )
