"""What a pack declares about one runtime. Packs import without lldb, so text can use them too."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Callable

from ..diagnosis.context import Runtime
from ..diagnosis.guard import check_fields
from ..helpers.references import functions_with_text
from .objects import ObjectType

if TYPE_CHECKING:
    from ..process.inferior import Inferior
    from ..process.library import Library
    from ..report.model import Inference
    from .call import Call
    from .inference import ModelContext
    from .recorder import CrashContext, Recorder

SUPPLY_SYMBOLS = "give an unstripped copy of the library with --symbols"


@dataclass(frozen=True)
class Finder:
    """A way to find a function that has no symbol."""

    how: str  # completes "found by …"
    find: Callable[[Library], Iterable[int]]  # link addresses of its first instruction


def by_log_text(text: str) -> Finder:
    """Return a finder for the function that logs a message which starts with `text`.

    The compiler may have moved the message into a cold part of the function, or inlined the whole.
    So a handler must check its arguments before it believes them or watches for a return.
    """
    return Finder(f'its log text "{text}"', lambda library: functions_with_text(library, text))


@dataclass(frozen=True)
class ProbeDef:
    """A function to watch. `on_call` runs at its first instruction, before the prologue."""

    at: str
    on_call: Callable[[Call], None] | None = None
    names: Sequence[str] | None = None  # `at` by default; none for a probe placed by `arm`
    finder: Finder | None = None
    module: str | None = None
    offset: int | None = None
    inlined: bool = False  # also where the function was inlined, and has no argument registers
    specialised: bool = False  # also in the compiler's clones: `on_call` checks its arguments
    under: str | None = None  # only calls made, on the same thread, inside this other probe
    budget: int | None = None
    refill: float | None = None
    stop: bool = False
    listed: bool = False  # in the report even when it is unresolved and its runtime is absent
    missing: str = ""  # why it may not resolve although its runtime is loaded, and the remedy

    def __post_init__(self) -> None:
        check_fields(self)


@dataclass(frozen=True)
class KeptPointer:
    """A pointer that a runtime keeps, recorded with its `slot`, which `--why` watches.

    One in a C++ object that is moved about also names the probes on its owner.
    """

    value: str  # the name that it is recorded under
    kind: str  # of the finding, when it has gone bad
    owner_init: str = ""
    owner_destructor: str = ""
    slot_in: Callable[[Inferior, int], int | None] | None = None  # given the owner's address


@dataclass(frozen=True)
class Pack(Runtime):
    """One runtime: how to know it, what to watch, what to read at a crash, and what it means."""

    literals: Sequence[str] = ()  # strings that serve as `marks`, where it is stripped
    prefixes: Sequence[str] = ()  # how its functions' names start; a stack folds their frames
    probes: Sequence[ProbeDef] = ()
    objects: Sequence[ObjectType] = ()
    on_attach: Callable[[Recorder], None] | None = None  # to find what happened before
    inspect: Callable[[CrashContext], None] | None = None  # at a crash
    read_model: Callable[[ModelContext], Inference | None] | None = None  # for each thread in it
    shake_at: Sequence[str] = ()  # functions whose callers are where threads meet, for --shake
    why: Sequence[KeptPointer] = ()
    env: Sequence[str] = ()  # the environment variables that a report shows

    def __post_init__(self) -> None:
        check_fields(self)
        if not self.name:
            raise ValueError("a pack needs a name")
        re.compile(self.fatal_log), re.compile(self.error_log)

    @property
    def all_probes(self) -> list[ProbeDef]:
        """The probes, with one for each function of the objects that has none."""
        declared = dict.fromkeys(each.at for kind in self.objects for each in kind.functions)
        probed = {probe.at for probe in self.probes}
        return [*self.probes, *(ProbeDef(at) for at in declared if at not in probed)]
