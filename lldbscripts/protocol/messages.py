"""What the supervisor and the driver say to each other: one line of JSON a message."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import Any, Generic, Literal, TypedDict, TypeVar, Union, get_args

from ..report.model import Report
from .probe_spec import ProbeSpec
from .shake import Held, RaceSite, Schedule, Visit
from .why import Culprit, Suspect, Watching

HEARTBEAT_SECONDS = 1.0

T = TypeVar("T")


class Launch(TypedDict):
    """A program to start. Paths are the device's."""

    executable: str
    args: list[str]
    env: dict[str, str]
    cwd: str
    stdin: str
    stdout: str
    stderr: str
    aslr: bool


class RunRequest(TypedDict, total=False):
    """One process to debug: a `launch`, or a `pid` to attach to."""

    port: int
    program: str  # the host's copy of the executable
    launch: Launch
    pid: int
    owned: bool  # the pid is of a program that dbgctl has started, or of a child of that
    fresh: bool  # that process stands at its program's first instruction
    faulted: bool  # that process already stands at its crash
    probes: list[ProbeSpec]
    packs: list[str]  # the user's files
    default_probes: bool
    timeout: float
    prompt: Literal["at-once", "at-a-stop"]
    schedule: Schedule
    watching: Watching
    check_heap: bool  # look for a heap checker in the process
    core: bool  # offer one at a crash or a timeout


class ExperimentResult(TypedDict, total=False):
    """What a run's experiments learnt, for choosing the next run."""

    race_sites: list[RaceSite]
    visits: list[Visit]
    held: Held
    unplaced: str  # why the hold's place was not found
    suspects: list[Suspect]
    culprit: Culprit
    obstacles: list[str]


class ModuleSpec(TypedDict):
    """A host file to give lldb, and where the process has it."""

    file: str
    symbol_file: str | None
    start: int
    slide: int


class LoadedModules(TypedDict):
    """The modules that lldb should have now, the names of the others, and the memory map."""

    modules: list[ModuleSpec]
    deferred: list[str]
    maps: str


class CoreFault(TypedDict, total=False):
    """The fault that a core shows."""

    tid: int
    signal: Any  # the fields of a Signal
    context: dict[str, int]  # the registers at the fault, if the thread is in a handler by now
    context_at: int  # where the kernel saved those


class CoreRequest(TypedDict, total=False):
    """What only the driver knows of the process that is to be saved."""

    pid: int
    triple: str
    maps: str
    modules: list[int]  # where each of lldb's starts
    reads: list[tuple[int, int]]  # the address and size of all that the capture looked at
    fault: CoreFault


@dataclass
class StartRun:
    request: RunRequest


class Halt:
    """End the present run."""


@dataclass
class CtrlC:
    time: float  # of day, at which it was pressed at lldb's prompt


@dataclass
class Answer:
    value: Any  # of the type that the last Question names


class Alive:
    """The driver's heartbeat."""


@dataclass
class Armed:
    pid: int


@dataclass
class Checkpoint:
    report: Report  # so far
    runtimes: dict[str, list[str]]  # by library


@dataclass
class Done(Checkpoint):
    result: ExperimentResult


@dataclass
class Refused:
    reason: str  # why lldb could not launch or attach


@dataclass
class Failed:
    trace: str  # of a bug in the driver


@dataclass
class BadPack:
    message: str  # why lldb's own Python cannot load it


class Question(Generic[T]):
    """A message after which the driver waits for an Answer of type T. Bytes travel as Latin-1."""

    def answer(self, value: T) -> Answer:
        """Return the message that answers it."""
        return Answer(value)


class Expected(Question[list[ModuleSpec]]):
    """Which modules will the process need from its start?"""


@dataclass
class Libraries(Question[LoadedModules]):
    pid: int
    maps: str  # empty if the supervisor is to read them


@dataclass
class Covering(Question[list[ModuleSpec]]):
    addresses: list[int]


@dataclass
class Read(Question["str | None"]):
    path: str


@dataclass
class Size(Question["int | None"]):
    path: str


@dataclass
class Prompt(Question[None]):
    """May lldb take the terminal? The run then sends no Done."""

    result: ExperimentResult


@dataclass
class SaveCore(Question[None]):
    """Save the process if its run is to be shown. It stands still until the answer."""

    report: Report
    request: CoreRequest


AnyQuestion = Union[Expected, Libraries, Covering, Read, Size, Prompt]
ToSupervisor = Union[Armed, Checkpoint, Done, Refused, Failed, BadPack, SaveCore, AnyQuestion]
ToDriver = Union[StartRun, Halt, CtrlC, Answer]

_KINDS = {kind.__name__: kind for kind in get_args(Union[ToSupervisor, ToDriver, Alive])}


def encode(message: ToSupervisor | ToDriver | Alive | Question[T]) -> bytes:
    """Return a message as a line."""
    return json.dumps([type(message).__name__, vars(message)]).encode() + b"\n"


def decode(line: bytes) -> Any:
    """Return the message in a line. Raises KeyError for an unknown kind."""
    kind, fields = json.loads(line)
    return _KINDS[kind](**fields)
