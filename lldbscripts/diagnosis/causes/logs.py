"""Which of the lines that a process said can explain how it ended."""

from __future__ import annotations

import re

from ...linux.maps import NULL_PAGE
from ...report.model import Confidence, FailedCall
from ...report.origins import any_glob
from ..authors import is_memory_error
from ..context import RuleContext, Runtime
from ..last_words import aborted, last_words, thrown

_LONGEST_LINE = 2000
_MOST_LINES = 4000
_ORDINARY_LINES = 8  # a process that logged more than these after an error has lived past it
_SECONDS = 10  # and so has one that went on logging for longer than this
_OWN_STREAMS = ("stdout", "logcat", "stderr")  # "system" has the lines of other processes
_TIME = re.compile(r"(?:[\d-]+ )?(\d\d):(\d\d):(\d\d)\.\d")
_TROUBLE = re.compile(
    r"(?i:error|fail|fatal|exception|invalid|unable|cannot|abort)|\b[EF][ /]|<E>|\bat \S+\(|#\d+ "
    r"|^[VDI] "  # a text's excerpt has these only where they speak of trouble
)
_QUOTES = {"\u2018": "'", "\u2019": "'", "\u201c": '"', "\u201d": '"', '\\"': '"'}  # as pasted
_LOAD_FAILED = re.compile(r"dlopen failed|cannot locate symbol|undefined symbol")
_THROWN = re.compile(r"\w(?:Error|Exception)\b|CANNOT LINK|symbol lookup error")
_FALLS_BACK = re.compile(r"(?i)(?<!not )\bfall(?:ing|s) back\b")
# Phones' own libraries and OpenCV look for these in healthy apps.
_NEVER_NEEDED = re.compile(r'"lib(penguin|migui|opencv_info)\.so"')
_JAVA_FRAME = re.compile(r"\bat ([\w.$]{1,300})\(")
_CHECKER = re.compile(r"Sanitizer|Scudo ERROR|stack (corruption|smashing)|prevented|double free")


def dying_message(ctx: RuleContext) -> str:
    """Return the abort message and the uncaught exception, or "" when there is neither."""
    if ctx.crash is None:
        return _text([_at_java_trace(ctx)[1]])
    exception = thrown(ctx)
    typed = f"{exception.get('type', '')}: {exception.get('message', '')}" if exception else ""
    return _text([typed, last_words(ctx)])


def recent_log(ctx: RuleContext) -> str:
    """Return the lines that the process logged as it failed. A healthy run has none."""
    output = ctx.report.get("output", {})
    if ctx.crash is None:
        before, trace = _at_java_trace(ctx)
        if trace:
            return _text(_end(before.split("\n")))
        if not ctx.live:  # whoever pastes a log without a crash asks about all of it
            return _text(list(output.values()))
        if not ctx.report.get("exit_code"):
            return ""
    streams = [output.get(name, "").split("\n") for name in _OWN_STREAMS]
    lines = (line for each in (*streams, ctx.details.get("log", [])) for line in _end(each))
    handled = _handled_messages(ctx)
    return _text([line for line in lines if not any(message in line for message in handled)])


def without_optional_loads(log: str) -> str:
    """Blank each failed load that the program does without. Every line keeps its place."""
    lines = log.split("\n")
    for at, line in enumerate(lines):
        if _LOAD_FAILED.search(line):
            near = [line] if _THROWN.search(line) else lines[at : at + 3]
            if _NEVER_NEEDED.search(line) or any(map(_FALLS_BACK.search, near)):
                lines[at] = " " * len(line)
    return "\n".join(lines)


def as_cause(ctx: RuleContext) -> Confidence:
    """Return the confidence for a failure that was seen, and that the program lived past.

    Runners abort on an error. Any other crash that follows one may have a cause of its own.
    """
    gave_up = aborted(ctx) and not is_memory_error(last_words(ctx))
    return ctx.seen if ctx.crash is None or gave_up else "possible"


def as_logged_cause(ctx: RuleContext, pack: str) -> Confidence | None:
    """Return the confidence for a failure that only a line of output tells of; None to ignore it.

    A child may have written the line, or the program may have passed it on.
    """
    if not ctx.live or is_loaded(ctx, pack):
        return "possible" if as_cause(ctx) == "possible" else "likely"
    return "possible" if aborted(ctx) or ctx.report.get("exit_code") else None


def is_loaded(ctx: RuleContext, pack: str) -> bool:
    """Return whether a live run saw a pack's runtime in the process."""
    probes, modules = ctx.report.get("probes", []), ctx.report.get("modules", [])
    runtime = next((each for each in ctx.packs if each.name == pack), Runtime(pack))
    own = (each for each in probes if each.get("pack") == pack and each.get("state") == "armed")
    # A user's pack may also probe a function that every process has.
    armed = any(not runtime.file or each["at"] in runtime.marks for each in own)
    aborted_in_it = runtime.fatal_log and re.search(runtime.fatal_log, last_words(ctx))
    return bool(armed or aborted_in_it or any(pack in each.get("runtimes", []) for each in modules))


def may_follow_an_error(ctx: RuleContext) -> bool:
    """Return whether the crash is one that an error leads to: an abort, or a null result in use."""
    if _CHECKER.search(last_words(ctx)) or ctx.sent_by_another:
        return False
    if ctx.signal == "SIGSEGV":
        return near_null(ctx) or "fault_address" not in ctx.details
    return ctx.signal in ("", "SIGTRAP") or aborted(ctx)


def might_follow_an_error(ctx: RuleContext) -> bool:
    """Return whether a pasted fault could come of a failed call's result, though it is not null."""
    checked = _CHECKER.search(last_words(ctx)) or ctx.details.get("causes")
    return not ctx.live and ctx.code == "SEGV_MAPERR" and not checked


def ended_outside_runtimes(ctx: RuleContext) -> bool:
    """Return whether a pasted stack shows no runtime, so that an earlier error may be unrelated."""
    if ctx.live:
        return False
    native = (f"{each.get('module', '')} {each.get('function', '')}" for each in ctx.frames)
    java = _JAVA_FRAME.findall(_at_java_trace(ctx)[1]) if ctx.crash is None else []
    names = [*native, *(name.replace(".", "") for name in java)]
    if not names:
        return False
    hints = (hint.lower().removeprefix("lib") for pack in ctx.packs for hint in pack.hints)
    runtime = any_glob(*(f"*{hint}*" for hint in hints))  # in a module, a function or a class
    return not any(runtime.match(name.lower()) for name in names)


def near_null(ctx: RuleContext) -> bool:
    """Return whether the fault is on a member of a null object, which may be a large one."""
    return ctx.signal == "SIGSEGV" and ctx.fault is not None and ctx.fault < 2 * NULL_PAGE


def _handled_messages(ctx: RuleContext) -> list[str]:
    """Return what was logged by the calls that the program was seen to get past."""
    failures = ctx.report.get("failed_calls", [])
    past = (each for each in failures if each.get("went_on") or _did_without(ctx, each))
    said = (each.get("messages", []) for each in past if "null_given_to" not in each)
    return [message.strip() for messages in said for message in messages if message.strip()]


def _did_without(ctx: RuleContext, failure: FailedCall) -> bool:
    """Return whether a load may have been optional: the program had another, and did not quit."""
    return bool(failure.get("has_another")) and near_null(ctx)


def _at_java_trace(ctx: RuleContext) -> tuple[str, str]:
    """Split the log where a Java exception ended the process. Both are "" if none did."""
    output = ctx.report.get("output", {})
    log = output.get("logcat", output.get("log", ""))
    start = max(log.rfind("FATAL EXCEPTION"), log.rfind("Fatal Exception: "))  # or Crashlytics
    healthy = ctx.live and ctx.report.get("exit_code") == 0
    return (log[:start], log[start:]) if start >= 0 and not healthy else ("", "")


def _end(lines: list[str]) -> list[str]:
    """Return a stream's last lines, back to where the process was still at its usual work."""
    kept: list[str] = []
    ordinary, last = 0, None
    for line in reversed([line for line in lines[-_MOST_LINES:] if line.strip()]):
        if time := _TIME.match(line):
            seconds = int(time[1]) * 3600 + int(time[2]) * 60 + int(time[3])
            last = seconds if last is None else last
            if last - seconds > _SECONDS:
                break
        kept.append(line)
        ordinary += not _TROUBLE.search(line[:_LONGEST_LINE])
        if ordinary > _ORDINARY_LINES:
            break
    return kept[::-1]


def _text(texts: list[str]) -> str:
    lines = (line[:_LONGEST_LINE].rstrip() for text in texts for line in text.split("\n"))
    joined = "\n".join([line for line in lines if line][-_MOST_LINES:])
    for pasted, plain in _QUOTES.items():
        joined = joined.replace(pasted, plain)
    return joined
