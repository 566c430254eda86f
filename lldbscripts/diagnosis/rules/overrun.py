"""An access that ran off the end of mapped memory."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from ...process.maps import Region, region_at
from ...report.model import Confidence, Finding
from ..case import Case
from ..finding import finding
from ..wording import access, count, instruction_line, signal_line, within
from .pointers import jumped
from .stack import overflow_sign

ADVICE = (
    "Compare the buffer's size with the length or shape that the code was given. For a model's "
    "input, that is the tensor's element count times its element size."
)
_PAGE = 4096
_ONE_STEP = 64  # how far past the end a vectorized loop's first bad access can land
_LARGEST_GUARD = 64 * 1024
_LIBRARY = re.compile(r"\.so[.\d]*$|^\[v")


class _Buffer(NamedTuple):
    """The heap block, or else the whole mapping, that ends below the fault."""

    start: int
    end: int
    noun: str


def ran_off_mapping(case: Case) -> Iterator[Finding]:
    """Find a fault just past a block or mapping, and the registers that lead there from it."""
    fault = case.fault
    if fault is None or not _is_page_fault(case):
        return
    here = region_at(case.regions, fault)
    below = next((region for region in reversed(case.regions) if region.end <= fault), None)
    if below is None or "r" not in below.permissions or (here and here.start != below.end):
        return
    buffer = _buffer(case, below)
    inside = _registers_into(case, buffer)
    confidence = _confidence(case, below, here, inside)
    if confidence is None:
        return
    past = fault - buffer.end
    ran = "may have run" if confidence == "possible" else "ran"
    yield finding(
        "buffer-overrun",
        confidence,
        f"{access(case)}{within(case)} {ran} off the end of the {buffer.end - buffer.start}-byte "
        f"{buffer.noun} at {buffer.start:#x}: it faulted {count(past)} past the end "
        f"(offset {fault - buffer.start}), {_landing(here)}.",
        [
            signal_line(case),
            instruction_line(case),
            f"The {buffer.noun} is {buffer.start:#x}-{buffer.end:#x}"
            + (f", in {below.name}." if below.name else "."),
            *(
                f"{name} points into it, {count(buffer.end - value)} before its end."
                for name, value in sorted(inside.items(), key=lambda each: each[1])[:4]
            ),
        ],
        ADVICE,
    )


def _is_page_fault(case: Case) -> bool:
    if case.signal != "SIGSEGV" or case.code not in ("SEGV_MAPERR", "SEGV_ACCERR", ""):
        return False
    explained = any("GWP-ASan" in cause for cause in case.details.get("causes", []))
    return not (explained or jumped(case) or overflow_sign(case))


def _buffer(case: Case, below: Region) -> _Buffer:
    block = case.details.get("fault", {}).get("block_before")
    if block and block.get("state") != "freed":
        start = int(block["start"], 16)
        return _Buffer(start, start + int(block["size"], 16), "heap block")
    return _Buffer(below.start, below.end, "mapping")


def _registers_into(case: Case, buffer: _Buffer) -> dict[str, int]:
    registers = case.details.get("registers", {})
    values = {name: case.untag(int(value, 16)) for name, value in registers.items()}
    return {
        name: value
        for name, value in values.items()
        if buffer.start <= value < buffer.end and not name.endswith("_base")
    }


def _confidence(
    case: Case, below: Region, here: Region | None, inside: dict[str, int]
) -> Confidence | None:
    instruction = case.details.get("instruction", {})
    if instruction.get("base_register") in inside:
        return case.seen
    distance = (case.fault or 0) - below.end
    if distance >= _PAGE or _LIBRARY.search(below.name):
        return None
    # The start of a freed or closed mapping also lies just past its neighbour, so something more
    # must lead here from the buffer: a register, or an allocator's block that ends here.
    led = bool(inside) or "block_before" in case.details.get("fault", {})
    first_touch = distance < instruction.get("size", 16)
    above = next((region.start for region in case.regions if region.start > below.end), 2**64)
    narrow = (here.end if here else above) - below.end <= _LARGEST_GUARD
    if here and here.permissions.startswith("---"):
        if (led and distance < _ONE_STEP) or (narrow and first_touch):
            return case.seen
        if led and narrow:
            return "likely"
        # A loop over rows lands further in, and may have kept no pointer to where it began.
        return "possible" if first_touch or (narrow and distance < _PAGE // 2) else None
    if led and first_touch:
        return "likely"
    return "possible" if here is None and narrow and first_touch else None


def _landing(here: Region | None) -> str:
    if here is None:
        return "where nothing is mapped"
    return "in a guard page" if here.permissions.startswith("---") else "in read-only memory"


def page_start_fault(case: Case) -> Iterator[Finding]:
    """Find, with no memory map, a fault at the very start of an inaccessible page."""
    fault = case.fault
    if fault is None or case.regions or not _is_page_fault(case):
        return
    tagged = fault != int(case.details["fault_address"], 16)
    protected = case.code == "SEGV_ACCERR"
    if fault < 0x10000 or fault % _PAGE >= (16 if protected and tagged else 1):
        return
    if not (tagged or protected):
        return
    yield finding(
        "buffer-overrun",
        "likely" if tagged and protected else "possible",
        f"An access{within(case)} seems to have run off the end of a heap block into the page "
        "after it.",
        [
            signal_line(case),
            "The address is at the start of a page, where a loop that runs too far first faults.",
            "The page is mapped but closed, like the guard page that Android's allocator puts "
            "after each large block."
            if protected
            else "",
            "The address has a tag in its top byte, as heap pointers do." if tagged else "",
        ],
        ADVICE,
    )
