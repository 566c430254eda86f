"""Which mappings hold native code, and where in memory that puts their ELF files."""

import re
from bisect import bisect_right
from pathlib import PurePosixPath
from typing import NamedTuple

from lldbscripts.linux.maps import Region
from remote.symbols.elf import ElfHead

VDSO = "[vdso]"
_PAGE = 4096
_LARGEST_PAGE = 65536
_DELETED = " (deleted)"
# bionic linker_phdr_16kib_compat.cpp copies a 4 KB library into anonymous memory. Android 15 gives
# that this name if the path is short. The driver gives it to every copy, and adds the slide.
_COMPAT = re.compile(r"\[anon:(.+) \(compat loaded(?: at (0x[0-9a-f]+))?\)\]")
# For MTE globals the linker makes the data anonymous, and names it once it is relocated.
_TAGGED_DATA = "[anon:mt:"
_MOST_DATA_REGIONS = 4  # RELRO, its padding, .data and .bss
# ART's compiled Java is ELF too, but of no use to lldb, and reading a device node may block.
_NO_LIBRARY = re.compile(
    r"\.(art|dex|oat|odex|vdex)$|^/dev/(?!shm/)|^/memfd:(jit-|/jit-)|^/SYSV|^/anon_hugepage"
)


class Code(NamedTuple):
    """What an executable mapping shows, whatever its address is in this run."""

    path: PurePosixPath
    inode: int
    offset: int
    deleted: bool = False
    compat: bool = False
    entry: str | None = None  # in the archive at `path`, where the mapping's name gives it

    @property
    def name(self) -> str:
        """The base name, as far as the map tells it."""
        return (PurePosixPath(self.entry) if self.entry else self.path).name


class Placement(NamedTuple):
    """Where an ELF file lies in memory."""

    start: int
    end: int
    slide: int


def code_of(region: Region) -> Code | None:
    """Return what a region shows, or None if it cannot be a native library's code."""
    if "x" not in region.permissions:
        return None
    if compat := _COMPAT.fullmatch(region.name):
        path, _, entry = compat[1].partition("!/")
        return Code(PurePosixPath(path), 0, 0, compat=True, entry=entry or None)
    name = region.name.removesuffix(_DELETED)
    if name != VDSO and (not name.startswith("/") or _NO_LIBRARY.search(name)):
        return None
    # The kernel's seq_file_path escapes a newline, and nothing else.
    file = PurePosixPath(name.replace("\\012", "\n"))
    return Code(file, region.inode, region.offset, deleted=name != region.name)


class MemoryMap:
    """The regions of one process at one moment."""

    def __init__(self, regions: list[Region]) -> None:
        self._regions = sorted(regions)
        self._starts = [region.start for region in self._regions]
        self.code = {region: code for region in self._regions if (code := code_of(region))}

    def at(self, address: int) -> Region | None:
        """Return the region that holds an address."""
        index = bisect_right(self._starts, address) - 1
        return self._regions[index] if index >= 0 and address < self._regions[index].end else None

    def first_of(self, code: Region) -> Region:
        """Return the region with the start of the file that a code region is from, or itself."""
        below = reversed(self._regions[: bisect_right(self._starts, code.start)])
        return next((each for each in below if each.name == code.name and not each.offset), code)

    def files_near(self, address: int) -> set[str]:
        """Return the names of the mappings whose library may hold an address, its .bss included."""
        names, region = set(), self.at(address)
        for _ in range(_MOST_DATA_REGIONS + 1):
            if region:
                names.add(region.name)
                region = None if region.inode else self.at(region.start - 1)
        return names

    def place(self, region: Region, head: ElfHead, file_offset: int) -> Placement | None:
        """Return where the ELF file behind a code region lies, or None if no loader mapped it."""
        if compat := _COMPAT.fullmatch(region.name):
            slides = [int(compat[2], 16)] if compat[2] else _compat_slides(region, head)
        else:
            offset = region.offset - file_offset
            slides = [
                slide
                for slide in _slides(region, head, offset)
                if self._has_data(region, head, slide, file_offset)
            ]
        if not slides:
            return None
        first, last = head.segments[0], head.segments[-1]
        end = _page_up(last.address + last.memory_size)
        return Placement(slides[0] + _page_down(first.address), slides[0] + end, slides[0])

    def _has_data(self, code: Region, head: ElfHead, slide: int, file_offset: int) -> bool:
        """Return whether the last data segment is where a loader puts it, as one mmap does not."""
        data = [s for s in head.segments if s.writable and s.file_size and not s.executable]
        if not data:
            return True
        address = slide + data[-1].address + data[-1].file_size - 1
        region = self.at(address)
        if region is None or region == code:
            return False
        last = data[-1].offset + data[-1].file_size - 1
        if region.name == code.name:
            return region.offset + address - region.start == file_offset + last
        one_mmap = code.offset == file_offset and code.start + last < code.end
        unnamed = not region.name and head.arch == "arm64" and "w" in region.permissions
        # On 16 KB pages a small library's code is also mapped from its file's start.
        below = self.at(code.start - 1)
        whole = one_mmap and not (below and below.name == code.name)
        return region.name.startswith(_TAGGED_DATA) or (unnamed and not whole)


def _slides(region: Region, head: ElfHead, offset: int) -> list[int]:
    """Return the slide for each code segment that a region at this ELF offset may be part of."""
    size = region.end - region.start
    return [
        region.start - offset + segment.offset - segment.address
        for segment in head.segments
        if segment.executable
        and offset < segment.offset + segment.file_size
        and segment.offset < offset + size
    ]


def _compat_slides(region: Region, head: ElfHead) -> list[int]:
    """Return the slide of a copy, which bionic shifts so that RELRO ends where its code does."""
    writable = [segment for segment in head.segments if segment.writable]
    if not writable or "w" in region.permissions:
        return []
    if head.relro and head.relro.address == writable[0].address:
        boundary = _page_up(head.relro.address + head.relro.memory_size)
    else:
        boundary = _page_down(writable[0].address)
    slide = region.end - boundary
    return [slide] if 0 <= slide + head.segments[0].address - region.start < _LARGEST_PAGE else []


def _page_down(address: int) -> int:
    return address - address % _PAGE


def _page_up(address: int) -> int:
    return _page_down(address + _PAGE - 1)
