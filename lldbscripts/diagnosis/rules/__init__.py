"""The rules that hold for any program. A runtime's own rules are in its pack."""

from __future__ import annotations

from ..case import Rule
from . import aborts, checkers, deaths, freed, instructions, mappings, overrun, pointers, stack

RULES: tuple[Rule, ...] = (
    stack.stack_overflow,
    pointers.null_dereference,
    pointers.bad_call,
    checkers.sanitizer_report,
    checkers.allocation_cause,
    checkers.failed_bounds_check,
    checkers.tag_mismatch,
    overrun.ran_off_mapping,
    overrun.page_start_fault,
    freed.pointer_from_freed_block,
    freed.unmapped_block,
    freed.double_free,
    instructions.unsupported_instruction,
    instructions.misaligned_access,
    mappings.truncated_mapping,
    aborts.uncaught_exception,
    aborts.abort,
    deaths.out_of_memory,
    deaths.java_exception,
    deaths.not_responding,
    deaths.frozen,
)
