"""The `dbg` commands. Each is a function whose docstring is its help."""

from __future__ import annotations

import inspect
import json
import os
import re
import sys
import traceback
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Callable, NamedTuple

import lldb

from ..arch.abi import UnknownCpu
from ..helpers.address import explain_address
from ..probes.pack import Pack
from ..probes.user import add_probe
from ..process.frame import StackFrame
from ..protocol.probe_spec import ProbeSpec, SpecError, parse_probe
from ..report import bundle
from ..report.text import (
    render_address,
    render_inferences,
    render_probes,
    render_text,
    render_threads,
    render_values,
)
from ..saved import LoadError, restore
from ..session import Session
from . import hooks, strings
from .reports import full_report

PROMPT = f"{hooks.NAME}_prompt"
_SUMMARY = "dbgctl: probes on ML runtimes, and the cause of a crash."


class CommandError(Exception):
    """A command cannot do what was asked."""


class Request(NamedTuple):
    """One typed command."""

    text: str
    context: lldb.SBExecutionContext
    early_probes: list[ProbeSpec]
    packs: Sequence[Pack]
    debugger: lldb.SBDebugger

    @property
    def session(self) -> Session:
        """The selected target's session."""
        session = hooks.session_of(self.context.GetTarget())
        if session is None:
            raise CommandError("there is no target yet: use `target create` or `process attach`")
        hooks.watch_stops(session)
        return session

    @property
    def stopped(self) -> Session:
        """The session, whose process is stopped."""
        session, state = self.session, self.context.GetProcess().GetState()
        if state not in (lldb.eStateStopped, lldb.eStateCrashed):
            running = state == lldb.eStateRunning
            raise CommandError("interrupt the process first" if running else "there is no process")
        return session


def probes(request: Request) -> str:
    """List the probes with their hits, and why any is unresolved.

    Usage: dbg probes
    """
    if not request.context.GetTarget().IsValid():
        waiting = [each.at for pack in request.packs for each in pack.probes if each.listed]
        waiting += [spec["at"] for spec in request.early_probes]
        return "\n".join(f"{at}: unresolved, as there is no target yet" for at in waiting)
    session = request.session
    return render_probes(session.saved or session.report("detached"))


def probe(request: Request) -> str:
    """Add a probe, which records each call and goes on, or stops with --stop.

    Usage: dbg probe PLACE [NAME=WHAT]... [under PLACE] [if CONDITION] [--stop]
    PLACE is function, module!function or module+0xoffset. WHAT is arg1, arg2, ..., return,
    $register or a variable, alone or inside str(), ptr(), u8(), u16(), u32() or i32().
    Example: dbg probe Cache::insert size=arg2 status=return if arg2 > 4096
    """
    if request.context.GetTarget().IsValid() and request.session.saved:
        raise CommandError("a saved process makes no more calls; give --probe to a new run")
    text, stops = re.subn(r"(^|\s)--stop(?=\s|$)", "", request.text)
    spec = parse_probe(_unquote(text.strip()))
    spec["stop"] = bool(stops)
    if not request.context.GetTarget().IsValid():
        request.early_probes.append(spec)
        return f"{spec['at']}: will be armed when a target has it"
    added = add_probe(request.session.engine, spec)
    if added.armed:
        return f"{added.at}: armed in {', '.join(added.modules)}"
    return (
        f"{added.at}: {added.refusal or 'not found yet; it arms when a library that has it loads'}"
    )


def values(request: Request) -> str:
    """Show the graph handles, the allocator's arguments, the event tracer and your own captures.

    Usage: dbg values
    """
    return render_values(full_report(request.session))


def crash(request: Request) -> str:
    """Explain the crash that the process or the core file is stopped at, or its deadlock.

    Usage: dbg crash
    """
    session = request.session
    if session.crash or session.saved or request.stopped.capture_present():
        return render_text(full_report(session))
    report = full_report(session, threads=True)
    if any(found["kind"] == "deadlock" for found in report["findings"]):
        return render_threads(report)
    raise CommandError(
        "no thread is stopped at a crash; `dbg values` shows what was recorded, and `dbg threads` "
        "where each thread waits"
    )


def threads(request: Request) -> str:
    """Group the threads by their stacks, say what each waits for, and find a deadlock.

    Usage: dbg threads
    """
    session = request.stopped
    if session.engine.inferior().is_core and not (session.crash or session.saved):
        session.capture_present()  # lldb runs no hook when it loads a core
    return render_threads(full_report(session, threads=True))


def model(request: Request) -> str:
    """Show the model that is running: its file, the present operator, and that one's tensors.

    Usage: dbg model
    """
    session = request.stopped
    if not session.crash:
        session.capture_present()
    report = full_report(session, threads=not session.crash)
    inferences = (session.crash or {}).get("inferences") or report.get("inferences")
    if not inferences:
        raise CommandError("no thread is inside an inference of a runtime that a pack can read")
    return render_inferences(inferences)


def explain(request: Request) -> str:
    """Say what an address is: its mapping, module, symbol, stack, heap block and dynamic type.

    Usage: dbg explain ADDRESS
    ADDRESS is a number, a $register or a variable, with an optional +OFFSET.
    """
    inferior = request.stopped.engine.inferior()
    written = re.fullmatch(r"(\S+?)(?:\s*([+-])\s*(0x[0-9a-fA-F]+|[1-9]\d*))?", request.text)
    address = _number(StackFrame(request.context.GetFrame()), written[1]) if written else None
    if written is None or address is None:
        why = ", or its value was not saved in the core" if inferior.is_core else ""
        raise CommandError(f"{request.text!r} is not a number, a $register or a variable here{why}")
    address += int(written[2] + written[3], 0) if written[2] else 0
    if not 0 <= address < 2 ** (8 * inferior.word):
        raise CommandError(f"{address:#x} does not fit in a pointer")
    found = explain_address(inferior, address)
    readable = found.get("mapping", {}).get("permissions", "").startswith("r")
    unsaved = inferior.is_core and readable and inferior.read(address, 1) is None
    return render_address(found) + (
        "\n  Its contents were not saved in the core." if unsaved else ""
    )


def save(request: Request) -> str:
    """Write the report as a bundle, for `dbgctl show` or an issue. It holds process memory.

    Usage: dbg save [DIR]
    """
    session = request.session
    stopped = request.context.GetProcess().GetState() == lldb.eStateStopped
    alive = stopped and not session.crash and not session.capture_present()
    report = full_report(session, threads=alive)
    folder = bundle.create_bundle(
        Path(_unquote(request.text)).expanduser() if request.text else None
    )
    report["bundle"] = str(folder)
    report.pop("core", None)  # that of an opened bundle stays there
    bundle.write_report(folder, report)
    return f"saved {folder}"


def load(request: Request) -> str:
    """Load a bundle that `dbgctl open` has prepared.

    Usage: dbg load FILE
    `dbgctl open` runs this, and so does the launch configuration that it prints with --dap.
    """
    try:
        saved = json.loads(Path(_unquote(request.text)).read_bytes())
    except (OSError, ValueError) as error:
        raise CommandError(f"{error}; run `dbgctl open` on the bundle again") from error
    sys.path[:] = [folder for folder in sys.path if folder != "."]  # lldb adds that
    if saved["folder"]:
        os.chdir(saved["folder"])
    target = request.debugger.CreateTarget("", None, "remote-linux", False, lldb.SBError())
    request.debugger.SetSelectedTarget(target)
    restore(hooks.open_session(hooks.add_breakpoint(target), request.packs), saved)
    strings.show_saved_strings(request.debugger)
    return ""


def register(debugger: lldb.SBDebugger, internal_dict: dict[str, Any]) -> None:
    """Add `dbg` and its subcommands to a debugger."""
    interpreter, result = debugger.GetCommandInterpreter(), lldb.SBCommandReturnObject()
    interpreter.HandleCommand(f'command container add -h "{_SUMMARY}" dbg', result)
    strings.register(internal_dict)
    # lldb has had containers since 14. Before that the commands are dbg-probes and so on.
    prefix = "dbg " if result.Succeeded() else "dbg-"
    for function in (probes, probe, values, crash, threads, model, explain, save, load):
        name = f"dbgctl_command_{function.__name__}"
        internal_dict[name] = _command_class(function)
        debugger.HandleCommand(f"command script add -c {name} {prefix}{function.__name__}")


def _command_class(function: Callable[[Request], str]) -> type:
    short_help, _, long_help = (inspect.getdoc(function) or "").partition("\n\n")

    class Command:
        def __init__(self, debugger: lldb.SBDebugger, internal_dict: dict[str, Any]) -> None:
            self._state = internal_dict[PROMPT]

        def __call__(
            self,
            debugger: lldb.SBDebugger,
            text: str,
            context: lldb.SBExecutionContext,
            result: lldb.SBCommandReturnObject,
        ) -> None:
            try:
                said = function(
                    Request(text.strip(), context, self._state.probes, self._state.packs, debugger)
                )
            except (CommandError, LoadError, SpecError, UnknownCpu, bundle.BundleError) as error:
                result.SetError(str(error))
            except Exception:  # noqa: BLE001 (lldb would count the command as done)
                result.SetError(traceback.format_exc())
            else:
                result.AppendMessage(said.rstrip("\n"))

        def get_short_help(self) -> str:
            return short_help

        def get_long_help(self) -> str:
            return long_help

    return Command


def _number(frame: StackFrame, text: str) -> int | None:
    if re.fullmatch(r"0[xX][0-9a-fA-F]+|\d+", text):
        return int(text, 16 if "x" in text.lower() else 10)
    return frame.register(text[1:]) if text.startswith("$") else frame.variable(text)


def _unquote(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "\"'" else text
