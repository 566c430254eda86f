"""Finds where an object has just been moved to. C++ inlines the move, but not the destructor."""

from __future__ import annotations

from ..explain.memory import Memory
from ..process.frame import StackFrame
from ..process.inferior import Inferior

_STACK_BYTES = 8192
_STACK_POINTERS = 256  # words from the top of the stack that may point at the new place
_WRAPPER_BYTES = 16  # a Result or an optional may put a flag before the object


def moved_to(inferior: Inferior, frame: StackFrame, likeness: bytes) -> int | None:
    """Return the address of an object with these first bytes, on the stack or known to it."""
    memory, region = Memory(inferior), inferior.region_at(frame.sp)
    if region is None or not likeness:
        return None
    size = min(_STACK_BYTES, region.end - inferior.untag(frame.sp))
    registers = [frame.register(name) or 0 for name in inferior.abi.general]
    pointers = [*registers, *memory.words(frame.sp, min(_STACK_POINTERS, size // inferior.word))]
    for pointer in dict.fromkeys(pointers):
        target = inferior.region_at(pointer)
        if target and "w" in target.permissions and pointer % inferior.word == 0:
            found = (memory.read(pointer, _WRAPPER_BYTES + len(likeness)) or b"").find(likeness)
            if found >= 0:
                return pointer + found
    found = (memory.read(frame.sp, size) or b"").find(likeness)
    return frame.sp + found if found >= 0 else None
