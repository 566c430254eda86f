"""C++ function names: one spelling whichever tool printed them, and matching what users type."""

from __future__ import annotations

import functools
import re

_LONGEST = 4000
UNNAMED = "___lldb_unnamed_symbol"  # how lldb's name for a function with no symbol starts
_NOT_A_NAME = re.compile(rf"{UNNAMED}|\?\?|<unknown>|\(Missing\)|Unknown$|0x[0-9a-f]+$")
_DECORATION = re.compile(
    r"\(anonymous namespace\)::|\[abi:\w+\]|\s*\[(?:clone [^\]]*|opt|DEDUPED)\]|@.*"
    r"|\s*\+\s*(?:0x[0-9a-f]+|\d+)$|^(?:non-)?virtual thunk to "
)
_CLONE = re.compile(r"\.(?:llvm|__uniq|cold|part|isra|constprop|lto_priv|cfi|localalias)\b.*")
_OPERATOR = re.compile(r"\boperator\b(?:\(\)|[^(]*)")
_SYMBOL = re.compile(r"\(\)|\[\]|->\*?|<=>|([<>&|+-])\1=?|[-+*/%^&|~!=<>,]=?| [\w: *&\[\]]+")
_DECLTYPE = re.compile(r"decltype ?\(")
_INNER_BRACKETS = re.compile(r"(?<=.)\([^()]*\)")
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


def short_name(function: str) -> str:
    """Return `name_parts` as one name, which is the same whichever tool printed the function."""
    return "::".join(name_parts(function))


def shown_name(function: str) -> str:
    """Return `short_name` for a reader, with an operator's symbol if the name is demangled."""
    name = short_name(function)
    is_operator = name.rpartition("::")[2] == "operator"
    symbol = _SYMBOL.match(_split(function[:_LONGEST].strip())[1]) if is_operator else None
    return name + symbol[0] if symbol else name


def qualified_name(function: str) -> str:
    """Return `ns::Class::method`, to look a demangled name up by.

    Unlike `short_name` it tells operators, clones and lambdas from one another.
    """
    name, operator, rest = _split(function)
    nested = 1
    while nested:
        rest, nested = _INNER_BRACKETS.subn("", rest)
    return function if re.search(r"\)( const)?::", rest) else name + operator


def base_name(function: str) -> str:
    """Return the last part of a function's name, which is what lldb indexes."""
    return qualified_name(function).rsplit("::", 1)[-1]


def names_function(wanted: str, demangled: str) -> bool:
    """Return whether `wanted` names this function, with or without its outer namespaces.

    A name with an argument list picks one overload.
    """
    full, tail = qualified_name(demangled), qualified_name(wanted)
    if full != tail and not full.endswith("::" + tail):
        return False
    return _split(wanted)[2].replace(" ", "") in _split(demangled)[2].replace(" ", "")


@functools.lru_cache(maxsize=1024)  # the threads of a pool have the same stack
def _split(function: str) -> tuple[str, str, str]:
    """Return a demangled name's scopes and name, an operator's symbol, and all from the `(` on."""
    text = _without_decltype(_DECORATION.sub("", function))
    name, symbol, depth, end = "", "", 0, len(text)
    for at, character in enumerate(text):
        if character in "<>":
            depth = max(depth + (1 if character == "<" else -1), 0)
        elif depth:
            continue
        elif operator := _OPERATOR.match(text, at):
            name, symbol, end = name + "operator", operator[0][8:].rstrip(), operator.end()
            break
        elif character == "(":
            end = at
            break
        else:
            name += character
    return "".join(name.split()[-1:]).lstrip("*&"), symbol, text[end:]


def _without_decltype(text: str) -> str:
    """Return a name without a return type such as `decltype(f(x))`, which libc++ has many of."""
    opening, depth = _DECLTYPE.match(text), 1
    for at in range(opening.end(), len(text)) if opening else ():
        depth += {"(": 1, ")": -1}.get(text[at], 0)
        if not depth:
            return text[at + 1 :]
    return text


def _plain_parts(text: str) -> list[str]:
    parts = _CLONE.sub("", _split(text)[0]).split("::")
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
