"""Phrases that many findings share."""

from __future__ import annotations

import re

from ..report.blame import (
    above_handler,
    blamed_sites,
    first_own_frame,
    physical_sites,
    top_is_unknown,
)
from ..report.model import Frame
from ..report.names import shown_name
from .context import RuleContext, flatten


def place(frame: Frame) -> str:
    """Return a frame in a few words: its function and line, or else its module and offset."""
    function = "" if "doubt" in frame else frame.get("demangled") or frame.get("function", "")
    name = shown_name(function)
    if name and "file" in frame and "line" in frame:
        file = re.split(r"[/\\]", frame["file"])[-1]
        return f"{name} ({file}:{frame['line']})"
    if not name and "module" in frame and "module_offset" in frame:
        return f"{frame['module']}+{frame['module_offset']}"
    return name or frame.get("module", "")


def culprit(ctx: RuleContext) -> Frame | None:
    """Return the innermost frame that is neither a system library's nor part of dying."""
    frames = ctx.details.get("frames", [])
    if ctx.details.get("instruction", {}).get("access") in ("read", "write"):
        frames = above_handler(frames)  # a handler that faults is to blame itself
    if top_is_unknown(frames) or not blamed_sites(physical_sites(frames)):
        return None
    own = flatten(frames[first_own_frame(frames) :])
    return next((frame for frame in own if not place(frame).startswith("std::")), None)


def within(ctx: RuleContext) -> str:
    """Return " in FUNCTION" for the frame to blame, or nothing when no frame is known."""
    frame = culprit(ctx)
    return f" in {place(frame)}" if frame else ""


def count(number: int, noun: str = "byte") -> str:
    """Return a number with its noun, such as "1 byte" or "4096 bytes"."""
    return f"{number} {noun}{'' if number == 1 else 's'}"


def access(ctx: RuleContext) -> str:
    """Return the faulting access as a sentence's subject, such as "A 4-byte read"."""
    instruction = ctx.details.get("instruction", {})
    verb, size = instruction.get("access"), instruction.get("size")
    if verb not in ("read", "write"):
        return "An access"
    if not size:
        return f"A {verb}"
    return f"{'An' if size == 8 else 'A'} {size}-byte {verb}"


def signal_line(ctx: RuleContext) -> str:
    """Return the signal, its code and its address as a line of evidence."""
    code = f" ({ctx.code})" if ctx.code else ""
    address = f" at {ctx.details['fault_address']}" if ctx.fault is not None else ""
    return f"{ctx.signal or 'A fault'}{code}{address}."


def instruction_line(ctx: RuleContext) -> str:
    """Return the faulting instruction and its pointer as a line of evidence, where known."""
    instruction = ctx.details.get("instruction", {})
    if "text" not in instruction:
        return ""
    base = instruction.get("base_register", "")
    value = ctx.register(base)
    holds = "" if value is None else f", and {base} holds {value:#x}"
    return f"The instruction is `{instruction['text']}`{holds}."
