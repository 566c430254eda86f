"""One process, from its start to a crash, an exit, a timeout or a prompt."""

from __future__ import annotations

import time

import lldb

from ..commands import hooks
from ..experiments.heap_check import CheckerWatch
from ..experiments.shake import shake
from ..experiments.why.watcher import PointerWatcher
from ..packs import load_packs
from ..probes.user import add_probe
from ..process.events import Events
from ..protocol.messages import Armed, Expected, ExperimentResult, RunRequest
from ..report.model import Outcome, Report
from ..session import Stop
from . import connect
from .channel import Channel
from .host import SupervisorHost

_INTERRUPT_AGAIN_SECONDS = 0.3


class DrivenRun:
    """Drives one process. It leaves the process stopped: the supervisor detaches or kills."""

    def __init__(
        self, debugger: lldb.SBDebugger, events: Events, channel: Channel, request: RunRequest
    ) -> None:
        self._request = request
        self._events = events
        self._channel = channel
        packs = load_packs(request["packs"], request["default_probes"])
        self.target = connect.create_target(debugger, request["program"])
        self.session = hooks.open_session(hooks.add_breakpoint(self.target), packs)
        self.host = SupervisorHost(self.session, channel, launched="launch" in request)
        self.host.offers_core = request.get("core", False)
        self.session.serve(self.host)
        self.process = lldb.SBProcess()
        self.attached = "pid" in request and not request.get("owned")
        self.wants_prompt = False
        self.result: ExperimentResult = {}
        self._experiments = self.host.experiments
        self._deadline: float | None = None
        self._interrupted_at = 0.0

    def execute(self) -> Report:
        """Run the process to its end, and return the report. Raises StartError."""
        self._start()
        prompt = self._request.get("prompt")
        if prompt == "at-once":
            self.wants_prompt = True
            return self.session.report("detached")
        outcome = self._due() or self._follow()
        for experiment in self._experiments:
            self.session.engine.guarded("the run's end", experiment.finish, self.result)
        self.wants_prompt = prompt is not None and outcome in ("crashed", "detached")
        report = self.session.report(outcome)
        if outcome == "exited":
            report["exit_code"] = self.process.GetExitStatus()
        if outcome == "timeout" and self._request["timeout"]:
            self.host.checkpoint()
            self.host.refresh()
            self.session.add_threads(report)
        if report["crashes"] or "threads" in report:
            self.host.save_core(report)
        if outcome == "crashed" and prompt is None:
            self.session.faults.hand_on()  # only now, since it moves the thread
        return report

    def _start(self) -> None:
        for probe in self._request["probes"]:
            add_probe(self.session.engine, probe)
        self._experiments += shake(self.session.engine, self._request.get("schedule", {}))
        if self._request.get("check_heap"):
            self._experiments.append(CheckerWatch(self.session, attached=self.attached))
        if "watching" in self._request:
            self._experiments.append(PointerWatcher(self.session, self._request["watching"]))
        for spec in self._channel.ask(Expected()):  # read now, not while the process stands still
            self.host.open_module(spec)
        self.process = connect.start(self.target, self._events, self._request)
        connect.pass_routine_signals(self.process)
        self.host.refresh()
        if "pid" in self._request and not self._request.get("fresh"):
            self.session.engine.catch_up()
        self.session.engine.run.started = time.monotonic()
        if "timeout" in self._request:
            self._deadline = time.monotonic() + self._request["timeout"]
        self.host.checkpoint()
        self._channel.send(Armed(self.process.GetProcessID()))

    def _follow(self) -> Outcome:
        if not self._request.get("faulted"):
            self.process.Continue()
        elif outcome := self._at_stop():
            return outcome
        while True:
            state = self._events.next_state(self.process)
            if state in (lldb.eStateExited, lldb.eStateDetached):
                return "exited"
            outcome = self._while_running() if state is None else self._at_stop()
            if outcome:
                return outcome

    def _while_running(self) -> Outcome | None:
        if self._channel.halt.is_set():
            return "interrupted"
        self.session.engine.refill()
        self.host.checkpoint(lazily=True)
        if any(experiment.wants_stop() for experiment in self._experiments) or self._due():
            self._interrupt()
        return None

    def _at_stop(self) -> Outcome | None:
        for experiment in self._experiments:
            self.session.engine.guarded("a stop", lambda each: each.at_stop(), experiment)
        stop = self.session.judge()
        if stop is Stop.CRASH and self.session.fault:
            if "prompt" in self._request:
                self.session.capture_for_prompt(self.session.fault)
            else:
                self.session.capture(self.session.fault)
            return "crashed"
        if stop is Stop.BREAK and "prompt" in self._request:
            return "detached"
        if stop is Stop.EXEC:
            self.host.start_over()
        due = self._due()
        if not due:
            self.process.Continue()
        return due

    def _due(self) -> Outcome | None:
        if self._channel.halt.is_set():
            return "interrupted"
        delay = sum(experiment.delay for experiment in self._experiments)
        overran = self._deadline is not None and time.monotonic() >= self._deadline + delay
        return "timeout" if overran else None

    def _interrupt(self) -> None:
        """Ask for a stop, and again later: lldb drops a request that meets a probe's own stop."""
        if time.monotonic() - self._interrupted_at > _INTERRUPT_AGAIN_SECONDS:
            self._interrupted_at = time.monotonic()
            self.process.SendAsyncInterrupt()
