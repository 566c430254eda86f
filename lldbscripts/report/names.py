"""One spelling for a function's name, whichever tool printed it."""

from __future__ import annotations

import re

_LONGEST = 4000
_NOT_A_NAME = re.compile(r"___lldb_unnamed_symbol|\?\?|<unknown>|\(Missing\)|Unknown$|0x[0-9a-f]+$")
_DECORATION = re.compile(
    r"\(anonymous namespace\)::|\[abi:\w+\]|\s*\[(?:clone [^\]]*|opt|DEDUPED)\]|@.*"
    r"|\s*\+\s*(?:0x[0-9a-f]+|\d+)$|^(?:non-)?virtual thunk to "
)
_CLONE = re.compile(r"\.(?:llvm|__uniq|cold|part|isra|constprop|lto_priv|cfi|localalias)\b.*")
_OPERATOR = re.compile(r"\boperator\b\s*(?:\(\)|[^\s(]*)")
_RUST_HASH = re.compile(r"h[0-9a-f]{16}")
_LENGTH = re.compile(r"L?(\d{1,4})")
_MANGLED_START = re.compile(r"_Z(?:Thn?\d+_)?Z*(?:(N)[rVK]*[RO]?)?(S[tabsiod])?")
_LITERAL_END = re.compile(r"n?\d+E")
_TEMPLATE_TOKEN = re.compile(r"[ST][0-9A-Z]*_|S[a-z]|L[a-z]n?\d+E|(\d{1,4})|.", re.DOTALL)


def name_parts(function: str) -> list[str]:
    """Return the scopes and the name of `function`, or [] when it names nothing.

    Return type, template arguments, parameters, argument values, clone suffixes and `+N` are
    dropped, so a mangled name, a demangled one and lldb's all give the same parts. A lambda
    counts as the function that it is written in.
    """
    text = function[:_LONGEST].strip()
    if _NOT_A_NAME.match(text):
        return []
    parts = _mangled_parts(text) if text.startswith("_Z") else _plain_parts(text)
    return [p for p in parts if p and p != "_GLOBAL__N_1" and not _RUST_HASH.fullmatch(p)]


def _plain_parts(text: str) -> list[str]:
    text = _OPERATOR.sub("operator(", _DECORATION.sub("", text), count=1)
    depth = 0
    kept = []
    for character in text:
        if character == "(" and depth == 0:
            break
        if character in "<>":
            depth = max(depth + (1 if character == "<" else -1), 0)
        elif depth == 0:
            kept.append(character)
    words = _CLONE.sub("", "".join(kept)).split()
    parts = words[-1].lstrip("*&").split("::") if words else []
    lambdas = [i for i, part in enumerate(parts) if part.startswith(("$_", "{lambda", "'lambda"))]
    return parts[: lambdas[0]] if lambdas else parts


def _mangled_parts(text: str) -> list[str]:
    """Return the parts of an Itanium name; the parameters' encoding is never reached."""
    start = _MANGLED_START.match(text)
    assert start is not None
    nested, at = bool(start.group(1)), start.end()
    parts = ["std"] if start.group(2) else []
    while at < len(text) and text[at] != "E":
        tagged = text[at] == "B"
        if length := _LENGTH.match(text, at + tagged):
            at = length.end() + int(length.group(1))
            parts += [] if tagged else [text[length.end() : at]]
        elif text[at] == "I":
            at = _after_template(text, at)
        elif text[at] in "CD" and parts:
            return [*parts, ("~" if text[at] == "D" else "") + parts[-1]]
        else:
            return [*parts, "operator"] if text[at].islower() else parts or [text]
        if not nested:
            break
    return parts


def _after_template(text: str, at: int) -> int:
    opened: list[str] = []
    while token := _TEMPLATE_TOKEN.match(text, at):
        literal = opened[-1:] == ["L"] and text[at - 1] != "L" and _LITERAL_END.match(text, at)
        at = literal.end() if literal else token.end() + int(token.group(1) or 0)
        if literal or token.group() == "E":
            opened.pop()
        elif token.group() in "INJXFL":
            opened.append(token.group())
        if not opened:
            break
    return at
