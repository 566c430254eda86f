"""The content hashes of host files, worked out once for each version of a file."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable
from pathlib import Path

from remote.cache import file_stamp, read_table, write_table
from remote.devices.transfer import Meter
from remote.errors import UsageError
from remote.progress import Progress, ignore

_TABLE = "digests.json"
_MOST_KEPT = 20_000
_WORTH_SHOWING = 64 << 20


def digests(files: Iterable[Path], progress: Progress) -> dict[Path, str]:
    """Return each file's SHA-256, reading only those that changed since it was last worked out."""
    table = read_table(_TABLE)
    found, fresh = {}, {}
    for file in files:
        key, stamp = str(file.absolute()), file_stamp(file)
        match table.get(key):
            case [known, str(digest)] if known == stamp:
                found[file] = digest
            case _:
                found[file] = _hash(file, progress)
                fresh[key] = [stamp, found[file]]
    if fresh:
        write_table(_TABLE, dict([*read_table(_TABLE).items(), *fresh.items()][-_MOST_KEPT:]))
    return found


def unreadable_input(file: Path, error: OSError) -> UsageError:
    """Return the error for a host file that cannot be pushed."""
    return UsageError(f"cannot read {file}: {error.strerror}.", "Check the path and its rights.")


def _hash(file: Path, progress: Progress) -> str:
    digest = hashlib.sha256()
    try:
        size = file.stat().st_size
        meter = Meter(progress if size >= _WORTH_SHOWING else ignore, "hash", file.name, size)
        with file.open("rb") as stream:
            while data := stream.read(1 << 20):
                digest.update(data)
                meter.advance(len(data))
    except OSError as error:
        raise unreadable_input(file, error) from error
    meter.finish()
    return digest.hexdigest()
