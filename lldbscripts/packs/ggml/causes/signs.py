"""Signs that several of ggml's known causes share."""

from __future__ import annotations

from ....api import Signs


def aborted_in(function: str) -> Signs:
    """Return the sign of a failed check in `function`, whose text an app discards with stderr."""
    return Signs(frame="ggml_abort$", top=function, message="^$", confidence="possible")
