"""Scripts as the program, child processes, and files that the program will not find."""

import re
import shutil
from itertools import pairwise

import pytest

from tests.failures.scene import hits, read_bundle

pytestmark = pytest.mark.slow

PROBE = ("--probe", "step n=arg1")
LLDB_IS_BUSY = "./runner wait never >up & (until [ -s up ]; do sleep 1; done); rm up"


@pytest.fixture
def script(scene, endings):
    """Return a function that writes a script beside a copy of endings.c, named `runner`."""
    shutil.copy(endings, scene.folder / "runner")

    def write(text):
        file = scene.folder / "run.sh"
        file.write_text(f"#!/bin/sh\n{text}\n")
        file.chmod(0o755)
        return file

    return write


def assert_caught(report, signal="SIGSEGV"):
    (crash,) = report["crashes"]
    assert crash["signal"] == signal
    assert "main" in [frame.get("function") for frame in crash["frames"]]
    assert [value["value"] for value in report["values"] if value["name"] == "n"][-1] == hex(41)


@pytest.mark.parametrize(
    ("text", "signal", "twice"),
    [
        ("./runner status; ./runner fault | tee log; true", "SIGSEGV", False),
        ("exec ./runner abort", "SIGABRT", False),
        ("./runner wait never & sleep 0.2; sh -c 'echo $(./runner abort)'", "SIGABRT", True),
        ("./runner child-faults", "SIGSEGV", True),
    ],
    ids=["in a pipe", "after exec", "beside another", "forked"],
)
def test_a_crash_under_a_script(scene, script, text, signal, twice):
    result = scene.launch(*PROBE, "--", script(text)).finish()

    assert result.status == 1, result
    report = scene.report()
    assert_caught(report, signal)
    assert (report["runs"], "ran twice" in str(report.get("notes"))) == (1, twice)


def test_a_crash_beside_a_process_that_lldb_is_busy_with(scene, script, each_lldb):
    command = script("./runner busy >up & (until [ -s up ]; do sleep 1; done); ./runner abort")

    result = scene.launch(*PROBE, "--", command, env={"DBGCTL_TRACE": "1"}).finish()

    assert result.status == 1, result
    assert_caught(scene.report(), "SIGABRT")
    # Only sometimes is lldb cut off as it asks for the threads, so check that it has no need to.
    packets = re.findall(r"\] [<>] b'(.*)", (scene.out / "lldb.log").read_text())
    after_stops = [then for first, then in pairwise(packets) if first.startswith("T05")]
    assert after_stops
    assert "qfThreadInfo'" not in after_stops


@pytest.mark.parametrize("delay", [0.05, 0.15, 0.3])  # before, and perhaps during, lldb's attach
@pytest.mark.parametrize("then", ["./runner abort", "true"])
def test_a_child_that_is_killed_as_lldb_takes_it(scene, script, delay, then):
    command = script(f"./runner wait never & sleep {delay}; kill -KILL $!; wait; {then}")

    result = scene.launch("--runs", 1, *PROBE, "--", command).finish()

    assert result.status == (then != "true"), result
    assert "error" not in scene.report()
    if result.status:
        assert_caught(scene.report(), "SIGABRT")


@pytest.mark.parametrize("first", [LLDB_IS_BUSY, "true"], ids=["beside another", "alone"])
@pytest.mark.parametrize("delay", [0.02, 0.1, 0.3])
def test_a_child_that_is_killed_at_its_crash(scene, script, first, delay):
    stopped = "(until [ -s said ]; do sleep 0.01; done)"
    command = script(
        f"{first}; rm -f said; ./runner fault >said & {stopped}; sleep {delay}; kill -9 $!"
    )

    result = scene.launch("--runs", 1, "--", command).finish()

    report = scene.report()
    assert "error" not in report, result
    # On a busy machine the kill can come before the fault, or before its stop is judged.
    assert [crash["signal"] for crash in report["crashes"]] == ["SIGSEGV"] * result.status
    assert result.status or "died of SIGKILL" in str(report["notes"])


@pytest.mark.parametrize("handler", ["handler-exits", "handler-raises"])
def test_a_handler_hides_no_crash_beside_another_process(scene, script, handler):
    command = script(f"{LLDB_IS_BUSY}; ./runner recovers; ./runner {handler}; true")

    result = scene.launch("--runs", 1, "--", command).finish()

    assert result.status == 1, result
    (crash,) = scene.report()["crashes"]
    assert (crash["fault_address"], crash["frames"][0]["function"]) == ("0x10", "fault")


def test_children_that_are_killed_amid_handled_faults_have_not_crashed(scene, script):
    start = './runner keeps-recovering & all="$all $!"'
    command = script(f"for _ in 1 2 3; do {start}; done; sleep 1.5; kill -9 $all; wait; true")

    result = scene.launch("--runs", 3, "--", command).finish()

    assert (result.status, scene.report()["crashes"]) == (0, []), result


@pytest.mark.parametrize(("ending", "status"), [("fault", 1), ("handler-exits", 0)])
def test_a_healthy_second_run_replaces_nothing(scene, script, ending, status):
    once = f"[ -e ran ] && how=status || how={ending}; touch ran"
    command = script(f"{LLDB_IS_BUSY}; {once}; ./runner $how; true")

    result = scene.launch("--runs", 1, *PROBE, "--", command).finish()

    assert result.status == status, result
    assert (scene.out / "stdout.txt").read_text() == f"{ending}\n"
    assert "ran a second time" in str(scene.report()["notes"])
    assert "No crash" not in result.stdout


@pytest.mark.parametrize(("ending", "late"), [("fault", False), ("child-faults", True)])
def test_only_a_forked_child_has_objects_from_before(scene, script, ending, late):
    (scene.folder / "pack.py").write_text(
        "from dbgctl_api import *\n"
        "PACK = Pack('a', objects=[ObjectType('thing', destroy=[Function('step')])])"
    )

    result = scene.launch("--pack", "pack.py", "--", script(f"./runner {ending}; true")).finish()

    assert result.status == 1, result
    assert ("came late" in str(scene.report()["notes"])) == late


def test_a_crash_under_a_pushed_script_on_the_phone(dbgctl, phone, build, tmp_path):
    (tmp_path / "run.sh").write_text("#!/system/bin/sh\n./endings fault | cat\n")
    files = ("--file", build("failures/endings.c", "arm64"))

    result = dbgctl("run-until-crash", *PROBE, *files, "--", tmp_path / "run.sh", device=phone)

    assert result.status == 1, result
    assert_caught(read_bundle(result.bundle))


def test_a_healthy_shell_command(scene, script, each_lldb):
    command = "yes | head -n 1; ./runner forks; sleep 60 & kill $!; wait"

    result = scene.launch("--runs", 2, *PROBE, "--", "sh", "-c", command).finish()

    assert result.status == 0, result
    report = scene.report()
    assert report["output"] == {"stdout": "y\nforks\n"}
    assert hits(report)
    assert "rate_ruled_out" in report
    assert "died of SIGTERM" in result.stdout


def test_a_scripts_own_status_counts(scene, script):
    result = scene.launch("--", script("./runner status; exit 4")).finish()

    assert (result.status, scene.report()["exit_code"]) == (125, 4), result


def test_a_timeout_shows_the_child_that_hangs(scene, script):
    result = scene.launch("--timeout", 3, "--", script("sleep 600 | cat >/dev/null")).finish()

    report = scene.report()
    assert (result.status, report["outcome"]) == (125, "timeout"), result
    assert report["threads"][0]["frames"]


def test_a_child_that_outlives_the_script_is_not_called_healthy(scene, script):
    assert scene.launch("--runs", 1, "--", script("./runner wait never &")).finish().status == 0
    assert scene.report()["unwatched_children"] == 1


def test_the_death_of_a_programs_child_is_a_note(scene, endings):
    result = scene.launch("--runs", 2, "--", endings, "child-faults").finish()

    assert result.status == 0, result
    report = scene.report()
    assert (report["unwatched_children"], "rate_ruled_out" in report) == (2, False)
    assert "died of SIGSEGV" in result.stdout
    assert "--follow-children" in result.stdout
    assert "no crash" not in result.stdout.lower()


def test_a_scenario_follows_children(scene, endings):
    (scene.folder / "s.toml").write_text(
        f"[program]\npath = '{endings}'\nargs = ['child-faults']\n[run]\nfollow_children = true"
    )

    assert scene.launch(*PROBE, "s.toml").finish().status == 1
    assert_caught(scene.report())


@pytest.mark.parametrize(
    ("options", "warned"),
    [((), True), (("--file", "model.pte"), False), (("--on-device", "--cwd", "."), False)],
)
def test_an_argument_that_was_not_pushed(scene, endings, options, warned):
    (scene.folder / "model.pte").touch()

    result = scene.launch("--runs", 1, *options, "--", endings, "--model=model.pte").finish()

    before_the_run = result.stderr.partition("run 1 of 1")[0]
    assert ("--file model.pte" in before_the_run) == warned, result
    assert ("--on-device" in before_the_run) == warned
