"""The shipped packs, one for each runtime, and the loader for a user's own."""

from __future__ import annotations

import contextlib
import functools
import os
import sys
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Callable

from .. import api
from ..api import Pack
from ..diagnosis.guard import PACK_MODULE, failure_text, time_limit
from ..report.model import PackInfo
from . import (
    executorch,
    ggml,
    litert,
    mediapipe,
    mnn,
    ncnn,
    onnxruntime,
    openmp,
    qnn,
    sherpa_onnx,
    xnnpack,
)

#: Between findings of equal confidence, this order decides.
PACKS: tuple[Pack, ...] = (
    xnnpack.PACK, executorch.PACK, qnn.PACK, onnxruntime.PACK, ggml.PACK, litert.PACK,
    mediapipe.PACK, ncnn.PACK, mnn.PACK, sherpa_onnx.PACK, openmp.PACK,
)  # fmt: skip
PACKS_VARIABLE = "DBGCTL_PACKS"


class PackError(Exception):
    """A user's pack cannot be loaded. The message has its file and line."""


def files_from_environment() -> list[Path]:
    """Return the pack files that DBGCTL_PACKS lists."""
    names = os.environ.get(PACKS_VARIABLE, "").split(os.pathsep)
    return [Path(name).expanduser() for name in names if name]


def load_packs(
    files: Iterable[Path | str],
    default_probes: bool = True,
    skip: Callable[[PackError], None] | None = None,
) -> tuple[Pack, ...]:
    """Run the user's pack files. Return their packs, and then the shipped ones.

    A file that fails raises PackError, unless `skip` takes the error.
    """
    own: list[Pack] = []
    for file in dict.fromkeys(Path(os.path.realpath(file)) for file in files):
        try:
            pack = _load(file)
            if other := next((each for each in (*own, *PACKS) if each.name == pack.name), None):
                taken = f"another is named {pack.name!r} ({other.file or 'shipped with dbgctl'})"
                raise PackError(f"cannot load the pack {file}: {taken}.")
        except PackError as error:
            if skip is None:
                raise
            skip(error)
            continue
        # The user asked for these probes, so the report says what became of each.
        probes = [replace(probe, listed=True) for probe in pack.all_probes]
        marks = pack.marks or [name for probe in probes for name in probe.names or [probe.at]]
        own.append(replace(pack, probes=probes, marks=marks, file=str(file)))
    unprobed = (replace(pack, probes=(), objects=(), hints=(), on_attach=None) for pack in PACKS)
    return (*own, *(PACKS if default_probes else unprobed))  # those still inspect a crash


def describe_packs(packs: Iterable[Pack] = PACKS) -> list[PackInfo]:
    """Return what a report needs to show the packs' values. The graph handles come first."""
    return [
        PackInfo(
            name=pack.name,
            title=pack.title or pack.name,
            headline=list(pack.headline),
            prefixes=list(pack.prefixes),
            libraries=list(pack.hints),
        )
        for pack in sorted(packs, key=lambda pack: pack.name != qnn.PACK.name)
    ]


@functools.cache
def _load(file: Path) -> Pack:
    # In lldb this package has another name, so the API is put where any pack file finds it.
    public = sys.modules["dbgctl_api"] = ModuleType("dbgctl_api", api.__doc__)
    vars(public).update({name: getattr(api, name) for name in api.__all__})
    module = ModuleType(f"{PACK_MODULE}{len(sys.modules)}")
    module.__file__, sys.modules[module.__name__] = str(file), module
    cannot = f"cannot load the pack {file}"
    try:
        code = compile(file.read_bytes(), file, "exec", dont_inherit=True)
    except OSError as error:
        raise PackError(f"{cannot}: {error.strerror}.") from error
    except (SyntaxError, ValueError) as error:
        reason, line = getattr(error, "msg", error), getattr(error, "lineno", 0) or 1
        raise PackError(
            f"{cannot}: {reason} at {file}:{line}. It must be Python, in UTF-8."
        ) from error
    try:
        with contextlib.redirect_stdout(sys.stderr), time_limit():
            exec(code, vars(module))
    except (Exception, SystemExit) as error:
        raise PackError(f"{cannot}: {failure_text(error)}") from error
    pack = getattr(module, "PACK", None)
    if not isinstance(pack, Pack):
        raise PackError(f"{cannot}: it must define PACK = Pack(...), with Pack from dbgctl_api.")
    return pack
