"""An lldb-server for each run. It serves one process, so the next starts while the last works."""

from __future__ import annotations

from pathlib import Path

from remote.deploy.server import RunningServer, deploy_server
from remote.devices.base import Device, Shell
from remote.progress import Progress


class Servers:
    """Deploys a server once, and hands out running ones."""

    def __init__(self, device: Device, shell: Shell, binary: Path, progress: Progress) -> None:
        self.binary = binary
        self._server = deploy_server(device, shell, binary, progress)
        self._spare: RunningServer | None = None
        self._current: RunningServer | None = None
        self._previous: RunningServer | None = None
        self.warm_up()

    def warm_up(self) -> None:
        """Start the server that `take` will return."""
        self._spare = self._spare or self._server.start()

    def take(self) -> RunningServer:
        """Return a server that has debugged nothing."""
        if self._previous:
            self._previous.stop()
        self._previous = self._current
        self._current, self._spare = self._spare or self._server.start(), None
        return self._current

    def log(self) -> str:
        """Return what the last server that was taken has printed."""
        return self._current.log() if self._current else ""

    def close(self) -> None:
        """End every server."""
        for server in (self._previous, self._current, self._spare):
            if server:
                server.stop()
