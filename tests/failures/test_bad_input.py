"""Bad input gets its cause, its remedy and its exit status, and leaves nothing running."""

import subprocess

import pytest

from tests.lab.adb import AdbServer
from tests.lab.compiler import HOST

pytestmark = pytest.mark.slow


def assert_refused(scene, command, status, *words):
    result = command.finish()
    assert result.status == status, result
    message = result.stderr[result.stderr.index("error: ") :]
    assert all(word in message for word in words), result
    assert "\n  " in message, "no remedy"
    scene.assert_nothing_left()


def test_an_unknown_key(scene, misbehave):
    (scene.folder / "s.toml").write_text(f"[program]\npath = '{misbehave}'\nargz = []\n")
    assert_refused(scene, scene.launch("s.toml"), 2, "argz", "args")
    assert not scene.out.exists()


def test_a_missing_file(scene, misbehave):
    assert_refused(scene, scene.launch("--file", "model.pte", "--", misbehave), 2, "model.pte")


def test_a_program_for_another_cpu(scene, build):
    foreign = build("failures/misbehave.c", arch="arm" if HOST == "amd64" else "amd64")
    assert_refused(scene, scene.launch("--", foreign), 2, "is built for")
    assert not scene.out.exists()


def test_a_program_that_is_cut_short(scene, misbehave):
    (scene.folder / "half").write_bytes(misbehave.read_bytes()[:200])
    result = scene.launch("--", "./half").finish()
    assert result.status in (2, 125), result
    assert "half" in result.stderr.partition("error: ")[2]
    scene.assert_nothing_left()


def test_no_such_process(scene):
    assert_refused(scene, scene.attach(4_194_303), 2, "no such process")
    assert not scene.out.exists()


def test_a_process_that_is_already_traced(scene, start_subject):
    subject = start_subject()
    first = scene.attached(subject.pid)

    result = scene.run("attach", "--batch", "--pid", subject.pid)

    assert result.status == 125, result
    assert "already traced by another dbgctl" in result.stderr
    first.process.terminate()
    assert first.finish().status == 130
    scene.assert_nothing_left()
    subject.assert_unharmed()


@pytest.mark.parametrize("option", ["--lldb", "--lldb-server"])
def test_no_such_tool(scene, misbehave, option):
    assert_refused(scene, scene.launch(option, "no-such-tool", "--", misbehave), 125, "no-such")


def test_no_device(scene, misbehave):
    with AdbServer() as server:
        command = scene.launch("--", misbehave, device=None, env=server.env)
        assert_refused(scene, command, 125, "no device")


def test_two_devices(scene, misbehave, phone):
    with phone.rooted() as second:
        command = scene.launch("--", misbehave, device=phone, env={"ANDROID_SERIAL": None})
        assert_refused(scene, command, 2, phone.serial, second, "--device")


def link(folder, output, source, *flags):
    subprocess.run(
        ["cc", "-x", "c", "-", "-o", output, *flags], input=source.encode(), cwd=folder, check=True
    )


@pytest.mark.parametrize("lacking", ["library", "symbol", "symbol-at-once", "interpreter"])
def test_a_program_that_cannot_be_linked(scene, lacking):
    library = ("-shared", "-fPIC")
    flags = {
        "symbol-at-once": ["-Wl,-z,now"],
        "interpreter": ["-Wl,--dynamic-linker=/system/bin/linker64"],
    }.get(lacking, [])
    link(scene.folder, "libneeded.so", "int needed(void) { return 0; }", *library)
    main = "int needed(void); int main(void) { return needed(); }"
    link(scene.folder, "runner", main, "-L.", "-lneeded", *flags)
    link(scene.folder, "libneeded.so", "int another(void) { return 0; }", *library)
    files = [] if lacking == "library" else ["--file", "libneeded.so"]

    command = scene.launch(*files, "--", "./runner")

    cause = {"library": "libneeded.so", "interpreter": "linker"}.get(lacking, "undefined symbol")
    assert_refused(scene, command, 125, "runner", cause)
