"""Finishing a report: its signatures and its findings, for a live run and for pasted text alike."""

from __future__ import annotations

import contextlib
import copy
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
from .guard import alarm, failure_text, time_limit
from .owners import fit_to_stack
from .ranking import add_last_resort, is_unexplained, merge, rank
from .rules import RULES

_VARIANTS_OF_A_GROUP = 4
_GENERIC = Runtime("")
_timed_out: dict[str, tuple[Rule, BaseException]] = {}  # by pack's file; its rules run no more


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
    copies = {pack.file: copy.deepcopy(report) for pack in packs if pack.file and pack.rules}
    with contextlib.redirect_stdout(sys.stderr):  # a pack's print() must not spoil --json
        report["findings"] = [found for ctx in contexts for found in _judge(ctx, rules, copies)]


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


def _judge(ctx: RuleContext, rules: Sequence[Rule], copies: dict[str, Report]) -> list[Finding]:
    results = [found for rule in rules for found in _apply(_GENERIC, rule, ctx)]
    for pack in ctx.packs:
        if pack.file in copies:
            results += _apply_users(pack, ctx, copies[pack.file])
        else:
            results += [found for rule in pack.rules for found in _apply(pack, rule, ctx)]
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
        return checked(rule(ctx))
    except Exception as error:  # noqa: BLE001 - no rule may cost captured evidence
        _note_failure(ctx.report, pack, rule, error)
        return []


def _apply_users(pack: Runtime, ctx: RuleContext, own_copy: Report) -> list[Finding]:
    """Run a user's rules, on a report that they are free to change."""
    results: list[Finding] = []
    for rule in pack.rules:
        if pack.file in _timed_out:
            break
        try:
            with alarm(), time_limit():
                results += checked(rule(RuleContext(own_copy, ctx.index, ctx.packs)))
        except TimeoutError as error:
            _timed_out[pack.file] = rule, error
        except BaseException as error:  # noqa: BLE001
            _note_failure(ctx.report, pack, rule, error)
    if pack.file in _timed_out:
        _note_failure(ctx.report, pack, *_timed_out[pack.file])
    return results


def _note_failure(report: Report, pack: Runtime, rule: Rule, error: BaseException) -> None:
    name = getattr(rule, "__name__", repr(rule)) + (pack.name and f" of the pack {pack.name}")
    note = f"The rule {name} failed and was skipped: {failure_text(error)}"
    notes = report.setdefault("notes", [])
    if note not in notes:
        notes.append(note)
