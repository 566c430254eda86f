"""From a command line to a plan, stopping short of running it."""

import re
import shlex
from pathlib import Path, PurePosixPath

import pytest
from typer.testing import CliRunner

from cli.job import execute
from cli.main import build_app
from remote.errors import UsageError
from remote.plan import App, Connection, FileCopy, Plan, Program, Running


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("ANDROID_SERIAL", "DBGCTL_LLDB", "DBGCTL_LLDB_SERVER"):
        monkeypatch.delenv(name, raising=False)
    Path("prog").touch()
    Path("m.pte").touch()
    Path("s.toml").write_text(
        "[program]\npath = 'prog'\nenv = { A = '1', B = '2' }\n"
        "[run]\nruns = 3\ntimeout = 9\nwhy = true\n[[probe]]\nat = 'f'\n"
    )


def invoke(line):
    return CliRunner().invoke(build_app(), shlex.split(line))


@pytest.fixture
def plan_of(monkeypatch):
    def plan_of(line):
        plans = []
        monkeypatch.setattr(execute, "execute", lambda plan, *_: plans.append(plan) or 0)
        result = invoke(line)
        assert result.exit_code == 0, (result.output, result.exception)
        return plans[0]

    return plan_of


def test_options_override_and_extend_a_scenario(plan_of, tmp_path):
    plan = plan_of(
        "run-until-crash s --runs 5 --env B=x=y --file m.pte --probe 'g n=arg1 if arg1 > 2' "
        "--no-probes --no-aslr --shake --keep-going --symbols . --out o -s X -H farm -P 1 "
        "--lldb lldb-19 --lldb-server bin/server"
    )
    assert plan == Plan(
        Program(
            tmp_path / "prog",
            env={"A": "1", "B": "x=y"},
            files=(FileCopy(tmp_path / "m.pte", PurePosixPath("m.pte")),),
        ),
        Connection("X", "farm", 1, "lldb-19", str(tmp_path / "bin/server")),
        out=tmp_path / "o",
        runs=5,
        timeout=9,
        symbols=(tmp_path,),
        probes=({"at": "f"}, {"at": "g", "capture": {"n": "arg1"}, "when": "arg1 > 2"}),
        default_probes=False,
        aslr=False,
        keep_going=True,
        shake=True,
        why=True,
    )


def test_all_after_the_dashes_is_the_programs(plan_of, tmp_path):
    plan = plan_of("run-until-crash -- prog --runs 1 -- '' --help")
    assert plan == Plan(Program(tmp_path / "prog", args=("--runs", "1", "--", "", "--help")))


def test_a_program_on_the_device(plan_of):
    program = plan_of("run-until-crash --on-device --cwd /w -- ./r a").subject
    assert program == Program(device_path=PurePosixPath("r"), cwd=PurePosixPath("/w"), args=("a",))


def test_a_scenario_may_have_its_programs_name(plan_of):
    Path("s").write_bytes(b"\x7fELF")
    assert plan_of("run-until-crash s").runs == 3


@pytest.mark.parametrize("command", ["", "run-until-crash", "attach", "show", "devices"])
def test_help_is_whole_and_in_words(command):
    text = invoke(f"{command} --help").output
    assert text.startswith("Usage:")
    assert not re.search(r"\w\.\.\.$|[{}]|x>=|<=x", text, re.MULTILINE), text


def test_an_app_used_by_hand_runs_once(plan_of):
    assert plan_of("run-until-crash --package a.b:c") == Plan(App("a.b", process="a.b:c"), runs=1)


def test_a_break_gives_a_prompt(plan_of):
    plan = plan_of("run-until-crash --break g -- prog")
    assert (plan.interactive, plan.probes) == (True, ({"at": "g", "stop": True},))


def test_attach(plan_of):
    assert plan_of("attach --name r") == Plan(Running(name="r"), runs=1, interactive=True)
    assert plan_of("attach --pid 7 --batch --timeout 0") == Plan(Running(7), runs=1, timeout=0)


@pytest.mark.parametrize("command", ["attach --pid 1", "run-until-crash s"])
def test_variables_stand_in_for_options(plan_of, monkeypatch, command):
    monkeypatch.setenv("ANDROID_SERIAL", "a b")
    monkeypatch.setenv("DBGCTL_LLDB", "lldb-21")
    monkeypatch.setenv("DBGCTL_LLDB_SERVER", "/x/server")
    assert plan_of(command).connection == Connection("a b", None, None, "lldb-21", "/x/server")
    assert plan_of(f"{command} -s local").connection.serial == "local"


def test_each_device_gets_a_bundle_of_its_own():
    plans = execute.plans_by_device(Plan(Running(1), out=Path("o")), ["h:5555", "h_5555", ".."])
    assert [str(plan.out) for plan in plans] == ["o/h_5555", "o/h_5555_", "o/_."]


@pytest.mark.parametrize(
    ("statuses", "overall"), [([0, 0], 0), ([0, 125], 125), ([125, 1], 1), ([1, 130], 130)]
)
def test_one_status_for_several_devices(statuses, overall):
    assert execute.overall_status(statuses) == overall


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("run-until-crash", "nothing to run"),
        ("run-until-crash s -- prog", "each say what to run"),
        ("run-until-crash s --package a.b", "each say what to run"),
        ("run-until-crash s --on-device", "after --"),
        ("run-until-crash nowhere", "no scenario 'nowhere'"),
        ("run-until-crash -- nowhere", "--on-device"),
        ("run-until-crash --on-device -- bin/r", "--cwd"),
        ("run-until-crash --on-device -- ./sleep", "--cwd"),
        ("run-until-crash --on-device -s local -- ./sleep", "--cwd"),
        ("run-until-crash elf", "-- elf [ARG...]"),
        ("run-until-crash --json -s local ./elf --model m.pte", "-- ./elf [ARG...]"),
        ("run-until-crash --symbols elf s --rnus 1", "--runs"),
        ("run s", "Did you mean run-until-crash?"),
        ("-s local run-until-crash s", "dbgctl run-until-crash -s"),
        ("--device=local clean", "dbgctl clean --device"),
        ("attach 123", "--pid N"),
        ("serve com.example.chat", "--package PACKAGE"),
        ("devices -P 65536", "not a port"),
        ("init --example xnnpack-dead-allocator -", "cannot be printed"),
        ("run-until-crash --on-device --cwd C:/Git/data -- r", "MSYS_NO_PATHCONV"),
        ("run-until-crash s --runs 0", "--runs"),
        ("run-until-crash s --timeout -1", "--timeout"),
        ("run-until-crash s --timeout nan", "--timeout"),
        ("run-until-crash s --timeout 0", "no time to run"),
        ("run-until-crash s --env A", "NAME=VALUE"),
        ("run-until-crash s --file nowhere", "does not exist"),
        ("run-until-crash s --symbols nowhere", "does not exist"),
        ("run-until-crash s --probe 'f n=arg0'", "from arg1"),
        ("run-until-crash s --interactive --json", "--json"),
        ("run-until-crash s --break f -s a -s b", "several devices"),
        ("run-until-crash s --interactive --keep-going", "--keep-going"),
        ("run-until-crash s -s a --all-devices", "both choose"),
        ("run-until-crash s -s ''", "--device is empty"),
        ("run-until-crash s --out prog", "not a folder"),
        ("run-until-crash s --out old", "never overwritten"),
        ("run-until-crash s --junit .", "--junit"),
        ("run-until-crash --package a.b --env A=1", "extras"),
        ("run-until-crash --package 'a;b'", "not a package's name"),
        ("attach", "no process is named"),
        ("attach --pid 1 --name r", "--pid and --name"),
        ("attach --pid 0", "--pid"),
        ("attach --pid 1 --json", "--batch"),
        ("attach --pid 1 --timeout 1", "--batch"),
        ("attach --pid 1 --batch --break f", "--probe"),
        ("show nowhere", "cannot read"),
        ("show old --format pdf", "--format"),
        ("init s.toml", "already exists"),
        ("init prog/s.toml", "cannot write"),
        ("init --example nowhere", "xnnpack-dead-allocator"),
        ("init --example xnnpack-dead-allocator old", "not an empty folder"),
    ],
)
def test_bad_usage_is_refused_before_anything_runs(line, said):
    Path("elf").write_bytes(b"\x7fELF")
    Path("old").mkdir()
    Path("old/report.json").touch()
    result = invoke(line)
    if isinstance(result.exception, UsageError):
        assert said in str(result.exception)
    else:
        assert result.exit_code == 2, result.exception
        assert said in result.output
