"""The crashes in a device's own crash log."""

from __future__ import annotations

import io

from lldbscripts.report.model import Crash
from remote.crashlogs.reading import read_stream
from remote.devices.base import Device
from remote.errors import DbgctlError, UsageError


def read_device(device: Device) -> list[Crash]:
    """Return the crashes in the log buffer that Android keeps for them. Nothing is cleared."""
    if device.is_local:
        raise UsageError(
            "this computer has no Android crash log.",
            "Name a file that holds the report, or a phone with --device SERIAL.",
        )
    result = device.run("logcat -b crash -d")
    if result.status:
        raise DbgctlError(
            f"cannot read the crash log of {device.serial}: {result.complaint}",
            "Take a bug report, and read that:\n  adb bugreport report.zip\n"
            "  dbgctl triage report.zip",
        )
    return read_stream(io.BytesIO(result.stdout), device.serial)
