"""What to report when lldb, lldb-server or the link fails a run."""

from __future__ import annotations

import re
from contextlib import suppress
from pathlib import PurePosixPath

from lldbscripts.linux.signals import (
    CRASH_SIGNALS,
    SIGTRAP,
    parse_description,
    signal_name,
    survives,
)
from lldbscripts.protocol.messages import BadPack, Failed, Refused
from lldbscripts.report.model import Report
from remote.devices.base import Device
from remote.errors import DbgctlError, LinkError, UsageError
from remote.gdbremote.relay import Relay
from remote.gdbremote.state import Ending
from remote.supervisor.debugger import Debugger, Disconnected
from remote.supervisor.module_service import ModuleService
from remote.supervisor.release import is_alive
from remote.supervisor.session import DeviceSession
from remote.supervisor.subjects import Debuggee
from remote.toolchain.server import known_server_failure

_AGAIN = "Start it again, or let dbgctl start it with run-until-crash."
_STOP = re.compile(rb"T([0-9a-f]{2})thread:p([0-9a-f]+)\.([0-9a-f]+);")
_DESCRIPTION = re.compile(rb";description:((?:[0-9a-f]{2})*);")


class TransientAttachError(DbgctlError):
    """A thread that ends during an attach can make lldb-server give up or crash. Try again."""


def driver_error(
    message: Disconnected | Refused | Failed | BadPack,
    session: DeviceSession,
    debuggee: Debuggee,
    lldb: Debugger,
    relay: Relay,
) -> DbgctlError:
    """Find out why the driver could not finish a run."""
    state = relay.state
    if isinstance(message, BadPack):
        remedy = "A pack also runs in lldb's own Python: import only the standard library."
        return UsageError(message.message, remedy)
    # First, since lldb itself may crash when the process dies under an attach.
    if debuggee.pid and not state.resumed and not is_alive(debuggee.shell, debuggee.pid):
        return DbgctlError(f"process {debuggee.pid} ended before it could be attached to.", _AGAIN)
    if isinstance(message, Disconnected):
        status = lldb.exit_status()
        how = (
            f"died of signal {-status}" if status and status < 0 else f"ended with status {status}"
        )
        said = "" if state.requests else lldb.output().strip()[-1000:]
        return DbgctlError(
            f"lldb {how}." + (f" It said:\n{said}" if said else ""),
            "Try again, or name another with --lldb. `dbgctl doctor` checks it.",
        )
    if relay.lost and state.ending is None and not state.refused:
        lost = lost_server(session.device)
        untouched = debuggee.pid and not (state.resumed or state.has_breakpoints)
        if untouched and not isinstance(lost, LinkError) and session.servers.crashed():
            return TransientAttachError(lost.message, lost.remedy)
        return lost
    if state.ending and (debuggee.pid or state.resumed):
        return _ended_early(state.ending)
    if isinstance(message, Failed):
        return DbgctlError("dbgctl failed inside lldb. Please report this:", message.trace)
    reason = message.reason.rstrip(".")
    if debuggee.launch is None and "No such process" in reason:  # NativeProcessLinux::Attach
        # The process itself was alive, above.
        what = f"a thread of process {debuggee.pid} ended while lldb-server was attaching."
        return TransientAttachError(what, "Try again, or when it starts fewer threads.")
    if debuggee.launch is None:
        return not_attached(debuggee.pid, reason)
    return not_started(debuggee.executable, reason)


def not_started(executable: PurePosixPath, reason: str) -> DbgctlError:
    """Return the error for a launch that lldb-server refused."""
    remedy = "Check that it is executable, and built for this device."
    if "No such file" in reason:
        remedy = "It is there, so its dynamic linker is not: was it built for another system?"
    return DbgctlError(f"cannot start {executable}: {reason}.", remedy)


def _ended_early(ending: Ending) -> DbgctlError:
    signalled, number = ending
    how = f"of {signal_name(number)}" if signalled else f"with status {number}"
    return DbgctlError(f"the process ended {how} while it was being read.", _AGAIN)


def not_attached(pid: int | None, reason: str) -> DbgctlError:
    """Return the error for an attach that lldb-server refused."""
    return DbgctlError(
        f"cannot attach to process {pid}: {reason}.",
        "It may have just ended, or another debugger may have it. `dbgctl doctor` checks access.",
    )


def lost_server(device: Device) -> DbgctlError:
    """Find out why the connection to lldb-server closed while it had a process."""
    try:
        device.check_link()
    except LinkError as error:
        return error
    if device.is_local:
        return DbgctlError(
            "lldb-server ended.", "See lldb-server.log in the bundle, and try again."
        )
    return DbgctlError(
        f"lldb-server ended, or its connection to {device.serial} broke.",
        known_server_failure(device.details())
        or "Check the cable, and lldb-server.log in the bundle. Then try again.",
    )


def with_harm(error: DbgctlError | None, harm: str) -> DbgctlError:
    """Return an error that also says what became of the process."""
    if error is None:
        return DbgctlError(harm, "`dbgctl clean` removes what is left on the device.")
    return DbgctlError(f"{error.message} {harm}", error.remedy)


def add_uncaptured_fault(
    report: Report, stop: bytes, files: ModuleService | None = None, *, fatal: bool = False
) -> None:
    """Add a fault that lldb had no time to capture. With `files`, find out if it is `fatal`."""
    found = _STOP.match(stop)
    if report["crashes"] or not found:
        return
    number, pid, tid = (int(field, 16) for field in found.groups())
    if number not in CRASH_SIGNALS or number == SIGTRAP:  # that is also every breakpoint
        return
    described = _DESCRIPTION.search(stop)
    text = bytes.fromhex(described[1].decode()).decode(errors="replace") if described else ""
    crash = parse_description(number, text).to_json()
    note = f"Thread {tid} had stopped with {crash['signal']}, but the capture was cut short."
    if note not in report.setdefault("notes", []):
        report["notes"].append(note)
    with suppress(DbgctlError):
        if files and (status := files.read(f"/proc/{pid}/status")):
            fatal = not survives(status, number)  # a handler may make it routine, as ART's does
    if fatal:
        crash.update({"pid": pid, "tid": tid, "frames": [], "frame_count": 0})
        report["crashes"], report["outcome"] = [crash], "crashed"
