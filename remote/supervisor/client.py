"""Starts supervisors and listens to them. If this process dies, they clean up by themselves."""

import itertools
import os
import pickle
import queue
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from lldbscripts.protocol.messages import CtrlC
from lldbscripts.report.model import DEATHS, Report
from remote.errors import DbgctlError
from remote.loopback import Listener, hang_up
from remote.plan import Plan
from remote.progress import Event, Progress, Prompt

ADDRESS_VARIABLE = "DBGCTL_CLIENT"
ENDING_SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
]

# Not `-m`: that puts the current folder on the path, and it may have a `remote` of its own.
_BOOTSTRAP = (
    "import signal, sys; signal.signal(signal.SIGINT, signal.SIG_IGN); "
    "sys.path = [p for p in sys.path if p] + sys.argv[1:]; "
    "from remote.runs.main import main; main()"
)

_MOST_SIGNALS = 3  # after which the user is no longer kept waiting

Result = Report | DbgctlError
_Inbox = queue.Queue[tuple["_Supervisor", Event | Result]]


def run(plan: Plan, progress: Progress) -> Report:
    """Run a plan, and return its report. Raises DbgctlError if nothing could be run."""
    (result,) = run_all([plan], lambda _: progress)
    if isinstance(result, DbgctlError):
        raise result
    return result


def run_all(plans: list[Plan], progress_for: Callable[[Plan], Progress]) -> list[Result]:
    """Run plans side by side, and return the result of each."""
    inbox: _Inbox = queue.Queue()
    supervisors: list[_Supervisor] = []
    results: dict[_Supervisor, Result] = {}
    prompts = any(plan.interactive for plan in plans)
    with _keeping_terminal_modes() if prompts else nullcontext(), _forwarding_signals(supervisors):
        try:
            supervisors.extend(_Supervisor(plan, progress_for(plan), inbox) for plan in plans)
            while len(results) < len(supervisors):
                with suppress(queue.Empty):  # Windows delivers no signal during an endless wait
                    supervisor, message = inbox.get(timeout=0.5)
                    if isinstance(message, Event):
                        supervisor.show(message)
                    else:
                        results[supervisor] = message
        finally:
            for supervisor in supervisors:
                supervisor.close()
    return [results[supervisor] for supervisor in supervisors]


def exit_status(report: Report) -> int:
    """Return 0 for no crash, 1 for a crash, 125 for no verdict and 130 for an interruption."""
    if report["outcome"] in DEATHS:
        return 1
    if report["outcome"] == "interrupted":
        return 130
    return 125 if "error" in report or report["outcome"] == "error" else 0


def _own_session() -> dict[str, Any]:
    """Return the options with which a child outlives this terminal."""
    if sys.platform == "win32":  # a hidden console of its own, which lldb and adb then share
        return {"creationflags": subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP}
    return {"start_new_session": True}


class _Supervisor:
    def __init__(self, plan: Plan, progress: Progress, inbox: _Inbox) -> None:
        self.at_prompt = False
        self._progress = progress
        listener = Listener(guarded=True)
        streams = None if plan.interactive else subprocess.DEVNULL
        self._process = subprocess.Popen(
            [sys.executable, "-c", _BOOTSTRAP, str(Path(__file__).parents[2])],
            env={**os.environ, ADDRESS_VARIABLE: listener.address},
            stdin=streams,
            stdout=streams,
            stderr=streams,
            **({} if plan.interactive else _own_session()),  # a prompt needs this terminal
        )
        self._connection = listener.accept(lambda: self._process.poll() is not None)
        self.send(plan)
        threading.Thread(target=self._listen, args=(self._connection, inbox), daemon=True).start()

    def send(self, message: object) -> None:
        with suppress(OSError):
            if self._connection:
                self._connection.sendall(pickle.dumps(message))

    def show(self, event: Event) -> None:
        with suppress(OSError):  # a closed terminal must not end the wait for the bundle
            self._progress(event)
        if isinstance(event, Prompt):
            self.at_prompt = True
            self.send("prompt")

    def close(self) -> None:
        hang_up(self._connection)
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(5)

    def _listen(self, connection: socket.socket | None, inbox: _Inbox) -> None:
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            if connection:
                with connection.makefile("rb") as stream:
                    while True:
                        message = pickle.load(stream)
                        inbox.put((self, message))
                        if not isinstance(message, Event):
                            return
        lost = DbgctlError(
            "dbgctl's supervisor process was killed, and what it had captured is lost.",
            "The device takes an attached process's breakpoints out where it may.\n"
            "`dbgctl clean` removes what is left on the device.",
        )
        inbox.put((self, lost))


@contextmanager
def _forwarding_signals(supervisors: list[_Supervisor]) -> Iterator[None]:
    presses = itertools.count(1)

    def forward(number: int, frame: object) -> None:
        if not supervisors:
            raise KeyboardInterrupt
        if number == signal.SIGINT and supervisors[0].at_prompt:  # there it is lldb's key
            supervisors[0].send(CtrlC(time.time()))
            return
        for supervisor in supervisors:
            supervisor.send("interrupt")
        if number == signal.SIGINT and next(presses) >= _MOST_SIGNALS:
            raise KeyboardInterrupt  # the supervisors finish by themselves

    in_main = threading.current_thread() is threading.main_thread()
    ignored = {n.name for n in ENDING_SIGNALS if signal.getsignal(n) == signal.SIG_IGN}
    wanted = [n for n in ENDING_SIGNALS if n.name not in ignored & {"SIGHUP"}]  # as under nohup
    before = {number: signal.signal(number, forward) for number in wanted if in_main}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@contextmanager
def _keeping_terminal_modes() -> Iterator[None]:
    """Restore standard input's terminal modes afterwards: a killed lldb does not."""
    if sys.platform == "win32":  # its shells set the console's modes at each prompt
        yield
    else:
        import termios

        modes = None
        with suppress(termios.error):
            modes = termios.tcgetattr(0)
        try:
            yield
        finally:
            with suppress(termios.error):
                # Setting them would stop a job that is in the background.
                if modes and modes != termios.tcgetattr(0):
                    termios.tcsetattr(0, termios.TCSANOW, modes)
