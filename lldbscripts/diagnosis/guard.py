"""Guards against a user's pack, which may declare the wrong things, raise or never return."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import re
import signal
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from types import FrameType
from typing import Any

PACK_MODULE = "dbgctl_pack_"  # how the module of each user's pack is named
_MOST_SECONDS = 10
_TOO_LONG = f"it ran for over {_MOST_SECONDS} s"
_BRACKETS = re.compile(r"\[[^\[\]]*\]")
_ALSO_FIT = {"float": "int", "bool": "int", "tuple": "list", "Rule": "Callable", "None": "NoneType"}


@contextlib.contextmanager
def time_limit() -> Iterator[None]:
    """Raise TimeoutError in a user's pack that runs too long. Other code is not interrupted."""
    deadline, previous = time.monotonic() + _MOST_SECONDS, sys.gettrace()

    def trace(frame: FrameType, event: str, argument: object) -> Any:
        if not _in_pack(frame):
            return None
        frame.f_trace_opcodes = True  # `while True: pass` never starts a new line
        if event in ("line", "opcode") and time.monotonic() > deadline:
            raise TimeoutError(_TOO_LONG)
        return trace

    sys.settrace(trace)
    try:
        yield
    finally:
        sys.settrace(previous)


@contextlib.contextmanager
def alarm() -> Iterator[None]:
    """Raise TimeoutError in any code, even a wait or a regular expression, if a signal can."""
    if sys.platform != "win32" and threading.current_thread() is threading.main_thread():
        handler, pending = signal.signal(signal.SIGALRM, _ring), signal.alarm(_MOST_SECONDS)
        try:
            yield
        finally:
            signal.alarm(pending)
            signal.signal(signal.SIGALRM, handler or signal.SIG_DFL)
    else:
        yield


def _ring(number: int, frame: FrameType | None) -> None:
    raise TimeoutError(_TOO_LONG)


def is_declared_by_a_user() -> bool:
    """Return, to a dataclass's `__post_init__`, whether a user's pack is making the object."""
    return _in_pack(sys._getframe(3))


def check_fields(declared: Any) -> None:
    """Raise TypeError for a dataclass's wrong field, while the user's line is on the stack."""
    for field in dataclasses.fields(declared):
        value = getattr(declared, field.name)
        if not _fits(value, str(field.type)):
            raise TypeError(f"{field.name} must be {field.type}, and is {value!r}")


def _fits(value: object, hint: str) -> bool:
    if hint.startswith("Sequence[") and isinstance(value, (list, tuple)):
        return all(_fits(each, hint.removeprefix("Sequence[").split("]")[0]) for each in value)
    allowed, kinds = _type_names(hint), {kind.__name__ for kind in type(value).__mro__}
    return bool(allowed & kinds) or ("Callable" in allowed and callable(value))


@functools.cache
def _type_names(hint: str) -> frozenset[str]:
    """Return the names of the types that an annotation allows, without their parameters."""
    while "]" in hint:
        hint = _BRACKETS.sub("", hint)
    names = re.findall(r"\w+", hint.partition("[")[0])
    return frozenset([*names, *(_ALSO_FIT[name] for name in names if name in _ALSO_FIT)])


def failure_text(error: BaseException, own_line: bool = False) -> str:
    """Return an exception with the line of the user's pack that led to it, or else dbgctl's."""
    steps = list(traceback.walk_tb(error.__traceback__))
    steps = [step for step in steps if _in_pack(step[0])] or (steps if own_line else [])
    return repr(error) + "".join(f" at {at.f_code.co_filename}:{line}" for at, line in steps[-1:])


def _in_pack(frame: FrameType) -> bool:
    return str(frame.f_globals.get("__name__")).startswith(PACK_MODULE)
