"""Matching the known causes against one crash, or against a failure that had none."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from ...arch import arm64
from ...report.model import Finding, Frame
from ...report.names import short_name
from ..context import RuleContext, Runtime, flatten
from ..finding import finding
from ..last_words import runtime_errors
from ..wording import culprit, signal_line
from . import apps, drivers, jni, libc, linker, models
from .entry import QUOTE, KnownCause, Signs
from .logs import (
    as_logged_cause,
    dying_message,
    ended_outside_runtimes,
    is_loaded,
    may_follow_an_error,
    might_follow_an_error,
    near_null,
    recent_log,
    without_optional_loads,
)

#: By title. Between causes that fit equally well the order decides, after the packs' own.
GENERIC: dict[str, Sequence[KnownCause]] = {
    "JNI, R8 and other languages": jni.CAUSES,
    "Loading libraries": linker.CAUSES,
    "Files, packages and buffers of the app": apps.CAUSES,
    "Models and sessions of any runtime": models.CAUSES,
    "libc and memory": libc.CAUSES,
    "GPU, DSP and NNAPI drivers": drivers.CAUSES,
}
#: Each sign that is a pattern, with the words that bring in what it matched.
SIGNS = {
    "signal": "The signal is",
    "address": "The fault address is",
    "top": "The crash is in",
    "frame": "The stack has",
    "under": "The stack also has",
    "module": "The stack goes through",
    "elsewhere": "Another thread is in",
    "thread": "The thread is",
    "cpu": "The CPU and instruction are",
    "device": "The device is",
    "message": "Its last message is",
    "log": "It logged",
    "also": "It also logged",
}
_ARM32_FOLDER = re.compile(r"/lib/arm/|armeabi")
_WRAPPABLE = ("message", "log", "also", "unless")
# Group 1 is an escape or a set, in which a space is left alone.
_SPACE = re.compile(r"(\\.|\[\^?\]?(?:\\.|[^\]\\])*\])| ")
_DEPTH = 64
_LONGEST_QUOTE = 300


@dataclass(frozen=True)
class _Match:
    entry: KnownCause
    signs: Signs
    found: dict[str, re.Match[str]]  # by sign
    logged_at: int  # where in the log its line is; -1 when the crash itself shows it

    @property
    def doubt(self) -> tuple[bool, bool, bool]:
        return self.signs.confidence == "possible", self.entry.broad, self.logged_at >= 0


def known_causes(ctx: RuleContext) -> Iterator[Finding]:
    """Find the known cause that fits best. Of several errors, the first caused the rest."""
    subject = _Subject(ctx)
    if ctx.crash is None and subject.is_silent:
        return  # a healthy run, which need not wait for the signs to compile
    entries = _entries(ctx.packs)
    tried = (subject.match(entry, signs) for entry in entries for signs in entry.signs)
    matches = sorted(filter(None, tried), key=lambda match: (match.doubt, match.logged_at))
    if matches:
        yield _finding(ctx, matches[0])


def broad_causes(ctx: RuleContext) -> set[str]:
    """Return the names of the known causes that are often the result of another."""
    return {entry.name for entry in _entries(ctx.packs) if entry.broad}


def compile_patterns(packs: Sequence[Runtime]) -> None:
    """Compile every sign ahead of a crash. That takes longer than all the rules."""
    for signs in (signs for entry in _entries(packs) for signs in entry.signs):
        for pattern in (pattern for sign in SIGNS for pattern in _patterns(signs, sign)):
            _compiled(pattern)


def _entries(packs: Sequence[Runtime]) -> Iterator[KnownCause]:
    for table in (*(pack.causes for pack in packs), *GENERIC.values()):
        yield from table


def _absent_runtime(ctx: RuleContext, entry: KnownCause) -> str | None:
    """Return a cause's pack if its runtime was not seen, so that the line may be another's."""
    shared = ctx.report.get("output", {}).keys() & {"stdout", "stderr"}  # a logcat is not
    if not (ctx.live and shared) or entry.kind == "bad-library":  # which is why it is absent
        return None
    owners = (pack for pack in ctx.packs if pack.marks and entry in pack.causes)
    return next((pack.name for pack in owners if not is_loaded(ctx, pack.name)), None)


class _Subject:
    """The text that each sign is searched in, with one name or line to a line."""

    def __init__(self, ctx: RuleContext) -> None:
        crash, frames, top = ctx.details, ctx.frames[:_DEPTH], culprit(ctx) or {}
        others = (each.get("frames", [])[:_DEPTH] for each in crash.get("threads", []))
        message, functions = dying_message(ctx), _functions(frames)
        modules = "\n".join(each.get("module_path") or each.get("module", "") for each in frames)
        log = recent_log(ctx)
        self.is_silent = not (message or log)
        self._ctx = ctx
        self._after_an_error = may_follow_an_error(ctx)
        self._ended_elsewhere = ended_outside_runtimes(ctx)
        self._said = "\n".join([message, *crash.get("causes", [])])
        self._texts = {
            "signal": f"{ctx.signal} {ctx.code}".strip(),
            "address": "" if ctx.fault is None else hex(ctx.fault),
            "top": f"{_functions([top])}\n{_module_and_offset(top)}".strip(),
            "frame": functions,
            "under": functions,
            "module": modules,
            "elsewhere": "\n".join(_functions(list(flatten(stack))) for stack in others),
            "thread": crash.get("thread_name", ""),
            "cpu": _cpu(ctx, modules),
            "device": _device(ctx),
            "message": message,
            "log": f"{self._said}\n{log}",
        }
        self._texts["also"] = self._texts["log"]
        self._library_texts = {**self._texts, "log": f"{self._said}\n{without_optional_loads(log)}"}

    def match(self, entry: KnownCause, signs: Signs) -> _Match | None:
        """Return what each of the signs matched, or None unless all of them hold."""
        if signs.null is not None and signs.null != near_null(self._ctx):
            return None
        found = {}
        texts = self._library_texts if entry.kind == "bad-library" else self._texts
        for sign in (sign for sign in SIGNS if getattr(signs, sign)):
            hit = _first(_patterns(signs, sign), texts[sign])
            if hit is None:
                return None
            found[sign] = hit
        if any(_first(_patterns(signs, "unless"), text) for text in self._texts.values()):
            return None
        at = found["log"].start() - len(self._said) - 1 if "log" in found else -1
        if at >= 0 and not (self._after_an_error or signs.signal):
            if signs.confidence == "possible" or not might_follow_an_error(self._ctx):
                return None
            signs = replace(signs, confidence="possible")
        if at >= 0 and found.keys() <= {"log", "also"}:
            absent = _absent_runtime(self._ctx, entry)
            if absent and as_logged_cause(self._ctx, absent) is None:
                return None
            if absent or self._ended_elsewhere:
                signs = replace(signs, confidence="possible")
        line_start = self._texts["log"].rfind("\n", 0, at + len(self._said) + 1)
        return _Match(entry, signs, found, line_start if at >= 0 else -1)


def _patterns(signs: Signs, sign: str) -> Iterable[str]:
    return map(_wrappable, signs.patterns(sign)) if sign in _WRAPPABLE else signs.patterns(sign)


def _first(patterns: Iterable[str], text: str) -> re.Match[str] | None:
    # One search for each choice: `re` scans fast for a literal start, and slowly for `a|b`.
    hits = (_compiled(pattern).search(text) for pattern in patterns)
    return min(filter(None, hits), key=lambda hit: hit.start(), default=None)


@functools.cache
def _wrappable(pattern: str) -> str:
    """Return the pattern with a line break allowed for each space, as a wrapped paste has."""
    return _SPACE.sub(lambda at: at[1] or r"[ \n]", pattern)


@functools.cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.MULTILINE)


def _functions(frames: list[Frame]) -> str:
    sure = (frame for frame in frames if "doubt" not in frame)
    names = (each.get("demangled") or each.get("function", "") for each in sure)
    # An Objective-C method stays whole: its class would pass for a return type.
    return "\n".join(name if name.startswith(("-[", "+[")) else short_name(name) for name in names)


def _module_and_offset(frame: Frame) -> str:
    module, offset = frame.get("module", ""), frame.get("module_offset")
    return f"{module}\n{module}+{offset}" if module and offset else module


def _cpu(ctx: RuleContext, modules: str) -> str:
    guessed = "arm64" if "arm64" in modules else "arm" if _ARM32_FOLDER.search(modules) else ""
    abi, instruction = ctx.details.get("abi") or guessed, ctx.details.get("instruction", {})
    code = bytes.fromhex(instruction.get("bytes", ""))
    extension, word = instruction.get("extension"), int.from_bytes(code, "little")
    if abi == "arm64" and len(code) == 4:
        extension = extension or arm64.extension(word)
    return " ".join(filter(None, [abi, extension, f"{word:08x}" if code else ""]))


def _device(ctx: RuleContext) -> str:
    device = ctx.report.get("device", {})
    fingerprint = ctx.details.get("fingerprint") or device.get("fingerprint")
    pages = "16k" if ctx.details.get("page_size", device.get("page_size")) == 16384 else ""
    return " ".join(filter(None, [fingerprint, device.get("soc"), pages]))


def _finding(ctx: RuleContext, match: _Match) -> Finding:
    entry, hits = match.entry, match.found
    groups = {name: text for hit in hits.values() for name, text in hit.groupdict().items() if text}

    def quoted(text: str) -> str:
        whole = QUOTE.sub(lambda at: groups.get(at[1], at[2] or "")[:_LONGEST_QUOTE], text)
        return whole.replace("\n", " ")

    shown = {sign: _line(hit) for sign, hit in hits.items() if sign not in ("signal", "address")}
    evidence = [f"{SIGNS[sign]}: {line}" for sign, line in shown.items() if line]
    if not (ctx.live or hits.keys() & {"message", "log", "also"}):  # the stack alone showed it
        evidence += [f"It logged: {line[:_LONGEST_QUOTE]}" for line in runtime_errors(ctx)]
    found = finding(
        entry.kind,
        match.signs.confidence,
        quoted(entry.cause),
        [*evidence, signal_line(ctx) if ctx.signal else ""],
        quoted(entry.advice),
    )
    found["known_cause"] = entry.name
    if entry.source:
        found["source"] = entry.source
    return found


def _line(hit: re.Match[str]) -> str:
    """Return the line of a match, or as much of a long one as leads up to it and follows it."""
    before = hit.string[: hit.start()].rpartition("\n")[2]
    matched = hit[0].rstrip("\n")
    rest = hit.string[hit.start() + len(matched) :].partition("\n")[0]
    after = matched.replace("\n", " ") + rest
    return (before[-_LONGEST_QUOTE:] + after[:_LONGEST_QUOTE]).strip()
