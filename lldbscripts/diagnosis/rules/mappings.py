"""A mapped file that is shorter than its mapping."""

from __future__ import annotations

from collections.abc import Iterator

from ...process.maps import region_at
from ...report.model import Confidence, Finding
from ..case import Case
from ..finding import finding
from ..wording import access, count, instruction_line, signal_line, within

_ADVICE = (
    "Check that the file was copied or downloaded whole, and that nothing rewrites it while it "
    "is mapped: write a new file and rename it over the old one."
)


def truncated_mapping(case: Case) -> Iterator[Finding]:
    """Find a SIGBUS on a page of a file that the file does not have."""
    fault = case.fault
    if case.signal != "SIGBUS" or case.code != "BUS_ADRERR" or fault is None:
        return
    region = region_at(case.regions, fault)
    if region is None and not case.regions:
        yield finding(
            "truncated-mapping",
            "possible",
            f"An access{within(case)} seems to have gone past the end of a mapped file.",
            [signal_line(case), "BUS_ADRERR means that a mapped page had no data behind it."],
            _ADVICE,
        )
    if region is None or not region.name.startswith("/"):
        return
    offset = region.offset + fault - region.start
    size = case.details.get("fault", {}).get("mapping", {}).get("file_size")
    confidence, state = _file_state(case, offset, None if size is None else int(size, 16))
    yield finding(
        "truncated-mapping",
        confidence,
        f"{access(case)}{within(case)} went to offset {offset} of the mapped file {region.name}, "
        f"{state}.",
        [
            signal_line(case),
            instruction_line(case),
            f"The mapping covers {count(region.end - region.start)} of the file from offset "
            f"{region.offset}.",
        ],
        _ADVICE,
    )


def _file_state(case: Case, offset: int, size: int | None) -> tuple[Confidence, str]:
    if size is None:
        return "likely", "which had no data there"
    if offset >= size:
        return case.seen, f"which is only {count(size)} long"
    return "possible", f"which is {count(size)} long now: it was rewritten, or its storage failed"
