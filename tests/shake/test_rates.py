"""Flaky crashes as numbers, on one device and on several."""

import json
import re
from xml.etree import ElementTree

import pytest

from lldbscripts.report.rates import rate_interval
from tests.lab.program import Program

pytestmark = pytest.mark.slow


@pytest.fixture
def turns(dbgctl, build, tmp_path):
    """Run a program that meets one fate of `fates` in each run."""

    def run(fates, *options):
        program = Program(build("shake/by_turns.c"), (fates, str(tmp_path / "turns")))
        options = ("--runs", len(fates), "--probe=begin_turn turn=arg1", *options)
        return dbgctl("run-until-crash", *options, *program.cli, device="local")

    return run


def test_each_distinct_death_has_its_rate(turns, tmp_path):
    result = turns("K.ASS.SK", "--keep-going", "--junit", "junit.xml")
    report = result.report
    assert (result.status, report["runs"]) == (1, 8), result
    groups = [(group["title"].split(" in ")[0], group["count"]) for group in report["groups"]]
    assert groups == [("SIGABRT", 1), ("SIGSEGV", 3), ("Killed by SIGKILL", 2)]
    segv = report["groups"][1]
    assert (segv["rate"], segv["rate_low"], segv["rate_high"]) == (3 / 8, *rate_interval(3, 8))
    assert [report["crashes"][index]["run"] for index in segv["crashes"]] == [4, 5, 7]

    # The values, the output and the first finding are all those of the first crash.
    assert (report["crashes"][0]["run"], result.values("turn")) == (3, ["0x3"])
    assert "turn=0x3" in report["output"]["stdout"]
    explained = [(f["kind"], report["crashes"][f["crash"]]["signal"]) for f in report["findings"]]
    assert explained == [("abort", "SIGABRT"), ("null-dereference", "SIGSEGV")]
    assert "6 crashes in 8 runs, 3 distinct" in result.stdout
    assert "No rule fits" not in result.stdout
    assert ElementTree.parse(tmp_path / "junit.xml").getroot().get("failures") == "1"


def test_kills_alone_have_a_rate(turns):
    result = turns("K..K", "--keep-going")
    assert (result.status, result.report["groups"][0]["rate"]) == (1, 0.5), result
    assert "in 2 of 4 runs" in result.stdout


def test_a_run_with_no_verdict_ends_the_runs_and_is_in_no_rate(turns):
    result = turns("S.E.", "--keep-going")
    report = result.report
    assert (result.status, report["runs"], report["groups"][0]["rate"]) == (1, 3, 0.5), result
    assert "status 3" in report["error"]["message"]


def test_clean_runs_rule_a_rate_out(turns):
    result = turns("...", "--keep-going")
    assert result.status == 0, result
    assert result.report["rate_ruled_out"] == pytest.approx(0.632, abs=0.001)


def test_forced_schedules_give_no_rate(turns):
    result = turns("SSS", "--keep-going", "--shake")
    (group,) = result.report["groups"]
    assert (group["count"], "rate" in group) == (3, False)
    assert any("no natural crash rate" in note for note in result.report["notes"])


@pytest.mark.parametrize(("options", "places"), [((), 2), (("--no-aslr",), 1)])
def test_aslr_is_on_unless_switched_off(turns, options, places):
    outputs = [turns(".", *options).report["output"]["stdout"] for _ in range(2)]
    assert len({re.search(r"stack=\w+", output)[0] for output in outputs}) == places


def test_two_devices_at_once_and_one_is_lost(dbgctl, build, phone, new_phone, tmp_path):
    other = new_phone(phone.server)
    counter = f"/data/local/tmp/{tmp_path.name}.turns"
    program = Program(build("shake/by_turns.c", "arm64"), ("S.", counter))
    devices = ("-s", phone.serial, "-s", other.serial)
    command = ("run-until-crash", *devices, "--keep-going", "--runs=4", "--out=out")
    running = dbgctl.start(*command, "--junit=junit.xml", *program.cli, device=phone)
    said = []
    for line in running.stderr:
        said.append(line)
        if other.serial in line and "run 2 of 4" in line:
            other.unplug()
    table = running.stdout.read()
    assert running.wait() == 1, (said, table)

    reports = [json.loads(file.read_text()) for file in tmp_path.glob("out/*/report.json")]
    kept, lost = sorted(reports, key=lambda report: report["device"]["serial"] != phone.serial)
    assert (kept["runs"], kept["groups"][0]["rate"], "error" in kept) == (4, 0.5, False)
    assert (lost["crashes"][0]["run"], "error" in lost) == (1, True)
    starts = [line for line in said if "run 1 of 4" in line or "run 4 of 4" in line]
    assert "run 4 of 4" in starts[-1], "the second device waited for the first"
    assert phone.serial in table
    assert other.serial in table
    cases = ElementTree.parse(tmp_path / "junit.xml").iterfind(".//testcase")
    assert {case.get("name") for case in cases} == {phone.serial, other.serial}
