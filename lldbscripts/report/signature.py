"""Tells which crashes are the same crash, whether caught live or pasted as text.

No one field is in every form: lldb's text has names and no offsets, and a stripped library's
tombstone has offsets and no names. A signature takes a frame's name where there is a sound one,
which also survives a rebuild, and its module and offset otherwise. Grouping then joins a crash
that lacks names to one that has them, through the offsets that they share.
"""

from __future__ import annotations

import hashlib
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from .blame import Site, below_handler, blamed_sites, own_sites, physical_sites, top_is_unknown
from .model import Crash, Group
from .names import shown_name
from .safe import number

_FRAMES = 3
_BLIND_ABORT_FRAMES = 8  # with no names, the abort machinery cannot be told from its caller
_PLACE_FRAMES = 12
_RECURSION = 8
_NUMBERS = re.compile(r"0x[0-9a-fA-F]+|\d+")


@dataclass(frozen=True)
class _Identity:
    signature: str
    named: int
    seeks: tuple[str, ...]  # other keys under which this crash may already be known
    offers: tuple[str, ...]


def signature(crash: Crash) -> str:
    """Return 12 hex digits that stay the same for one crash across runs, devices and tools."""
    return _identify(crash).signature


def crash_title(crash: Crash) -> str:
    """Return a crash in a few words, such as `SIGSEGV in Model::run (libmodel.so)`."""
    signal = crash.get("signal", "crash")
    frames = crash.get("frames", [])
    physical = physical_sites(frames)
    sites = blamed_sites(physical) or _telling(physical)
    if not sites:
        return f"{signal} in {crash['process']}" if "process" in crash else signal
    site = sites[0]
    module = frames[site.index].get("module", "")
    start = f"{signal} {'under' if top_is_unknown(frames) else 'in'}"
    if site.name:
        frame = frames[site.index]
        symbol = shown_name(frame.get("demangled") or frame["function"]).partition(site.name)[2]
        return f"{start} {_token(site)}{symbol}" + (f" ({module})" if module else "")
    offset = frames[site.index].get("module_offset")
    return f"{start} {module}" + (f"+{offset}" if offset else "")


def group_crashes(crashes: list[Crash]) -> list[Group]:
    """Set each crash's `signature`. Return the distinct crashes, most frequent first."""
    identities = [_identify(crash) for crash in crashes]
    known: dict[str, str] = {}
    members: dict[str, list[int]] = {}
    best_named_first = sorted(
        range(len(crashes)),
        key=lambda i: (-identities[i].named, -len(identities[i].offers), identities[i].signature),
    )
    for index in best_named_first:
        identity = identities[index]
        keys = (identity.signature, *identity.seeks)
        shared = next((known[key] for key in keys if key in known), identity.signature)
        for key in (identity.signature, *identity.offers):
            known.setdefault(key, shared)
        crashes[index]["signature"] = shared
        members.setdefault(shared, []).append(index)
    ordered = sorted(members.items(), key=lambda item: (-len(item[1]), min(item[1])))
    return [
        Group(signature=key, title=crash_title(crashes[at[0]]), count=len(at), crashes=sorted(at))
        for key, at in ordered
    ]


def _identify(crash: Crash) -> _Identity:
    sites = physical_sites(crash.get("frames", []))
    signal = _first_signal(crash, sites)
    telling = _telling(sites)
    if not telling:
        return _Identity(_digest(signal, _stackless(crash)), 0, (), ())
    blind = signal == "SIGABRT" and not telling[0].name
    tokens = _summarize([_token(s) for s in telling], _BLIND_ABORT_FRAMES if blind else _FRAMES)
    # These are chosen by module alone, so that the choice does not depend on having names.
    placed = [s for s in sites if s.module and not s.in_system_module][:_PLACE_FRAMES]
    pages = _digest(signal, map(_page, placed))
    seeks: tuple[str, ...] = ()
    offers: tuple[str, ...] = ()
    if placed and all(site.offset is not None for site in placed):
        seeks = (_digest(signal, map(_place, placed)),)
        if all(site.build_id for site in placed):  # the same library may be called base.apk
            seeks += (_digest(signal, (f"{s.build_id}+{s.offset}" for s in placed)),)
        offers = (*seeks, pages)
    elif placed and all(site.page_offset is not None for site in placed):
        seeks = (pages,)
    named = sum(bool(site.name) for site in telling[:_FRAMES])
    return _Identity(_digest(signal, tokens), named, seeks, offers)


def _telling(sites: list[Site]) -> list[Site]:
    return own_sites(sites) or [s for s in sites if (s.name or s.module) and not s.aborts]


def _first_signal(crash: Crash, sites: list[Site]) -> str:
    """Return the signal that began the crash, or the likeliest where the text does not say."""
    interrupted = below_handler(sites)
    signal = crash.get("signal")
    handler_aborted = signal == "SIGABRT" and len(interrupted) < len(sites)
    if signal and not handler_aborted:
        return signal
    sanitizer = re.search(r"asan|sanitizer", crash.get("shape", ""), re.IGNORECASE)
    return "SIGABRT" if sanitizer or any(site.aborts for site in interrupted) else "SIGSEGV"


def _summarize(tokens: list[str], depth: int) -> list[str]:
    counts = Counter(tokens)
    cycle = sorted(token for token, count in counts.items() if count >= _RECURSION)
    # An overflow strikes anywhere in its cycle, or in a leaf that the cycle calls.
    if cycle and len(counts) - len(cycle) <= _FRAMES and tokens[-1] in cycle:
        return cycle
    return list(counts)[:depth]


def _token(site: Site) -> str:
    if site.name:  # reporters and some tools drop the outer namespaces, and the module
        return "::".join(site.name.split("::")[-2:])
    return _page(site) if site.offset is None else _place(site)


def _place(site: Site) -> str:
    return f"{site.module}+{site.offset}"


def _page(site: Site) -> str:
    return f"{site.module}@{site.page_offset}"


def _stackless(crash: Crash) -> list[str]:
    address = number(crash.get("fault_address"))
    return [
        crash.get("process", "").rpartition("/")[2][-15:],  # libc logs only a name's end
        hex(address) if address is not None and address < 0x1000 else "",
        _NUMBERS.sub("", crash.get("abort_message", "").partition("\n")[0]),
    ]


def _digest(signal: str, tokens: Iterable[str]) -> str:
    text = "\n".join([signal, *tokens])
    return hashlib.sha256(text.encode("utf-8", "backslashreplace")).hexdigest()[:12]
