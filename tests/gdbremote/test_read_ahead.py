"""What the relay does to save round trips gives lldb the same answers."""

import json

import pytest

from remote.gdbremote.cache import ReplyCache
from remote.gdbremote.quirks import with_one_stopped_thread

TOPS = [0x10000 * number for number in range(1, 7)]
REGISTERS = b'l<reg name="lr" regnum="30" generic="ra" /><reg name="sp" regnum="31" generic="sp" />'
AWKWARD = b"}\x03}\x04}]}\x0a" + bytes(0x200 - 4)  # a line that starts with `#$}*`, as it is sent


def at_a_stop():
    cache = ReplyCache(hide_libraries=True)
    cache.record(b"qXfer:features:read:target.xml:0,fff", REGISTERS)
    pointers = [(top + 0x48).to_bytes(8, "little").hex() for top in TOPS]
    threads = [{"registers": {"30": "ff" * 8, "31": sp}, "tid": 1} for sp in pointers]
    cache.record(b"jThreadsInfo", json.dumps(threads, separators=(",", ":")).encode())
    return cache


def test_the_fourth_stack_brings_them_all_and_the_fourth_deep_one_brings_more():
    cache = at_a_stop()
    prefetched = [cache.prefetch(b"x%x,200" % top) for top in (TOPS[0], 0x400, *TOPS)]
    assert prefetched == [[]] * 5 + [[b"x%x,400" % top for top in TOPS], [], []]

    deep = [top + 0x400 for top in TOPS]
    prefetched = [cache.prefetch(b"x%x,200" % line) for line in deep]
    assert prefetched == [[]] * 3 + [[b"x%x,c00" % line for line in deep], [], []]
    assert not any(cache.prefetch(b"x%x,200" % (top + 0x1000)) for top in TOPS)


@pytest.mark.parametrize(
    ("request_made", "kept"),
    [
        (b"vCont;S0b:1", [2]),
        (b"vCont;s:2", [1]),
        (b"P1f=00;thread:1;", [2]),
        (b"vCont;s:1;c", []),
        (b"vCont;c", []),
    ],
)
def test_a_step_of_one_thread_leaves_the_registers_of_the_others(request_made, kept):
    cache = at_a_stop()
    for tid in (1, 2):
        cache.record(b"p0;thread:%x;" % tid, b"07")
    cache.record(request_made, b"OK")

    assert [tid for tid in (1, 2) if cache.answer(b"p0;thread:%x;" % tid)] == kept


def test_whole_lines_are_served_until_the_process_may_have_changed():
    cache = at_a_stop()
    cache.record(b"x10000,c00", bytes(0x200) + AWKWARD + b"cut short")
    cache.record(b"x20000,400", b"E08")

    answers = [cache.answer(b"x%x,200" % line) for line in (0x10200, 0x10400, 0x20000)]
    assert answers == [AWKWARD, None, None]
    cache.record(b"M10200,1:00", b"OK")
    assert cache.answer(b"x10200,200") is None


def test_a_hit_reads_the_stack_and_lists_the_threads_in_one_batch():
    cache = at_a_stop()
    cache.record(b"vCont;c", b"T05thread:1;reason:breakpoint;")
    assert cache.prefetch(b"x10000,200") == [b"x10000,400", b"jThreadsInfo"]

    cache.record(b"x10000,400", b"E08")
    assert cache.prefetch(b"x10000,200") == []
    cache.record(b"vCont;s:1", b"T05thread:1;reason:trace;")
    assert cache.prefetch(b"x10000,200") == []


def test_the_opening_answers_hold_until_the_server_is_asked_more():
    cache = ReplyCache(hide_libraries=True)
    for question in cache.prefetch(b"QThreadSuffixSupported"):
        cache.record(question, b"E44" if question.startswith(b"qP") else b"")

    assert [cache.answer(b"qProcessInfo") for _ in range(2)] == [b"E44", None]
    assert cache.answer(b"qVAttachOrWaitSupported") == b""
    cache.record(b"vAttach;a", b"T13")
    assert cache.answer(b"qfThreadInfo") is None
    assert cache.prefetch(b"QThreadSuffixSupported") == []


def test_an_attach_keeps_the_reasons_that_are_not_its_own():
    def reply(*threads):
        listed = [{"signal": signal, "tid": tid} for tid, signal in threads]
        text = json.dumps(listed, separators=(",", ":")).encode().hex().encode()
        return b"T13thread:pa.a;jstopinfo:%s;reason:signal;" % text

    assert with_one_stopped_thread(reply((10, 19), (11, 19), (12, 11))) == reply((10, 19), (12, 11))


def test_the_server_is_spared_the_memory_map_only_during_an_attach():
    cache, question = ReplyCache(hide_libraries=True), b"qMemoryRegionInfo:1000"

    cache.record(b"vAttach;a", b"T13")
    assert cache.answer(question) == b"E01"
    cache.record(b"jThreadsInfo", b"[]")
    assert cache.answer(question) is None
