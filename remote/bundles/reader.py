"""Reads a bundle from its folder or from a zip. It may come from a stranger."""

import re
import shutil
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from lldbscripts.report.bundle import CORE, REPORT_JSON, BundleError, parse_report, read_bundle
from lldbscripts.report.model import Report
from remote.errors import DbgctlError, UsageError
from remote.symbols.archives import MAGIC, ZIP_ERRORS, entry_name
from remote.symbols.elf import first_bytes

_LARGEST_REPORT = 256 << 20
# gzip, bzip2, xz, zstd, 7z, RAR and tar
_OTHER_ARCHIVE = re.compile(
    rb"(?s)\x1f\x8b|BZh\d|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!|.{257}ustar(?:\x00|  \x00)"
)
_UNPACK = "Unpack it, and name the bundle's folder."


class FolderBundle:
    """A bundle's folder, named by itself or by its report or core."""

    def __init__(self, path: Path) -> None:
        self.path = path if path.is_dir() else path.parent
        self._named = self.path if path.name == CORE and path.is_file() else path

    def report(self) -> Report:
        """Read and check the report."""
        with _usage_errors():
            return read_bundle(self._named)

    def has_core(self) -> bool:
        """Return whether the core file is still there."""
        return (self.path / CORE).is_file()

    def file(self, name: str, scratch: Path) -> Path | None:
        """Return one of the bundle's files, or None. A name or a link cannot lead out of it."""
        try:
            file = (self.path / name).resolve()
            return file if file.is_relative_to(self.path.resolve()) and file.is_file() else None
        except (OSError, ValueError, RuntimeError):
            return None


class ZipBundle:
    """A zip with one bundle in it, at any depth."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._open() as archive:
            self._entries = {entry_name(entry): entry for entry in archive.infolist()}
        self._top = self._find_top()

    def report(self) -> Report:
        """Read and check the report."""
        name = self._top / REPORT_JSON
        entry = self._checked(name)
        if entry.file_size > _LARGEST_REPORT:
            raise UsageError(f"{self.path / name} expands past the limit for a report.", _UNPACK)
        with self._open() as archive, archive.open(entry) as stream:
            content = stream.read(entry.file_size + 1)
        with _usage_errors():
            return parse_report(content, Path(f"{self.path}!/{name}"))

    def has_core(self) -> bool:
        """Return whether the core file was packed."""
        return self._top / CORE in self._entries

    def file(self, name: str, scratch: Path) -> Path | None:
        """Unpack one of the bundle's files to `scratch` and return that, or None."""
        if self._top / name not in self._entries:
            return None
        entry = self._checked(self._top / name)
        if entry.file_size > shutil.disk_usage(scratch.parent).free:
            raise DbgctlError(
                f"{name} in {self.path} expands to {entry.file_size:,} bytes, which do not fit.",
                "Free some space, or set DBGCTL_CACHE_DIR to a folder on another disk.",
            )
        with self._open() as archive, archive.open(entry) as source, scratch.open("wb") as dest:
            shutil.copyfileobj(source, dest, 1 << 20)
        return scratch

    def _find_top(self) -> PurePosixPath:
        folders = [name.parent for name in self._entries if name.name == REPORT_JSON]
        # What a scenario pulled may have a report.json of its own.
        tops = sorted(top for top in folders if not any(other in top.parents for other in folders))
        if not tops:
            raise UsageError(
                f"{self.path} holds no bundle: it has no {REPORT_JSON}.",
                "For a bugreport or a zip of logs, use dbgctl triage.",
            )
        if len(tops) > 1:
            listed = ", ".join(ascii(str(top)) for top in tops[:3])
            raise UsageError(f"{self.path} holds {len(tops)} bundles, such as {listed}.", _UNPACK)
        return tops[0]

    def _checked(self, name: PurePosixPath) -> zipfile.ZipInfo:
        entry = self._entries[name]
        # zipfile unpacks bzip2 and LZMA with no bound on memory.
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise UsageError(f"{self.path} is packed with a method other than deflate.", _UNPACK)
        return entry

    @contextmanager
    def _open(self) -> Iterator[zipfile.ZipFile]:
        try:
            with zipfile.ZipFile(self.path) as archive:
                yield archive
        except ZIP_ERRORS as error:
            raise UsageError(
                f"{self.path} is damaged, cut short or encrypted: {error}.",
                "Copy it again, or unpack it and name the bundle's folder.",
            ) from error


Bundle = FolderBundle | ZipBundle


def open_bundle(path: Path) -> Bundle:
    """Return the bundle that a folder, a report.json or a zip is."""
    try:
        # Only a plain file is looked into: a pipe's first bytes could not be read again.
        head = first_bytes(path) if path.is_file() else b""
        if head.startswith(MAGIC):
            return ZipBundle(path)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}.") from error
    if _OTHER_ARCHIVE.match(head):
        raise UsageError(
            f"{path} is an archive or is compressed, and only a zip is read in place.",
            f"{_UNPACK} For a crash log in a .gz, use dbgctl triage.",
        )
    return FolderBundle(path)


@contextmanager
def _usage_errors() -> Iterator[None]:
    try:
        yield
    except BundleError as error:
        raise UsageError(error.message, error.remedy) from error
