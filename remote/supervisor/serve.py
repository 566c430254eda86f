"""`serve` as the command line calls it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from remote.plan import Plan
from remote.progress import Event, Listening, Progress
from remote.supervisor.client import run


def serve(plan: Plan, progress: Progress, ready: Callable[[list[str]], None]) -> None:
    """Return once the user's lldb has left. `ready` is given the commands that connect it."""

    def show(event: Event) -> None:
        if isinstance(event, Listening):
            ready(event.commands)
        else:
            progress(event)

    if run(replace(plan, serve=True), show)["outcome"] == "interrupted":
        raise KeyboardInterrupt
