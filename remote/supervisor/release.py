"""The end of every run: a launched program is killed, and an attached process is set free."""

from __future__ import annotations

from contextlib import suppress

from lldbscripts.faults.signals import BY_DEBUGGERD
from lldbscripts.report.model import Report
from remote.devices.base import Shell
from remote.errors import DbgctlError
from remote.link.relay import Relay
from remote.supervisor.subjects.base import Start

_SIGNAL_PATIENCE = 5


def release(relay: Relay, start: Start, report: Report) -> str | None:
    """Return a sentence if the process could not be let go unharmed."""
    crash = report["crashes"][0] if report["crashes"] else {}
    if start.pid is None:
        if crash.get("handled_by") == BY_DEBUGGERD:
            relay.detach()  # Android writes no tombstone for a traced process
        else:
            relay.kill()
        return None
    # Detaching drops the signal. A fault comes again by itself, but one that was sent does not.
    sent = "sender_pid" in crash and "handled_by" not in crash
    return detach(relay, start.shell, start.pid, crash["signal"] if sent else None)


def detach(relay: Relay, shell: Shell, pid: int, pending: str | None = None) -> str | None:
    """Return a sentence if a process could not be detached from. It is sent `pending`, a signal."""
    if not relay.detach():
        if not relay.ledger.has_breakpoints:
            return None
        return (
            f"Process {pid} could not be detached from: it still has breakpoints in its code, "
            "and dies of SIGTRAP at the next. Restart it."
        )
    # lldb-server before LLVM 21 can leave one of its own SIGSTOPs queued (NativeProcessLinux.cpp).
    if relay.ledger.resumed and relay.ledger.ending is None:
        owed = f"; kill -{pending.removeprefix('SIG')} {pid}" if pending else ""
        with suppress(DbgctlError):
            shell.run(f"kill -CONT {pid}{owed}", timeout=_SIGNAL_PATIENCE)
    return None
