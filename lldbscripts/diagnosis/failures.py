"""Failures that any runtime has: the errors that a pack's own probes see it return.

A probe marks a call that returned an error by noting `failed`, with the error in words.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ..report.model import Confidence, Finding, Hit
from .causes.logs import as_cause
from .context import RuleContext
from .finding import addendum, finding
from .last_words import aborted
from .rules.lifetimes import is_misused
from .wording import place


def failed_calls(ctx: RuleContext, probes: Iterable[str]) -> list[Hit]:
    """Return these probes' calls that returned an error, in the order of the probes."""
    return [hit for at in probes for hit in ctx.hits(at) if "failed" in hit["values"]]


def called_from(hit: Hit) -> str:
    """Return ", from PLACE" for a call whose caller is known."""
    caller = place(hit.get("caller", {}))
    return f", from {caller}" if caller else ""


def runtime_error(
    ctx: RuleContext,
    summary: str,
    evidence: list[str],
    advice: str,
    confidence: Confidence | None = None,
) -> Finding:
    """Return a `runtime-error`; or, when the program then aborted, evidence for that finding."""
    if aborted(ctx):
        return addendum("abort", [f"Before that: {summary}", *evidence])
    return finding("runtime-error", confidence or as_cause(ctx), summary, evidence, advice)


def returned_errors(ctx: RuleContext, probes: Iterable[str], advice: str) -> Iterator[Finding]:
    """Find each probe whose last call returned an error, unless a misuse explains that."""
    for at in () if is_misused(ctx) else probes:
        ended = [hit for hit in ctx.hits(at) if hit.get("returned") is not False]
        for hit in (hit for hit in ended[-1:] if "failed" in hit["values"]):
            summary = f"{at} returned {hit['values']['failed'].rstrip('.')}."
            evidence = [f"Thread {hit['tid']} made the call{called_from(hit)}."]
            yield runtime_error(ctx, summary, evidence, advice)
