"""Joins a record, such as a frame, that an e-mail program or gdb wrapped over several lines."""

from __future__ import annotations

import re

from remote.crashlogs.text.prefixes import Line

_MOST_LINES = 64
_MOST_CHARACTERS = 8192
_HEX = r"(?:0x)?[0-9a-f*]+"

_OPEN_END = re.compile(
    r"(?:(?:^| )(?:#\d+:?|pc|in|at|from|on|addr|address|code|tid:?|pid:?|name:?|thread|stop|reason"
    r"|signal|fault|Routine|fingerprint:|SIG[A-Z]+:|\S*ERROR:|\w+Sanitizer:|signal:|abortMessage:|faultAddr|\[inlined\]|[=+])|,)$"
)
_TAIL = re.compile(
    r"\((?!anonymous namespace\)::|[A-Za-z ]+ [a-z]+[.!]?\)$)|\[(?:[\w-]+::|opt\]|inlined\])"
    r"|at \S+:[\d?]+(?: \[\w+\])*$|from \S*/|\+ \d|>>> |const\b|(?:fault )?addr |code -?\d|in tid\b"
    r"|pid \d+ \(|stop reason|Routine |on (?:unknown )?address|(?:in )?thread T\d|faultAddr "
    r"|[a-z ]{0,40}\(fault\b|0x[0-9a-f]{16}$|\[\S+ : \d|signal SIG|/?(?:SEGV|BUS|ILL)_"
)
_GDB_TAIL = re.compile(r"at \S+:\d+$|from /|\w+=")
_ONLY_ADDRESS = re.compile(rf"(?:(?:\* )?frame |native: )?(?:#\d+:? )?(?:pc )?{_HEX}")
_AFTER_ADDRESS = re.compile(r"[/\[<]|in |\S+[.`]\w")
_NO_FUNCTION_YET = re.compile(rf"\d+ \S+ {_HEX}|\S+ \+{_HEX}")
_HOTSPOT_PLACE = re.compile(r"[CV] \[\S+\]")
_HOTSPOT_SYMBOL = re.compile(r"[\w:~]+(?:[(<]|\+0x)")
_SOURCE_LOCATION = re.compile(r"\S+\.\w+:\d+(?::\d+)?")
_WHOLE_PATH = re.compile(r"\.(?:so|apk|odex|oat|vdex|jar|dex|art):?$|[)\]]$")
_REST_OF_PATH = re.compile(r"[^\s/!(]*[/!]\S*|[^\s(]*\.(?:so|apk|odex|oat|vdex|jar)\b")


class Wrapped:
    """The lines of one record so far."""

    def __init__(self, first: Line) -> None:
        self._lines = [first]
        self._text = first.text

    def take(self, line: Line) -> bool:
        """Append `line`, which starts no record, if it continues this one. Return True if so."""
        if len(self._lines) >= _MOST_LINES or len(self._text) + len(line.text) > _MOST_CHARACTERS:
            return False
        # E-mail wraps the whole line. Only gdb wraps inside a prefix.
        if line.width and not _GDB_TAIL.match(line.text):
            return False
        joint = _joint(self._text, line.text)
        if joint is None:
            return False
        self._lines.append(line)
        self._text += joint + line.text
        return True

    def lines(self) -> list[Line]:
        """Return the joined line. A record that never closes was clipped, and is not joined."""
        if len(self._lines) == 1 or _is_open(self._text):
            return self._lines
        return [self._lines[0]._replace(text=self._text)]


def _is_open(text: str) -> bool:
    pairs = (("(", ")"), ("[", "]"), (">>>", "<<<") if text.startswith("pid") else ("(", ")"))
    return any(text.count(opening) > text.count(closing) for opening, closing in pairs)


def _joint(text: str, following: str) -> str | None:
    """Return what stood between the two before the wrap, or None if they are two records."""
    last_word, first_word = text.rpartition(" ")[2], following.partition(" ")[0]
    if _SOURCE_LOCATION.fullmatch(first_word) and not _is_open(text):
        return " " if " in " in text or last_word in ("at", "in") else None
    if _splits_path(last_word, first_word):
        return ""
    if _is_open(text):
        return "" if re.search(r"\w-$", last_word) else " "
    if _ONLY_ADDRESS.fullmatch(text):
        return " " if _AFTER_ADDRESS.match(following) or _TAIL.match(following) else None
    if _HOTSPOT_PLACE.fullmatch(text):
        return " " if _HOTSPOT_SYMBOL.match(following) else None
    if _OPEN_END.search(text[-20:]) or _TAIL.match(following) or _NO_FUNCTION_YET.fullmatch(text):
        return " "
    return None


def _splits_path(last_word: str, first_word: str) -> bool:
    return (
        last_word.lstrip("(").startswith("/")
        and not _WHOLE_PATH.search(last_word)
        and (last_word.endswith("-") or _REST_OF_PATH.match(first_word) is not None)
    )
