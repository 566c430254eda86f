"""Text with no dump in it: a failure, a kill, or a fatal message alone."""

import io
from pathlib import Path

import pytest

from remote.crashlogs import read_paths
from remote.crashlogs.excerpt import MOST_LINES
from remote.crashlogs.triage import triage_report
from remote.symbols.index import SymbolIndex
from tests.report.schema import validate

SKEL = "[ERROR] [Qnn ExecuTorch]: Failed to create device_handle for Backend ID 6, error=14001\n"
JAVA = "FATAL EXCEPTION: main\nProcess: com.example.memo, PID: 7\njava.io.IOException: no file\n"
PYTHON = "Traceback (most recent call last):\nshutil.SameFileError: a and b\n"


def report_of(text):
    reading = read_paths([Path("-")], io.BytesIO(text.encode()))
    report = triage_report(reading, SymbolIndex([]), "it")
    validate(report)
    assert "notes" not in report
    return report


def lmkd(name, adj):
    return f"I/lowmemorykiller( 51): Kill '{name}' (84), uid 1, oom_score_adj {adj} to free 9kB\n"


@pytest.mark.parametrize(
    ("text", "signal", "said"),
    [
        ("Scudo ERROR: corrupted chunk header at address 0x2000", None, "corrupted chunk"),
        (
            "F/app(7): java_vm_ext.cc:5] JNI DETECTED ERROR IN APPLICATION: mid == null\n"
            "F/app(7): java_vm_ext.cc:5]     in call to CallVoidMethod",
            None,
            "mid == null",
        ),
        ("terminate called after throwing an instance of 'Oops'\n  what():  no", None, "Oops"),
        ("a.c:3: GGML_ASSERT(n > 0) failed\nAborted (core dumped)", "SIGABRT", "n > 0"),
        ("run.sh: line 4:  812 Illegal instruction     ./main", "SIGILL", "refused"),
        ("[1]    812 abort      ./main", "SIGABRT", "aborted"),
        ("F/libc(7): exiting due to SIG_DFL handler for signal 7, ucontext 0x7a", "SIGBUS", ""),
        ("CalledProcessError: Command 'x' died with <Signals.SIGILL: 4>.", "SIGILL", "refused"),
        ("-[MTLBuffer check:]:12: failed assertion `length is 0.'", None, "length is 0"),
        ("F0102 03:04:05.678901 77 pool.cc:8] Check failed: size > 0", None, "size > 0"),
        ("loading the model...Segmentation fault", "SIGSEGV", ""),
    ],
)
def test_a_last_line_is_a_crash(text, signal, said):
    report = report_of(text)
    assert [crash.get("signal") for crash in report["crashes"]] == [signal]
    assert said in str(report["findings"][:1])


@pytest.mark.parametrize(
    ("text", "held"),
    [
        ("Download aborted\nAborted the test\nI get a Segmentation fault", ""),
        ("Why do I see Scudo ERROR: corrupted chunk header?", ""),
        (JAVA, "a Java exception"),
        ("E0102 03:04:05.678901 77 pool.cc:8] Check failed: size > 0", ""),
        (PYTHON, "a Python traceback"),
        (PYTHON + "Command 'x' died with <Signals.SIGTERM: 15>.", "a Python traceback"),
        (PYTHON + JAVA, "a Java exception and a Python traceback"),
        (f"Crash type: 'java'\n{JAVA}", "a tombstone of a Java exception"),
        (lmkd("com.example.news", 905) + JAVA, "a Java exception"),
        ("E/ActivityManager( 9): ANR in com.example.memo", "an ANR"),
        ("Crash type: 'anr'\npid: 7, tid: 7, name: main  >>> com.example.memo <<<", "an ANR"),
        ("Direct leak of 8 byte(s) in 1 object(s):\n  #0 0x7a1234 in f a.c:1", "a leak report"),
        ("+++ app leaked block of size 8 at 0x7a\n  #00 pc 1a2b /libx.so (f+4)", "a leak report"),
        ("  24 bytes unreachable at 7a1234\n  #00 pc 1a2b /libx.so (f+4)", "a leak report"),
    ],
)
def test_the_message_says_what_the_text_holds(text, held):
    report = report_of(text)
    assert report["crashes"] == []
    assert report["error"]["message"].partition("it.")[2] == (held and f" It holds {held}.")


@pytest.mark.parametrize(
    ("text", "confidence", "said"),
    [
        (lmkd("com.example.chat", 0) + lmkd("com.example.news", 905), "likely", "example.chat"),
        (lmkd("com.example.news", 905), "possible", "background"),
        ("Out of memory: Killed process 84 (main) total-vm:9kB, anon-rss:8kB", "likely", "main"),
        ("loading\nKilled", "possible", "SIGKILL"),
    ],
)
def test_a_kill(text, confidence, said):
    report = report_of(text)
    first = report["findings"][0]
    assert (report["outcome"], first["kind"]) == ("killed", "out-of-memory")
    assert first["confidence"] == confidence
    assert said in str(first)


def test_a_busy_tag_crowds_out_no_other():
    noise = "".join(f"W/Tag{n % 9}( 9): slow {n}\nI/Tag( 9): fine {n}\n" for n in range(6000))
    lines = report_of("E/ncnn( 7): fopen a.param failed\n" + noise)["output"]["log"].splitlines()
    assert (lines[0], lines[-1]) == ("E ncnn: fopen a.param failed", "W Tag5: slow 5999")
    assert len(lines) <= MOST_LINES
    assert not any("fine" in line for line in lines)


def test_findings_are_printed_and_only_a_kill_exits_with_0(dbgctl):
    failed = dbgctl("triage", "-", input=SKEL)
    assert (failed.status, "ADSP_LIBRARY_PATH" in failed.stdout) == (2, True), failed
    assert "No native crash\n" in failed.stdout
    unknown = dbgctl("triage", "-", "--json", input="all is well\n")
    assert (unknown.status, unknown.report["crashes"]) == (2, []), unknown
    killed = dbgctl("triage", "-", "--scenario", "s.toml", input=lmkd("com.example.chat", 0))
    assert (killed.status, "--package com.example.chat" in killed.stdout) == (0, True), killed


@pytest.mark.parametrize(
    ("line", "kept"),
    [
        ("error reading weights: bad header; is this really a model?", True),
        ("net_load_file: bad header; is this really a model?", True),
        ("INVALID_ARGUMENT: wanted a version, got {", True),
        ("NOT_FOUND: no node in { a b }", True),
        ("error when I load it: is the header bad?", False),
        ("node_options: {", False),
        ("TODO: fix {", False),
    ],
)
def test_an_error_that_ends_like_prose_or_code(line, kept):
    assert (report_of(line)["output"].get("log") == line) == kept


@pytest.mark.parametrize(
    ("line", "kept"),
    [
        ('I get this error: "bad header". Any idea?', 'error: "bad header".'),
        ("It stops. Could it be error: bad header?", None),
        ("Is it error: bad header?", None),
    ],
)
def test_an_error_that_is_stated_before_a_question(line, kept):
    assert report_of(line)["output"].get("log") == kept


@pytest.mark.parametrize("prefix", ["", "I/app(7): "])
@pytest.mark.parametrize("end", ["", "Fatal signal 6 (SIGABRT), code -1 in tid 7 (a)\n"])
def test_the_message_of_a_panic_is_kept(prefix, end):
    said = "called unwrap on Stale { age: 3 }"
    report = report_of(f"{prefix}thread 'main' panicked at a.rs:1:2:\n{prefix}{said}\n{end}")
    log = report["crashes"][0]["log"] if end else report["output"]["log"].split("\n")
    assert log[-1].endswith(said)
