"""Takes out the breakpoint that lldb itself sets in AddressSanitizer's runtime.

At that breakpoint lldb runs code in the process to fetch the report, and lldb 18 can crash doing
so (ReportRetriever.cpp). The runtime prints the same report, and the rules read that.
"""

from __future__ import annotations

import lldb

from ..process.library import Library

_MARK = "__asan_get_alloc_stack"  # lldb knows the runtime by this symbol
_HOOK = "AsanDie"
_INTERNAL_IDS = range(-1, -64, -1)  # no call lists them, and the runtime is among the first to load


def unhook_asan(target: lldb.SBTarget, library: Library) -> None:
    """Disable that breakpoint, if the library that was just given its address is the runtime."""
    if library.symbol(_MARK) is None:
        return
    for breakpoint in map(target.FindBreakpointByID, _INTERNAL_IDS):
        symbol = breakpoint.GetLocationAtIndex(0).GetAddress().GetSymbol()
        if _HOOK in (symbol.GetName() or ""):
            breakpoint.SetEnabled(False)
