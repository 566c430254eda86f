"""Answers the request in the JSON file that DBGCTL_LOOKUP names, in that same file."""

from __future__ import annotations

import json
import os
import re
from pathlib import Path
from typing import Any

import lldb


def calls_at(module: Any, address: int) -> list[dict[str, Any]]:
    """Return the calls at a link address, innermost first, as llvm-symbolizer's JSON has them."""
    place = module.ResolveFileAddress(address)
    if not place.GetFunction().IsValid():
        return []
    entry = place.GetLineEntry()
    file, line = entry.GetFileSpec(), entry.GetLine() if entry.IsValid() else 0
    calls = []
    block = place.GetBlock().GetContainingInlinedBlock()
    while block.IsValid():
        calls.append(_call(block.GetInlinedName(), file, line))
        file, line = block.GetInlinedCallSiteFile(), block.GetInlinedCallSiteLine()
        block = block.GetParent().GetContainingInlinedBlock()
    return [*calls, _call(place.GetFunction().GetName(), file, line)]


def _call(function: str | None, file: Any, line: int) -> dict[str, Any]:
    return {"FunctionName": function or "", "FileName": file.fullpath or "", "Line": line}


def demangled(debugger: Any, name: str) -> str:
    """Return a C++ name as it is written in source, or else as it came."""
    if not re.fullmatch(r"[\w.$]+", name):
        return name
    result = lldb.SBCommandReturnObject()
    debugger.GetCommandInterpreter().HandleCommand(f"language cplusplus demangle {name}", result)
    return str(result.GetOutput() or "").partition(" ---> ")[2].strip() or name


def __lldb_init_module(debugger: Any, _: object) -> None:
    file = Path(os.environ["DBGCTL_LOOKUP"])
    request = json.loads(file.read_bytes())
    answer: list[Any] = [demangled(debugger, name) for name in request.get("names", [])]
    if "library" in request:
        module = debugger.CreateTarget("").AddModule(request["library"], None, None)
        answer = [calls_at(module, address) for address in request["addresses"]]
    file.write_text(json.dumps({"answer": answer}), encoding="ascii")
