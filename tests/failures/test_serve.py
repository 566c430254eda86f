"""`serve` with a plain lldb: however that ends, the process on the phone runs on."""

import os
import signal

import pexpect
import pytest

from tests.failures.on_phone import PhoneSubject, assert_phone_is_clear
from tests.failures.scene import PATIENCE
from tests.lab.commands import lldb_under_test

pytestmark = pytest.mark.phone


@pytest.fixture
def subject(own_phone, build):
    return PhoneSubject(own_phone, build("failures/subject.c", arch="arm64"), "steady")


@pytest.mark.parametrize("end", ["quit", "kill", "lldb-dies", "ctrl-c"])
def test_the_process_runs_on(scene, own_phone, subject, end):
    serve = scene.start("serve", "--pid", subject.pid, device=own_phone)
    commands = serve.wait_for("command script import").splitlines()
    assert [address for address, _ in scene.family.listening()] == ["127.0.0.1"]
    commands += ["breakpoint set --name step", "continue"]
    options = [word for command in commands for word in ("--one-line", command)]
    lldb = pexpect.spawn(
        lldb_under_test(), ["--no-lldbinit", *options], timeout=PATIENCE, encoding="utf-8"
    )
    with lldb:
        lldb.expect(r"stop reason = \S*breakpoint")

        if end == "lldb-dies":
            lldb.kill(signal.SIGKILL)
        elif end == "ctrl-c":
            os.killpg(serve.pid, signal.SIGINT)
        else:
            lldb.sendline("settings set auto-confirm true")
            lldb.sendline(end)

        result = serve.finish()
    assert result.status == (130 if end == "ctrl-c" else 0), result
    scene.assert_nothing_left()
    assert_phone_is_clear(own_phone)
    subject.assert_unharmed()


def test_a_process_that_no_lldb_came_for_is_never_touched(scene, start_subject):
    subject = start_subject()
    serve = scene.start("serve", "--pid", subject.pid)
    serve.wait_for("gdb-remote")
    assert subject.tracer == 0

    serve.process.terminate()

    assert serve.finish().status == 130
    scene.assert_nothing_left()
    subject.assert_unharmed()
