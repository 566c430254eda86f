"""Matching what a person types against demangled C++ names. Nothing here imports lldb."""

from __future__ import annotations

import re

_NOISE = re.compile(r"\(anonymous namespace\)::|\[abi:\w+\]")
_OPERATOR = re.compile(r"\boperator(?:\(\)|\W[^(]*)")


def qualified_name(demangled: str) -> str:
    """Return `ns::Class::method` for a name with a result type, template or call arguments."""
    text = _NOISE.sub("", demangled)
    name, depth, position = "", 0, 0
    while position < len(text):
        operator = _OPERATOR.match(text, position) if depth == 0 else None
        if operator:
            return name + operator[0].rstrip()
        character = text[position]
        if character == "(" and depth == 0:
            return name if ")::" not in _after_arguments(text, position) else text
        depth += (character == "<") - (character == ">")
        if depth == 0 and character != ">":
            name = "" if character == " " else name + character
        position += 1
    return name


def _after_arguments(text: str, start: int) -> str:
    """Return the text from the bracket that closes the one at `start`."""
    depth = 0
    for position in range(start, len(text)):
        depth += (text[position] == "(") - (text[position] == ")")
        if depth == 0:
            return text[position:].replace(") const::", ")::")
    return ""


def base_name(name: str) -> str:
    """Return the last part of a function's name, which is what lldb indexes."""
    return qualified_name(name).rsplit("::", 1)[-1]


def names_function(wanted: str, demangled: str) -> bool:
    """Return whether `wanted` names this function, with or without its outer namespaces.

    A name with an argument list picks one overload.
    """
    full, tail = qualified_name(demangled), qualified_name(wanted)
    if full != tail and not full.endswith("::" + tail):
        return False
    arguments = _NOISE.sub("", wanted).partition(tail)[2].replace(" ", "")
    return "(" not in arguments or arguments in demangled.replace(" ", "")
