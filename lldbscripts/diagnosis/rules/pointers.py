"""Null pointers, and calls to where there is no code."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ...process.maps import region_at
from ...report.model import Confidence, Finding
from ..case import Case
from ..finding import finding
from ..wording import access, instruction_line, place, signal_line, within

_NULL_PAGE = 4096
_NEVER_MAPPED = 0x8000  # the lowest vm.mmap_min_addr in use on Android
_LARGEST_OFFSET = 1 << 24
_X86_BRANCH = re.compile(r"(?:notrack |bnd |rep )?(ret|(?:call|jmp) (r\w+))$")
_SMASHED = "Its saved return address was overwritten: look for an overrun of a local array."
_BAD_TARGET = (
    "Check where the function pointer is set: a failed dlsym, an unset callback, a library "
    "already unloaded, or the vtable of a destroyed object."
)


def null_dereference(case: Case) -> Iterator[Finding]:
    """Find an access at a small offset from address 0."""
    fault = case.fault
    if case.signal != "SIGSEGV" or fault is None or jumped(case):
        return
    confidence = _null_confidence(case, fault)
    if confidence is None:
        return
    offset = f" at offset {fault:#x}" if fault else ""
    yield finding(
        "null-dereference",
        confidence,
        f"{access(case)}{offset} went through a null pointer{within(case)}.",
        [signal_line(case), instruction_line(case), _null_variables(case)],
        "Find where the pointer comes from and check it there: the usual sources are a failed "
        "allocation, load or lookup whose result was not tested, and an object already released.",
    )


def _null_confidence(case: Case, fault: int) -> Confidence | None:
    base = case.register(case.details.get("instruction", {}).get("base_register", ""))
    if base == 0 and fault < _LARGEST_OFFSET and not region_at(case.regions, fault):
        return case.seen
    if fault >= _NEVER_MAPPED or (base or 0) >= _NEVER_MAPPED:
        return None
    # With no si_code, x86_64's address 0 can stand for any non-canonical pointer.
    unsure_zero = fault == 0 and not case.code and case.details.get("abi") == "x86_64"
    return "possible" if unsure_zero or fault >= _NULL_PAGE else case.seen


def _null_variables(case: Case) -> str:
    variables = case.frames[0].get("variables", []) if case.frames else []
    names = [
        variable["name"]
        for variable in variables
        if "*" in variable.get("type", "") and variable.get("value", "").strip("0") == "x"
    ]
    return f"Null in the faulting frame: {', '.join(names)}." if names else ""


def jumped(case: Case) -> bool:
    """Return whether the fault came from fetching an instruction, not from running one."""
    if case.signal not in ("SIGSEGV", "SIGBUS") or case.code == "BUS_ADRERR":
        return False
    if case.details.get("instruction", {}).get("access") == "execute":
        return True
    if any("execute non-executable" in cause for cause in case.details.get("causes", [])):
        return True
    pc = case.register("pc")
    if pc is None and case.frames and "pc" in case.frames[0]:
        pc = int(case.frames[0]["pc"], 16)
    if pc is None:  # debuggerd's `#00 pc 0000000000000000 <unknown>` leaves an empty frame
        return case.fault == 0 and len(case.frames) > 1 and not case.frames[0] and bool(case.code)
    return case.untag(pc) == case.fault


def bad_call(case: Case) -> Iterator[Finding]:
    """Find a call, jump or return to an address that holds no code."""
    fault = case.fault
    if fault is None or not jumped(case):
        return
    caller = next(filter(None, map(place, case.frames[1:])), "")
    slot = case.details.get("instruction", {}).get("loaded_from", {})
    lr = case.register("lr")
    returned = lr is not None and case.untag(lr) == fault
    popped = "address" in slot and int(slot["address"], 16) + 8 == case.register("rsp")
    if returned or popped:
        summary = f"A function returned to {fault:#x}, {_target(case, fault)}."
        advice = _SMASHED
    elif fault == 0 and "module" in slot:
        name = slot.get("symbol", "an imported function")
        summary = f"{caller or 'The program'} called {name}, which no loaded library defines."
        advice = (
            f"Ship and link the library that defines it (`readelf -d {slot['module']}` lists what "
            "it needs), or test a weak symbol's address before calling it."
        )
    else:
        what = "a null function pointer" if fault == 0 else f"{fault:#x}, {_target(case, fault)}"
        summary = f"{caller or 'The program'} called {what}."
        advice = _BAD_TARGET
    yield finding(
        "bad-call",
        case.seen,
        summary,
        [
            signal_line(case),
            "The fault address is the pc, so no instruction ran there.",
            f"The return address in lr is {lr:#x}." if lr and not returned else "",
            f"The target was read from {slot['address']}: {slot['description']}" if slot else "",
        ],
        advice,
    )


def refused_branch(case: Case) -> Iterator[Finding]:
    """Find a branch to a non-canonical address, which x86_64 stops before it is taken."""
    branch = _X86_BRANCH.match(case.details.get("instruction", {}).get("text", ""))
    if not branch or case.signal != "SIGSEGV" or case.code != "SI_KERNEL":
        return
    where = next(filter(None, map(place, case.frames[:1])), "A function")
    target = case.register(branch[2] or "")
    if target is None:
        summary, advice = f"{where} returned to a value that is no address.", _SMASHED
    else:
        summary, advice = f"{where} called {target:#x}, which is no address.", _BAD_TARGET
    evidence = [signal_line(case), instruction_line(case)]
    yield finding("bad-call", case.seen, summary, evidence, advice)


def _target(case: Case, address: int) -> str:
    region = region_at(case.regions, address)
    if region is None:
        return "where nothing is mapped" if case.regions else "which holds no code"
    if "x" in region.permissions:
        return "which is not the start of an instruction"
    return f"which is not executable ({region.name or 'anonymous memory'})"
