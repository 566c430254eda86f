"""What a dying process said: its abort message, its last errors and its uncaught exception."""

from __future__ import annotations

import re
from typing import Callable

from ..report.model import Confidence, Thrown
from .authors import is_foreign, stack_shows_author
from .context import RuleContext

_RECENT = 12  # lines
_FATAL = re.compile(
    r"assert failed|Assertion .* failed|assertion .* failed|Scudo ERROR|FORTIFY: "
    r"|\*\*\* .* detected|^(malloc|free|realloc|munmap_chunk|malloc_consolidate)\(\): "
    r"|^double free|^corrupted |[Pp]ure virtual \w+ called|terminate called|terminating\b"
    r"|Check failed|panicked at"
)
#: libc++abi's word for a std::terminate with no exception. Old NDKs put it in an assertion.
BARE_TERMINATING = r'terminating(" failed)?$'
#: Messages that are printed only just before abort(), so that one alone tells of a crash.
ALWAYS_FATAL = re.compile(
    r"Scudo ERROR: |FORTIFY: \w|JNI DETECTED ERROR IN APPLICATION|JNI ERROR \(app bug\): "
    r"|No pending exception expected: |terminate called (after|without)|OMP: Error #\d"
    r"|terminating (due to|with) (uncaught|unexpected)|stack corruption detected"
    r"|\*\*\* (stack smashing|buffer overflow) detected|:\d+: [A-Z]+_ASSERT\(|_ASSERT: \S+:\d"
    r"|:\d+: .{0,300}[Aa]ssertion [\"`'].* failed|Pointer tag for 0x\w+ was truncated"
    r"|[Pp]ure virtual \w+ called|invalid pthread_t 0x\w+ passed to "
    rf"|libc\+\+abi(\.dylib)?: {BARE_TERMINATING}| was thrown in -fno-exceptions mode"
    r"|Assertion failed: \(.{1,300}\), function "  # Apple's libc
    r"|:\d+: failed assertion [`']"  # Apple's frameworks
    r"|\bF\d{4,8} [\d:.]{8,30} +\d+ [\w./-]{1,200}\.(cc|cpp|h|mm):\d+\] "  # glog's fatal level
)
_FATAL_LEVEL = re.compile(r"F [^\s:]+: (?!Fatal signal|.*Runtime aborting)")
# The libc++abi of old NDKs aborts through assert() (libcxxabi/src/abort_message.cpp).
_AS_ASSERTION = re.compile(r'assertion "(terminating .*)" failed')
_LIBCXX = re.compile(
    r"terminating (?:due to|with) uncaught exception of type (.+?)(?:: (.*))?$", re.DOTALL
)
_LIBSTDCXX = re.compile(
    r"terminate called after throwing an instance of '(.+)'(?:\n.{0,100}?what\(\):\s*(.*))?"
)
_BEFORE_LAST_TERMINATE = re.compile(r"(?s).*(?=terminate called (after|without))")
_JAVA = re.compile(r"[Pp]ending exception:? '?([\w.$]+)(?:: (.*))?")
_ABORT_FRAME = r"^(__GI_)?abort\b"


def aborted(ctx: RuleContext) -> bool:
    """Return whether the process called abort(), as opposed to being sent SIGABRT."""
    if ctx.crash is None:
        return False
    called = bool(ctx.frames_matching(_ABORT_FRAME))
    if ctx.sent_by_another and not called:
        return False
    if ctx.signal == "SIGABRT":
        return True
    if not ctx.signal:
        return called or "abort_message" in ctx.details
    # Before Android 5, and in dlmalloc after it, bionic aborted by writing to this address.
    return ctx.fault == 0xDEADBAAD


def last_words(ctx: RuleContext) -> str:
    """Return an abort's message, or else the last line of output that reads as a fatal one."""
    if not aborted(ctx):
        return ""
    message = ctx.details.get("abort_message", "").strip()
    signs = _any_of(_FATAL.pattern, ALWAYS_FATAL.pattern, *(pack.fatal_log for pack in ctx.packs))
    fatal = (line for lines in _own_streams(ctx) for line in lines[::-1] if signs(line))
    printed = ctx.search(r"\.(c|cc|cpp|h):\d+: ") if _in_assert_function(ctx) else []
    logged = filter(_FATAL_LEVEL.match, ctx.details.get("log", []))
    return message or next(fatal, "") or (printed[-1].string if printed else next(logged, ""))


def said(ctx: RuleContext) -> Confidence:
    """Return the confidence for what `last_words` states: a child may have written that line."""
    message = last_words(ctx)
    recorded = "abort_message" in ctx.details and not is_foreign(ctx, message)
    shown = stack_shows_author(ctx, message) or _in_assert_function(ctx)
    return ctx.seen if recorded or shown else "likely"


def _any_of(*patterns: str) -> Callable[[str], bool]:
    return lambda line: any(re.search(pattern, line) for pattern in patterns if pattern)


def _in_assert_function(ctx: RuleContext) -> bool:
    names = filter(None, (pack.assert_function for pack in ctx.packs))
    return any(ctx.frames_matching(rf"^{re.escape(name)}\b") for name in names)


def runtime_errors(ctx: RuleContext) -> list[str]:
    """Return the runtimes' last error lines, or else the last line on standard error."""
    signs = _any_of(*(pack.error_log for pack in ctx.packs))
    errors = [line for lines in _streams(ctx) for line in lines if signs(line)]
    stderr = ctx.report.get("output", {}).get("stderr", "").strip()
    return errors[-3:] or stderr.splitlines()[-1:]


def thrown(ctx: RuleContext) -> Thrown:
    """Return the exception that ended the process; an empty one when none did."""
    read = ctx.details.get("exception", {})
    if not aborted(ctx):
        return read
    message = ctx.details.get("abort_message", "")
    # A child process's exception, or one that was only logged, is not what ended this process.
    other_reason = message and "terminat" not in message
    streams = [] if other_reason else ["\n".join(lines) for lines in _own_streams(ctx)]
    for whole in (message, *streams):
        earlier = _BEFORE_LAST_TERMINATE.match(whole)  # such as a child's exception
        text = whole[earlier.end() :] if earlier else whole
        wrapped = _AS_ASSERTION.search(text)
        match = _LIBSTDCXX.search(text) or _LIBCXX.search(wrapped[1] if wrapped else text)
        if match:
            return _with_whole_text(ctx, {**_thrown("C++", match), **read})
    java = _JAVA.search(message or last_words(ctx))
    return _thrown("Java", java) if java else _with_whole_text(ctx, read)


def _with_whole_text(ctx: RuleContext, exception: Thrown) -> Thrown:
    """Add all the lines of what(), which are the last that libstdc++ prints before it aborts."""
    stderr = ctx.report.get("output", {}).get("stderr", "")
    _, found, text = stderr.rpartition(f"instance of '{exception.get('type')}'\n  what():")
    if not found or "message" in ctx.details.get("exception", {}):
        return exception
    return {**exception, "message": text.strip()}


def lines_after(ctx: RuleContext, message: str) -> int:
    """Return how many lines the program printed after a message that only its output has."""
    if ctx.details.get("abort_message") or _in_assert_function(ctx):
        return 0
    for name in ("stderr", "stdout"):
        lines = ctx.report.get("output", {}).get(name, "").rstrip().splitlines()
        if message in lines:
            return lines[::-1].index(message)
    return 0


def _thrown(language: str, match: re.Match[str]) -> Thrown:
    exception: Thrown = {"language": language, "type": match[1].split("\n")[0]}
    if match[2]:
        exception["message"] = match[2].strip()
    return exception


def _streams(ctx: RuleContext) -> list[list[str]]:
    output = ctx.report.get("output", {})
    streams = [output.get(name, "").splitlines() for name in ("stderr", "logcat", "stdout")]
    return [*(lines[-_RECENT:] for lines in streams), ctx.details.get("log", [])]


def _own_streams(ctx: RuleContext) -> list[list[str]]:
    return [[line for line in lines if not is_foreign(ctx, line)] for lines in _streams(ctx)]
