"""What a pack is handed whenever the process is stopped: a way to read it and to write down."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, TypeVar

from ..process.inferior import Inferior
from ..report.model import Value

if TYPE_CHECKING:
    from .engine import Engine

State = TypeVar("State")
Source = Literal["register", "dwarf", "layout"]


class Recorder:
    """Reads the process and records values, outside any call."""

    def __init__(self, engine: Engine, inferior: Inferior) -> None:
        self._engine = engine
        self.inferior = inferior

    def state(self, kind: type[State]) -> State:
        """Return this run's one instance of a class, made with no arguments at first use."""
        states = self._engine.run.states
        if kind not in states:
            states[kind] = kind()
        state: State = states[kind]
        return state

    def record(
        self,
        name: str,
        value: int | str | None,
        source: Source = "register",
        *,
        why: str = "it could not be read",
        at: str | None = None,
        tid: int | None = None,
        **details: str | None,
    ) -> Value:
        """Return a value after adding it to the report; None is recorded as unavailable, `why`.

        The result's `details` may be added to later, as when a call returns its status.
        """
        entry: Value = {"name": name}
        if value is None:
            entry["unavailable"] = why
        else:
            entry["value"] = value if isinstance(value, str) else hex(value)
            entry["source"] = source
        if isinstance(value, str):
            entry["type"] = "string"
        if at:
            entry["at"] = at
        if tid:
            entry["tid"] = tid
        known = {key: text for key, text in details.items() if text is not None}
        if known:
            entry["details"] = known
        self._keep(entry)
        return entry

    def arm(self, at: str, pointer: int, how: str) -> bool:
        """Return whether a probe could be placed at the function that a code pointer names."""
        return self._engine.place(at, self.inferior, pointer, how)

    def _keep(self, value: Value) -> None:
        run = self._engine.run
        run.values.append((run.history.next_number(), value))
