"""The exit status that a report stands for."""

from __future__ import annotations

from lldbscripts.report.model import Report


def exit_status(report: Report) -> int:
    """Return 0 for no crash, 1 for a crash, 125 for no verdict and 130 for an interruption."""
    if report["outcome"] in ("crashed", "killed"):
        return 1
    if report["outcome"] == "interrupted":
        return 130
    return 125 if "error" in report or report["outcome"] == "error" else 0
