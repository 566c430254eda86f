"""Arms probes as libraries load, and runs them when they are hit."""

from __future__ import annotations

import time
from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from inspect import isgenerator
from typing import Any, Callable, TypeVar

import lldb

from ..diagnosis.guard import failure_text, time_limit
from ..process.commands import Files, send_packet
from ..process.frame import StackFrame
from ..process.inferior import Inferior
from ..process.library import Library
from ..report.model import Value
from .call import Call
from .history import History
from .lifetimes.table import roles_in
from .lifetimes.tracker import Lifetimes
from .pack import Pack, ProbeDef
from .probe import Probe, names_module
from .recorder import Recorder
from .sites import Handler, Sites

Argument = TypeVar("Argument")

_ROUND_TRIPS_A_HIT = 8
_THREADS_THAT_DOUBLE_A_HIT = 30
_LLDB_SECONDS_A_HIT = 0.002


@dataclass
class RunState:
    """What belongs to one process, and is dropped when the target starts another."""

    process: int = 0
    started: float = field(default_factory=time.monotonic)
    history: History = field(default_factory=History)
    values: list[tuple[int, Value]] = field(default_factory=list)  # read outside any call
    states: dict[type, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    timed_out: set[str | None] = field(default_factory=set)  # packs, which are not called again
    caught_up: bool = False


class Engine:
    """The probes of one target."""

    def __init__(self, sites: Sites, packs: Iterable[Pack]) -> None:
        self.sites = sites
        self.target: lldb.SBTarget = sites.breakpoint.GetTarget()
        self.packs = tuple(packs)
        self.files: Files | None = None
        self.core = ""  # the path of a bundle's core
        self.run = RunState()
        self.probes: list[Probe] = []
        self.runtimes: dict[str, list[str]] = {}  # by library name
        self.observers: list[Callable[[Call], None]] = []
        self.load_code: Callable[[int], bool] | None = None  # fetches the library at an address
        self._handlers: dict[tuple[int, bool], Handler] = {}
        for pack in self.packs:
            for definition in pack.all_probes:
                self._add(definition, pack.name).roles = roles_in(pack, definition.at)

    @property
    def lifetimes(self) -> Lifetimes:
        """The packs' objects in this run."""
        if Lifetimes not in self.run.states:
            self.run.states[Lifetimes] = Lifetimes(self)
        lifetimes: Lifetimes = self.run.states[Lifetimes]
        return lifetimes

    def now(self) -> float:
        """Return the seconds since this run began."""
        return time.monotonic() - self.run.started

    def inferior(self) -> Inferior:
        """Return the process for the present stop, starting a new run if it is a new process."""
        inferior = Inferior(self.target, self.files, self.core)
        process = inferior.process.GetUniqueID()
        if process != self.run.process and self.run.process:
            for probe in self.probes:
                for call in list(probe.open):
                    call.close()
                probe.restart(0)
                probe.update()
            self.run = RunState()
        self.run.process = process
        return inferior

    def add(self, definition: ProbeDef) -> Probe:
        """Add a probe of the user's, and arm it in the libraries that are loaded."""
        known = [each for each in self.probes if each.pack and each.at in (definition.names or ())]
        if known:  # the pack knows the function's other names, and how to find it with none
            own = known[0].definition
            names = [known[0].at, *(own.names or ())]
            definition = replace(definition, names=names, finder=own.finder)
        probe = self._add(definition, None)
        for module in self.target.module_iter():
            self._resolve(probe, Library(self.target, module))
        for tap in known[0].placed if known else ():
            self._place(probe, self.inferior(), tap.address, known[0].found_by)
        return probe

    def find(self, at: str) -> Probe | None:
        """Return the first probe of a name."""
        return next((probe for probe in self.probes if probe.at == at), None)

    def library_loaded(self, library: Library) -> None:
        """Arm every probe that has a place in a library."""
        self.runtimes[library.name] = [
            pack.name
            for pack in self.packs
            if any(map(library.functions, pack.marks)) or any(map(library.literals, pack.literals))
        ]
        for probe in () if self.core else self.probes:
            self.guarded(probe.at, lambda probe: self._resolve(probe, library), probe, probe.pack)

    def catch_up(self) -> None:
        """Let each pack find out what happened before the debugger came, if no probe saw it."""
        recorder = Recorder(self, self.inferior())
        if self.run.caught_up or any(probe.hits for probe in self.probes):
            return
        self.run.caught_up = True
        for pack in self.packs:
            if pack.on_attach:
                self.guarded("the attached process", pack.on_attach, recorder, pack.name)

    def place(self, at: str, inferior: Inferior, pointer: int, how: str) -> bool:
        """Arm a name's probes at a code pointer of the process. Return whether that worked."""
        address = inferior.code_address(pointer)
        if self.load_code and not inferior.module_at(address):
            self.load_code(address)
        location = inferior.module_at(address)
        if not location or not location.library.is_instruction(location.offset):
            return False
        if inferior.is_core or not inferior.takes_breakpoint(pointer):
            return False
        named = [each for each in self.probes if at in (each.at, *(each.definition.names or ()))]
        return sum(self._place(probe, inferior, address, how) for probe in named) > 0

    def refill(self) -> None:
        """Arm again each paused probe whose budget has refilled. The process may be running."""
        for probe in self.probes:
            if probe.paused and probe.budget.refilled(self.now()):
                probe.paused = False
                probe.update()

    def opened(self, call: Call) -> None:
        """Note that a call is under way, so that the probes under it listen."""
        call.probe.open.append(call)
        for child in call.probe.children:
            child.update()

    def closed(self, call: Call) -> None:
        """Note that a call is over."""
        if call in call.probe.open:
            call.probe.open.remove(call)
            for child in call.probe.children:
                child.update()

    def guarded(
        self,
        what: str,
        step: Callable[[Argument], object],
        argument: Argument,
        pack: str | None = "",
    ) -> None:
        """Run a step, such as a pack's. Its failure is noted in the report, and costs no more."""
        if pack in self.run.timed_out:
            return
        users = any(each.file for each in self.packs if each.name == pack)
        try:
            with time_limit() if users else nullcontext():
                if isgenerator(step(argument)):
                    raise TypeError("only a rule may yield")
        except BaseException as error:
            if not (users or isinstance(error, Exception)):
                raise
            if users and isinstance(error, TimeoutError):
                self.run.timed_out.add(pack)
            who = f"The pack {pack}" if pack else "dbgctl"
            note = f"{who} failed to read {what}: {failure_text(error, own_line=not users)}"
            if note not in self.run.notes:
                self.run.notes.append(note)

    def _add(self, definition: ProbeDef, pack: str | None) -> Probe:
        probe = Probe(definition, pack, self.now())
        probe.parent = self.find(definition.under) if definition.under else None
        if probe.parent:
            probe.parent.children.append(probe)
        self.probes.append(probe)
        return probe

    def _resolve(self, probe: Probe, library: Library) -> None:
        for entry in probe.entries(library):
            handler = self._handler(probe, entry.inlined)
            tap = self.sites.tap(library.resolve(entry.address), handler, probe.listening)
            if tap and tap not in probe.taps:
                probe.taps.append(tap)
                _name_module(probe, library)

    def _place(self, probe: Probe, inferior: Inferior, address: int, how: str) -> bool:
        location, module = inferior.module_at(address), probe.definition.module
        if not location or (module and not names_module(module, location.library.name)):
            return False
        tap = self.sites.tap_loaded(address, self._handler(probe, False), probe.listening)
        if tap and tap not in probe.placed + probe.taps:
            probe.placed.append(tap)
            probe.found_by = how
            _name_module(probe, location.library)
        return tap is not None

    def _handler(self, probe: Probe, inlined: bool) -> Handler:
        return self._handlers.setdefault(
            (id(probe), inlined), lambda frame: self._hit(probe, frame, inlined)
        )

    def _hit(self, probe: Probe, frame: StackFrame, inlined: bool) -> bool:
        call = Call(self, probe, self.inferior(), frame, inlined)
        self._drop_abandoned(call)
        if probe.parent:
            mine = [parent for parent in probe.parent.open if parent.tid == call.tid]
            call.parent = mine[-1] if mine else None
        if call.parent or not probe.parent:
            self.guarded(probe.at, self.lifetimes.entered, call, probe.pack)
            if probe.definition.on_call:
                self.guarded(probe.at, probe.definition.on_call, call, probe.pack)
            if not call.deferred:
                call.keep()
            if probe.children and call.kept:
                call.on_return()
            if call.stop and call.kept:
                call.after_prologue(lambda _: None)  # there `frame variable` is right
            for observer in self.observers:
                self.guarded(probe.at, observer, call)
        if not (probe.definition.stop and call.kept) and not probe.is_cold:
            self._charge(probe)
        return call.wants_stop()

    def _drop_abandoned(self, new: Call) -> None:
        """Forget calls that an exception or a longjmp left without returning."""
        for probe in (new.probe, new.probe.parent):
            for call in list(probe.open) if probe else ():
                gone = call.sp < new.sp or (call.sp == new.sp and probe is new.probe)
                if call.tid == new.tid and gone:
                    call.hit.pop("returned", None)
                    call.close()

    def _charge(self, probe: Probe) -> None:
        now, steady = self.now(), any(role.verb == "use" for role in probe.roles)
        probe.budget.spend(now)
        if probe.budget.needs_fit(now, steady):
            probe.budget.fit(self._cost_of_a_hit() * (2 if probe.open else 1))
        if steady:
            probe.budget.end_start(now)
        if probe.budget.spent:
            probe.pause()
            self.lifetimes.new_threads.paused(probe, self.inferior())

    def _cost_of_a_hit(self) -> float:
        trips = []
        for _ in range(3):
            started = time.perf_counter()
            send_packet(self.target, "qC")
            trips.append(time.perf_counter() - started)
        crowd = 1 + int(self.target.GetProcess().GetNumThreads()) / _THREADS_THAT_DOUBLE_A_HIT
        return (_LLDB_SECONDS_A_HIT + min(trips) * _ROUND_TRIPS_A_HIT) * crowd


def _name_module(probe: Probe, library: Library) -> None:
    if library.name not in probe.modules:
        probe.modules.append(library.name)
