"""Makes text and numbers from a device harmless to show."""

from __future__ import annotations

import re

# Controls other than newline, bidi and invisible format characters, line separators, lone
# surrogates, and the two non-characters that XML forbids. Joiners stay: scripts need them.
_UNSAFE = re.compile(
    r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u206f"
    r"\ud800-\udfff\ufeff\ufff9-\ufffb\ufffe\uffff\U000e0000-\U000e007f]"
)
_HEX = re.compile(r"0x[0-9a-fA-F]{1,32}")


def printable(text: str) -> str:
    """Return `text` with all that could steer a terminal or a reader spelled out, as `\\x1b`."""
    return _UNSAFE.sub(lambda found: _spelled(found.group()), text.replace("\r\n", "\n"))


def one_line(text: str, limit: int = 400) -> str:
    """Return `text` printable, on one line, and cut to about `limit` characters."""
    return printable(clip(text, limit)).replace("\n", "\\n")


def clip(text: str, limit: int) -> str:
    """Return `text`, or its start and an ellipsis when it is longer than `limit`."""
    return text if len(text) <= limit else text[: limit - 3] + "..."


def number(text: str | None) -> int | None:
    """Return the value of one of the report's hex strings, or None if it is not one."""
    return int(text, 16) if text and _HEX.fullmatch(text) else None


def _spelled(character: str) -> str:
    return "    " if character == "\t" else character.encode("unicode_escape").decode()
