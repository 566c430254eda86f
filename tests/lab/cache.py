"""A cache of built folders, outside the checkout and shared by every clone."""

import hashlib
import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path


def cache_root() -> Path:
    """Return the lab's cache folder."""
    return Path(os.environ.get("DBGCTL_LAB_DIR") or user_cache_path("dbgctl-lab"))


def cached(name: str, recipe: object, make: Callable[[Path], object], quiet: bool = False) -> Path:
    """Return the folder that `make` fills, calling it only if this recipe was never finished.

    The folder is filled at its final path, since conda and rpaths record it. A marker beside it,
    written last, makes the step atomic.
    """
    key = hashlib.sha256(repr(recipe).encode()).hexdigest()[:12]
    folder = cache_root() / f"{name}-{key}"
    marker = folder.with_name(folder.name + ".done")
    if marker.exists() and folder.is_dir():
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_name(folder.name + ".lock")):
        if not (marker.exists() and folder.is_dir()):
            if not quiet:
                print(f"lab: preparing {folder}", file=sys.stderr, flush=True)
            marker.unlink(missing_ok=True)
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            make(folder)
            marker.touch()
    return folder
