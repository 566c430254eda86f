"""Places in the cache for libraries and symbol files."""

from __future__ import annotations

import hashlib
import lzma
import re
from pathlib import Path

from remote.cache import atomic_write, cache_dir
from remote.symbols.elf import ElfInfo, arch_of

_UNSAFE = re.compile(r'[<>:"/\\|?*\x00-\x1f]|^\.+$|^$')
_LARGEST_DEBUGDATA = 256 << 20


def cached_path(kind: str, name: str, *identity: object) -> Path:
    """Return the cache's place for the file that `identity` stands for, under its own name."""
    folder = hashlib.sha256(ascii(identity).encode()).hexdigest()[:24]
    return cache_dir() / kind / folder / _UNSAFE.sub("_", name)[-200:]


def unpack_debugdata(path: Path, elf: ElfInfo) -> Path | None:
    """Return the symbol table packed in .gnu_debugdata as a file, if there is a sound one."""
    if elf.debugdata is None or elf.debugdata.size > _LARGEST_DEBUGDATA:
        return None
    with path.open("rb") as stream:
        stream.seek(min(elf.debugdata.offset, path.stat().st_size))
        packed = stream.read(elf.debugdata.size)
    target = cached_path("symbols", path.name + ".sym", hashlib.sha256(packed).digest())
    if not target.is_file():
        unpacker = lzma.LZMADecompressor(memlimit=_LARGEST_DEBUGDATA)
        try:
            table = unpacker.decompress(packed, _LARGEST_DEBUGDATA)
        except lzma.LZMAError:
            return None
        if not unpacker.eof or arch_of(table) != elf.arch:
            return None
        with atomic_write(target) as partial:
            partial.write_bytes(table)
    return target
