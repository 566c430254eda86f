"""A process that hangs: what each thread waits for, and whether that is a deadlock."""

import contextlib
import subprocess

import pytest

from lldbscripts.diagnosis.finish import finish_report
from lldbscripts.report.model import new_report
from lldbscripts.report.text import render_text, render_threads
from tests.lab.bionic import real
from tests.lab.program import Program
from tests.lab.tools import CHECKOUT, wait_for
from tests.report.schema import validate

SOURCE = "hangs/waits.cpp"
FOLDER = "/data/local/tmp/hangs"
ALL_ASLEEP = "cat {log}; grep -h State: /proc/{pid}/task/*/status | sort -u"
IMPORT = f"command script import {CHECKOUT / 'lldbscripts'}"


def await_hang(shell, pid, log):
    asked = ALL_ASLEEP.format(pid=pid, log=log)
    wait_for(lambda: shell(asked) == "waiting\nState:\tS (sleeping)\n", "the threads to block")


@contextlib.contextmanager
def hung_here(program, mode, log):
    with log.open("w") as out, subprocess.Popen([program, mode], stdout=out) as process:
        try:
            await_hang(lambda line: subprocess.getoutput(line) + "\n", process.pid, log)
            yield process.pid
        finally:
            process.kill()


@contextlib.contextmanager
def hung_on(phone, program, mode):
    pid = phone.spawn(Program(program, (mode,)).install(phone, FOLDER), cwd=FOLDER, log="log")
    try:
        await_hang(phone.shell, pid, f"{FOLDER}/log")
        yield pid
    finally:
        phone.shell(f"kill -9 {pid}")


def look(dbgctl, pid, device):
    result = dbgctl("attach", "--pid", pid, "--batch", "--timeout", 0.1, device=device)
    assert result.status == 0, result
    validate(result.report)
    return result


def verdicts(report):
    return [(each["kind"], each["confidence"], len(each["stacks"])) for each in report["findings"]]


def assert_healthy(result):
    waits = [each["wait"] for each in result.report["threads"]]
    kinds = sorted((each["kind"], "owner" in each) for each in waits if each["kind"] != "call")
    assert kinds == [*[("condition", False)] * 3, ("join", True), *[("mutex", True)] * 2], result
    assert result.report["findings"] == []
    for wanted in ("Every thread is blocked", "3 threads: ", "await_work", "hold_and_sleep"):
        assert wanted in result.stdout


@pytest.mark.slow
@pytest.mark.parametrize(
    ("mode", "threads", "flags"),
    [("ring", 5, "-g -O2"), ("ring", 5, "-static -s"), ("self", 1, "-g -O0")],
)
def test_a_cycle(dbgctl, build, tmp_path, mode, threads, flags):
    with hung_here(build(SOURCE, flags=flags), mode, tmp_path / "log") as pid:
        result = look(dbgctl, pid, "local")
    assert verdicts(result.report) == [("deadlock", "proven", threads)], result
    assert "-g" not in flags or "waits in main (waits.cpp:" in result.stdout


@pytest.mark.slow
def test_waits_that_can_end_are_no_deadlock(dbgctl, build, tmp_path):
    with hung_here(build(SOURCE), "healthy", tmp_path / "log") as pid:
        assert_healthy(look(dbgctl, pid, "local"))


@pytest.mark.slow
def test_at_the_prompt(lldb, build, tmp_path):
    with hung_here(build(SOURCE), "plain", tmp_path / "log") as pid:
        result = lldb([IMPORT, f"process attach --pid {pid}", "dbg threads", "dbg crash"])
    assert result.stdout.count("Finding: deadlock (proven)") == 2, result
    assert "waits in take_plain (waits.cpp:" in result.stdout
    assert "for the mutex pool_lock at" in result.stdout


@pytest.mark.parametrize("arch", [pytest.param("arm64", marks=pytest.mark.bionic), "arm"])
def test_on_the_phone(dbgctl, phone, build, arch):
    program = build(SOURCE, arch, "-g -O2")
    with hung_on(phone, program, "ring") as pid:
        result = look(dbgctl, pid, phone)
    assert verdicts(result.report) == [("deadlock", "proven", 5)], result
    with hung_on(phone, program, "healthy") as pid:
        assert_healthy(look(dbgctl, pid, phone))


@pytest.mark.bionic
def test_a_plain_mutex_has_an_owner_only_in_glibc(dbgctl, phone, build):
    with hung_on(phone, build(SOURCE, "arm64"), "plain") as pid:
        result = look(dbgctl, pid, phone)
    expected = ("possible", 1) if real.system() else ("proven", 2)
    assert verdicts(result.report) == [("deadlock", *expected)], result


MUTEX, IDLE = {"kind": "mutex"}, {"kind": "condition"}


@pytest.mark.parametrize(
    ("waits", "confidence", "said"),
    [
        ([MUTEX, MUTEX, IDLE], "possible", "the owners are unknown"),
        ([MUTEX, MUTEX, {"kind": "call"}], None, "Every thread is blocked. The owners are unknown"),
        ([MUTEX, None], None, "Running: 2."),
        ([IDLE, {"kind": "join", "owner": 1}], None, "Every thread is blocked with no timeout"),
        ([{**MUTEX, "owner": 1}, None], "possible", "a mutex that it holds itself"),
        ([{**MUTEX, "owner": 9}], None, "held by thread 9, which has ended"),
    ],
)
def test_what_is_said_when_there_is_no_proof(waits, confidence, said):
    threads = [
        {"tid": tid, "frames": [], **({"wait": wait} if wait else {})}
        for tid, wait in enumerate(waits, 1)
    ]
    report = {**new_report("live", "timeout"), "threads": threads}
    finish_report(report, [])
    assert [each["confidence"] for each in report["findings"]] == [confidence] * bool(confidence)
    assert said in " ".join(render_text(report).split())


def test_the_crashed_thread_is_not_called_running():
    threads = [{"tid": 1, "frames": [], "wait": IDLE}, *({"tid": n, "frames": []} for n in (2, 3))]
    report = {**new_report("core", "crashed"), "threads": threads, "crashes": [{"tid": 3}]}
    assert "Crashed: 3. Running: 2. The other threads are blocked." in render_threads(report)
