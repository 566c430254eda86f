"""Known causes and runtimes' error formats as data: signs, meanings, remedies and sources."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Literal

from ..guard import check_fields, is_declared_by_a_user

#: `{name}` or `{name:fallback}` in a cause or its advice quotes a sign's group `(?P<name>...)`.
QUOTE = re.compile(r"\{(\w+)(?::([^{}]*))?\}")


@dataclass(frozen=True)
class Signs:
    """Signs that together point to a cause. Each is a regular expression, or a list of choices."""

    log: str | Sequence[str] = ""  # in the abort message, the exception or the last lines logged
    also: str | Sequence[str] = ""  # in those lines too
    message: str | Sequence[str] = ""  # in the abort message or exception; `^$` for none
    top: str | Sequence[str] = ""  # the first frame outside libc: its function, module or place
    frame: str | Sequence[str] = ""  # any function of the stack, without its parameters
    under: str = ""  # another one
    module: str = ""  # the path of any module of that stack
    elsewhere: str = ""  # any function of another thread
    thread: str = ""  # the crashing thread's name
    signal: str = ""  # in "SIGSEGV SEGV_MAPERR"
    null: bool | None = None  # whether the fault address is near 0
    address: str = ""  # the fault address in hex, without its tag
    cpu: str = ""  # in "arm64 SME2 d5380600": the ABI, the instruction's extension, and its word
    device: str = ""  # the build's fingerprint, the SoC, and "16k" for that page size
    unless: str = ""  # must be in none of all that
    confidence: Literal["likely", "possible"] = "likely"

    def __post_init__(self) -> None:
        if self.confidence not in ("likely", "possible"):
            raise ValueError("a known cause is likely or possible")
        if not any(self.patterns(each.name) for each in fields(self) if each.name != "unless"):
            raise ValueError("Signs needs at least one pattern")
        if is_declared_by_a_user():  # compiling all the shipped ones takes too long
            self.check()

    def check(self) -> None:
        """Raise ValueError for a bad pattern."""
        for each in fields(self):
            _check_patterns(each.name, self.patterns(each.name))

    def patterns(self, sign: str) -> Sequence[str]:
        """Return the choices of one sign; none if it is not set, or is no pattern."""
        value = getattr(self, sign)
        if not value or sign in ("null", "confidence"):
            return ()
        return tuple(value) if isinstance(value, (list, tuple)) else (value,)


@dataclass(frozen=True)
class KnownCause:
    """One cause. It is found when all of any one of its `signs` hold."""

    name: str
    kind: str
    cause: str  # one sentence
    advice: str  # what this user can do
    source: str  # the URL of the report or code that establishes it
    signs: Sequence[Signs]
    broad: bool = False  # often the result of another cause, and so gives way to any other

    def __post_init__(self) -> None:
        texts = (self.name, self.kind, self.cause, self.advice, self.source)
        if not all(isinstance(text, str) for text in texts):
            raise TypeError("name, kind, cause, advice and source must be strings")
        if not re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", self.kind):
            raise ValueError(f"a kind is lower-case words joined by '-', not {self.kind!r}")
        listed = isinstance(self.signs, (list, tuple)) and self.signs
        if not listed or not all(isinstance(each, Signs) for each in self.signs):
            raise TypeError("signs must be a list of Signs")


@dataclass(frozen=True)
class Status:
    """One of a runtime's error codes, or a range of them."""

    number: int | range
    name: str
    advice: str


@dataclass(frozen=True)
class ErrorFormat:
    """How a runtime's errors look in pasted text, where no process shows whose a line is."""

    lines: Sequence[str]  # patterns for the lines that only this runtime writes, on an error
    advice: str = "Look for this message in the runtime's source and in its issue tracker."
    source: str = ""
    codes: Sequence[str] = ()  # patterns whose group 1 is a status: its name, or its number
    statuses: Sequence[Status] = ()
    harmless: str = ""  # a pattern for those of `lines` that a healthy run logs too

    def __post_init__(self) -> None:
        check_fields(self)
        if is_declared_by_a_user():
            _check_patterns("ErrorFormat", [*self.lines, *self.codes, self.harmless])

    def status(self, line: str) -> tuple[str, str] | None:
        """Return the status that a line states, spelled out, and the advice for it."""
        for code in (found[1] for each in self.codes for found in re.finditer(each, line)):
            numeric = re.fullmatch(r"0x[\da-fA-F]{1,8}|[1-9]\d{0,8}", code)
            number = int(code, 0) if numeric else -1
            for each in self.statuses:
                numbers = each.number if isinstance(each.number, range) else [each.number]
                if number in numbers or code.upper().replace(" ", "_") == each.name:
                    return f"{each.name} ({code})" if numeric else each.name, each.advice
        return None


def tagged(tag: str, levels: str = "EF") -> str:
    """Return a pattern for a log tag's errors. The lines before a dump have lost their level."""
    trouble = r"(?i:\b(error|fail(ed|ure)?|invalid|unable|cannot|can't)\b)"
    return rf"^[EF] (?:{tag}): |^(?:[{levels}] )?(?:{tag}): .*{trouble}"


def _check_patterns(field: str, patterns: Sequence[object]) -> None:
    for pattern in patterns:
        if not isinstance(pattern, str):
            raise TypeError(f"a pattern of {field} must be a string, and is {pattern!r}")
        try:
            re.compile(pattern)
        except re.error as error:
            raise ValueError(f"the pattern {pattern!r} of {field} is wrong: {error}") from error
