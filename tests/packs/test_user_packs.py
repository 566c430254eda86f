"""A user's own pack: in a live run, in triage and in plain lldb."""

import json
import os

import pytest

from tests.lab.tools import CHECKOUT
from tests.packs.manual import EXAMPLE
from tests.report.schema import validate

pytestmark = pytest.mark.slow

HEAD = "import sys\nfrom dbgctl_api import Function, Pack, ProbeDef, Signs, finding\n"
CRASH_TEXT = CHECKOUT / "tests/triage/own_cases/issue-guard-page.txt"
UNRULY = f"""{HEAD}print("loading")
def hit(call):
    call.record("unruly.size", call.arg(2))
    call.on_return(lambda call: call.record("unruly.bytes", b"x"))
    sys.exit(3)
def inspect(ctx):
    ctx.crash["frames"].reverse()
    ctx.facts(dict)["seen"] = {{1}}
def junk(ctx):
    print("judging")
    yield "a sentence"
def raises(ctx):
    ctx.frames[0]["function"] = "other"
    ctx.crash.clear()
    raise KeyboardInterrupt
probe = ProbeDef("mylib_reserve", hit)
PACK = Pack("unruly", probes=[probe], inspect=inspect, rules=[junk, raises])
"""


@pytest.fixture(scope="module")
def program(build):
    return build("packs/mylib.c")


@pytest.fixture
def pack(dbgctl):
    file = dbgctl.folder / "my pack.py"
    file.write_text(EXAMPLE)
    return file


@pytest.mark.parametrize("way", ["option", "scenario", "variable"])
def test_it_probes_and_diagnoses_a_live_run(dbgctl, program, pack, way):
    packs = f"packs = [{pack.name!r}]" * (way == "scenario")
    scenario = f"[program]\npath = '{program}'\nargs = ['8192']\n[run]\nruns = 1\n{packs}"
    (dbgctl.folder / "s.toml").write_text(scenario)
    options = ["--pack", pack.name, "--no-probes"] * (way == "option")
    env = {"DBGCTL_PACKS": f"{pack}{os.pathsep}" if way == "variable" else None}

    result = dbgctl("run-until-crash", "s.toml", *options, device="local", env=env)

    assert result.values("mylib.reserve.size") == ["0x2000"], result
    assert result.report["findings"][0]["summary"] == "mylib_reserve returned status 12."
    assert str(pack) in (result.bundle / "scenario.toml").read_text()
    validate(result.report)
    pack.unlink()
    assert dbgctl("show", result.bundle).stdout == result.stdout


def test_its_absent_runtime_is_folded_like_a_shipped_one(dbgctl, build, pack):
    other = build("probes/calls.cpp")
    result = dbgctl("run-until-crash", "--pack", pack, "--", other, "hot-crash", 1, device="local")

    assert "mylib.reserve.size" in json.dumps(result.report["values"]), result
    assert "mylib.reserve.size" not in result.stdout


def test_a_probe_in_libc_does_not_show_that_its_runtime_is_there(dbgctl, program, pack):
    cause = "KnownCause('n', 'out-of-memory', 'Full.', 'Free.', '', [Signs(log='pool is full')])"
    fields = f"marks=['a_f'], probes=[ProbeDef('fprintf')], causes=[{cause}]"
    pack.write_text(f"from dbgctl_api import *\nPACK = Pack('a', {fields})")

    command = ("sh", "-c", f"echo pool is full >&2; {program} 8192 x")
    result = dbgctl("run-until-crash", "--pack", pack, "--", *command, device="local")

    assert result.probe("fprintf")["state"] == "armed", result
    assert [found["kind"] for found in result.report["findings"]] == ["null-dereference"]


def test_its_rules_read_pasted_text(dbgctl, pack):
    rule = "lambda ctx: [finding('mine', ctx.seen, ctx.signal, [], 'Ask me.')]"
    pack.write_text(f"{HEAD}PACK = Pack('mine', rules=[{rule}])")

    first = dbgctl("triage", CRASH_TEXT, "--json", "--pack", pack).report["findings"][0]

    assert (first["kind"], first["confidence"], first["summary"]) == ("mine", "likely", "SIGSEGV")


def test_plain_lldb_takes_the_packs_that_load(lldb, program, pack):
    broken = pack.with_name("broken.py")
    broken.write_text("\nraise ValueError('no')")
    env = {**os.environ, "DBGCTL_PACKS": f"{broken}{os.pathsep}{pack}"}
    commands = [f"command script import {CHECKOUT / 'lldbscripts/loader/dbgctl.py'}", "run 8192 x"]

    result = lldb(commands, program, env=env)

    assert f"ValueError('no') at {broken}:2" in result.output
    assert "mylib_reserve returned status 12" in result.stdout
    assert "Traceback" not in result.output


def test_one_that_raises_is_noted_and_costs_nothing_else(dbgctl, program, pack):
    pack.write_text(UNRULY)

    command = ("run-until-crash", "--json", "--pack", pack, "--", program, 8192, "x")
    result = dbgctl(*command, device="local")

    report = json.loads(result.stdout)
    assert (result.status, report["findings"][0]["kind"]) == (1, "null-dereference")
    assert report["crashes"][0]["frames"][0]["function"] == "main"
    assert result.values("unruly.size") == ["0x2000"]
    assert ["pack unruly" in note for note in report["notes"]] == [True] * 5
    assert f"SystemExit(3) at {pack}:7" in report["notes"][0]
    validate(report)


def test_one_that_loops_at_a_hit_is_stopped(dbgctl, program, pack):
    probe = "ProbeDef('mylib_reserve', hit)"
    pack.write_text(f"{HEAD}def hit(call):\n  while True: pass\nPACK = Pack('a', probes=[{probe}])")

    result = dbgctl("run-until-crash", "--pack", pack, "--", program, 8192, "x", device="local")

    assert result.report["findings"][0]["kind"] == "null-dereference", result
    assert f"ran for over 10 s') at {pack}:4" in result.report["notes"][0]


def test_an_interrupt_that_one_raises_at_a_hit_is_noted(dbgctl, program, pack):
    probe = "ProbeDef('mylib_reserve', hit)"
    pack.write_text(
        f"{HEAD}def hit(_): raise KeyboardInterrupt\nPACK = Pack('a', probes=[{probe}])"
    )

    result = dbgctl("run-until-crash", "--pack", pack, "--", program, 8192, "x", device="local")

    assert f"KeyboardInterrupt() at {pack}:3" in result.report["notes"][0], result


@pytest.mark.parametrize("call", ["time.sleep(3600)", "re.match('(a+)+$', 'a' * 60 + 'b')"])
def test_a_rule_that_blocks_is_stopped_and_not_run_again(dbgctl, program, pack, call):
    rule = f"def stuck(ctx):\n  open(__file__ + '.calls', 'a').write('x')\n  {call}"
    pack.write_text(f"{HEAD}import re, time\n{rule}\nPACK = Pack('a', rules=[stuck])")

    result = dbgctl("run-until-crash", "--pack", pack, "--", program, 8192, "x", device="local")

    assert result.report["findings"][0]["kind"] == "null-dereference", result
    (note,) = result.report["notes"]
    assert "stuck of the pack a" in note
    assert "ran for over 10 s" in note
    assert pack.with_suffix(".py.calls").read_text() == "x"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("x = 1\ndef f(:", "py:4"),
        ("import no_such_module", "no_such_module'\") at {pack}:3"),
        ("PACK = Pack('a', marks='f')", "marks must be"),
        ("PACK = Pack('a', probes=['f'])", "at {pack}:3"),
        ("PACK = Pack('a', fatal_log='(')", "at {pack}:3"),
        ("PACK = Pack('a', errors='x')", "errors must be"),
        ("PACK = Pack('')", "needs a name') at {pack}:3"),
        ("Function('f', buffer=1)", "buffer must be"),
        ("Signs(top='(')", "'(' of top is wrong"),
        ("import re; Signs(log=re.compile('x'))", "must be a string"),
        ("sys.exit(0)", "SystemExit(0) at {pack}:3"),
        ("pack = 1", "must define PACK"),
        ("PACK = Pack('xnnpack')", "another is named 'xnnpack'"),
    ],
)
def test_one_that_fails_to_load_is_a_clear_error(dbgctl, pack, text, said):
    pack.write_text(HEAD + text)

    result = dbgctl("triage", CRASH_TEXT, "--pack", pack, env={"COLUMNS": 500})

    assert result.status == 2
    assert said.format(pack=pack) in result.stderr
    assert "Traceback" not in result.stderr


def test_one_that_fails_only_in_lldb_is_a_clear_error_too(dbgctl, program, pack):
    pack.write_text(f"{HEAD}assert 'lldb' not in sys.modules\nPACK = Pack('a')")

    result = dbgctl("run-until-crash", "--pack", pack, "--", program, 1, device="local")

    assert result.status in (2, 125)
    assert f"{pack}:3" in "".join(result.output.split("\n  ")), result
    assert "Traceback" not in result.output
