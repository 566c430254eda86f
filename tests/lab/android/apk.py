"""An app for the doubles: native code, what calls it, and the stored zips that hold it."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from xml.sax.saxutils import escape

from elftools.elf.elffile import ELFFile

from tests.symbols.samples import aligned_apk

from ..compiler import stripped
from ..program import Program

SERVICE = "service"  # in place of a Call: start the app's service
_ABIS = {"arm64": "arm64-v8a", "arm": "armeabi-v7a"}
_DF_1_PIE = 0x08000000


@dataclass(frozen=True)
class Call:
    """A function of an unstripped library or PIE program, called as `main` is, on the main thread.

    The app then logs `FILE returned N`. All that it prints is logged too, under the tag `app`.
    """

    file: Path
    function: str = "main"
    args: tuple[str, ...] = ()

    def line(self) -> str:
        """Return the call as app_process reads it."""
        with self.file.open("rb") as stream:
            symbols = ELFFile(stream).get_section_by_name(".symtab")
            offset = symbols.get_symbol_by_name(self.function)[0]["st_value"]
        return "\t".join([self.file.name, str(offset), *self.args])


@dataclass(frozen=True)
class View:
    """A button, and what a tap on it does."""

    text: str
    id: str
    action: Call | str


@dataclass(frozen=True)
class FakeApp:
    """An app. The files of its calls are packed without their debug info; `libraries` as given."""

    package: str = "com.example.chat"
    on_create: Call | str | None = None
    views: tuple[View, ...] = ()
    service: Call | None = None  # runs in the process `package:worker`
    libraries: tuple[Path, ...] = ()
    data: tuple[Path, ...] = ()  # for the data folder, which is the working folder
    env: Mapping[str, str] = field(default_factory=dict)
    arch: str = "arm64"
    uid: int = 10123
    debuggable: bool = True
    exported: bool = True
    other_launcher: str = ""
    key: str = "debug"
    split: bool = False  # whether the libraries go in an APK of their own

    @classmethod
    def around(cls, program: Program, **options) -> "FakeApp":
        """Return an app that runs a phone program's `main` as it starts."""
        libraries = tuple(file for file in program.files if ".so" in file.name)
        data = tuple(file for file in program.files if file not in libraries)
        call = Call(program.path, args=program.args)
        return cls(on_create=call, libraries=libraries, data=data, env=program.env, **options)

    @property
    def symbols(self) -> list[Path]:
        """Return the unstripped files of the calls."""
        actions = (self.on_create, self.service, *(view.action for view in self.views))
        return list({each.file: None for each in actions if isinstance(each, Call)})

    def write(self, folder: Path) -> list[Path]:
        """Return the app's new APKs, the base first."""
        code = {file.name: _loadable(stripped(file, "debug")) for file in self.symbols}
        code.update({file.name: file.read_bytes() for file in self.libraries})
        native = {f"lib/{_ABIS[self.arch]}/{name}": data for name, data in code.items()}
        base = {"manifest.sh": self._manifest().encode()}
        parts = {"base": base, "native": native} if self.split else {"base": base | native}
        apks = {folder / f"{self.package}-{name}.apk": part for name, part in parts.items()}
        for apk, entries in apks.items():
            aligned_apk(apk, entries)
        return list(apks)

    def _manifest(self) -> str:
        values = {
            **{name: getattr(self, name) for name in ("package", "uid", "key", "other_launcher")},
            "debuggable": int(self.debuggable),
            "exported": int(self.exported),
            "bits": 64 if self.arch == "arm64" else 32,
            "activity": ".MainActivity",
            "on_create": _action(self.on_create),
            "service": ":worker",
            "service_call": _action(self.service),
        }
        lists = {
            "environment": [f"{name}={value}" for name, value in self.env.items()],
            "view_text": [escape(view.text, {'"': "&quot;"}) for view in self.views],
            "view_id": [view.id for view in self.views],
            "view_action": [_action(view.action) for view in self.views],
        }
        lines = [f"{name}={shlex.quote(str(value))}" for name, value in values.items()]
        lines += [f"set -A {name} -- {shlex.join(words)}" for name, words in lists.items()]
        return "\n".join(lines)


def _action(action: Call | str | None) -> str:
    return action.line() if isinstance(action, Call) else action or ""


def _loadable(file: Path) -> bytes:
    """Return an ELF file without the flag by which glibc refuses to load a program as a library."""
    data = bytearray(file.read_bytes())
    with file.open("rb") as stream:
        dynamic = ELFFile(stream).get_section_by_name(".dynamic")
        size = dynamic["sh_entsize"]
        for index, tag in enumerate(dynamic.iter_tags()):
            if tag["d_tag"] == "DT_FLAGS_1":
                at = dynamic["sh_offset"] + index * size + size // 2
                data[at : at + 4] = (tag["d_val"] & ~_DF_1_PIE).to_bytes(4, "little")
    return bytes(data)
