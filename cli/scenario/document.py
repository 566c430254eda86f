"""A scenario's bytes as TOML data, however an editor saved them, and the line of any key."""

from __future__ import annotations

import codecs
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from remote.errors import UsageError

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

Key = tuple[str | int, ...]

MOST_BYTES = 16 << 20
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_WINDOWS_PATH = re.compile(r'(?<=[\s=\[,])"((?:[A-Za-z]:)?[\w.~${}* /-]*(?:\\[^\\"]+)+\\?)"')
_CAUSES = (
    (r"^\s*```", "Remove the Markdown fence lines around the scenario."),
    ("[\u2018\u2019\u201c\u201d\u201e]", 'It has typographic quotes. Type plain ones: "text".'),
    (
        "[\xa0\u2000-\u200f\u202f\u3000\ufeff]",
        "It has an unusual or invisible space. Type it anew.",
    ),
    (r"=\s*(True|False|TRUE|FALSE|yes|no)\s*$", "Write true or false, in lower case."),
    (r"=\s*\d+,\d+\s*$", "Write a number with a point and no commas, such as 1.5."),
    (r'"[^"]*\\', "In \"...\" a backslash starts an escape. Use / in paths, or '...' as quotes."),
    (r"^\s*\w+\s*:", "Write key = value, not key: value."),
    (r"""=\s*(?!true|false)[^\s"'\[{\d]""", 'Text goes in quotes: key = "text".'),
)


@dataclass(frozen=True)
class Document:
    """A scenario file that is valid TOML."""

    path: Path
    lines: list[str]
    data: dict[str, Any]

    def error(self, key: Key, message: str, remedy: str = "") -> UsageError:
        """Return an error that says where in the file the key stands."""
        line = self._line_of(key)
        return UsageError(f"{self.path}{f', line {line}' if line else ''}: {message}", remedy)

    def _line_of(self, key: Key) -> int | None:
        # tomllib keeps no positions, so look for each part of the key after the one before it.
        found = None
        starts: list[int] = []
        for part in key:
            if isinstance(part, int):
                headers = [at for at in starts if self.lines[at].lstrip().startswith("[[")]
                found = headers[part] if part < len(headers) else found
                continue
            name = re.escape(part).replace("_", "[_-]")
            pattern = re.compile(rf"""^(?:[^#]*[{{,.])?[\s\[]*["']?{name}["']?\s*[=.\]]""", re.I)
            rest = range(found or 0, len(self.lines))
            starts = [at for at in rest if pattern.match(self.lines[at])]
            found = starts[0] if starts else found
        return None if found is None else found + 1


def read_document(path: Path) -> Document:
    """Return the file's TOML, or raise UsageError with the line and the likely cause."""
    try:
        with path.open("rb") as file:
            raw = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}.") from error
    lines = re.split(r"\r*\n|\r", _decoded(raw, path))
    while True:
        try:
            return Document(path, lines, tomllib.loads("\n".join(lines)))
        except RecursionError as error:
            raise UsageError(f"{path} nests too deeply to be a scenario.") from error
        except ValueError as error:
            position = re.search(r" \(at line (\d+), column \d+\)", str(error))
            at = int(position[1]) - 1 if position else len(lines) - 1
            mended = _WINDOWS_PATH.sub(lambda text: text[0].replace("\\", "\\\\"), lines[at])
            if mended == lines[at]:
                raise _syntax_error(path, at + 1, lines[at], str(error)) from error
            lines[at] = mended


def _decoded(raw: bytes, path: Path) -> str:
    if raw.startswith(b"\x7fELF"):
        raise UsageError(
            f"{path} is a program, not a scenario.",
            f"Put -- before it: dbgctl run-until-crash -- {path}",
        )
    if len(raw) > MOST_BYTES:
        raise UsageError(f"{path} is over {MOST_BYTES >> 20} MB, too large to be a scenario.")
    unmarked = "utf-16-be" if raw[:1] == b"\0" else "utf-16-le" if raw[1:2] == b"\0" else "utf-8"
    encoding = next((name for mark, name in _MARKS if raw.startswith(mark)), unmarked)
    try:
        return raw.decode(encoding).lstrip("\ufeff").removesuffix("\x1a")
    except UnicodeDecodeError as error:
        if encoding == "utf-8" and _only_comments_differ(raw):
            return raw.decode(errors="replace")
        line = raw.count(b"\n", 0, error.start) + 1
        raise UsageError(
            f"{path}, line {line}: this is not {encoding.upper()} text.",
            "A scenario is a TOML file. Save it as UTF-8.",
        ) from error


def _only_comments_differ(raw: bytes) -> bool:
    """Return whether the file means the same in every legacy code page."""
    try:
        return tomllib.loads(raw.decode("latin-1")) == tomllib.loads(raw.decode(errors="replace"))
    except (ValueError, RecursionError):
        return False


def _syntax_error(path: Path, number: int, line: str, complaint: str) -> UsageError:
    complaint = re.sub(r" \(at line .*\)$", "", complaint)
    if "overwrite" in complaint or "twice" in complaint:
        cause = "It is given twice. Keep one; for several probes, write [[probe]] above each."
    else:
        cause = next((advice for sign, advice in _CAUSES if re.search(sign, line)), "")
    return UsageError(
        f"{path}, line {number}: not valid TOML: {complaint}.",
        "\n".join(filter(None, [line.strip()[:200], cause])),
    )
