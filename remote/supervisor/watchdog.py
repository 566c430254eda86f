"""Notices a link that has gone silent and an lldb that hangs."""

from __future__ import annotations

import time

from remote.devices.base import Device
from remote.errors import DbgctlError
from remote.link.relay import Relay
from remote.supervisor.debugger import Debugger

_QUIET_LINK_SECONDS = 5.0
_FROZEN_LLDB_SECONDS = 10.0
_SILENT_SERVER_SECONDS = 30.0
_IDLE_LLDB_SECONDS = 300.0  # indexing gigabytes of debug info takes minutes


class Watchdog:
    """Raises DbgctlError from `check` when the run can no longer go on."""

    def __init__(self, device: Device, debugger: Debugger, relay: Relay) -> None:
        self._device = device
        self._debugger = debugger
        self._relay = relay
        self._link_checked = self._driver_heard = time.monotonic()

    def heard(self) -> None:
        """Note that the driver has said something, and has had its answer."""
        self._driver_heard = time.monotonic()

    def check(self, *, at_prompt: bool) -> None:
        """Return if all is well. At a prompt, silence is the user's own business."""
        now, ledger = time.monotonic(), self._relay.ledger
        if now - max(self._relay.last_heard, self._link_checked) > _QUIET_LINK_SECONDS:
            self._device.check_link()
            self._link_checked = time.monotonic()
        if at_prompt:
            return
        if now - max(self._debugger.last_heard, self._driver_heard) > _FROZEN_LLDB_SECONDS:
            raise _hung("lldb")
        idle = now - max(self._relay.last_heard, self._driver_heard)
        if ledger.running:
            return
        if ledger.pending is not None and now - ledger.asked_at > _SILENT_SERVER_SECONDS:
            raise _hung("lldb-server")
        if idle > _IDLE_LLDB_SECONDS:
            raise _hung("lldb")


def _hung(who: str) -> DbgctlError:
    return DbgctlError(
        f"{who} stopped answering, and was ended.",
        f"Try again, or name another with --{who}. The bundle has its log.",
    )
