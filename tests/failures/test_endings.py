"""The debugged process ends, or does not, in every way but a plain crash."""

import signal

import pytest

from tests.failures import stages
from tests.failures.scene import hits

pytestmark = pytest.mark.slow


def test_an_unexpected_status_ends_the_runs(scene, misbehave):
    result = scene.launch("--", misbehave, "exit", 3).finish()

    assert result.status == 125, result
    assert "exited with status 3" in result.stderr
    report = scene.report()
    assert (report["outcome"], report["exit_code"], report["runs"]) == ("exited", 3, 1)
    assert (scene.out / "stderr.txt").read_text() == "giving up\n"


def test_an_expected_status_is_healthy_even_if_a_signal_has_that_number(scene, misbehave):
    (scene.folder / "s.toml").write_text(
        f"[program]\npath = '{misbehave}'\nargs = ['exit', '9']\n[run]\nruns = 2\nexpect_exit = [9]"
    )
    assert scene.launch("s.toml").finish().status == 0
    report = scene.report()
    assert (report["outcome"], report["exit_code"], report["runs"]) == ("exited", 9, 2)


def test_a_timeout_gives_every_threads_stack(scene, misbehave):
    result = scene.launch("--timeout", 3, "--", misbehave, "hang").finish()

    assert result.status == 125, result
    report = scene.report()
    assert (report["outcome"], report["runs"], len(report["threads"])) == ("timeout", 1, 4)
    for thread in report["threads"]:
        assert "wait_forever" in [frame.get("function") for frame in thread["frames"]]


def test_sigkill_is_a_verdict(scene, misbehave):
    assert scene.launch("--", misbehave, "killed").finish().status == 1
    report = scene.report()
    assert (report["outcome"], report["killed_by"]) == ("killed", "SIGKILL")


def test_input_and_setup_reach_the_program_and_its_files_are_pulled_after_a_crash(scene, misbehave):
    (scene.folder / "input").write_bytes(bytes(range(256)))
    (scene.folder / "s.toml").write_text(
        f"[program]\npath = '{misbehave}'\nargs = ['copy']\nstdin = 'input'\n"
        "setup = ['mkdir outputs']\npull = ['outputs']\n"
    )
    assert scene.launch("s.toml").finish().status == 1
    assert scene.report()["outcome"] == "crashed"
    assert (scene.out / "pulled/outputs/copy.txt").read_bytes() == bytes(range(256))


def test_a_stack_of_100000_frames_is_cut_short(scene, misbehave):
    assert scene.launch("--", misbehave, "deep").finish().status == 1
    (crash,) = scene.report()["crashes"]
    assert crash["more_frames"]
    assert [frame["function"] for frame in crash["frames"]] == ["descend"] * 256


@pytest.mark.parametrize("damage", ["garbage", "loop"])
def test_a_corrupt_stack_keeps_its_top(scene, misbehave, damage):
    assert scene.launch("--", misbehave, damage).finish().status == 1
    (crash,) = scene.report()["crashes"]
    assert (crash["fault_address"], crash["frames"][0]["function"]) == ("0x10", "smash")
    assert crash["registers"]


def test_an_attached_process_exits(scene, start_subject):
    subject = start_subject("idle")
    command = stages.running(scene, subject).command

    subject.tell("end")

    assert command.finish().status == 0
    report = scene.report()
    assert (report["outcome"], report["exit_code"], hits(report)) == ("exited", 0, 2)


@pytest.mark.parametrize("stage", [*stages.BEFORE_A_CRASH, stages.capturing])
def test_an_attached_process_is_killed(scene, start_subject, stage):
    subject = start_subject("idle")
    held = stage(scene, subject)

    subject.process.kill()
    held.go_on()

    result = held.command.finish()
    assert subject.process.wait(30) == -signal.SIGKILL
    scene.assert_nothing_left()
    if stage is stages.running:
        assert (result.status, scene.report()["outcome"]) == (1, "killed"), result
    elif stage is stages.capturing:
        assert result.status == 1, result
        assert "SIGSEGV" in str(scene.report())
    else:
        assert result.status in (1, 2, 125), result
        assert any(word in result.output for word in ("SIGKILL", "ended", "zombie", "exiting")), (
            result
        )
        assert "lldb" not in result.stderr.partition("error: ")[2].partition("\n")[0], result
