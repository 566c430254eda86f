"""LLVM's OpenMP, which runtimes often carry: its aborts, and who holds a second copy of it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TypedDict

from ..api import (
    CrashContext,
    Finding,
    KnownCause,
    Pack,
    RuleContext,
    Signs,
    aborted,
    by_log_text,
    finding,
    place,
)

_NAME = "openmp"
_VARIABLE = "KMP_DUPLICATE_LIB_OK"
# __kmp_register_library_startup, in openmp/runtime/src/kmp_runtime.cpp, looks for another copy.
_REGISTER = by_log_text("%p-%lx-%s")
_FRAMES = 10


class _Facts(TypedDict, total=False):
    starting: str  # the library whose copy aborted as it registered itself
    others: list[str]


def _inspect(ctx: CrashContext) -> None:
    if ctx.crash.get("signal") != "SIGABRT":
        return
    places = filter(None, (ctx.inferior.module_at(frame.pc) for frame in ctx.stack()[:_FRAMES]))
    for at in places:
        extent = at.library.function_at(at.offset - 1)
        if extent and at.library.literals(_VARIABLE) and extent.start in _REGISTER.find(at.library):
            others = (each for each in ctx.inferior.libraries if each.module != at.library.module)
            ctx.facts(_Facts)["starting"] = at.library.name
            ctx.facts(_Facts)["others"] = [each.name for each in others if each.literals(_VARIABLE)]
            return


def _second_copy(ctx: RuleContext) -> Iterator[Finding]:
    facts = ctx.facts(_NAME, _Facts)
    if not aborted(ctx) or not facts.get("others"):
        return
    second, others = facts["starting"], facts["others"]
    # Where it is inlined, the function that registers has other reasons to abort too.
    sure = ctx.search("OMP: Error #15") or ctx.frames_matching("^__kmp_register_library_startup")
    modules = [each for each in ctx.report.get("modules", []) if each["name"] in (second, *others)]
    outside = (frame for frame in ctx.frames[::-1] if frame.get("module") == second)
    entry = next(map(place, outside), "")
    yield finding(
        "bad-library",
        ctx.seen if sure else "likely",
        f"The process has more than one OpenMP runtime. The one in {second} aborted as it started, "
        f"because the one in {' or '.join(others)} was running.",
        [
            *(f"{each.get('path', each['name'])} holds a copy of OpenMP." for each in modules),
            f"The second was started through {entry}." if entry else "",
        ],
        f"Link them all to one shared libomp.so, or build one without OpenMP. {_VARIABLE}=1 "
        "silences the check, but the copies then compete for the cores.",
    )


CAUSES = (
    KnownCause(
        "openmp-twice",
        "bad-library",
        "Two libraries each carry an OpenMP runtime, and the second one to start aborts.",
        "Link both to one shared libomp.so, or set KMP_DUPLICATE_LIB_OK=1 before either one loads.",
        "https://github.com/Tencent/ncnn/pull/6009",
        [
            Signs(log="OMP: Error #15: Initializing"),
            Signs(frame="^__kmp_(abort_process|fatal)", under="^__kmp_register_library_startup"),
        ],
    ),
    KnownCause(
        "openmp-affinity",
        "abort",
        "OpenMP aborted because a call to get or set a thread's CPU affinity failed, as when "
        "power saving takes a core offline.",
        'Call setenv("KMP_AFFINITY", "disabled", 1) before OpenMP starts, or update the runtime.',
        "https://github.com/android/ndk/issues/1180",
        [
            Signs(
                frame="^__kmp_(abort_process|fatal|debug_assert)",
                under=r"^KMPNativeAffinity|^__kmp_\w*affinity",
            ),
            Signs(log="OMP: System error #22", unless=r"OMP: Error #\d+: Function (?!\S*affinity)"),
            Signs(log=r"OMP: Error #22\b", also=r"OMP: Error #100\b"),
            Signs(log="OMP: Error #13: Assertion failure at kmp_affinity"),
            Signs(
                frame="^__kmp_(abort_process|fatal)",
                under="^__kmp_runtime_initialize",
                confidence="possible",
            ),
        ],
    ),
    KnownCause(
        "openmp-abort",
        "abort",
        "The OpenMP runtime aborted; on Android the usual reasons are a failed affinity call and "
        "a second copy of OpenMP.",
        'Read the "OMP:" lines in logcat. Before OpenMP starts, set KMP_AFFINITY=disabled for the '
        "first reason and KMP_DUPLICATE_LIB_OK=1 for the second.",
        "https://github.com/Tencent/ncnn/pull/6009",
        [
            Signs(frame="^__kmp_(abort_process|fatal|debug_assert)", confidence="possible"),
            Signs(top=r"^libomp(\.so)?$", frame="^abort$", confidence="possible"),
            Signs(message=r"OMP: Error #(13|100)\b", confidence="possible"),
        ],
        broad=True,
    ),
)

PACK = Pack(
    _NAME,
    title="OpenMP",
    hints=("libomp.*", "libiomp5.*"),
    inspect=_inspect,
    rules=(_second_copy,),
    causes=CAUSES,
)
