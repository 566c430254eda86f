"""The size and first bytes of many device files, in one call."""

import os
import re
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from remote.devices.base import Shell, quote
from remote.symbols.elf import HEAD_SIZE

_TIMEOUT = 120
_LONGEST_SCRIPT = 56_000  # an adb request gives its length in four hex digits
_LAST = "/dev/null"
_STAT = re.compile(rb"^(\d+) (\d+) (-?\d+) (.*)$", re.MULTILINE)
# `stat` runs beside the reading. The pipe gathers its lines, which adb would send one by one.
_SCRIPT = """set -- {names}
read boot </proc/sys/kernel/random/boot_id; echo "$boot"
stat -L -c '%i %s %Y %n' "$@" | {{ {heads}; exec cat; }}"""
# One process for all files: starting one for each takes seconds on a slow device.
_HEADS = f'head -c {HEAD_SIZE} "$@" {_LAST}'
_HEADS_ONE_BY_ONE = f"""for file in "$@" {_LAST}; do
[ -r "$file" ] && echo "==> $file <==" && dd if="$file" bs={HEAD_SIZE} count=1
done"""


class FileInfo(NamedTuple):
    """A readable file."""

    start: bytes
    size: int | None
    stamp: str | None  # changes when the file may have


def read_file_infos(shell: Shell, paths: Iterable[PurePosixPath]) -> dict[PurePosixPath, FileInfo]:
    """Read the size and first bytes of each of the files that can be read."""
    files = list(dict.fromkeys(paths))
    if not files:
        return {}
    names = [str(file) for file in files]
    words = " ".join(map(quote, names))
    if len(words.encode(errors="replace")) > _LONGEST_SCRIPT and (half := len(names) // 2):
        return read_file_infos(shell, files[:half]) | read_file_infos(shell, files[half:])
    for heads in (_HEADS, _HEADS_ONE_BY_ONE):  # an old toybox has no `head -c`
        output = shell.run(_SCRIPT.format(names=words, heads=heads), timeout=_TIMEOUT).stdout
        if _title(_LAST) in output:
            break
    return _parse(output, names)


def host_file_info(path: Path) -> FileInfo | None:
    """Read the size and first bytes of a file on this computer, if it can be read."""
    try:
        if not path.is_file():
            return None
        with path.open("rb", buffering=0) as stream:
            facts = os.fstat(stream.fileno())
            stamp = f"{facts.st_dev} {facts.st_ino} {facts.st_size} {facts.st_ctime_ns}"
            return FileInfo(stream.read(HEAD_SIZE), facts.st_size, stamp)
    except OSError:
        return None


def read_memory(shell: Shell, pid: int, address: int, pages: int) -> bytes:
    """Read whole 4 KB pages of a process's memory, or less if they may not be read."""
    return shell.run(f"dd if=/proc/{pid}/mem bs=4096 skip={address >> 12} count={pages}").stdout


def deleted_file_path(
    shell: Shell, pid: int, inode: int, start: int, end: int
) -> PurePosixPath | None:
    """Return a path under /proc that still leads to a deleted file mapped at `start`."""
    ways = f"/proc/{pid}/exe /proc/{pid}/fd/* /proc/{pid}/map_files/{start:x}-{end:x}"
    output = shell.run(f"stat -L -c '%i %s %Y %n' {ways}").stdout
    found = (match[4] for match in _STAT.finditer(output) if int(match[1]) == inode)
    return next((PurePosixPath(path.decode()) for path in found), None)


def _title(name: str) -> bytes:
    return b"==> " + name.encode(errors="replace") + b" <==\n"


def _parse(output: bytes, names: list[str]) -> dict[PurePosixPath, FileInfo]:
    boot = output.partition(b"\n")[0].decode(errors="replace")
    stats = _STAT.finditer(output.rpartition(_title(_LAST))[2])
    facts = {match[4].decode(errors="replace"): match for match in stats}
    at, found = 0, {}
    for name in names:
        title = output.find(_title(name), at)
        if title < 0:
            continue
        at = title + len(_title(name))
        fact = facts.get(name)
        size = int(fact[2]) if fact else None
        # System images give every file one fixed date, so a stamp holds for one boot only.
        stamp = f"{boot} {fact[0].decode(errors='replace')}" if fact and boot else None
        length = HEAD_SIZE if size is None else min(size, HEAD_SIZE)
        found[PurePosixPath(name)] = FileInfo(output[at : at + length], size, stamp)
    return found
