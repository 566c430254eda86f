"""One run as the supervisor sees it: answer the driver, watch for failures, let the process go."""

from __future__ import annotations

import os
import socket
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from lldbscripts.linux.signals import signal_name
from lldbscripts.protocol import messages
from lldbscripts.report.model import Core, Report, new_report
from remote.coredump.dump import CoreDump
from remote.coredump.process import Link, StoppedProcess
from remote.deploy.server import RunningServer
from remote.errors import DbgctlError, LinkError
from remote.gdbremote.breakpoint_backup import BreakpointBackup
from remote.gdbremote.children import ChildEndings
from remote.gdbremote.relay import Relay
from remote.gdbremote.state import ProtocolState
from remote.progress import Prompt
from remote.supervisor import failures
from remote.supervisor.cancel import Cancel, Cancelled
from remote.supervisor.child_notes import add_unwatched
from remote.supervisor.debugger import DebuggerPool, Disconnected
from remote.supervisor.release import release, send_signal, wake
from remote.supervisor.session import DeviceSession
from remote.supervisor.watchdog import LostThreadError, Watchdog

_POLL_SECONDS = 0.1
_HALT_SECONDS = 3.0
_SIGNAL_SECONDS = 1.0
_STOP_SECONDS = 5.0  # to send SIGSTOP: the interrupt may be unanswered because the link is dead


@dataclass
class SavedCore:
    """A run's core, or the notes that say why it has none."""

    file: Path | None = None
    facts: Core | None = None
    notes: list[str] = field(default_factory=list)


class Run(ABC):
    """Whatever happens, `execute` lets the process go and returns what was captured."""

    def __init__(
        self,
        session: DeviceSession,
        debuggers: DebuggerPool,
        cancel: Cancel,
        on_armed: Callable[[], None],
    ) -> None:
        self.debuggee = session.debuggee
        self.pid = self.debuggee.pid
        self.prompted = False
        self.error: DbgctlError | None = None
        self.report = new_report("live", "error")
        self.runtimes: dict[str, list[str]] = {}
        self.result: messages.ExperimentResult = {}
        self.core: SavedCore | None = None
        # Called while the process stands at its crash or timeout, with a way to begin its core.
        self.on_captured: Callable[[Run, Callable[[], CoreDump]], None] = lambda run, dump: None
        self._session = session
        self._debuggers, self._debugger = debuggers, debuggers.current()
        self._cancel = cancel
        self._on_armed = on_armed
        self._trace = self._debugger.note if os.environ.get("DBGCTL_TRACE") else None
        self._finish_requests: list[DbgctlError | None] = []

    @abstractmethod
    def execute(self, server: RunningServer, request: messages.RunRequest) -> Report:
        """Make the run, and return its report. `error` then says if something went wrong."""

    def finish(self, error: DbgctlError | None) -> None:
        """End the run, as a healthy one or with an error. It may be called from any thread."""
        self._finish_requests.append(error)
        self._debugger.wake()


class SupervisedRun(Run):
    """A run of one process. It also ends, as a healthy one, when `until` returns true."""

    def __init__(
        self,
        session: DeviceSession,
        debuggers: DebuggerPool,
        cancel: Cancel,
        on_armed: Callable[[], None],
    ) -> None:
        super().__init__(session, debuggers, cancel, on_armed)
        self.until: Callable[[], bool] = lambda: False
        self._expected: list[messages.ModuleSpec] = []
        self._loaded = messages.LoadedModules(modules=[], deferred=[], maps="")
        self._armed = self._aborted = self._woken = False
        self._halted_at: float | None = None

    def execute(self, server: RunningServer, request: messages.RunRequest) -> Report:
        """Make the run, and return its report. `error` then says if something went wrong."""
        return self.execute_on(server.connect, server, request)

    def execute_on(
        self,
        connect: Callable[[], socket.socket],
        server: RunningServer | None,
        request: messages.RunRequest,
    ) -> Report:
        """Make the run over a connection. With no `server`, the process is one of a tree."""
        debuggee, debugger, modules = self.debuggee, self._debugger, self._session.modules
        with self._cancel.interruptible():
            self._expected = modules.begin(debuggee.executable, debuggee.pid)
            program = modules.fetcher.executable(debuggee.executable)
            request["program"] = str(debugger.aliases.path(program))
            link = connect()
        children = ChildEndings() if server else None
        relay = Relay(
            link,
            hide_libraries=True,
            backup=BreakpointBackup(server, debuggee.pid) if server and debuggee.pid else None,
            arch=debuggee.arch,
            children=children,
            force_stop=partial(send_signal, debuggee.shell, "STOP", timeout=_STOP_SECONDS),
            trace=self._trace,
        )
        try:
            if "launch" in request:
                request["launch"] = relay.escapes.escape(request["launch"])
            request["port"] = relay.listen()
            debugger.send(messages.StartRun(request))
            self._follow(relay)
        except Cancelled:
            self._abort(relay, None)
        except DbgctlError as error:
            self._abort(relay, None if self._caused_by_a_signal(error) else error)
        finally:
            self._set_outcome(relay.state)
            harm = release(relay, server, debuggee, self.report)
            debugger.note(f"let the process go, after {relay.round_trips} requests or batches")
        if children:
            launched = debuggee.launch is not None
            add_unwatched(self.report, relay.state.children, children.endings, program=launched)
        if harm and not self.report["crashes"]:
            self.error = failures.with_harm(self.error, harm)
        return self.report

    def _follow(self, relay: Relay) -> None:
        watchdog = Watchdog(self._session.device, self.debuggee.shell, self._debugger, relay)
        while True:
            if self._cancel.requested and self._halt() > _HALT_SECONDS:
                raise Cancelled
            message = self._debugger.receive(_POLL_SECONDS)
            if message is not None:
                if self._handle(message, relay):
                    return
                watchdog.heard()
            elif self._finish_requests and not self.prompted:  # the user ends a prompt
                self.error = self._finish_requests.pop()
                self._halt()
            else:
                if not self.prompted and self.until():
                    self._halt()
                watchdog.check(at_prompt=self.prompted)
                self._wake_if_detached(relay)

    def _wake_if_detached(self, relay: Relay) -> None:
        """Follow up a `process detach` at the prompt, after which the user may stay a while."""
        if self.prompted and self.debuggee.pid and not (self._woken or relay.state.holds_process):
            self._woken = True
            wake(relay, self.debuggee.shell, self.debuggee.pid)

    def _caused_by_a_signal(self, error: DbgctlError) -> bool:
        """Return whether lldb failed only since it shares the terminal, and so its signals."""
        possible = self._debugger.interactive and not isinstance(error, LinkError)
        return possible and self._cancel.wait(_SIGNAL_SECONDS)

    def _halt(self) -> float:
        """Ask the driver to end the run, once. Return how long ago that was."""
        if self.prompted:
            raise Cancelled
        if self._halted_at is None:
            self._halted_at = time.monotonic()
            self._debugger.send(messages.Halt())
        return time.monotonic() - self._halted_at

    def _handle(self, message: messages.ToSupervisor | Disconnected, relay: Relay) -> bool:
        """Act on a message. Return whether the run is over."""
        debugger = self._debugger
        if type(message) is not messages.Checkpoint:
            debugger.note(type(message).__name__.lower())
        match message:
            case messages.Done():
                self.report, self.runtimes = message.report, message.runtimes
                self.result = message.result
                self._conclude(relay)
                return True
            case messages.Checkpoint():
                self.report, self.runtimes = message.report, message.runtimes
            case messages.Armed():
                self._armed, self.pid = True, message.pid
                self._on_armed()
            case Disconnected() if self.prompted and debugger.exit_status() == 0:
                return True
            case Disconnected() | messages.Refused() | messages.Failed() | messages.BadPack():
                raise failures.driver_error(message, self._session, self.debuggee, debugger, relay)
            case messages.SaveCore():
                self.report = message.report
                with suppress(Cancelled):  # it ends only the core: the driver must still finish
                    self.on_captured(self, partial(self._core_dump, relay, message.request))
                debugger.note("done with the core")
                debugger.send(message.answer(None))
            case _:
                debugger.send(self._answer(message))
        return False

    def _core_dump(self, relay: Relay, request: messages.CoreRequest) -> CoreDump:
        def check_wanted() -> None:
            if self._cancel.requested:
                raise Cancelled

        def ask(batch: list[bytes]) -> list[bytes]:
            replies = relay.ask_between(batch)
            if len(replies) < len(batch):
                raise failures.lost_server(self._session.device)
            return replies

        seen = list(relay.state.reads)
        link = Link(ask, self._session.device, self.debuggee.shell, check_wanted)
        process = StoppedProcess(link, request)
        launch = self.debuggee.launch
        command = [str(self.debuggee.executable), *(launch["args"] if launch else [])]
        return CoreDump(process, command, request, self.report, seen)

    def _answer(self, question: messages.AnyQuestion) -> messages.Answer:
        aliases = self._debugger.aliases
        match question:
            case messages.Prompt():
                self.prompted, self.result = True, question.result
                self.error = None  # of a step that failed as the process stopped
                self._cancel.on_ctrl_c = self._debugger.send
                self._session.progress(Prompt())
                return question.answer(None)
            case messages.Expected():
                return question.answer(aliases.modules(self._expected))
            case messages.Size():
                return question.answer(self._session.modules.size(question.path))
            case messages.Read():
                return question.answer(self._read(question.path))
            case messages.Covering():
                with self._keep_capturing(), self._cancel.interruptible():
                    covering = self._session.modules.covering(question.addresses)
                    return question.answer(aliases.modules(covering))
                return question.answer([])
            case messages.Libraries():
                return question.answer(self._libraries(question.pid, question.maps))

    def _read(self, path: str) -> str | None:
        data = self._session.modules.read(path)
        return None if data is None else data.decode("latin-1")

    def _libraries(self, pid: int, maps: str) -> messages.LoadedModules:
        with self._keep_capturing(), self._cancel.interruptible():
            fresh = self._session.modules.libraries(pid, maps.encode("latin-1"))
            self._loaded = {**fresh, "modules": self._debugger.aliases.modules(fresh["modules"])}
            return self._loaded
        return {**self._loaded, "maps": self._read(f"/proc/{pid}/maps") or ""}

    def _keep_capturing(self) -> suppress | nullcontext[None]:
        """Let a cancel end only a fetch: once armed, a capture goes on with what it has."""
        return suppress(Cancelled) if self._armed else nullcontext()

    def _conclude(self, relay: Relay) -> None:
        """Check the driver's last report against what the relay saw."""
        outcome = self.report["outcome"]
        if outcome == "exited":
            relay.await_ending()
        if relay.state.ending is None and relay.lost:
            raise failures.lost_server(self._session.device)
        if relay.state.ending is None and outcome == "exited":
            self._session.device.check_link()
            raise DbgctlError(f"lldb-server never told how process {self.pid} ended.", "Try again.")
        if outcome == "crashed":
            self.error = None
        elif outcome == "interrupted" and self._cancel.requested:
            failures.add_uncaptured_fault(self.report, relay.state.stop, self._session.modules)

    def _abort(self, relay: Relay, error: DbgctlError | None) -> None:
        """End lldb, and keep the last report that it sent."""
        self._aborted, self.error = True, error
        self._debugger.stop()
        for message in self._debugger.unread():
            if isinstance(message, messages.Checkpoint):
                self.report = message.report
        self.report.pop("exit_code", None)
        if isinstance(error, LinkError):
            relay.close()  # nothing would answer
        elif isinstance(error, LostThreadError):
            relay.abandon()
        if not self.prompted:
            files = None if isinstance(error, LinkError) else self._session.modules
            failures.add_uncaptured_fault(self.report, relay.state.stop, files)

    def _set_outcome(self, state: ProtocolState) -> None:
        """Say how the run ended: by a crash, else by the process's end, else by what stopped it."""
        report, ending = self.report, state.ending
        if report["crashes"]:
            return
        if ending and self._armed:  # the protocol tells a signal from a status, and lldb does not
            report.pop("exit_code", None)
            if not ending.signalled:
                report["outcome"], report["exit_code"] = "exited", ending.number
            elif state.killed_by_request:
                report["outcome"] = "detached"
            else:
                report["outcome"], report["killed_by"] = "killed", signal_name(ending.number)
        elif self._aborted and report["outcome"] != "timeout":  # that was over but for its core
            report["outcome"] = "error" if self.error else "interrupted"
        elif report["outcome"] == "interrupted" and not self._cancel.requested:  # by `finish`
            report["outcome"] = "error" if self.error else "detached"
