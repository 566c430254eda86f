"""Finishing a report: its signatures and its findings, for a live run and for pasted text alike."""

from __future__ import annotations

import contextlib
import re
import sys
from collections.abc import Iterable, Sequence
from typing import cast

from ..linux.maps import NULL_PAGE
from ..report.model import Crash, Finding, Group, Report
from ..report.signature import group_crashes
from .causes.match import broad_causes
from .causes.unknown import unknown_error
from .context import Rule, RuleContext, Runtime
from .finding import LastResort, checked
from .guard import failure_text, time_limit
from .owners import fit_to_stack
from .ranking import add_last_resort, is_unexplained, merge, rank
from .rules import RULES

_VARIANTS_OF_A_GROUP = 4
_GENERIC = Runtime("")


def finish_report(report: Report, packs: Sequence[Runtime], rules: Sequence[Rule] = RULES) -> None:
    """Set a report's signatures and findings, best first. Call it again when evidence is added.

    A rule that raises is named in the report's `notes`, and the others still count.
    """
    crashes = report["crashes"]
    groups = group_crashes(crashes)
    indexes: Sequence[int | None] = range(len(crashes))
    if report["source"] == "text" and groups:  # a log can hold one crash thousands of times
        report["groups"] = groups
        indexes = [index for group in groups for index in _examples(group, crashes)]
    contexts = [RuleContext(report, index, packs) for index in indexes or [None]]
    with contextlib.redirect_stdout(sys.stderr):  # a pack's print() must not spoil --json
        report["findings"] = [found for ctx in contexts for found in _judge(ctx, rules)]


def fullest(indexes: Iterable[int], crashes: list[Crash]) -> int:
    """Return the index of the crash, among these, whose report says the most."""

    def evidence(index: int) -> tuple[bool, int, int]:
        crash = crashes[index]
        named = sum("function" in frame for frame in crash.get("frames", []))
        return "signal" in crash, named, len(crash)

    return max(indexes, key=evidence)


def _examples(group: Group, crashes: list[Crash]) -> list[int]:
    """Return one crash for each way that the group's stack has failed, commonest first."""
    variants: dict[object, list[int]] = {}
    for index in group["crashes"]:
        variants.setdefault(_variant(crashes[index]), []).append(index)
    commonest = sorted(variants.values(), key=len, reverse=True)[:_VARIANTS_OF_A_GROUP]
    return [fullest(indexes, crashes) for indexes in commonest]


def _variant(crash: Crash) -> object:
    is_null = "fault_address" in crash and int(crash["fault_address"], 16) < NULL_PAGE
    said = "\n".join([crash.get("abort_message", "")[:200], *crash.get("causes", [])[:1]])
    return crash.get("signal"), crash.get("code"), is_null, re.sub(r"0x\w+|\d+", "", said)


def _judge(ctx: RuleContext, rules: Sequence[Rule]) -> list[Finding]:
    owned = [(_GENERIC, rule) for rule in rules]
    owned += [(pack, rule) for pack in ctx.packs for rule in pack.rules]
    results = [found for pack, rule in owned for found in _apply(pack, rule, ctx)]
    findings = merge(results, ctx.live)
    for found in findings:
        if "source" not in found:  # a known cause has advice of its own
            fit_to_stack(ctx, found)
        _fit_to_report(ctx, found)
    ranked = rank(findings, ctx.live, broad_causes(ctx))
    if not ctx.live and is_unexplained(ranked):
        for found in _apply(_GENERIC, unknown_error, ctx):
            _fit_to_report(ctx, found)
            add_last_resort(ranked, cast(LastResort, found))
    return ranked


def _fit_to_report(ctx: RuleContext, found: Finding) -> None:
    if ctx.index is not None:
        found["crash"] = ctx.index
    if not ctx.live:
        if found["confidence"] == "proven":
            found["confidence"] = "likely"
        found.setdefault("command", ctx.live_command())


def _apply(pack: Runtime, rule: Rule, ctx: RuleContext) -> list[Finding]:
    try:
        with time_limit() if pack.file else contextlib.nullcontext():
            return checked(rule(ctx))
    except (Exception, SystemExit) as error:  # noqa: BLE001 - no rule may cost captured evidence
        name = getattr(rule, "__name__", repr(rule)) + (pack.name and f" of the pack {pack.name}")
        note = f"The rule {name} failed and was skipped: {failure_text(error)}"
        notes = ctx.report.setdefault("notes", [])
        if note not in notes:
            notes.append(note)
        return []
