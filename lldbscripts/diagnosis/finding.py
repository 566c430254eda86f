"""How a rule states what it found."""

from __future__ import annotations

from collections.abc import Iterable
from typing import get_args

from ..report.model import Confidence, Finding
from ..report.shape import plain_data


class LastResort(Finding, total=False):
    """A finding that is given only when no other explains anything."""

    quote: str  # the line, if the summary says no more than it; the report does not keep this


def finding(
    kind: str,
    confidence: Confidence,
    summary: str,
    evidence: Iterable[str | None],
    advice: str,
    command: str | None = None,
) -> Finding:
    """Return a finding. Empty lines of evidence are dropped, so a rule can list optional ones."""
    found: Finding = {
        "kind": kind,
        "confidence": confidence,
        "summary": summary,
        "evidence": [evidence] if isinstance(evidence, str) else [e for e in evidence if e],
        "advice": advice,
    }
    if command:
        found["command"] = command
    return found


def addendum(kind: str, evidence: Iterable[str | None], sentence: str = "") -> Finding:
    """Return evidence, and a sentence for the summary, to add to another rule's finding.

    It is dropped when no rule found that kind.
    """
    return {"kind": kind, "summary": sentence, "evidence": [line for line in evidence if line]}


def checked(results: Iterable[Finding] | None) -> list[Finding]:
    """Return what a rule gave. Raises TypeError for anything that would spoil the report."""
    listed = [results] if isinstance(results, dict) else list(results or ())
    findings: list[Finding] = plain_data("findings", listed)
    for found in findings:
        if not {"kind", "summary", "evidence"} <= found.keys():
            raise TypeError("a rule must yield what finding() or addendum() returns")
        if found.get("confidence", "likely") not in get_args(Confidence):
            raise TypeError(f"a confidence is one of {', '.join(get_args(Confidence))}")
    return findings
