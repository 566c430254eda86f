"""One plan, from the device's set-up to the last run, with everything undone at the end."""

import glob
import threading
from contextlib import ExitStack
from functools import partial

from lldbscripts.diagnosis.causes.match import compile_patterns
from lldbscripts.packs import PACKS
from lldbscripts.protocol.messages import RunRequest
from lldbscripts.report.model import Report
from remote.android.logs.device_logs import DeviceLogs
from remote.errors import DbgctlError
from remote.plan import App, Plan, Program
from remote.progress import Progress, RunStarted, Status
from remote.runs.bundle_writer import BundleWriter
from remote.runs.strategy import Strategy
from remote.runs.trial import Trial
from remote.supervisor.cancel import Cancel, Cancelled
from remote.supervisor.debugger import DebuggerPool
from remote.supervisor.failures import TransientAttachError
from remote.supervisor.run import Run, SupervisedRun
from remote.supervisor.session import DeviceSession
from remote.supervisor.subjects import Debuggee
from remote.supervisor.tree_run import Suspects, TreeRun

_ATTACH_RETRIES = 10


class JobRunner:
    """Runs a plan on its device."""

    def __init__(
        self, plan: Plan, progress: Progress, cancel: Cancel, debuggers: DebuggerPool
    ) -> None:
        self._plan = plan
        self._progress = progress
        self._cancel = cancel
        self._debuggers = debuggers
        self._strategy = Strategy(plan)
        self._bundle = BundleWriter(plan, progress, self._strategy)
        self._cleanup = ExitStack()
        self._attach_retries = _ATTACH_RETRIES
        self._suspects = Suspects()

    def execute(self) -> Report:
        """Make the runs, and return the bundle's report. Raises DbgctlError if nothing ran."""
        with self._cleanup:
            try:
                self._run_all()
            except Cancelled:
                self._bundle.cut_short(None)
            except DbgctlError as error:
                if not self._bundle.runs:
                    self._bundle.abandon()
                    raise
                self._bundle.cut_short(error)
            return self._bundle.close()

    def _run_all(self) -> None:
        plan = self._plan
        with self._cancel.interruptible():
            self._debuggers.current()  # it starts while the device is set up
            session = DeviceSession(plan, self._progress, self._cleanup, self._debuggers.lldb)
            self._bundle.open(session, self._debuggers)
        hints = session.modules.hints
        for index, trial in enumerate(self._strategy.trials()):
            hints += {f"{glob.escape(name)}*" for name in self._strategy.libraries()} - set(hints)
            if index:
                with self._cancel.interruptible():
                    session.debuggee = session.subject.begin()
            if not self._run_once(trial, session):
                return

    def _run_once(self, trial: Trial, session: DeviceSession) -> bool:
        """Run the process once. Return whether another run can follow."""
        plan, number, debuggee = self._plan, trial.number, session.debuggee
        logs: DeviceLogs | None = None

        def armed() -> None:
            nonlocal logs
            if logs:  # of an earlier process of the tree
                logs.stop()
            elif number == 1 and plan.timeout != 0:  # to be ready for a crash
                threading.Thread(target=compile_patterns, args=[PACKS], daemon=True).start()
            package = debuggee.description.get("package")
            logs = DeviceLogs(session.device, debuggee.shell, run.pid or 0, package)
            if plan.timeout != 0 and number:
                logs.start()
            if number and session.heap.has_better(run.report):
                run.finish(None)  # before anyone spends time in an app with no checker
                return
            session.heap.warn(run.report)
            session.subject.armed(run.finish)
            if debuggee.pid:
                self._progress(Status(f"Attached to process {debuggee.pid}; the probes are armed"))
            if number == 1 < plan.runs:
                session.servers.warm_up()

        if number and isinstance(plan.subject, (Program, App)):
            self._progress(RunStarted(number, plan.runs))
        if trial.purpose:
            self._progress(Status(trial.purpose))
        self._debuggers.current().note(f"run {number or 'again'} {trial.purpose}")
        parts = session, self._debuggers, self._cancel, armed
        run: Run = TreeRun(*parts, self._suspects) if debuggee.tree else SupervisedRun(*parts)
        run.on_captured = partial(self._bundle.save_core, trial)
        try:
            server = session.servers.take()
            if number in range(2, plan.runs):  # the first run has the device to itself until armed
                session.servers.warm_up()
            request = self._request(debuggee, trial)
            session.heap.prepare(request, debuggee.arch)
            report = run.execute(server, request)
        finally:
            session.subject.end()
            if logs:
                logs.stop()
        trial.report, trial.result = report, run.result
        return self._record(trial, session, run, logs)

    def _record(
        self, trial: Trial, session: DeviceSession, run: Run, logs: DeviceLogs | None
    ) -> bool:
        """Put a finished run in the bundle, if it counts. Return whether another can follow."""
        number, report = trial.number, trial.report
        healthy = not (trial.died or run.error or run.prompted or self._cancel.requested)
        if isinstance(run.error, TransientAttachError) and self._attach_retries:
            self._attach_retries -= 1
            trial.discarded = True
            return True
        if number and healthy and session.heap.has_better(report):
            trial.discarded = True
            session.heap.fall_back()
        elif number:
            session.heap.warn(report)
            self._bundle.add(run, trial, logs)
        elif run.error or report["outcome"] == "interrupted":
            self._bundle.cut_short(run.error)
            return False
        return not ("error" in report or report["outcome"] == "interrupted" or run.prompted)

    def _request(self, debuggee: Debuggee, trial: Trial) -> RunRequest:
        plan = self._plan
        request: RunRequest = {"probes": list(plan.probes), "default_probes": plan.default_probes}
        request["packs"] = [str(file) for file in plan.packs]
        request["core"] = self._bundle.may_want_core(trial)
        if debuggee.launch:
            request["launch"] = debuggee.launch
        if debuggee.pid:
            request["pid"] = debuggee.pid
        if plan.timeout is not None:
            request["timeout"] = plan.timeout
        if trial.schedule:
            request["schedule"] = trial.schedule
        if trial.watching is not None:
            request["watching"] = trial.watching
        if plan.interactive and trial.number:
            request["prompt"] = (
                "at-a-stop" if isinstance(plan.subject, (Program, App)) else "at-once"
            )
        return request
