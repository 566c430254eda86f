"""A job's bundle: each run is diagnosed as it ends, and one that matters is written at once."""

import copy
import datetime
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from importlib.metadata import version
from pathlib import Path

from lldbscripts.diagnosis.finish import finish_report
from lldbscripts.packs import load_packs
from lldbscripts.report import bundle
from lldbscripts.report.model import DEATHS, Problem, Report
from remote.android.logs.device_logs import DeviceLogs
from remote.bundles.libraries import LibraryKeeper
from remote.coredump.dump import CoreDump
from remote.errors import DbgctlError, LinkError, UsageError
from remote.plan import Plan, Running
from remote.progress import Progress, Status, ignore
from remote.runs.aggregate import Aggregate
from remote.runs.cores import CoreStore
from remote.runs.strategy import Strategy
from remote.runs.trial import Trial
from remote.supervisor.debugger import DebuggerPool
from remote.supervisor.run import Run, SavedCore
from remote.supervisor.session import DeviceSession


class BundleWriter:
    """Gathers what the runs leave, and keeps the bundle valid at every moment."""

    def __init__(self, plan: Plan, progress: Progress, strategy: Strategy) -> None:
        self._plan = plan
        self._progress = progress
        self._strategy = strategy
        self._aggregate = Aggregate(plan.keep_going, strategy.forced)
        self._folder: Path | None = None
        self._session: DeviceSession | None = None
        self._debuggers: DebuggerPool | None = None
        now = datetime.datetime.now().astimezone()
        self._facts: Report = {"created": now.isoformat(timespec="seconds")}
        self._notes: dict[str, None] = {}
        self._link_lost = False
        self._written = ""

    @property
    def runs(self) -> int:
        """How many runs have been recorded."""
        return self._aggregate.runs

    def open(self, session: DeviceSession, debuggers: DebuggerPool) -> None:
        """Claim the bundle's folder, before anything is run that it would have to hold."""
        self._session, self._debuggers = session, debuggers
        self._claim_folder()
        self._facts["device"] = session.device.details()
        self._facts["tools"] = {"dbgctl": version("dbgctl"), "lldb": debuggers.lldb.version}

    def may_want_core(self, trial: Trial) -> bool:
        """Return whether a run that is about to start can come to be shown with a core."""
        taken = self._aggregate.shown["crashes"] and not trial.leads
        return self._plan.core != "none" and trial.number is not None and not taken

    def save_core(self, trial: Trial, run: Run, dump: Callable[[], CoreDump]) -> None:
        """Write the report of a run whose process is still held, and then its core."""
        assert self._session is not None
        report = copy.deepcopy(run.report)  # the run has not ended, so this is a draft
        self._describe(run, report)
        if problem := self._session.subject.problem(report):
            report["error"] = _problem(problem)
        healthy = not (report["crashes"] or problem or self._diagnose(report))
        if healthy and self.runs + 1 < self._plan.runs:
            return
        if not self._aggregate.would_show(report, trial.leads):
            return
        with self._optional():
            self._session.subject.add_output(report)
        self._diagnose(report)
        draft = copy.deepcopy(self._aggregate)
        draft.add(report, trial.leads)
        self._write(draft)
        progress = ignore if run.prompted else self._progress  # lldb has the terminal
        progress(Status("Saving the core"))
        run.core = SavedCore(notes=["No core was saved: the run was cut short."])
        run.core = self._cores.save(dump, self._plan.core == "full", progress)

    def add(self, run: Run, trial: Trial, logs: DeviceLogs | None) -> None:
        """Finish a run's report. Its files are fetched now if they may be wanted."""
        assert self._session is not None
        report, subject = run.report, self._session.subject
        self._link_lost = self._link_lost or isinstance(run.error, LinkError)
        self._describe(run, report)
        try:
            self._strategy.ran(trial)
        except DbgctlError as error:
            run.error = run.error or error
        with self._optional():
            run.error = run.error or subject.problem(report)
        if run.error:
            report["error"] = _problem(run.error)
        healthy = report["outcome"] in ("exited", "detached", "timeout") and not run.error
        last = self.runs + 1 == self._plan.runs or run.prompted
        if healthy and not last and not self._diagnose(report):
            self._aggregate.add(report)
            return
        with self._optional():
            if not self._link_lost:
                subject.add_output(report)
        self._diagnose(report)
        self._strategy.judge(trial)
        if trial.discarded:
            return
        if self._aggregate.add(report, trial.leads):
            self._cores.show(report, run.core)
            self._write()
            self._gather(self._session, run, logs)
            with self._optional():
                self._libraries.keep(report, self._session.modules.fetcher)
        elif run.error or report["outcome"] == "interrupted":
            self.cut_short(run.error)
        self._cores.tidy(self._aggregate.shown)
        self._write()

    def cut_short(self, error: DbgctlError | None) -> None:
        """Record that the runs ended early: with an error, or else by an interruption."""
        shown = self._aggregate.shown
        if error:
            shown["error"] = _problem(error)
        if shown["outcome"] not in DEATHS:
            shown.pop("exit_code", None)
            shown["outcome"] = "error" if error else "interrupted"
        elif not error:
            self._notes[f"Interrupted after {self.runs} runs."] = None

    def abandon(self) -> None:
        """Give the folder up, when nothing ran."""
        if self._folder:
            bundle.release_bundle(self._folder)

    def close(self) -> Report:
        """Write the logs and the final report, and return the report."""
        folder = self._claim_folder()
        self._cores.tidy(self._aggregate.shown)
        with self._optional():
            if self._session and self._debuggers:
                bundle.write_file(folder, "lldb.log", self._debuggers.log())
                bundle.write_file(folder, "lldb-server.log", self._session.servers.log())
            if not isinstance(self._plan.subject, Running):
                from remote.scenario_text import bundle_scenario

                text = bundle_scenario(self._strategy.replay())
                bundle.write_file(folder, "scenario.toml", text, replace=False)
        return self._write()

    @cached_property
    def _cores(self) -> CoreStore:
        return CoreStore(self._claim_folder())

    @cached_property
    def _libraries(self) -> LibraryKeeper:
        return LibraryKeeper(self._claim_folder())

    def _describe(self, run: Run, report: Report) -> None:
        report["device"] = self._facts["device"]  # the rules and DeviceLogs read it
        report["subject"] = {**run.debuggee.description, "access": run.debuggee.shell.name}
        report["subject"]["abi"] = run.debuggee.arch
        if run.pid:
            report["subject"]["pid"] = run.pid

    def _gather(self, session: DeviceSession, run: Run, logs: DeviceLogs | None) -> None:
        report, folder = run.report, self._claim_folder()
        self._progress(Status("Writing the bundle"))
        if self._link_lost:
            return
        with self._optional():
            report["modules"] = report.get("modules") or session.modules.describe(run.runtimes)
            self._notes.update(dict.fromkeys(session.subject.collect(folder)))
            if logs:
                logs.collect(report, folder)
        self._diagnose(report)

    def _diagnose(self, report: Report) -> bool:
        """Set a run's findings from the evidence gathered so far. Return whether it has any."""
        _add_sanitizer_stacks(report)
        finish_report(report, load_packs(self._plan.packs))
        return bool(report["findings"])

    def _write(self, draft: Aggregate | None = None) -> Report:
        runs = draft or self._aggregate
        report: Report = {**runs.report(self._strategy.findings), **self._facts}
        folder = self._claim_folder()
        notes = [*self._strategy.notes(), *report.get("notes", []), *self._notes]
        if self._session:
            notes += self._session.heap.notes(report)
            notes += [*self._session.modules.notes, *self._session.index.problems]
            if mismatches := self._session.modules.fetcher.mismatches():
                report["missing_symbols"] = mismatches
        if notes:
            report["notes"] = list(dict.fromkeys(notes))
        report["bundle"] = str(folder)
        content = json.dumps(report)
        if content == self._written:
            return report
        self._written = ""  # a write that fails may have replaced one file of the two
        try:
            bundle.write_report(folder, report)
            self._written = content
        except bundle.BundleError as error:  # the command line still prints what was captured
            report.setdefault("error", {"message": error.message, "remedy": error.remedy})
            if not (folder / bundle.REPORT_JSON).exists():
                del report["bundle"]
        return report

    def _claim_folder(self) -> Path:
        try:
            self._folder = self._folder or bundle.create_bundle(self._plan.out)
        except bundle.BundleError as error:
            raise UsageError(error.message, error.remedy) from error
        return self._folder

    @contextmanager
    def _optional(self) -> Iterator[None]:
        """Note the failure of a step that the report can do without."""
        try:
            yield
        except (DbgctlError, bundle.BundleError) as error:
            self._link_lost = self._link_lost or isinstance(error, LinkError)
            self._notes[f"The bundle is not complete: {error.message}"] = None


def _problem(error: DbgctlError) -> Problem:
    return {"message": error.message, "remedy": error.remedy}


def _add_sanitizer_stacks(report: Report) -> None:
    """Give a crash the stacks of the free and the allocation that its own sanitizer printed."""
    stderr = report.get("output", {}).get("stderr", "")
    for crash in report["crashes"]:
        start = stderr.find(f"=={crash.get('pid')}==ERROR: ")
        if start < 0 or "stacks" in crash or crash.get("signal") != "SIGABRT":
            continue
        from remote.crashlogs.reading import read_text

        for printed in read_text(stderr[start:])[:1]:
            if "stacks" in printed:
                crash["stacks"] = printed["stacks"]
