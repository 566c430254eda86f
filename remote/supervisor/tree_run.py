"""One run of a script, or of a program whose children are followed."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

from lldbscripts.linux.signals import SIGABRT, SIGKILL, signal_name
from lldbscripts.protocol.messages import RunRequest
from lldbscripts.report.model import Report, new_report
from remote.deploy.executable import is_shell
from remote.deploy.server import RunningServer
from remote.errors import DbgctlError, LinkError
from remote.gdbremote.shared_server import SharedServer
from remote.gdbremote.state import Ending
from remote.gdbremote.tree import LaunchError, Lineage, Member, ProcessTree
from remote.progress import Status
from remote.supervisor import failures
from remote.supervisor.cancel import Cancel, Cancelled
from remote.supervisor.child_notes import death_notes
from remote.supervisor.debugger import DebuggerPool
from remote.supervisor.run import Run, SupervisedRun
from remote.supervisor.session import DeviceSession
from remote.supervisor.watchdog import LinkWatch, StallWatch

_POLL_SECONDS = 0.1
_GRACE_SECONDS = 2.0  # for children that outlive the program
_HOLD_SECONDS = 5.0
_DYING_SECONDS = 2.0  # requests for a killed process fail before the server tells of its end
_MOST_PROBED = 8  # processes of one program in a run; lldb needs a moment for each
_KILLED = Ending(signalled=True, number=SIGKILL)
_CLEAN = Ending(signalled=False, number=0)
_UTILITIES = ("/bin/", "/sbin/", "/usr/bin/", "/usr/sbin/", "/system/", "/apex/")


@dataclass
class Suspects:
    """The processes that crashed, or may have, without lldb in an earlier run of the job."""

    lineages: set[Lineage] = field(default_factory=set)


class TreeRun(Run):
    """Watches every process for a crash. lldb and the probes go to one after another."""

    def __init__(
        self,
        session: DeviceSession,
        debuggers: DebuggerPool,
        cancel: Cancel,
        on_armed: Callable[[], None],
        suspects: Suspects,
    ) -> None:
        super().__init__(session, debuggers, cancel, on_armed)
        self._suspects = suspects
        self._probed: Counter[str] = Counter()
        self._deadline = self._grace = float("inf")
        self._unprobed = False  # the crash was in a process that had no probes
        self._handled = False  # a handler may have hidden a fault in such a process

    def execute(self, server: RunningServer, request: RunRequest) -> Report:
        """Make the run, and once more if lldb would see more of a child from its start."""
        first = self._run_tree(server, request)
        if self._may_gain(first):
            self._repeat(request)
        if self._unprobed and self.report["probes"]:
            self._note("The probes were not armed in this process before it crashed.")
        return self.report

    def _may_gain(self, report: Report) -> bool:
        armed = any(probe["state"] == "armed" for probe in report["probes"])
        unseen = self._handled or (self._unprobed and armed)
        return unseen and not (self.prompted or self.error or self._cancel.requested)

    def _repeat(self, request: RunRequest) -> None:
        session = self._session
        again = TreeRun(session, self._debuggers, self._cancel, self._on_armed, self._suspects)
        again.on_captured = self.on_captured
        with suppress(Cancelled, DbgctlError):
            session.subject.add_output(self.report)
            self.report["modules"] = session.modules.describe(self.runtimes)
            session.progress(Status("Running again, with lldb on the child that faulted"))
            with session.subject.output_set_aside(lambda: self.report is again.report):
                with self._cancel.interruptible():
                    session.subject.begin()
                again._run_tree(session.servers.take(), request)
                self._take_if_better(again)

    def _take_if_better(self, again: TreeRun) -> None:
        if again.report["crashes"] and not (again._unprobed and self.report["crashes"]):
            self._take(again)
            self._unprobed = again._unprobed
            self._note("The command ran twice: the first run showed which child faults.")
        else:
            self._note("The command ran a second time, and the fault did not show as a crash.")

    def _run_tree(self, server: RunningServer, request: RunRequest) -> Report:
        with self._cancel.interruptible():
            tree = ProcessTree(SharedServer(server.connect(), self._trace), self._wanted)
        self.report = new_report("live", "exited")
        try:
            tree.launch(request["launch"], self.debuggee.arch)
            self.pid = tree.root.pid
            self._deadline = time.monotonic() + request.get("timeout", float("inf"))
            self._follow(tree, request)
        except LaunchError as error:
            self._fail(failures.not_started(self.debuggee.executable, str(error)))
        except Cancelled:
            self.report["outcome"] = "interrupted"
        except DbgctlError as error:
            self._fail(error)
        finally:
            self._describe(tree)
            tree.server.close(kill=not isinstance(self.error, LinkError))
            server.stop()
        return self.report

    def _wanted(self, member: Member) -> bool:
        """Return whether a process that has just begun gets the probes."""
        if self._suspects.lineages:
            return member.lineage in self._suspects.lineages
        if not member.lineage.execs or is_shell(member.name):
            return False
        utility = member.executable.startswith(_UTILITIES) and not member.name.startswith("python")
        seldom = self._probed[member.executable] < _MOST_PROBED
        return not member.lineage.births or (seldom and not utility)

    def _follow(self, tree: ProcessTree, request: RunRequest) -> None:
        link = LinkWatch(self._session.device, tree.server)
        stalls = StallWatch(self.debuggee.shell, tree.server, lambda: list(tree.server.running))

        def wait() -> None:
            tree.changed.wait(_POLL_SECONDS)
            tree.changed.clear()
            if self._cancel.requested:
                raise Cancelled
            link.check()
            stalls.check()

        probed: Member | None = None  # lldb may hear of its end before the tree does
        while self.report["outcome"] == "exited" and not self.prompted:
            if tree.crashed:
                return self._capture(tree, tree.crashed, request)
            lent = tree.lent
            if lent and lent is not probed and not lent.ending and not self._is_over(tree):
                probed = lent
                self._probe(tree, lent, request, stalls)
            elif self._is_over(tree):
                return None
            elif time.monotonic() > self._deadline:
                return self._time_out(tree, request, wait)
            elif tree.lost:
                raise failures.lost_server(self._session.device)
            else:
                wait()
        return None

    def _is_over(self, tree: ProcessTree) -> bool:
        if tree.root.ending:
            self._grace = min(self._grace, time.monotonic() + _GRACE_SECONDS)
        return not tree.alive or time.monotonic() > self._grace

    def _probe(
        self, tree: ProcessTree, member: Member, request: RunRequest, stalls: StallWatch
    ) -> None:
        """Debug a process from its start, until it ends or something else ends the run."""

        def elsewhere() -> bool:
            stalls.check()
            return tree.crashed is not None or self._is_over(tree)

        self._probed[member.executable] += 1
        request = {**request, "fresh": member.lineage.execs > 0}
        if "timeout" in request:
            request["timeout"] = max(self._deadline - time.monotonic(), 0.001)
        run = self._debug(tree, member, request, elsewhere)
        if run.error and not run.report["crashes"] and member.ending == _KILLED:
            return  # that is why lldb failed, and scripts do it on purpose
        if run.report["outcome"] in ("exited", "killed", "detached") and not run.prompted:
            run.report["outcome"] = "exited"
            run.report.pop("killed_by", None)
            run.report.pop("exit_code", None)
            if _hits(run.report) < _hits(self.report):
                return
        self._take(run)

    def _capture(self, tree: ProcessTree, member: Member, request: RunRequest) -> None:
        """Capture the crash of a process that lldb did not have."""
        run = self._debug(tree, member, {**request, "faulted": True}, lambda: False)
        self._take(run)
        self._unprobed, self._suspects.lineages = True, {member.lineage}
        # debuggerd's handler sends a fault again with its address, and others do not.
        resent = any("fault_address" not in crash for crash in self.report["crashes"])
        self._handled = resent and member.handled not in (None, SIGABRT)

    def _time_out(self, tree: ProcessTree, request: RunRequest, wait: Callable[[], None]) -> None:
        """Read the stacks of the youngest process, for which the others most likely wait."""
        self.report["outcome"], until = "timeout", time.monotonic() + _HOLD_SECONDS
        for member in tree.alive[-1:]:
            tree.hold(member)
            while tree.lent is not member and not member.ending and time.monotonic() < until:
                wait()
            if tree.lent is member:
                self._take(self._debug(tree, member, {**request, "timeout": 1e-9}, lambda: False))

    def _debug(
        self, tree: ProcessTree, member: Member, request: RunRequest, until: Callable[[], bool]
    ) -> SupervisedRun:
        def armed() -> None:
            self.pid = member.pid
            self._on_armed()

        run = SupervisedRun(self._session, self._debuggers, self._cancel, armed)
        executable = PurePosixPath(member.executable)
        run.debuggee = replace(self.debuggee, executable=executable, launch=None, pid=member.pid)
        run.until, run.on_captured = until, self.on_captured
        request = {**request, "pid": member.pid, "owned": True}
        del request["launch"]
        run.execute_on(lambda: tree.connect(member), None, request)
        until_told = time.monotonic() + _DYING_SECONDS
        while run.error and not member.ending and time.monotonic() < until_told:
            time.sleep(_POLL_SECONDS)
        killed = member.ending == _KILLED
        if killed or member is tree.crashed:
            failures.add_uncaptured_fault(run.report, member.fatal, fatal=True)
        if killed and run.report["crashes"] and not isinstance(run.error, LinkError):
            run.error = None  # the kill is why a step failed, and a note tells of it
        if member is not tree.root and run.report["outcome"] in ("crashed", "timeout"):
            note = f"This is child process {member.pid} of the command: {member.executable}."
            run.report.setdefault("notes", []).append(note)
            for crash in run.report["crashes"]:
                crash["process"] = member.name
        return run

    def _take(self, run: Run) -> None:
        self.report, self.runtimes, self.result = run.report, run.runtimes, run.result
        self.pid, self.error, self.prompted = run.pid, run.error, run.prompted
        self.core = run.core

    def _fail(self, error: DbgctlError) -> None:
        if not self.report["crashes"]:
            self.error, self.report["outcome"] = error, "error"

    def _describe(self, tree: ProcessTree) -> None:
        """Add how the program and its children ended."""
        children = list(tree.members.values())[1:]
        died = {f"{each.pid} ({each.name})": each.ending for each in children if each.ending}
        self._note(*death_notes({who: how for who, how in died.items() if how.signalled}))
        if self.report["outcome"] != "exited":
            return
        self._doubt(list(tree.members.values()))
        ending = tree.root.ending
        if ending is None:  # the user has left the prompt
            self.report["outcome"] = "detached"
        elif ending.signalled:
            self.report["outcome"], self.report["killed_by"] = "killed", signal_name(ending.number)
        else:
            self.report["exit_code"] = ending.number
        if tree.alive and ending:
            self._count_unwatched(len(tree.alive))
            names = ", ".join(sorted({member.name for member in tree.alive}))
            self._note(f"Still running when the command had ended, and then killed: {names}.")

    def _doubt(self, members: list[Member]) -> None:
        """Suspect each process whose handler may have hidden a crash, since it then ended badly."""
        doubted = [each for each in members if each.handled and each.ending not in (None, _CLEAN)]
        if doubted:
            self._handled = True
            self._suspects.lineages = {each.lineage for each in doubted}
            self._count_unwatched(len(doubted))
            names = ", ".join(sorted({each.name for each in doubted}))
            self._note(f"Handled a fault without lldb, and then did not end cleanly: {names}.")

    def _count_unwatched(self, count: int) -> None:
        self.report["unwatched_children"] = self.report.get("unwatched_children", 0) + count

    def _note(self, *notes: str) -> None:
        if notes:
            self.report.setdefault("notes", []).extend(notes)


def _hits(report: Report) -> int:
    return sum(probe.get("hits", 0) for probe in report["probes"])
