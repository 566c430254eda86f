"""What happens when the process stops at a prompt."""

from __future__ import annotations

from typing import Callable

from ..report.text import render_text
from ..session import Session, Stop
from .reports import full_report


def on_stop(session: Session, say: Callable[[str], None]) -> bool:
    """Return whether the process should stay stopped, having printed the dump of a crash."""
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
