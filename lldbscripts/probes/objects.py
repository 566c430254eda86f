"""How a pack declares its runtime's objects. `lifetimes/` follows them through a run."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Callable

from ..arch.abi import low32
from ..diagnosis.guard import check_fields

if TYPE_CHECKING:
    from ..process.inferior import Inferior
    from .call import Call


@dataclass(frozen=True)
class Function:
    """A function that creates, uses or destroys an object.

    A number names an argument; `this` is 1. A callable is given the call at its return, where
    `call.arg` still works. A `ProbeDef` with the same `at` may say how to find the function.
    """

    at: str
    handle: int | Callable[[Call], int | None] = 1  # only a `create` may give a callable
    failed: Callable[[Call], str | None] | None = None  # the error in words; None for success
    needs: Sequence[int] = ()  # of a `create`: objects that must outlive the new one
    path: int | Callable[[Call], str | None] | None = None  # of a `create`: the model's file
    #: Of a `create`: the model's address and size in memory.
    buffer: tuple[int, int] | Callable[[Call], tuple[int, int] | None] | None = None
    copies: bool | Callable[[Call], bool] = False  # the buffer may be freed after the call
    thread_safe: bool = False  # of a `use` that only reads: it may overlap any other
    shared: bool = False  # of a `destroy`: the objects that need this one keep it alive
    sret: bool = False  # it returns a class, whose address most CPUs pass before argument 1

    def __post_init__(self) -> None:
        check_fields(self)


@dataclass(frozen=True)
class ObjectType:
    """One kind of a runtime's objects, such as its models or its sessions."""

    name: str  # follows the runtime's title in a sentence
    create: Sequence[Function] = ()
    use: Sequence[Function] = ()
    destroy: Sequence[Function] = ()
    thread_safe: bool = False  # two threads may be inside `use` functions of one object
    counted: bool = False  # `create` may return the same object again, and each needs a `destroy`
    internal: bool = False  # a part of another object, whose function may leave no frame
    has_members: bool = False  # it is a heap block, and pointers into it are handed out
    #: For a type that is also made or moved where no probe sees it: whether one is at an address.
    is_at: Callable[[Inferior, int], bool] | None = None
    #: For the same: the pointers that one holds to what it needs, or into those objects' buffers.
    holds: Callable[[Inferior, int], Iterable[int]] | None = None

    def __post_init__(self) -> None:
        check_fields(self)
        if any(callable(each.handle) for each in (*self.use, *self.destroy)):
            raise TypeError("the handle of a use or a destroy must be an argument's number")

    @property
    def functions(self) -> list[Function]:
        """Every function that is declared."""
        return [*self.create, *self.use, *self.destroy]


def returned(call: Call) -> int | None:
    """Return the handle that a call returned."""
    return call.result


def written_to(argument: int) -> Callable[[Call], int | None]:
    """Return a reader of the handle that a call stores through an out-parameter."""
    return lambda call: call.inferior.pointer(call.arg(argument) or 0)


def null_result(call: Call) -> str | None:
    """Return the error of a call that fails by returning null."""
    return None if call.result else "null"


def nonzero_status(call: Call) -> str | None:
    """Return the error of a call that returns an int, which is 0 for success."""
    status = low32(call.result) or 0
    return str(status - (status >> 31 << 32)) if status else None
