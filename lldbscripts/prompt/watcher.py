"""Looks after a session while a person has the prompt: at each stop, and between them."""

from __future__ import annotations

import time
from typing import Callable

import lldb

from ..report.text import render_text
from ..session import Session, Stop
from .reports import full_report


class Watcher:
    """What the driver's event loop does in an unattended run."""

    def __init__(self, session: Session) -> None:
        self._session = session
        # The latest stop, and whether it stayed. lldb's own thread may be busy loading modules
        # now, so only a session that has been handed over is asked where it stands.
        self._last = (self._stop_id() if session.host else (0, 0)), True
        self._rested_at = time.time()

    def at_stop(self, say: Callable[[str], None]) -> bool:
        """Return whether to stay stopped, having printed a crash's dump. lldb may ask often."""
        stop = self._stop_id()
        if self._last[0] != stop:
            self._last = stop, self._judge(say) or self._session.interrupting
        if self._last[1]:
            self._rest()
        return self._last[1]

    def tick(self) -> None:
        """Refill budgets, save the history, and see a Ctrl-C through."""
        session = self._session
        session.engine.refill()
        if session.host is None:
            return
        session.host.checkpoint(lazily=True)
        # lldb drops a Ctrl-C that comes while a probe has the process stopped for a moment.
        if session.host.interrupted_at() <= self._rested_at:
            return
        process = session.target.GetProcess()
        state = process.GetState()
        stayed = self._last == (self._stop_id(), True)
        if state == lldb.eStateRunning:
            session.interrupting = True
            process.SendAsyncInterrupt()
        elif stayed or state != lldb.eStateStopped:
            self._rest()
        else:
            session.interrupting = True

    def _rest(self) -> None:
        self._rested_at, self._session.interrupting = time.time(), False

    def _stop_id(self) -> tuple[int, int]:
        process = self._session.target.GetProcess()
        return process.GetUniqueID(), process.GetStopID()

    def _judge(self, say: Callable[[str], None]) -> bool:
        session = self._session
        stop = session.judge()
        if stop is Stop.CRASH and session.fault and not session.crash:
            session.capture(session.fault)
            say(f"\n{render_text(full_report(session))}\n")
        elif stop is Stop.EXEC and session.host:
            session.host.start_over()
        elif stop is Stop.OTHER:
            session.engine.catch_up()
        if session.host:
            session.host.checkpoint()
        return stop is not Stop.ROUTINE
