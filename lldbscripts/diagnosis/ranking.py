"""One finding for each kind, with causes before their symptoms."""

from __future__ import annotations

from collections.abc import Container

from ..report.model import Finding
from .finding import LastResort

# What the CPU or libc saw, most telling first. Any other kind says why it came to that.
_SYMPTOMS = (
    "stack-overflow",
    "truncated-mapping",
    "use-after-free",
    "buffer-overrun",
    "unsupported-instruction",
    "misaligned-access",
    "read-only-write",
    "division-by-zero",
    "bad-call",
    "map-failed",
    "null-dereference",
    "wild-pointer",
    "forbidden-call",
    "trap",
    "uncaught-exception",
    "abort",
)
# These say how the program ended and not why, so a known cause says more.
_BAD_POINTERS = ("null-dereference", "wild-pointer")
_ENDINGS = (*_BAD_POINTERS, "trap", "uncaught-exception", "abort", "runtime-error")
_CONFIDENCES = ("proven", "likely", "possible")
_GUESS = _CONFIDENCES.index("possible")


def merge(findings: list[Finding], live: bool = True) -> list[Finding]:
    """Return one finding for each kind: the surest, with the others' evidence and the addenda."""

    def doubt(found: Finding) -> tuple[int, bool]:
        return _doubt(found), ("known_cause" in found) == live

    merged: dict[str, Finding] = {}
    for found in sorted((each for each in findings if "confidence" in each), key=doubt):
        best = merged.get(found["kind"])
        if best is None:
            merged[found["kind"]] = found.copy()
        elif "known_cause" in found:
            _add_known_cause(best, found)
        elif _doubt(best) or _doubt(found) < _GUESS:  # a guess adds only its doubts to a proof
            also = [found["summary"]] if found["summary"] != best["summary"] else []
            _add_evidence(best, [*also, *found.get("evidence", [])])
            merged[found["kind"]] = {**found, **best}
    for extra in findings:
        if "confidence" not in extra and extra["kind"] in merged:
            best = merged[extra["kind"]]
            best["summary"] = f"{best['summary']} {extra['summary']}".rstrip()
            _add_evidence(best, extra["evidence"])
    return list(merged.values())


def rank(findings: list[Finding], live: bool = True, broad: Container[str] = ()) -> list[Finding]:
    """Return one crash's findings, best explanation first. `broad` names known causes."""
    ranked = sorted((found for found in findings if "known_cause" not in found), key=_place)
    # Any other finding that is as sure says where a wild pointer came from.
    ranked[1:] = [found for found in ranked[1:] if found["kind"] != "wild-pointer"]
    for known in (found for found in findings if "known_cause" in found):
        specific = known["known_cause"] not in broad
        ahead = [at + 1 for at, each in enumerate(ranked) if _outranks(each, known, live, specific)]
        ranked.insert(max(ahead, default=0), known)
        if ahead and ranked[0]["kind"] in _ENDINGS:
            _add_known_cause(ranked[0], known)
    return ranked


def is_unexplained(findings: list[Finding]) -> bool:
    """Return whether the findings say no more than how the program ended."""
    return all(
        found["kind"] in _ENDINGS and found["kind"] != "runtime-error" and "source" not in found
        for found in findings
    )


def add_last_resort(ranked: list[Finding], guess: LastResort) -> None:
    """Add a finding after all others, and mention it in the first. A mere repeat only advises."""
    line = guess.pop("quote", "")
    if ranked and line and line in ranked[0]["summary"]:
        ranked[0]["advice"] = f"{guess['advice']} {ranked[0]['advice']}"
        _add_evidence(ranked[0], guess["evidence"])
        return
    if ranked:
        _add_known_cause(ranked[0], guess)
    ranked.append(guess)


def _outranks(found: Finding, known: Finding, live: bool, specific: bool) -> bool:
    """Return whether a rule's finding comes before a known cause, which rests on signs alone."""
    kind = found["kind"]
    if live:
        return _doubt(found) <= _doubt(known)
    if specific and kind in _SYMPTOMS and kind in _ENDINGS:
        return False
    if kind in _ENDINGS:
        return kind not in _BAD_POINTERS and _doubt(found) < _doubt(known)
    return _doubt(found) < _doubt(known) + (kind not in _SYMPTOMS)


def _place(found: Finding) -> tuple[int, int, int]:
    """Return a finding's place: the surest first, but a likely cause before what it explains."""
    kind, doubt = found["kind"], _doubt(found)
    if kind not in _SYMPTOMS:
        return (0 if doubt < _GUESS else 3), doubt, -1 if kind == "runtime-error" else -2
    if kind == "abort":  # says the least: every other kind can end in one
        return (2 if doubt == 0 else 4), doubt, 0
    return (1 if doubt < _GUESS else 3), doubt, _SYMPTOMS.index(kind)


def _doubt(found: Finding) -> int:
    return _CONFIDENCES.index(found["confidence"])


def _add_known_cause(found: Finding, known: Finding) -> None:
    """Add a known cause to a surer finding, with its own confidence in words."""
    cause = f"{known['confidence'].capitalize()} cause: {known['summary']}"
    found["summary"] = f"{found['summary'].rstrip('.')}. {cause}"
    found["advice"] = f"{known['advice']} {found['advice']}"
    _add_evidence(found, known["evidence"])
    if "source" in known:
        found["source"] = known["source"]


def _add_evidence(found: Finding, lines: list[str]) -> None:
    found["evidence"] = list(dict.fromkeys([*found.get("evidence", []), *lines]))
