"""Bytes to text, a block of whole lines at a time."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterable, Iterator

from remote.crashlogs import limits

# UTF-32's little-endian mark begins with UTF-16's, so it is tried first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_LINE_END = re.compile(r"\r\r?\n|\r")  # an old adb on Windows ends lines with CR CR LF


def encoding_of(head: bytes) -> str:
    """Return the encoding of a file that starts with `head`."""
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return f"{encoding}-{'le' if mark[0] == 0xFF else 'be'}"
    sample = head[:4096]
    even, odd = sample[0::2].count(0), sample[1::2].count(0)
    if max(even, odd) > len(sample) // 4 > 8 * min(even, odd):
        return "utf-16-le" if odd > even else "utf-16-be"
    return "utf-8"


def decode(chunks: Iterable[bytes], encoding: str) -> Iterator[str]:
    """Return the text of the chunks, with U+FFFD for each invalid byte."""
    return codecs.iterdecode(chunks, encoding, errors="replace")


def whole_lines(chunks: Iterable[str], name: str) -> Iterator[str]:
    """Return the text in blocks that end with a line feed, the only line end left in them.

    No chunk may be longer than the limit on a line.
    """
    rest = ""
    for chunk in chunks:
        text = rest + chunk
        # A CR at the very end may be the first half of a line end.
        body = text.removesuffix("\r").removesuffix("\r")
        held = text[len(body) :]
        if "\r" in body:
            body = _LINE_END.sub("\n", body)
        first_end = body.find("\n")
        if (len(body) if first_end < 0 else first_end) > limits.LINE_CHARACTERS:
            raise limits.LimitError(
                name, f"a line is longer than {limits.LINE_CHARACTERS:,} characters"
            )
        cut = body.rfind("\n") + 1
        rest = body[cut:] + held
        if cut:
            yield body[:cut]
    if rest:
        yield rest.rstrip("\r") + "\n"
