"""One finding for each kind, with causes before their symptoms."""

from __future__ import annotations

from ..report.model import Finding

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
    "null-dereference",
    "uncaught-exception",
    "abort",
)
_CONFIDENCES = ("proven", "likely", "possible")


def merge(findings: list[Finding]) -> list[Finding]:
    """Return one finding for each kind: the surest, with the others' evidence and the addenda."""
    merged: dict[str, Finding] = {}
    for found in sorted((each for each in findings if "confidence" in each), key=_doubt):
        best = merged.get(found["kind"])
        if best is None:
            merged[found["kind"]] = found.copy()
        else:
            also = [found["summary"]] if found["summary"] != best["summary"] else []
            _add_evidence(best, [*also, *found.get("evidence", [])])
            merged[found["kind"]] = {**found, **best}
    for extra in findings:
        if "confidence" not in extra and extra["kind"] in merged:
            best = merged[extra["kind"]]
            best["summary"] = f"{best['summary']} {extra['summary']}".rstrip()
            _add_evidence(best, extra["evidence"])
    return list(merged.values())


def rank(findings: list[Finding]) -> list[Finding]:
    """Return one crash's findings, best explanation first."""
    return sorted(findings, key=_place)


def _place(found: Finding) -> tuple[int, int, int]:
    kind, doubt = found["kind"], _doubt(found)
    if kind not in _SYMPTOMS:
        # A cause that is merely possible gives way to a symptom that was seen.
        return (2 if found["confidence"] == "possible" else 0), doubt, 0
    if kind == "abort":  # says the least: every other kind can end in one
        return 4, doubt, 0
    return (1 if found["confidence"] == "proven" else 3), doubt, _SYMPTOMS.index(kind)


def _doubt(found: Finding) -> int:
    return _CONFIDENCES.index(found["confidence"])


def _add_evidence(found: Finding, lines: list[str]) -> None:
    found["evidence"] = list(dict.fromkeys([*found.get("evidence", []), *lines]))
