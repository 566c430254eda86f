"""From what was read to a report: symbolized, grouped and diagnosed."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from lldbscripts.api import Pack
from lldbscripts.diagnosis.finish import finish_report
from lldbscripts.diagnosis.rules.deaths import BACKGROUND, victim_of
from lldbscripts.packs import PACKS
from lldbscripts.report.model import Problem, Report, new_report
from remote.crashlogs.bodies import leaks
from remote.crashlogs.reading import Reading
from remote.symbols.index import SymbolIndex
from remote.symbols.symbolize import symbolize
from remote.symbols.tools import SymbolTools
from remote.toolchain import find_lldb, find_llvm_tool

_LOOKED_FOR = """\
Looked for, under any log prefix:
  a `Fatal signal` line, debuggerd's dump with its `#00 pc` frames, or a tombstone
  a trace from the Play Console, Crashlytics, Sentry, Bugly, xCrash, Unity, GrapheneOS or Breakpad
  the output of ndk-stack, ASan, HWASan or HotSpot, or a backtrace from lldb, gdb or Android Studio
  a fatal message, a shell's `Aborted`, a kill, or a known error of a runtime
If there was a crash, run this right after it:
  adb logcat -b crash -d | dbgctl triage -"""


class _LookAlike(NamedTuple):
    """What is often taken for a native crash."""

    what: str
    sign: str
    also: str = ""
    unless: str = ""

    def is_in(self, log: str) -> bool:
        """Return whether the log has both signs, and nothing that rules this out."""
        found = partial(re.search, string=log, flags=re.MULTILINE)
        return bool(found(self.sign) and found(self.also)) and not (
            self.unless and found(self.unless)
        )


_JAVA_TOMBSTONE = r"Crash type: 'java'"
_JAVA_CRASH = r"FATAL EXCEPTION|Fatal Exception: "
_EXCEPTION = rf"{_JAVA_CRASH}|(?:^|: )(?:[a-z]\w*\.)+\w*(?:Exception|Error)(?::|$)"
_SURELY_JAVA = rf"{_JAVA_CRASH}|\bjava\.[a-z]|\.(?:java|kt):\d"
_PYTHON = r'Traceback \(most recent call last\)|^File "[^"\n]{1,500}", line \d'
_LOOK_ALIKES = (
    _LookAlike("a tombstone of a Java exception", _JAVA_TOMBSTONE),
    # Python's exceptions have dotted names too.
    _LookAlike("a Java exception", _EXCEPTION, unless=f"{_JAVA_TOMBSTONE}|{_PYTHON}"),
    _LookAlike("a Java exception", _EXCEPTION, also=_SURELY_JAVA, unless=_JAVA_TOMBSTONE),
    _LookAlike("a Python traceback", _PYTHON),
    _LookAlike("an ANR", r"\bANR in |Crash type: 'anr'|Input dispatching timed out"),
    _LookAlike("a list of a running process's threads", r'^"[^"]*" (?:daemon )?(?:sysTid|prio)=\d'),
    _LookAlike("a leak report", rf"LeakSanitizer|{leaks.TITLE}"),
    _LookAlike("a report of a data race", r"WARNING: ThreadSanitizer"),
    _LookAlike("a report of undefined behavior", r":\d+: runtime error: "),
    _LookAlike(
        "a debugger's stop at a breakpoint", r"stop reason = breakpoint|Breakpoint [\d.]+, "
    ),
)


def triage_report(
    reading: Reading, index: SymbolIndex, source: str, packs: Sequence[Pack] = PACKS
) -> Report:
    """Build the report of what was read from `source`. With no crash or kill, it has an `error`."""
    report = new_report("text", "crashed")
    report["crashes"] = reading.crashes
    report["notes"] = list(reading.notes)
    if reading.crashes:
        tools = SymbolTools(find_llvm_tool, find_lldb)
        if missing := symbolize(reading.crashes, index, tools, report["notes"]):
            report["missing_symbols"] = missing
    else:
        _add_excerpt(report, reading, source)
    finish_report(report, packs)
    if "error" in report and not report["findings"]:
        report["error"]["remedy"] = _LOOKED_FOR
    if not report["notes"]:
        del report["notes"]
    return report


def _add_excerpt(report: Report, reading: Reading, source: str) -> None:
    """Give a report with no crash the text's lines, and the kill if there was one."""
    log = "\n".join(reading.excerpt.lines())
    report["output"] = {"log": log} if log else {}
    held = list(dict.fromkeys(each.what for each in _LOOK_ALIKES if each.is_in(log)))
    package = reading.package
    if kill := _telling_kill(reading.excerpt.kills, package, routine_too=not held):
        report["outcome"], report["killed_by"] = "killed", "SIGKILL"
        report["output"]["system"] = kill
        name = victim_of(kill).name
        package = name if "." in name and "/" not in name else package
    else:
        report["outcome"], report["error"] = "error", _no_crash(source, held)
    if package:
        report["subject"] = {"package": package}


def _telling_kill(kills: list[str], package: str | None, routine_too: bool) -> str | None:
    """Return the kill of the app, or of the process that mattered most. The latest wins a tie."""

    def importance(line: str) -> tuple[bool, bool, int, int]:
        victim = victim_of(line)
        return victim.name == package, bool(victim.name), -victim.adj, victim.size

    # Android kills apps in the background all day, so any long log has such lines.
    told = [line for line in kills if routine_too or victim_of(line).adj < BACKGROUND]
    return max(reversed(told), key=importance, default=None)


def _no_crash(source: str, held: list[str]) -> Problem:
    listed = " and ".join(filter(None, [", ".join(held[:-1]), *held[-1:]]))
    return {"message": f"Found no native crash in {source}." + (listed and f" It holds {listed}.")}
