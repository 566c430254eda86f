"""Tencent's Bugly: `SIGSEGV(SEGV_MAPERR)`, then debuggerd's frames, maybe behind row numbers."""

from __future__ import annotations

from remote.crashlogs import fields
from remote.crashlogs.bodies.body import Body, Found, skip
from remote.crashlogs.drafts import DEBUGGERD, Drafts

SHAPE = "bugly"


def _header(found: Found, drafts: Drafts) -> None:
    draft = drafts.begin(SHAPE, DEBUGGERD)
    draft.marks["needs frames"] = ""  # the words are also a common title for an issue
    fields.set_signal(draft.crash, found[1], found[2])


BODY = Body(
    SHAPE,
    starts=[rf"{fields.FATAL_SIGNAL}\([A-Z_]+\)"],
    lines={rf"(?:\d+ ?)?({fields.FATAL_SIGNAL})(?: ?\(([A-Z_]+)\))?:?(?: \d+)?$": _header},
    inner={r"\d+$": skip},
)
