"""The symbol that holds an address, where lldb's own answer is wrong.

When GNU ld has put TLS descriptors among the PLT's relocations, lldb takes the stubs to be empty
(ObjectFileELF.cpp). It then stretches them over a stripped library's first functions.
"""

from __future__ import annotations

import lldb

_covered: dict[str, list[tuple[range, lldb.SBSymbol]]] = {}  # by module


def is_stretched_stub(symbol: lldb.SBSymbol, address: lldb.SBAddress) -> bool:
    """Return whether a symbol is a PLT stub that claims an address outside the PLT."""
    is_stub = symbol.GetType() == lldb.eSymbolTypeTrampoline
    return bool(is_stub and not (address.GetSection().GetName() or "").startswith(".plt"))


def symbol_holding(address: lldb.SBAddress) -> lldb.SBSymbol:
    """Return the symbol around an address, which is not valid if there is none."""
    symbol = address.GetSymbol()
    if not is_stretched_stub(symbol, address):
        return symbol
    module, stub = address.GetModule(), extent_of(symbol)
    key = f"{module.GetUUIDString()} {module.GetFileSpec().fullpath}"
    if key not in _covered:
        code = ((extent_of(each), each) for each in module if each.type == lldb.eSymbolTypeCode)
        _covered[key] = [(extent, each) for extent, each in code if extent.start in stub]
    at = address.GetFileAddress()
    return next((each for extent, each in _covered[key] if at in extent), lldb.SBSymbol())


def extent_of(symbol: lldb.SBSymbol) -> range:
    """Return a symbol's link addresses. They are none if lldb does not know its end."""
    start, end = symbol.GetStartAddress().GetFileAddress(), symbol.GetEndAddress().GetFileAddress()
    return range(start, start if end == lldb.LLDB_INVALID_ADDRESS else end)
