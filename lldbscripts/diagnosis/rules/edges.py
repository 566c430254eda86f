"""What the rules about a mapping's two edges ask of a fault."""

from __future__ import annotations

import re

from ...process.maps import Region
from ..case import Case
from .pointers import jumped
from .stack import overflow_sign

PAGE = 4096
ONE_STEP = 64  # how far outside a buffer a vectorized loop's first bad access can land
LARGEST_GUARD = 64 * 1024
_INDEXED = re.compile(r"\[\w+(?: \+ (?:\d\*)?|, )[a-z]")


def is_page_fault(case: Case) -> bool:
    """Return whether a read or write met a bad page, and neither a stack nor a checker says why."""
    if case.signal != "SIGSEGV" or case.code not in ("SEGV_MAPERR", "SEGV_ACCERR", ""):
        return False
    explained = any("GWP-ASan" in cause for cause in case.details.get("causes", []))
    return not (explained or jumped(case) or overflow_sign(case))


def pointer(case: Case) -> int | None:
    """Return the faulting instruction's base register, without its tag."""
    value = case.register(case.details.get("instruction", {}).get("base_register", ""))
    return None if value is None else case.untag(value)


def indexed(case: Case) -> bool:
    """Return whether the instruction adds an index, so that its base is where an array starts."""
    return bool(_INDEXED.search(case.details.get("instruction", {}).get("text", "")))


def registers_into(case: Case, start: int, end: int) -> dict[str, int]:
    """Return the registers that point into a range."""
    registers = case.details.get("registers", {})
    values = {name: case.untag(int(value, 16)) for name, value in registers.items()}
    return {
        name: value
        for name, value in values.items()
        if start <= value < end and not name.endswith("_base")
    }


def landing(here: Region | None) -> str:
    """Return where a fault landed, as the end of a sentence."""
    if here is None:
        return "where nothing is mapped"
    return "in a guard page" if here.permissions.startswith("---") else "in read-only memory"
