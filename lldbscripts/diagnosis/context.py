"""What a rule is given: one crash, its report, and the questions that rules ask of them."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Callable, TypeVar, cast

from ..arch.abi import REGISTER_ALIASES
from ..linux.maps import Region
from ..linux.signals import NAMES, SENDERS, Signal
from ..report.blame import missing_frames
from ..report.model import Confidence, Crash, Finding, Frame, Hit, Report, Value
from .causes.entry import ErrorFormat, KnownCause

_PROCESS = re.compile(r"([A-Za-z]\w*(?:\.[A-Za-z]\w*)+)(:[\w.]+)?", re.ASCII)
_INSTALLED = re.compile(r"/data/app/(?:~~[^/]+/)?([A-Za-z]\w*(?:\.\w+)+)-", re.ASCII)
_NOT_LINKED = r'CANNOT LINK EXECUTABLE "([^"]+)"'
_JAVA = r"\bjava\.lang\.|\bat android\.|\.[a-z]\w*\.[A-Z]\w*Exception\b|\bJava_[a-z]"
_APP_REPORTERS = ("play-console", "crashlytics", "sentry", "bugly", "unity", "studio-frames")
KERNEL_NAME = 15  # the kernel keeps the last characters of a process's name


Facts = TypeVar("Facts")


@dataclass(frozen=True)
class Runtime:
    """The half of a pack that needs no process, and so serves pasted text too."""

    name: str
    title: str = ""  # as a reader knows it; `name` by default
    headline: Sequence[str] = ()  # the names of the values to show first
    fatal_log: str = ""  # a pattern for the line that it prints before it aborts
    error_log: str = ""  # a pattern for the lines that report its errors
    assert_function: str = ""  # prints "FILE:LINE: text", then any number of lines, and aborts
    hints: Sequence[str] = ()  # its libraries' file name patterns, worth fetching from the device
    rules: Sequence[Rule] = ()
    file: str = ""  # of a user's pack; the loader sets it
    causes: Sequence[KnownCause] = ()
    errors: ErrorFormat | None = None  # for pasted text; `error_log` serves by default
    marks: Sequence[str] = ()  # functions whose presence makes a library this runtime


class RuleContext:
    """One crash of a report, or the whole of a run that had none.

    Every `pattern` is a regular expression, searched anywhere in a name or a line.
    """

    def __init__(self, report: Report, index: int | None, packs: Sequence[Runtime] = ()) -> None:
        self.packs = packs
        self.report = report
        self.index = index
        self.crash: Crash | None = None if index is None else report["crashes"][index]
        #: The crash, or an empty one, for reading keys with no test for None.
        self.details: Crash = self.crash or {}
        #: Whether a debugger read the process (or its core file), as opposed to pasted text.
        self.live = report.get("source") != "text"
        self.signal = self.details.get("signal", "")
        self.code = self.details.get("code") or _code_name(self.details)

    @property
    def seen(self) -> Confidence:
        """The confidence for what the evidence shows directly: text allows only `likely`."""
        return "proven" if self.live else "likely"

    @property
    def sent(self) -> bool:
        """Whether the signal came from kill() or raise(), so that no instruction faulted."""
        return self.code in SENDERS.values() or "sender_pid" in self.details

    @property
    def sent_by_another(self) -> bool:
        """Whether another process sent the signal."""
        sender, pid = self.details.get("sender_pid"), self.details.get("pid")
        if sender is not None and pid is not None:
            return sender != pid
        return self.code == "SI_USER"

    @property
    def fault(self) -> int | None:
        """The faulting address without its tag, or None when the signal has no true one."""
        # x86_64 reports a non-canonical pointer as SI_KERNEL at address 0, and an asynchronous
        # MTE fault has no address (arch/x86/kernel/traps.c, arch/arm64/kernel/signal.c).
        if self.sent or self.code in ("SI_KERNEL", "SEGV_MTEAERR"):
            return None
        address = self.details.get("fault_address")
        return None if address is None else self.untag(int(address, 16))

    def untag(self, address: int) -> int:
        """Return an address without arm64's top byte."""
        if self.details.get("abi", "").startswith(("x86", "riscv")):
            return address
        return address & 0x00FF_FFFF_FFFF_FFFF

    def register(self, name: str) -> int | None:
        """Return a register of the crashing frame. `pc` and `sp` work on every CPU."""
        registers = self.details.get("registers", {})
        names = (name, *REGISTER_ALIASES.get(name, ()))
        return next((int(registers[each], 16) for each in names if each in registers), None)

    @cached_property
    def regions(self) -> list[Region]:
        """The memory map, lowest first; empty when the report has none."""
        return sorted(
            Region(
                int(each["start"], 16),
                int(each["end"], 16),
                each.get("permissions", ""),
                int(each.get("offset", "0"), 16),
                name=each.get("name", ""),
            )
            for each in self.details.get("memory_map", [])
        )

    @cached_property
    def frames(self) -> list[Frame]:
        """The crashing thread's frames, innermost first, with inlined calls as frames.

        Where the text lacks frame 0, a nameless frame stands for it, so no caller is taken for it.
        """
        frames = list(flatten(self.details.get("frames", [])))
        return (
            [{"number": 0}, *frames] if missing_frames(self.details.get("frames", [])) else frames
        )

    def frames_matching(self, pattern: str) -> list[Frame]:
        """Return the crashing thread's frames whose printed or demangled function matches."""
        return [frame for frame in self.frames if frame_matches(frame, pattern)]

    def facts(self, pack: str, shape: type[Facts]) -> Facts:
        """Return what a pack read at the crash. `shape` is its TypedDict, or just `dict`."""
        return cast(Facts, self.details.get("facts", {}).get(pack, {}))

    def values(self, name: str) -> list[Value]:
        """Return the values of a name that could be read, in the order seen."""
        values = self.report.get("values", [])
        return [each for each in values if each.get("name") == name and "value" in each]

    def hits(self, at: str) -> list[Hit]:
        """Return the recorded calls of the probe with this `at`, oldest first."""
        return [hit for hit in self.report.get("history", []) if hit.get("at") == at]

    @cached_property
    def lines(self) -> list[str]:
        """All that the process said: its output and log, then its abort message and causes."""
        texts = [
            *map(self._without_foreign_reports, self.report.get("output", {}).values()),
            *self.details.get("log", []),
            self.details.get("abort_message", ""),
            *self.details.get("causes", []),
        ]
        return [line.rstrip() for text in texts for line in text.split("\n") if line.strip()]

    def _without_foreign_reports(self, stream: str) -> str:
        """Drop a sanitizer's headlines that come before any line with this process's id."""
        pid = self.details.get("pid") or self.report.get("subject", {}).get("pid")
        if not self.live or "Sanitizer: " not in stream:
            return stream
        before, mark, after = stream.partition(f"=={pid}==")
        kept = (line for line in before.split("\n") if "Sanitizer: " not in line)
        return "\n".join(kept) + mark + after

    def search(self, pattern: str) -> list[re.Match[str]]:
        """Return a match for each of `lines` that has one; `match.string` is the whole line."""
        return [match for match in map(re.compile(pattern).search, self.lines) if match]

    def live_command(self, *options: str) -> str:
        """Return the command that would catch this crash live, with these options."""
        process = self.details.get("process", "")
        app = self.report.get("subject", {}).get("package") or app_process(self.details)
        unlinked = [] if process or self.live else [found[1] for found in self.search(_NOT_LINKED)]
        if unlinked and (not app or app in unlinked[0]):  # as in Termux's folder
            relative = "/" in unlinked[0] and not unlinked[0].startswith("/")
            subject = ["--on-device", *(["--cwd", "DIR"] if relative else []), "--", unlinked[0]]
        elif app:
            subject = ["--package", app.partition(":")[0]]
        elif process.startswith("/"):
            subject = ["--on-device", "--", process]
        elif is_app(self.details) or (not self.live and self.search(_JAVA)):
            subject = ["--package", "PACKAGE"]
        else:
            subject = ["--", "PROGRAM"]
        packs = [word for pack in self.packs if pack.file for word in ("--pack", pack.file)]
        return shlex.join(["dbgctl", "run-until-crash", *options, *packs, *subject])


Rule = Callable[[RuleContext], Iterable[Finding]]


def _code_name(crash: Crash) -> str:
    """Return the name of a code that was printed as a bare number, as older Android does."""
    number = next((number for number, name in NAMES.items() if name == crash.get("signal")), 0)
    return Signal(number, crash.get("code_number")).code_name or ""


def is_app(crash: Crash) -> bool:
    """Return whether the crashed process is an app's, even if its package is not known."""
    frames = crash.get("frames", [])
    modules = " ".join(frame.get("module_path") or frame.get("module", "") for frame in frames)
    return crash.get("shape") != "hotspot" and (
        crash.get("shape") in _APP_REPORTERS
        or re.search(r"\.apk|/data/app/|libart\b|_jni\.so", modules) is not None
        or any(frame.get("function", "").startswith("Java_") for frame in frames)
        or "JNI " in crash.get("abort_message", "")
        or re.fullmatch(r"[\w:]*\.\w[\w.:]*", crash.get("process", "")) is not None
    )


def app_process(crash: Crash) -> str | None:
    """Return the crashed app's package, with any `:process`, if the crash shows it."""
    if "package" in crash:
        return crash["package"]
    process, frames = crash.get("process", ""), crash.get("frames", [])
    paths = (_INSTALLED.search(frame.get("module_path", "")) for frame in frames)
    installed = [found[1] for found in paths if found]
    named = _PROCESS.fullmatch(process)
    if named and named[1] in installed:
        return process
    # A dump has the whole name, and libc's own line only the end, which is no package.
    whole = frames or "command" in crash or process.startswith(("com.", "org."))
    if named and (len(process) != KERNEL_NAME or (whole and not installed)):
        return process
    return next(iter(installed), None)


def flatten(frames: Iterable[Frame]) -> Iterator[Frame]:
    """Return the frames with each pasted frame's inlined calls before it."""
    for frame in frames:
        yield from frame.get("inlines", [])
        yield frame


def frame_matches(frame: Frame, pattern: str) -> bool:
    """Return whether a frame's function matches, as printed or demangled."""
    names = (frame.get("function"), frame.get("demangled"))
    return any(re.search(pattern, name) for name in names if name)
