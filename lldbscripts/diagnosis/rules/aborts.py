"""A program that ended itself: an uncaught exception, or abort() with its message."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ...report.model import Confidence, Finding
from ..authors import was_signalled
from ..context import RuleContext
from ..finding import finding
from ..last_words import (
    BARE_TERMINATING,
    aborted,
    last_words,
    lines_after,
    runtime_errors,
    said,
    thrown,
)
from ..wording import count, signal_line, within

_HEAP_DAMAGE = re.compile(
    r"Scudo ERROR: (corrupted|race on chunk)|corrupt(ed)? (block|size|top|double-linked|unsorted)"
    r"|double free or corruption|heap corruption|(malloc|free|realloc|munmap_chunk"
    r"|malloc_consolidate)\(\): (invalid|corrupted|unaligned|unsorted|mismatching|smallbin)"
)
_NO_REASON = re.compile(rf"{BARE_TERMINATING}|terminate called (without|recursively)")
_THROWING = r"__cxa_(re)?throw|_call_terminate|rethrow_exception|__gxx_personality|^_Unwind_"
_LONGEST_QUOTE = 300


def uncaught_exception(ctx: RuleContext) -> Iterator[Finding]:
    """Find an exception that ended the process, with its type and text."""
    exception = thrown(ctx)
    unwinding = aborted(ctx) and ctx.frames_matching(r"^__cxa_(re)?throw")
    if not exception and not unwinding:
        return
    kind = exception.get("type", "exception")
    text = " ".join(exception.get("message", "").split())
    message = f": {_first_line(text)}" if text else "."
    language = exception.get("language", "C++")
    # A handler that calls std::terminate, or destroys a joinable thread, prints the same text.
    thrown_here = bool(ctx.frames_matching(_THROWING))
    certain = thrown_here if language == "C++" else said(ctx) == "proven"
    doubted = ctx.live and language == "C++" and not thrown_here
    what = f"{'the ' if exception else 'a C++ '}{kind}"
    yield finding(
        "uncaught-exception",
        ctx.seen if exception and certain else "likely",
        f"std::terminate ended the program{within(ctx)}, with {what} uncaught or still being "
        f"handled{message}"
        if doubted
        else f"Nothing caught {what} thrown{within(ctx)}{message}",
        [
            signal_line(ctx) if ctx.signal else "",
            f"The {language} exception's type is {kind}." if exception else "",
            f"Its text is: {exception['message']}" if exception.get("message") else "",
            "__cxa_throw is on the stack, under the abort." if unwinding else "",
            "The stack shows no throw, so a handler may have called std::terminate instead."
            if doubted
            else "",
        ],
        "Fix what the exception reports, and catch it before it leaves a thread's function, a JNI "
        "call, a destructor or a noexcept function.",
    )


def abort(ctx: RuleContext) -> Iterator[Finding]:
    """Find a call of abort(), and what the program said about it."""
    if not aborted(ctx) or thrown(ctx):
        return
    message = last_words(ctx)
    confidence: Confidence = ctx.seen if message or ctx.live else "possible"
    if was_signalled(ctx):
        confidence = "likely"
        summary = f"Something else sent SIGABRT to this thread, which was running{within(ctx)}."
        advice = "Look in the other stacks for the sender, such as a watchdog whose time ran out."
    elif _HEAP_DAMAGE.search(message):
        confidence = said(ctx)
        summary = (
            f"The allocator found the heap corrupted and aborted: {_first_line(message)}. The "
            "aborting frame is only the victim: the damage was done earlier, or the pointer is bad."
        )
        advice = (
            "Run with --check-heap, which needs no rebuild and stops at the write that does the "
            "damage; --why follows one pointer that --probe captures. Then try HWASan or ASan."
        )
    elif message and lines_after(ctx, message) > 1:
        summary = (
            f"The program aborted{within(ctx)}, {count(lines_after(ctx, message), 'line')} after "
            f"it printed: {_first_line(message)}"
        )
        advice = "Read the code that calls abort() there: that line may have had another reason."
    elif message:
        link = "" if said(ctx) == ctx.seen else ", after this line of output"
        summary = f"The program aborted{within(ctx)}{link}: {_first_line(message)}"
        advice = (
            "The message gives no reason: read the code that called std::terminate."
            if _NO_REASON.search(message)
            else "The message names the check that failed: fix the input or state that it tests."
        )
    elif ctx.search(r"ERROR: \w+Sanitizer"):
        summary = f"The program aborted{within(ctx)}, after a sanitizer's report."
        advice = "Fix the error that the sanitizer reports."
    else:
        summary = f"The program aborted{within(ctx)}, and no message for it was found."
        advice = "Read the code that calls abort() there, and the log lines just before the crash."
    yield finding(
        "abort",
        confidence,
        summary,
        [
            signal_line(ctx) if ctx.signal else "",
            f"Its message is: {message}" if message not in summary else "",
            *(f"It logged: {line}" for line in runtime_errors(ctx) if line != message),
        ],
        advice,
    )


def _first_line(text: str) -> str:
    line = text.strip().split("\n")[0]
    return line if len(line) <= _LONGEST_QUOTE else f"{line[:_LONGEST_QUOTE]}..."
