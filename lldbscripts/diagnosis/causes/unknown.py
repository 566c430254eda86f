"""A runtime's error in pasted text that no known cause explains."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ..context import RuleContext, Runtime
from ..finding import LastResort, finding
from .entry import ErrorFormat
from .logs import dying_message, may_follow_an_error, recent_log

# The runtime went on after these, whatever level it logged them at.
_WARNING = re.compile(
    r"(?i)\bwarn(ing)?[:\]]|\[W:|<W>|fall(ing|s)? ?back|\(ignored\)|\bignoring\b|will run on"
)
_FRAME = re.compile(r"(^|: )\s*at \S+\(")
_MOST_CONTINUED = 3


def unknown_error(ctx: RuleContext) -> Iterator[LastResort]:
    """Find the first error that a runtime reported, and say what its code means."""
    if not may_follow_an_error(ctx):
        return
    lines = f"{recent_log(ctx)}\n{dying_message(ctx)}".split("\n")
    formats = [(pack, _format(pack)) for pack in ctx.packs]
    errors = [
        (at, pack, form)
        for at, line in enumerate(lines)
        for pack, form in formats
        if any(re.search(pattern, line) for pattern in form.lines)
        and not (_WARNING.search(line) or _FRAME.search(line))
        and not (form.harmless and re.search(form.harmless, line))
    ]
    if not errors:
        return
    _, pack, form = errors[0]
    said = list(dict.fromkeys(_whole(lines, at) for at, each, _ in errors if each is pack))
    name, advice = next(filter(None, map(form.status, said)), ("", ""))
    found = finding(
        "runtime-error",
        "possible",  # nothing shows that the program did not recover
        f"{pack.title or pack.name} reported {name or 'an error'}: {said[0]}",
        [f"It then logged: {line}" for line in said[1:4]],
        f"{advice} {form.advice}".strip(),
    )
    if form.source:
        found["source"] = form.source
    yield {**found, "quote": "" if name else said[0]}


def _format(pack: Runtime) -> ErrorFormat:
    return pack.errors or ErrorFormat([pack.error_log] if pack.error_log else [])


def _whole(lines: list[str], at: int) -> str:
    """Return a message with the lines that continue it after a colon."""
    parts = [lines[at]]
    for line in lines[at + 1 : at + 1 + _MOST_CONTINUED]:
        if not parts[-1].endswith(":") or _FRAME.search(line):
            break
        parts.append(line)
    return " ".join(parts)
