"""Which frames of a stack are the program's own, as opposed to the machinery of dying."""

from __future__ import annotations

import re
from dataclasses import dataclass

from .model import Frame
from .names import short_name
from .safe import number

_DEPTH = 64
_SYSTEM_MODULE = re.compile(
    r"(?:lib(?:c|m|dl|pthread|gcc_s|unwind|stdc\+\+|c\+\+(?:abi|_shared)?|artd?|sigchain|base|log"
    r"|(?:hw)?asan|[tl]san|ubsan|clang_rt.*)|ld-.*|linker(?:64)?|app_process\d*|linux-vdso"
    r"|(?:lib)?jvm(?:\.dylib|\.dll)?|\[.*|memfd:.*|.*\.(?:oat|odex|vdex|dex|jar|art))"
)
_TRAMPOLINE = re.compile(r"__kernel_rt_sigreturn|__restore(?:_rt)?|_sigtramp|__vdso_rt_sigreturn")
# Signatures rest on this list, so it is fixed: it does not change with the packs that are loaded.
_ABORT = re.compile(
    r"(?:__GI_+)?(?:abort|__assert\w*)|abort_message|__cxa_(?:re)?throw|__cxa_pure_virtual"
    r"|__clang_call_terminate|std::(?:\w+::)?(?:_*terminate|rethrow_exception|__throw_\w+)"
    r"|__stack_chk_fail|__fortify_fatal|__android_log_assert|__(?:hw|a|t|ub)?a?san_(?:report|handle)\w*"
    r"|(?:\w+::)*(?:et_pal_abort|pal_abort|runtime_abort|ggml_abort)|rust_panic|core::panicking::\w+"
)
# llama.rn and whisper.rn put a prefix on ggml's names. Signatures keep these; blame skips them.
_RENAMED_ABORTS = ("lm_ggml_abort", "wsp_ggml_abort")
_LIBRARY = re.compile(
    r"std::.*|__.*|_int_\w+|scudo::.*|art_\w+|raise|gsignal|tgkill|pthread_kill|malloc_printerr"
    r"|mem(?:cpy|move|set|cmp|chr)|str(?:n?len|n?cmp|n?cpy|chr)|[cm]alloc|realloc|c?free|operator"
)
_ENTRY = re.compile(
    r"__libc_(?:init|start\w*)|_start(?:_main)?|__pthread_start|_*start_thread|art_quick_\w+"
)


@dataclass(frozen=True)
class Site:
    """A frame that really is on the stack, cut down to what tools agree on."""

    index: int  # into the crash's frames
    name: str  # qualified; "" when unknown or doubtful
    module: str  # less `.so` and its version
    build_id: str
    offset: int | None
    page_offset: int | None  # ASLR moves whole pages, so an absolute pc gives this much

    @property
    def aborts(self) -> bool:
        """Whether this function's job is to end the process."""
        return bool(_ABORT.fullmatch(self.name))

    @property
    def in_system_module(self) -> bool:
        """Whether this is in libc, the C++ or Java runtime, or a sanitizer."""
        return bool(_SYSTEM_MODULE.fullmatch(self.module))


def physical_sites(frames: list[Frame]) -> list[Site]:
    """Return the top of a stack without the inlined calls, which only some tools can see."""
    sites: list[Site] = []
    for index, frame in enumerate(frames):
        if len(sites) == _DEPTH:
            break
        if not _is_inlined(frame, frames[index + 1 : index + 2]):
            sites.append(_site(index, frame, caller=bool(sites)))
    return sites


def below_handler(sites: list[Site]) -> list[Site]:
    """Return what a signal handler interrupted, or all of `sites` when no handler ran."""
    marks = [i for i, site in enumerate(sites) if _TRAMPOLINE.fullmatch(site.name)]
    return (sites[marks[-1] + 1 :] or sites) if marks else sites


def above_handler(frames: list[Frame]) -> list[Frame]:
    """Return the frames of the innermost signal handler, or all when no handler ran."""
    marks = (site.index for site in physical_sites(frames) if _TRAMPOLINE.fullmatch(site.name))
    return frames[: next(marks, None)]


def own_sites(sites: list[Site]) -> list[Site]:
    """Return the program's frames between the abort machinery and the thread's entry."""
    sites = below_handler(sites)
    start = max((i + 1 for i, site in enumerate(sites) if site.aborts), default=0)
    own: list[Site] = []
    for site in sites[start:]:
        if own and _ENTRY.fullmatch(site.name):
            break
        known = site.name or site.module
        if known and not site.in_system_module and not _LIBRARY.fullmatch(site.name):
            own.append(site)
    return own


def blamed_sites(sites: list[Site]) -> list[Site]:
    """Return the program's frames that can be at fault: those below any renamed abort function."""
    own = own_sites(sites)
    start = max((i + 1 for i, site in enumerate(own) if site.name in _RENAMED_ABORTS), default=0)
    return own[start:]


def missing_frames(frames: list[Frame]) -> int:
    """Return how many frames a pasted stack lacks at its top."""
    return frames[0].get("number", 0) if frames else 0


def top_is_unknown(frames: list[Frame]) -> bool:
    """Return whether the code that failed may be among the missing frames."""
    return bool(missing_frames(frames)) and not any(
        site.aborts or site.name in _RENAMED_ABORTS for site in physical_sites(frames)
    )


def first_own_frame(frames: list[Frame]) -> int:
    """Return the index of the frame that a reader should look at first."""
    sites = physical_sites(frames)
    own = blamed_sites(sites)
    if not own:
        return 0
    # The calls inlined into that frame stand between it and the physical frame above.
    return max((site.index + 1 for site in sites if site.index < own[0].index), default=0)


def _is_inlined(frame: Frame, following: list[Frame]) -> bool:
    function = frame.get("function", "")
    if frame.get("inlined") or "[inlined]" in function or "[artificial]" in function:
        return True
    # Sanitizers print an inlined call as a frame with its caller's pc, and no other mark.
    return any(
        "pc" in frame and frame["pc"] == below.get("pc") and function != below.get("function", "")
        for below in following
    )


def _site(index: int, frame: Frame, caller: bool) -> Site:
    function = frame.get("demangled") or frame.get("function", "")
    if "signal handler called" in function:  # gdb's name for the trampoline
        function = "__restore_rt"
    offset, pc = number(frame.get("module_offset")), number(frame.get("pc"))
    # Tools step back from a return address by 1 or by 4 bytes; rounding makes those the same.
    if offset is not None and caller:
        offset &= ~3
    if pc is not None and caller:
        pc = (pc - 1) & ~3
    place = pc if offset is None else offset
    return Site(
        index=index,
        name="" if "doubt" in frame else short_name(function),
        module=re.sub(r"(?:-[\d.]+)?\.so(?:\.\d+)*$", "", frame.get("module", "")[-255:]),
        build_id=frame.get("build_id", ""),
        offset=offset,
        page_offset=None if place is None else place & 0xFFF,
    )
