"""The order of a report: the answer first, then what it rests on, then what is for look-up."""

from __future__ import annotations

from ..model import DEATHS, Report
from ..origins import Origins
from .appendix import crash_appendix, report_appendix
from .blocks import Block, Extent, Items, Prose, Section, left_out, table
from .cases import (
    ShownCrash,
    cases_of,
    cause_sections,
    finding_sections,
    signal_section,
    stack_section,
)
from .inference import inference_sections
from .outcome import cause_text, groups_section, outcome_section
from .output import output_sections
from .repeats import shown_in
from .threads import hang_blocks
from .values import probe_remarks, value_blocks

_THREAD_FRAMES = 5
_GROUP_ROWS = 100


def outline(report: Report, extent: Extent) -> list[Section]:
    """Return the sections of a report, cut to what `extent` has room for."""
    cases, origins = cases_of(report), Origins(report)
    values = _section("Values", value_blocks(report, extent.rows))
    if cases:
        sections = _crash_sections(report, cases, values, origins, extent)
    else:
        sections = finding_sections(report.get("findings", []), origins, extent, "Finding")
        sections += [outcome_section(report), *values]
    sections += inference_sections(report.get("inferences", []), extent)
    sections += _section("Threads", _threads(report, origins, extent))
    sections += output_sections(report, extent, shown_in(sections))
    sections += _section("Probes", probe_remarks(report, extent.rows))
    sections += _section("Missing symbols", _missing_symbols(report, extent.lines))
    notes = report.get("notes", [])
    if notes:
        rest = left_out(len(notes) - extent.rows, "note")
        sections.append(Section("Notes", [Items(notes[: extent.rows]), *rest]))
    if "core" in report:
        sections.append(Section("Core file", [Prose(_core_text(report))]))
    if extent.appendix:
        sections += crash_appendix(cases[0].crash, origins, extent) if cases else []
        sections += report_appendix(report, extent, {section.title for section in sections})
    return sections


def thread_sections(report: Report, extent: Extent) -> list[Section]:
    """Return only the threads, and the findings that are about them."""
    findings = [each for each in report.get("findings", []) if each.get("kind") == "deadlock"]
    origins = Origins(report)
    threads = _threads({**report, "findings": findings}, origins, extent)
    return finding_sections(findings, origins, extent, "Finding") + _section("Threads", threads)


def _crash_sections(
    report: Report, cases: list[ShownCrash], values: list[Section], origins: Origins, extent: Extent
) -> list[Section]:
    sections = []
    several = len(cases) > 1
    if several and report.get("groups"):
        causes = [cause_text(case.findings) if case.crash else "" for case in cases]
        sections.append(groups_section(report, causes, max(extent.rows, _GROUP_ROWS)))
    for place, case in enumerate(cases[: extent.crashes], 1):
        if several and not case.crash:  # runs that were killed have only their row
            continue
        causes_shown = cause_sections(case, origins, extent, f"[{place}] " if several else "")
        sections += [*causes_shown, signal_section(case, report, extent, shown_in(causes_shown))]
        sections += inference_sections(case.crash.get("inferences", []), extent)
        sections += [] if several else values
        sections.append(stack_section(case, origins, extent))
    sections += _section("Other crashes", left_out(len(cases) - extent.crashes, "stack"))
    if "error" in report or report.get("outcome") not in DEATHS:
        sections.append(outcome_section(report))
    return sections + (values if several else [])


def _section(title: str, blocks: list[Block]) -> list[Section]:
    return [Section(title, blocks)] if blocks else []


def _threads(report: Report, origins: Origins, extent: Extent) -> list[Block]:
    findings = report.get("findings", [])[: extent.findings]
    shown = {name for finding in findings for name in finding.get("stacks", {})}
    frames = extent.frames if extent.appendix else _THREAD_FRAMES
    return hang_blocks(report, shown, origins, frames, extent.threads)


def _core_text(report: Report) -> str:
    core = report["core"]
    holds = (
        "all writable memory" if core.get("kind") == "full" else "stacks, globals and heap memory"
    )
    text = (
        f"The bundle's `core` ({core.get('size', 0) / 1e6:,.1f} MB) is for `dbgctl open`. It holds "
        f"{holds}, which may include prompts, keys and the environment."
    )
    if any("saved_file" in module for module in report.get("modules", [])):
        text += " `core-modules/` holds your program and libraries, with their symbols."
    return text


def _missing_symbols(report: Report, limit: int) -> list[Block]:
    rows = [
        (missing.get("module", ""), missing.get("build_id", ""), missing.get("reason", ""))
        for missing in report.get("missing_symbols", [])
    ]
    return table(("Module", "Build id", "Why"), rows, limit)
