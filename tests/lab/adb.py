"""A private adb server."""

import os
import socket
import subprocess
import tempfile

from .namespace import is_isolated
from .tools import LabError, free_port, need, wait_for


class AdbServer:
    """A real adb server on a port of its own, which knows only the phones connected to it."""

    def __init__(self) -> None:
        if not is_isolated():
            raise LabError("an adb server for tests starts only in the lab's network namespace")
        self.port = free_port()
        self.env = {"ANDROID_ADB_SERVER_PORT": str(self.port)}
        self._serials: list[str] = []
        self._home = tempfile.TemporaryDirectory(prefix="dbgctl-adb-")
        self.start()

    def __enter__(self) -> "AdbServer":
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self._home.cleanup()

    def start(self) -> None:
        """Start the server, and connect the phones that it had before it stopped."""
        if not self._listening():
            self._process = subprocess.Popen(
                ["setpriv", "--pdeathsig=KILL", need("adb"), "server", "nodaemon"],
                env={**os.environ, **self.env, "HOME": self._home.name},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
            wait_for(self._listening, "the adb server")
        for serial in self._serials:
            self.connect(serial)

    def stop(self) -> None:
        """Kill the server, which drops every stream."""
        self._process.kill()
        self._process.wait()
        if self._listening():  # Any adb client starts a server when it finds none.
            self.run("kill-server")

    def restart(self) -> None:
        """Do what `adb kill-server; adb start-server` does to phones on USB."""
        self.stop()
        self.start()

    def run(self, *args: object, timeout: float = 120, **options) -> subprocess.CompletedProcess:
        """Return the result of an adb command, with its output as text."""
        if "input" not in options:
            options["stdin"] = subprocess.DEVNULL
        command = ["adb", "-P", str(self.port), *map(str, args)]
        return subprocess.run(
            command, capture_output=True, text=True, errors="replace", timeout=timeout, **options
        )

    def connect(self, serial: str) -> None:
        """Connect a phone, and wait until it is online."""

        def online() -> bool:
            self.run("connect", serial)
            return self.run("-s", serial, "get-state").stdout.strip() == "device"

        wait_for(online, f"{serial} to come online")
        if serial not in self._serials:
            self._serials.append(serial)

    def disconnect(self, serial: str) -> None:
        """Drop a phone and all its streams."""
        self.run("disconnect", serial)
        if serial in self._serials:
            self._serials.remove(serial)

    def _listening(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0
