"""Sets dbgctl up in an lldb that a person types into."""

from __future__ import annotations

from typing import Any

import lldb

from .. import hooks
from ..probes.spec import ProbeSpec
from ..probes.user import add_probe
from ..session import Session
from . import commands


class Prompt:
    """What one debugger's targets share."""

    def __init__(self) -> None:
        self.probes: list[ProbeSpec] = []  # given before there was a target

    def adopt(self, session: Session, new: bool) -> Session:
        """Return a session that has the early probes, and watches its stops if it can yet."""
        for spec in self.probes if new else ():
            add_probe(session.engine, spec)
        hooks.watch_stops(session)
        return session


def install(debugger: lldb.SBDebugger, internal_dict: dict[str, Any]) -> None:
    """Arm the probes in present and future targets, and add the commands. Harmless twice."""
    if commands.PROMPT in internal_dict:
        return
    internal_dict[hooks.NAME] = hooks
    internal_dict[commands.PROMPT] = Prompt()
    commands.register(debugger, internal_dict)
    hooks.add_breakpoint(debugger.GetDummyTarget())
    for target in debugger:
        if hooks.session_of(target) is None:
            hooks.add_breakpoint(target)
        session = hooks.session_of(target)
        if session and target.GetProcess().GetState() == lldb.eStateStopped:
            session.engine.catch_up()
