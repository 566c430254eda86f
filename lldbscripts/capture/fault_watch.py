"""Follows faults through the process's own handlers, and names the one that ends it.

A fault whose handler is debuggerd's is the crash, and is taken back before another thread moves.
One with any other handler is let through and remembered. When the process then dies, by another
signal or by leaving, the outermost handler that is still on a stack belongs to the real crash.
"""

from __future__ import annotations

import time
from contextlib import ExitStack
from typing import Callable, NamedTuple

import lldb

from ..arch.abi import low32
from ..linux import signals
from ..linux.signals import Signal
from ..probes.engine import Engine
from ..probes.sites import Handler
from ..process.commands import PacketFiles, send_packet
from ..process.frame import StackFrame
from ..process.inferior import Inferior
from ..process.library import Library
from ..process.stacks import walk
from . import debuggerd
from .delivery import SteppedThread, can_step
from .sigframe import Context, SignalFrame, innermost_signal_frame, rewind, rewound
from .siginfo import crash_signal

# ART calls these only for the faults that were not its own (art/runtime/fault_handler.cc).
_ART_HOOKS = {"art_sigsegv_fault": signals.SIGSEGV, "art_sigbus_fault": signals.SIGBUS}
# Android 14's ART has no hook for SIGBUS, but its chain calls this next (sigchainlib/sigchain.cc).
_AFTER_ART = "__loader_android_handle_signal"
_MOST_REMEMBERED = 256
_MOST_NESTED = 8
_STOP_SECONDS = 10

Place = tuple[int, int, int]  # a thread's id, pc and sp


class Fault(NamedTuple):
    """The fault that ends a process."""

    tid: int
    signal: Signal
    frame: SignalFrame | None = None  # of the handler that has run since
    ending: str | None = None  # what that handler ended in

    @property
    def context(self) -> Context | None:
        """The registers at the fault, if the thread has others by now."""
        return self.frame.context if self.frame else None


class FaultWatch:
    """Judges the fatal kinds of signal in one target."""

    def __init__(self, engine: Engine, complete_stack: Callable[[lldb.SBThread], None]) -> None:
        self._engine = engine
        self._complete_stack = complete_stack
        self._hooked: set[int] = set()  # signals that ART has a hook for
        self._chained: set[int] = set()  # signals that ART takes first, and whose end is watched
        self._exits: list[tuple[lldb.SBAddress, Handler]] = []  # tapped at the first fault
        self._debuggerd_tapped: bool | None = None  # None until the first fault
        self._passed: dict[Place, Signal] = {}
        self._reported: set[Place] = set()  # these go on to debuggerd with no further stop
        self._unseen: set[int] = set()  # signals that have gone to a handler without a stop
        self._suppressed: set[int] = set()  # signals that lldb must not deliver on resuming
        self._withheld: tuple[SteppedThread, int] | None = None  # taken back, and will not recur
        self._stop_until = 0.0
        self._found: Fault | None = None

    def library_loaded(self, library: Library) -> None:
        """Watch the places in a library where a fault turns out to be fatal."""
        for name, number in _ART_HOOKS.items():
            hook = library.symbol(name)
            if hook and self._engine.sites.tap(library.resolve(hook), self._at_art_hook):
                self._hooked.add(number)
        if debuggerd.is_linker(library):
            self._debuggerd_tapped = None
        if library.symbol("sigaction") is not None:
            for name, handler in (("_exit", self._at_exit), ("kill", self._at_kill)):
                address = library.symbol(name)
                if address is not None:
                    self._exits.append((library.resolve(address), handler))
        if self._passed:
            self._watch_exits()

    def judge(self, inferior: Inferior) -> Fault | None:
        """Return this stop's fatal fault. One that has a handler is let through, and gives None."""
        found, self._found, self._withheld = self._found, None, None
        while self._suppressed:
            inferior.process.GetUnixSignals().SetShouldSuppress(self._suppressed.pop(), False)
        if found:
            return found
        stopped = [(thread, crash_signal(inferior, thread)) for thread in inferior.process]
        signalled = [(thread, signal) for thread, signal in stopped if signal]
        if not signalled:
            return None
        status = PacketFiles(inferior.target).read(f"/proc/{inferior.pid}/status") or b""
        if not status and not (send_packet(inferior.target, "qC") or "").startswith("QC"):
            return None  # it has been killed since, so nothing tells whether it had a handler
        faults = (self._judge_signal(inferior, *each, status) for each in signalled)
        return next(filter(None, faults), None)

    def hand_on(self) -> None:
        """Give debuggerd the crash's signal, if it would not get that after a detach."""
        if self._withheld:
            thread, number = self._withheld
            thread.deliver_again(number)

    def return_to(self, inferior: Inferior, fault: Fault) -> Fault:
        """Put a thread that has reached debuggerd back at its fault, for a person to look at.

        Return the fault as it then stands. Resuming or detaching runs into it again.
        """
        if self._withheld:
            self._withheld[0].stop_at_again(self._withheld[1])
        if fault.ending != signals.BY_DEBUGGERD or fault.frame is None:
            return fault
        thread = inferior.process.GetThreadByID(fault.tid)
        if can_step(inferior):
            SteppedThread(inferior, thread).leave_handler(
                fault.frame.trampoline, fault.frame.address
            )
        elif fault.signal.recoverable:  # the signal stays blocked, so a second one would kill
            return fault
        rewind(inferior, thread, fault.frame.context)
        return fault._replace(frame=None)

    def _judge_signal(
        self, inferior: Inferior, thread: lldb.SBThread, signal: Signal, status: bytes
    ) -> Fault | None:
        if signal.number == signals.SIGTRAP and not inferior.read(_place(thread)[1], 1):
            return None  # killed at a breakpoint, which lldb does not know without the pc
        if _place(thread) in self._reported:
            inferior.process.GetUnixSignals().SetShouldSuppress(signal.number, False)
            return None
        if not signals.survives(status, signal.number):
            return self._fatal(inferior, thread, signal)
        unknown = signals.catches(status, signal.number) and signal.number not in self._chained
        # Inside SIGTRAP's handler a step's own trap is blocked, so the kernel would reset that.
        if unknown and can_step(inferior) and signal.number != signals.SIGTRAP:
            return self._step_in(inferior, thread, signal)
        self._remember(inferior, _place(thread), signal)
        if unknown:
            self._leave_to_art(inferior, signal)
        self._let_through(inferior, signal)
        return None

    def _step_in(self, inferior: Inferior, thread: lldb.SBThread, signal: Signal) -> Fault | None:
        """Deliver a signal to see whose handler it has. Return the fault, if that is fatal."""
        place, stepped = _place(thread), SteppedThread(inferior, thread)
        stop = stepped.step(signal.number)
        if stop is None:
            self._remember(inferior, place, signal)
            self._let_through(inferior, signal)
            return None
        if stop != signals.SIGTRAP:  # the stack has no room for a handler
            return self._fatal(inferior, thread, signal)
        handler = stepped.pc
        if not debuggerd.is_handler(inferior, handler):
            self._suppress(inferior, signal)
            self._remember(inferior, place, signal)
            home = inferior.module_at(handler)
            if signal.number in self._hooked or (home and debuggerd.is_chain(home.library)):
                self._leave_to_art(inferior, signal)
            return None
        stepped.take_back()
        if signal.recurs:
            self._suppress(inferior, signal)  # so that it comes with its own siginfo
        else:
            self._withheld = stepped, signal.number
        fault = self._fatal(inferior, thread, signal)
        self._reported.add(place)
        return fault if fault.frame else fault._replace(ending=signals.BY_DEBUGGERD)

    def _fatal(self, inferior: Inferior, thread: lldb.SBThread, signal: Signal) -> Fault:
        again = self._passed.get(_place(thread)) if signal.sent or signal.forced else None
        ending = signals.signal_name(signal.number)
        outer = self._unfinished(inferior, thread, ending, others=signal.sent)
        return outer or Fault(thread.GetThreadID(), again or signal)

    def _suppress(self, inferior: Inferior, signal: Signal) -> None:
        self._suppressed.add(signal.number)
        inferior.process.GetUnixSignals().SetShouldSuppress(signal.number, True)

    def _let_through(self, inferior: Inferior, signal: Signal) -> None:
        if signal.number in self._suppressed:  # for another thread's sake; this one comes again
            return
        table = inferior.process.GetUnixSignals()
        table.SetShouldSuppress(signal.number, False)
        if signal.number in self._chained and time.monotonic() > self._stop_until:
            self._unseen.add(signal.number)
            table.SetShouldStop(signal.number, False)
            table.SetShouldNotify(signal.number, False)

    def _leave_to_art(self, inferior: Inferior, signal: Signal) -> None:
        """Let a signal pass unseen from now on, if a hook or debuggerd will show a real fault."""
        if signal.number in self._hooked:
            self._chained.add(signal.number)
        elif signal.number == signals.SIGBUS and self._hooked and self._debuggerd_tapped:
            self._chained.add(signal.number)
            for linker in filter(debuggerd.is_linker, inferior.libraries):
                hook = debuggerd.linker_symbol(linker, _AFTER_ART)
                if hook:
                    self._engine.sites.tap(linker.resolve(hook), self._at_art_hook)

    def _remember(self, inferior: Inferior, place: Place, signal: Signal) -> None:
        self._passed.pop(place, None)
        self._passed[place] = signal
        if len(self._passed) > _MOST_REMEMBERED:
            del self._passed[next(iter(self._passed))]
        if self._debuggerd_tapped is None:
            found = debuggerd.handlers(inferior)
            self._exits += [(address, self._at_debuggerd) for address in found]
            self._debuggerd_tapped = bool(found)
        self._watch_exits()

    def _watch_exits(self) -> None:
        while self._exits:
            self._engine.sites.tap(*self._exits.pop())

    def _at_art_hook(self, frame: StackFrame) -> bool:
        """Stop at signals again for a while: the app's own handlers come next, and may recover."""
        inferior, thread = self._engine.inferior(), frame.frame.GetThread()
        self._stop_until = time.monotonic() + _STOP_SECONDS
        for number in self._unseen:
            inferior.process.GetUnixSignals().SetShouldStop(number, True)
        self._complete_stack(thread)
        found = innermost_signal_frame(inferior, thread)
        signal = self._signal_of(inferior, thread, found) if found else None
        if found and signal:
            self._remember(inferior, _saved_place(inferior, thread.GetThreadID(), found), signal)
        return False

    def _at_debuggerd(self, frame: StackFrame) -> bool:
        inferior = self._engine.inferior()
        fault = self._unfinished(inferior, frame.frame.GetThread(), signals.BY_DEBUGGERD, False)
        if fault and fault.frame and not self._found:
            place = _saved_place(inferior, fault.tid, fault.frame)
            if place not in self._reported:
                self._reported.add(place)
                self._found = fault
        return self._found is not None

    def _at_exit(self, frame: StackFrame) -> bool:
        status = self._argument(frame, 1)
        dumping = self._is_dumping(self._engine.inferior())
        return self._stop_if_unfinished(frame, f"_exit({status})", others=status != 0 or dumping)

    def _is_dumping(self, inferior: Inferior) -> bool:
        """Return whether a thread that faulted is in a linker whose handler could not be found."""
        tids = set() if self._debuggerd_tapped else {tid for tid, _, _ in self._passed}
        threads = map(inferior.process.GetThreadByID, tids)
        frames = (frame for thread in threads for frame in walk(thread, _MOST_NESTED))
        return any(debuggerd.in_linker(inferior, frame.GetPC()) for frame in frames)

    def _at_kill(self, frame: StackFrame) -> bool:
        target = self._argument(frame, 1), self._argument(frame, 2)
        suicide = target == (self._engine.inferior().pid, signals.SIGKILL)
        return suicide and self._stop_if_unfinished(frame, "SIGKILL", others=False)

    def _stop_if_unfinished(self, frame: StackFrame, ending: str, others: bool) -> bool:
        thread = frame.frame.GetThread()
        self._found = self._found or self._unfinished(
            self._engine.inferior(), thread, ending, others
        )
        return self._found is not None

    def _unfinished(
        self, inferior: Inferior, dying: lldb.SBThread, ending: str, others: bool
    ) -> Fault | None:
        """Return the outermost fault still being handled, on the dying thread or on others."""
        tids = [dying.GetThreadID()] if self._passed else []
        if others:
            tids += [tid for tid, _, _ in reversed(self._passed)]
        for tid in dict.fromkeys(tids):
            thread = inferior.process.GetThreadByID(tid)
            fault = self._outermost(inferior, thread, ending) if thread.IsValid() else None
            if fault:
                return fault
        return None

    def _outermost(self, inferior: Inferior, thread: lldb.SBThread, ending: str) -> Fault | None:
        fault = None
        with ExitStack() as undo:
            for _ in range(_MOST_NESTED):
                self._complete_stack(thread)
                found = innermost_signal_frame(inferior, thread)
                if found is None:
                    break
                signal = self._signal_of(inferior, thread, found)
                if signal:
                    fault = Fault(thread.GetThreadID(), signal, found, ending)
                undo.enter_context(rewound(inferior, thread, found.context))
        return fault

    def _signal_of(
        self, inferior: Inferior, thread: lldb.SBThread, found: SignalFrame
    ) -> Signal | None:
        saved = found.signal
        if saved and saved.number in self._unseen and saved.code_name:
            return saved  # ART's signal chain always asks for the siginfo
        return self._passed.get(_saved_place(inferior, thread.GetThreadID(), found))

    def _argument(self, frame: StackFrame, number: int) -> int | None:
        return low32(frame.argument(self._engine.inferior(), number))


def _place(thread: lldb.SBThread) -> Place:
    frame = thread.GetFrameAtIndex(0)
    return thread.GetThreadID(), frame.GetPC(), frame.GetSP()


def _saved_place(inferior: Inferior, tid: int, found: SignalFrame) -> Place:
    return tid, found.context[inferior.abi.pc], found.context[inferior.abi.sp]


def select_fault(inferior: Inferior, fault: Fault) -> None:
    """Select a fault's thread, and its frame if lldb can unwind to that through the handlers."""
    inferior.process.SetSelectedThreadByID(fault.tid)
    thread = inferior.process.GetSelectedThread()
    for frame in walk(thread) if fault.context else ():
        if fault.context and frame.GetPC() == fault.context[inferior.abi.pc]:
            thread.SetSelectedFrame(frame.GetFrameID())
            return
