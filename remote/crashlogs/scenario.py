"""A scenario that aims a live run at a crash known only from its report."""

from __future__ import annotations

import re
from pathlib import Path, PurePosixPath

from lldbscripts.diagnosis.context import app_process, is_app
from lldbscripts.diagnosis.finish import fullest
from lldbscripts.protocol.probe_spec import ProbeSpec, SpecError, parse_place
from lldbscripts.report.blame import Site, blamed_sites, physical_sites
from lldbscripts.report.model import Crash, Frame, Report
from remote.plan import App, Plan, Program, Step
from remote.scenario_text import scenario_text

_PROBES = 3
_ENOUGH_FRAMES = 3
_UNKNOWN_PACKAGE = "com.example.app"
_UNKNOWN_PROGRAM = PurePosixPath("/data/local/tmp/PROGRAM")

_MAKE_DEBUGGABLE = """\
Without root, only a debuggable app can be debugged. To keep the release build's native code,
add a build type to app/build.gradle.kts, and install it with ./gradlew installProbe:
  create("probe") {
      initWith(getByName("release"))
      isDebuggable = true
      matchingFallbacks += "release"
      signingConfig = signingConfigs.getByName("debug")
      externalNativeBuild.cmake.arguments += "-DCMAKE_BUILD_TYPE=RelWithDebInfo"
  }
With only an APK, set android:debuggable="true" in its manifest (apktool), and sign it again."""


def aimed_scenario(
    report: Report, symbols: tuple[Path, ...], packs: tuple[Path, ...] = ()
) -> tuple[str, bool]:
    """Return a scenario for the report's most frequent crash, and whether it runs an app."""
    group = report["groups"][0]
    crash = report["crashes"][fullest(group["crashes"], report["crashes"])]
    subject, remark = _subject(crash)
    probes = _probes(crash)
    comment = [f"Aimed at {group['title']}, signature {group['signature']}.", remark]
    if any("+0x" in probe["at"] for probe in probes):
        comment.append("A probe at an offset holds only for the very build that crashed.")
    if isinstance(subject, App):
        comment += ["", _MAKE_DEBUGGABLE]
    plan = Plan(subject, symbols=symbols, probes=probes, packs=packs)
    return scenario_text(plan, "\n".join(comment)), isinstance(subject, App)


def _subject(crash: Crash) -> tuple[App | Program, str]:
    """Return what to run, and what the user has to check about it."""
    process = crash.get("process", "")
    paths = [frame.get("module_path", "") for frame in crash["frames"]]
    steps = (Step("manual", "Do in the app what led to the crash"),)
    if name := app_process(crash):
        package, colon, _ = name.partition(":")
        app = App(package, process=name if colon else None, steps=steps)
        if name != process:
            return app, "The package is taken from elsewhere in the text."
        return app, "Replace the manual step with taps or shell commands to repeat it unattended."
    if program := _program(crash, paths):
        return program, "The program must still be on the device, with its files."
    if is_app(crash):
        hint = f" Its name ends in {process!r}." if process else ""
        remark = f"The report does not name the package: replace {_UNKNOWN_PACKAGE}.{hint}"
        return App(_UNKNOWN_PACKAGE, steps=steps), remark
    remark = "The report does not say where the program is: set device_path, or path to push it."
    name = PurePosixPath(process).name
    path = _UNKNOWN_PROGRAM.with_name(name) if name else _UNKNOWN_PROGRAM
    return Program(device_path=path, args=tuple(crash.get("command", [])[1:])), remark


def _program(crash: Crash, paths: list[str]) -> Program | None:
    process = PurePosixPath(crash.get("process", ""))
    places = [process, *map(PurePosixPath, paths)]
    path = next((p for p in places if p.is_absolute() and p.name and p.name == process.name), None)
    if path is None:
        return None
    return Program(device_path=path, cwd=path.parent, args=tuple(crash.get("command", [])[1:]))


def _probes(crash: Crash) -> tuple[ProbeSpec, ...]:
    sites = blamed_sites(physical_sites(crash["frames"]))
    places = dict.fromkeys(place for site in sites if (place := _place(site, crash)))
    return tuple(ProbeSpec(at=place) for place in list(places)[:_PROBES])


def _place(site: Site, crash: Crash) -> str | None:
    """Return a function's name where it has a sound one, since that survives a rebuild."""
    frame = crash["frames"][site.index]
    if frame.get("module", "").endswith(".apk") and "." in frame.get("function", "."):
        return None  # a Java method, or an offset into a library that has no name here
    place = _function(site.name, frame) if site.name else _instruction(frame, crash, site.index > 0)
    try:
        parse_place(place)
    except SpecError:
        return None
    return place


def _function(name: str, frame: Frame) -> str:
    """Return as much of the name as lldb will match.

    `name` has lost its template arguments and anonymous namespaces, and lldb does not skip those.
    """
    printed = frame.get("demangled") or frame["function"]
    parts = name.split("::")
    endings = ("::".join(parts[start:]) for start in range(len(parts)))
    return next((ending for ending in endings if "::" in printed and ending in printed), name)


def _instruction(frame: Frame, crash: Crash, is_caller: bool) -> str:
    """Return the frame's place, or "" unless an instruction is sure to start there.

    A caller's pc lies inside its call, and a breakpoint inside an instruction would corrupt it.
    Only arm64, whose instructions have one size, tells where the call starts.
    """
    if "module_offset" not in frame or frame["module"].startswith("<"):
        return ""
    offset = int(frame["module_offset"], 16)
    if _is_arm64(crash):
        return f"{frame['module']}+{offset & ~3:#x}"
    is_exact = not is_caller and crash.get("abi", "").startswith("x86") and "signal" in crash
    return f"{frame['module']}+{offset:#x}" if is_exact else ""


def _is_arm64(crash: Crash) -> bool:
    """Android Studio's filter drops the ABI. Only on arm64 are all callers' pcs multiples of 4."""
    if "abi" in crash:
        return crash["abi"] == "arm64"
    frames = crash["frames"]
    if any(re.search(r"arm64|aarch64", frame.get("module_path", "")) for frame in frames):
        return True
    native = [frame for frame in frames if frame.get("module", "").endswith(".so")]
    offsets = [int(frame["module_offset"], 16) for frame in native if "module_offset" in frame]
    return len(offsets) >= _ENOUGH_FRAMES and not any(offset % 4 for offset in offsets)
