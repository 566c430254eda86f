"""One real crash, as lldb, ASan, the program's own unwinder and a live run each tell it."""

import subprocess
from pathlib import Path

import pytest

from tests.triage.samples import HERE

pytestmark = pytest.mark.slow

SOURCE = HERE / "layers.cc"
FLAGS = "-g -O1"
CALLERS = ["model::dense", "model::layer", "model::forward", "main"]


def output_of(*command):
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    return done.stdout + done.stderr


def triaged(dbgctl, text, *options):
    result = dbgctl("triage", "-", "--json", *options, input=text)
    assert result.status == 0, result
    (crash,) = result.report["crashes"]
    return crash


def names(frames):
    return [frame["function"].partition("(")[0] for frame in frames]


def test_a_live_crash_has_the_signature_of_its_text_forms(dbgctl, build, lldb):
    program = build([SOURCE], flags=FLAGS)
    transcript = triaged(dbgctl, lldb(["run"], program, after_crash=["bt"]).output)
    assert names(transcript["frames"])[:5] == ["model::load", *CALLERS]
    tombstone = triaged(dbgctl, output_of(program, "tombstone"), "--symbols", program)
    assert names(tombstone["frames"][:4]) == CALLERS
    live = dbgctl("run-until-crash", "--json", "--", program, device="local")
    assert live.status == 1, live
    (crash,) = live.report["crashes"]
    assert crash["signature"] == transcript["signature"] == tombstone["signature"]


def test_a_real_sanitizers_report(dbgctl, build):
    program = build([SOURCE], flags=f"{FLAGS} -fsanitize=address")
    crash = triaged(dbgctl, output_of(program))
    assert (crash["signal"], crash["fault_address"]) == ("SIGSEGV", "0x10")
    assert names(crash["frames"][:5]) == ["model::load", *CALLERS]
    assert (Path(crash["frames"][0]["file"]).name, crash["frames"][0]["line"]) == ("layers.cc", 11)


def test_the_scenario_of_a_pasted_crash_catches_it_live(dbgctl, build):
    program = build([SOURCE], flags=FLAGS)
    pasted = output_of(program, "tombstone").replace(">>> layers", f">>> {program}")
    triaged(dbgctl, pasted, "--symbols", program, "--scenario", "aimed.toml")
    live = dbgctl("run-until-crash", "aimed.toml", "--json", device="local")
    assert live.status == 1, live
    assert [live.probe(name)["hits"] for name in CALLERS[:3]] == [1, 1, 1]
