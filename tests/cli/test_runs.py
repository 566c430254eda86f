"""Real runs, for what the command line adds to them: its streams, files and statuses."""

import json
from xml.etree import ElementTree

import pytest

pytestmark = pytest.mark.slow

SOURCE = r"""
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv) {
    FILE *result = fopen("outputs/result", "w");
    if (result) {
        fputs(getenv("WORD"), result);
        fclose(result);
    }
    puts("on standard output");
    return strcmp(argv[1], "crash") ? atoi(argv[1]) : *(volatile int *)(size_t)argc;
}
"""


@pytest.fixture
def program(build, tmp_path):
    (tmp_path / "ends.c").write_text(SOURCE)
    return lambda arch="amd64": build([tmp_path / "ends.c"], arch=arch)


def test_json_is_alone_and_the_bundles_scenario_runs_again(dbgctl, program, tmp_path):
    options = ("--json", "--junit", "ci/results.xml")
    first = dbgctl("run-until-crash", *options, "--", program(), "crash", device="local")
    assert first.status == 1, str(first)
    assert json.loads(first.stdout) == first.report
    assert "run 1 of 10" in first.stderr
    assert ElementTree.parse(tmp_path / "ci/results.xml").getroot().get("failures") == "1"
    again = dbgctl("run-until-crash", first.bundle, device="local")
    assert (again.status, "SIGSEGV" in again.stdout) == (1, True), str(again)


def test_no_verdict_is_also_said_on_standard_error(dbgctl, program):
    result = dbgctl("run-until-crash", "--json", "--", program(), "7", device="local")
    assert result.status == 125, str(result)
    assert f"error: {json.loads(result.stdout)['error']['message']}" in result.stderr


def test_no_verdict_is_said_once_on_a_terminal(dbgctl, program):
    shown = dbgctl.terminal("run-until-crash", "--", program(), "7", device="local").read()
    assert shown.count("without a crash") == 1, shown


def test_a_lost_device_does_not_end_the_others(dbgctl, program, phone, tmp_path):
    devices = ("-s", "local", "-s", "gone:5555", "--out", "out", "--json")
    env = {"ANDROID_ADB_SERVER_PORT": phone.server.port}
    result = dbgctl("run-until-crash", *devices, "--", program(), "crash", env=env)
    assert result.status == 1, str(result)
    outcomes = [(each["device"]["serial"], each["outcome"]) for each in json.loads(result.stdout)]
    assert outcomes == [("local", "crashed"), ("gone:5555", "error")]
    assert (tmp_path / "out/local/report.json").is_file()
    piped = result.stderr.splitlines()
    assert [line for line in piped if line != line.rstrip()] == []
    assert any("null-dereference" in line and "SIGSEGV" in line for line in piped), str(result)


def test_a_shell_line_runs_in_place_on_the_phone(dbgctl, program, phone):
    folder = "/data/local/tmp/from-shell"
    phone.shell(f"mkdir -p {folder}")
    phone.push(program("arm64"), f"{folder}/runner")
    phone.shell(f"chmod -x {folder}/runner")
    line = (
        f"cd {folder} && chmod +x runner && export WORD=$PWD && "
        f"./runner crash --output_folder_path {folder}/outputs"
    )
    assert dbgctl("init", "--from-shell", line).status == 0
    result = dbgctl("run-until-crash", "scenario", "--all-devices", "--out", "o", device=phone)
    assert result.status == 1, str(result)
    assert (result.bundle / "pulled/outputs/result").read_text() == folder
    assert dbgctl("clean", device=phone).status == 0
    assert phone.shell(f"ls {folder}; rm -r {folder}").split() == ["outputs", "runner"]


def test_the_onnx_runtime_example_on_the_phone(dbgctl, programs, phone):
    program = programs.session_race("arm64").with_args("serial")
    result = dbgctl("run-until-crash", "--runs", 1, *program.cli, device=phone, timeout=500)
    assert (result.status, result.report["findings"]) == (0, []), str(result)
    assert result.probe("xnn_create_softmax_nc_f32")["hits"] == 2
    assert result.values("xnnpack.allocate.size")
    assert result.probe("CreateSession")["hits"] == 2
