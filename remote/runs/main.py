"""The supervisor's entry: one plan in, events and one result out."""

import errno
import gc
import os
import pickle
import signal
import sys
import threading
import traceback
from contextlib import closing, suppress

from lldbscripts.protocol.messages import CtrlC
from lldbscripts.report.model import Report
from remote.errors import DbgctlError
from remote.loopback import connect
from remote.plan import Plan
from remote.progress import Event, Prompt
from remote.supervisor.cancel import Cancel, Cancelled
from remote.supervisor.client import ADDRESS_VARIABLE, ENDING_SIGNALS

_SHORTAGES = (errno.ENOSPC, errno.EDQUOT, errno.EMFILE, errno.ENFILE, errno.ENOMEM)
_OBJECTS_PER_COLLECTION = 50_000  # at Python's default, collecting takes a tenth of the imports


class _Client:
    """The command line, as seen from here. When it goes away, the job is cancelled."""

    def __init__(self, cancel: Cancel) -> None:
        self._connection = connect(os.environ.pop(ADDRESS_VARIABLE))
        self._stream = self._connection.makefile("rb")
        self._cancel = cancel
        self._sending = threading.Lock()
        self._terminal_free = threading.Event()
        self.plan: Plan = pickle.load(self._stream)
        threading.Thread(target=self._listen, daemon=True).start()

    def send(self, message: object) -> None:
        with self._sending, suppress(OSError):
            self._connection.sendall(pickle.dumps(message))

    def progress(self, event: Event) -> None:
        self.send(event)
        if isinstance(event, Prompt):
            self._terminal_free.wait(2)

    def _listen(self) -> None:
        with suppress(OSError, EOFError):
            while True:
                message = pickle.load(self._stream)
                if message == "prompt":
                    self._terminal_free.set()
                elif isinstance(message, CtrlC):
                    self._cancel.on_ctrl_c(message)
                else:
                    self._cancel.request()
        self._cancel.request()


def main() -> None:
    """Run the plan that the command line sends."""
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    cancel = Cancel()
    for number in ENDING_SIGNALS:
        signal.signal(number, cancel.on_signal)
    terminal_group = _leave_process_group()
    try:
        client = _Client(cancel)
    except (OSError, EOFError):  # the command line has already gone
        return
    try:
        client.send(_execute(client, cancel, terminal_group))
    except DbgctlError as error:
        client.send(error)
    except Exception as error:  # noqa: BLE001 - the command line words it
        client.send(_unforeseen(error))
    gc.freeze()  # the command line waits for this process, whose last collections are slow


def _unforeseen(error: Exception) -> DbgctlError:
    if isinstance(error, OSError) and error.errno in _SHORTAGES:
        return DbgctlError(
            f"this computer refused: {error.strerror}"
            + (f": {error.filename}." if error.filename else "."),
            "Free some of it, or set TMPDIR, DBGCTL_CACHE_DIR and --out to another disk.",
        )
    return DbgctlError("dbgctl has a bug. Please report this:", traceback.format_exc())


def _execute(client: _Client, cancel: Cancel, terminal_group: int | None) -> Report:
    # Imported only now, with the signals taken care of.
    if client.plan.serve:
        from remote.supervisor.serve import serve

        return serve(client.plan, client.progress, cancel)
    from remote.supervisor.debugger import DebuggerPool

    with closing(DebuggerPool(client.plan, terminal_group)) as debuggers:
        with suppress(Cancelled), cancel.interruptible():  # the job reports an interruption
            debuggers.current()  # lldb starts while the job's modules are imported
        from remote.runs.job import JobRunner

        return JobRunner(client.plan, client.progress, cancel, debuggers).execute()


def _leave_process_group() -> int | None:
    """Return the group that has the terminal, after stepping out of the way of its signals."""
    if sys.platform == "win32":
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # the command line passes Ctrl-C on
        return None
    group = os.getpgrp()
    if group == os.getpid():
        return None
    os.setpgid(0, 0)
    return group
