"""The installed command, as a shell sees it: streams, statuses and start-up."""

import json
import os
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pexpect
import pytest

from cli.scenario.load import load_scenario

REPORT = {
    "format": 1,
    "outcome": "crashed",
    "crashes": [{"signal": "SIGSEGV", "frames": [{"module": "libx.so", "function": "模型[red]"}]}],
}


@pytest.fixture
def bundle(tmp_path):
    (tmp_path / "report.json").write_text(json.dumps(REPORT))
    return tmp_path


def test_help_imports_nothing_slow(dbgctl):
    result = dbgctl("--help", env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.split("|")[-1].strip().split(".")[0] for line in result.stderr.splitlines()}
    assert result.status == 0, result
    assert "typer" in imported
    assert not imported & {"lldb", "adbutils", "pydantic", "rich", "elftools", "jinja2"}


def test_version_also_as_a_module():
    said = subprocess.check_output([sys.executable, "-m", "cli", "--version"], text=True)
    assert said == f"dbgctl {version('dbgctl')}\n"


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("dbgctl run", "run-until-crash"),
        ("dbgctl attach --ba", "--batch"),
        ("dbgctl run-until-crash xnn", "xnnpack-dead-allocator"),
        ("dbgctl run-until-crash mi", "mine.toml"),
        ("dbgctl init --example or", "ort-session-race"),
    ],
)
def test_completion(dbgctl, tmp_path, typed, offered):
    (tmp_path / "mine.toml").touch()
    words = {"COMP_WORDS": typed, "COMP_CWORD": typed.count(" ")}
    assert dbgctl(env={"_DBGCTL_COMPLETE": "complete_bash", **words}).stdout.split() == [offered]


def test_completion_leaves_a_lone_folder_to_the_shell(dbgctl, tmp_path):
    (tmp_path / "cases").mkdir()
    words = {"COMP_WORDS": "dbgctl run-until-crash cas", "COMP_CWORD": 2}
    assert dbgctl(env={"_DBGCTL_COMPLETE": "complete_bash", **words}).stdout.split() == []


def test_an_error_is_a_message_and_a_remedy_on_standard_error(dbgctl):
    result = dbgctl("run-until-crash", "--json", "--", "no\x1b[31m")
    assert (result.status, result.stdout) == (2, "")
    assert result.stderr.startswith("error: the program ")
    assert "no\\x1b[31m does not exist.\n  Options go" in result.stderr


def test_a_bug_gives_no_traceback_and_no_verdict(tmp_path):
    broken = "import cli.main as m; m.build_app = lambda: 1 / 0; m.main()"
    ended = subprocess.run([sys.executable, "-c", broken], capture_output=True, text=True)
    assert ended.returncode == 125
    assert ended.stderr.startswith("error: dbgctl has a bug: ZeroDivisionError")


def test_script_path(dbgctl):
    path = Path(dbgctl("script-path").stdout.rstrip("\n"))
    assert path.is_absolute()
    assert "__lldb_init_module" in path.read_text()


def test_show_in_each_format(dbgctl, bundle):
    assert json.loads(dbgctl("show", bundle, "--json").stdout) == REPORT
    assert "<html" in dbgctl("show", bundle, "--format", "HTML").stdout
    assert "SIGSEGV" in dbgctl("show", bundle, "--format", "markdown").stdout
    text = dbgctl("show", bundle, env={"FORCE_COLOR": "1"})
    assert text.status == 0
    assert "模型[red]" in text.stdout
    assert "\x1b" not in text.stdout


def test_a_console_that_is_not_utf8(dbgctl, bundle):
    result = dbgctl("show", bundle, env={"PYTHONIOENCODING": "cp437"})
    assert result.status == 0, result
    assert "\\u6a21" in result.stdout


@pytest.mark.parametrize(("no_color", "coloured"), [(None, True), ("1", False)])
def test_colour_on_a_terminal_unless_refused(dbgctl, bundle, no_color, coloured):
    assert (
        "\x1b[" in dbgctl.terminal("show", bundle, env={"NO_COLOR": no_color}).read()
    ) == coloured


def test_sentences_wrap_on_a_terminal_with_no_colour(dbgctl, tmp_path):
    failed = {**REPORT, "outcome": "error", "crashes": [], "error": {"message": "word " * 60}}
    (tmp_path / "report.json").write_text(json.dumps(failed))
    lines = dbgctl.terminal("show", tmp_path, env={"NO_COLOR": "1"}).read().splitlines()
    assert 100 < max(map(len, lines)) <= 120


def test_a_closed_pipe_does_not_change_the_status(dbgctl, bundle):
    reader, writer = os.pipe()
    os.close(reader)
    process = dbgctl.start("show", bundle, stdout=writer)
    os.close(writer)
    assert (process.communicate()[1], process.returncode) == ("", 0)


def test_a_full_disk_under_standard_output_is_an_error(dbgctl, bundle):
    with Path("/dev/full").open("w") as full:
        process = dbgctl.start("show", bundle, stdout=full)
    assert process.communicate()[1] == "error: standard output: No space left on device\n"
    assert process.returncode == 125


def test_init_writes_a_scenario_whose_comments_are_true(dbgctl, tmp_path):
    assert dbgctl("init").status == 0
    scenario = tmp_path / "scenario.toml"
    for name in ("build/runner", "model.pte", "lib/a.so", "input.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert load_scenario(scenario).subject.path == tmp_path / "build/runner"
    lines = scenario.read_text().splitlines()
    settings = [line for line in lines if line[:3] != "#  " and (" = " in line or "[[" in line)]
    scenario.write_text(
        "\n".join(line[2:] if line in settings and line[0] == "#" else line for line in lines)
    )
    plan = load_scenario(scenario)
    assert (plan.timeout, plan.subject.pull, len(plan.probes)) == (60, ("outputs",), 1)


def test_init_from_a_line_on_standard_input(dbgctl, tmp_path):
    result = dbgctl("init", "new/case", "--from-shell", "-", input="cd /w && ./r 'a b' > log\n")
    assert "`> log` is left out" in result.stderr
    assert load_scenario(tmp_path / "new/case.toml").subject.args == ("a b",)


def test_init_into_a_new_folder(dbgctl, tmp_path):
    assert dbgctl("init", "new/").status == 0
    assert (tmp_path / "new/scenario.toml").is_file()


def test_init_copies_an_example_out(dbgctl, tmp_path):
    assert dbgctl("init", "--example", "ort-session-race").status == 0
    copied = {path.name for path in (tmp_path / "ort-session-race").iterdir()}
    assert copied >= {"Makefile", "main.cpp", "scenario.toml"}


def test_an_example_that_does_not_build_says_what_it_needs(dbgctl):
    result = dbgctl("run-until-crash", "ort-session-race", env={"ORT_LIBRARY": None})
    assert result.status == 2
    assert "Set ORT_LIBRARY" in result.stderr


PROGRESS = r"""
import time
from cli.terminal.progress import show_progress
from remote.progress import *
with show_progress() as progress_for:
    progress = progress_for("A")
    for done in range(0, 1001, 10):
        progress(Transfer("pushing", "[red]m.pte", done * 10**6, 10**9))
    progress(RunStarted(1, 2))
    progress(Notice("[/bold] \x1b]0;title"))
    progress(Status("waiting"))
    input()
    progress(Prompt())
    print("(lldb)", flush=True)
    time.sleep(0.3)
"""


def test_progress_is_plain_lines_when_piped():
    ended = subprocess.run([sys.executable, "-c", PROGRESS], input=b"\n", capture_output=True)
    pushing = "A: pushing [red]m.pte (1.0 GB)"
    assert ended.stderr.decode().splitlines() == [
        pushing,
        *(f"{pushing}: {percent}%" for percent in (25, 50, 75, 100)),
        *("A: run 1 of 2", "A: [/bold] \\x1b]0;title", "A: waiting"),
    ]


def test_progress_leaves_the_terminal_to_a_prompt():
    env = {**os.environ, "TERM": "xterm", "NO_COLOR": ""}
    terminal = pexpect.spawn(sys.executable, ["-c", PROGRESS], env=env, encoding="utf-8")
    terminal.expect_exact("A: [/bold] \\x1b]0;title")
    terminal.expect_exact("A: run 1 of 2  waiting")
    terminal.sendline()
    terminal.expect_exact("\x1b[?25h")  # the cursor is back
    terminal.expect_exact("(lldb)")
    assert terminal.read().strip() == ""


def test_devices_and_clean(dbgctl, phone):
    listed = json.loads(dbgctl("devices", "--json", device=phone).stdout)
    assert {(phone.serial, "device"), ("local", "device")} <= {
        (entry["serial"], entry["state"]) for entry in listed
    }
    by_option = dbgctl("devices", "-H", "127.0.0.1", "-P", phone.server.port)
    assert phone.serial in by_option.stdout
    assert dbgctl("clean", device=phone).status == 0
    assert dbgctl("clean", device=phone).stdout == "nothing to remove\n"
    missing = dbgctl("clean", "-s", "other", device=phone)
    assert (missing.status, "no device other" in missing.stderr) == (125, True)
