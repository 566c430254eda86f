"""`dbgctl triage`, as a user runs it."""

import pytest

from cli.scenario.load import load_scenario
from remote.crashlogs import Reading, read_text
from remote.crashlogs.scenario import aimed_scenario
from remote.crashlogs.triage import triage_report
from remote.plan import App
from remote.symbols.index import SymbolIndex
from tests.report.schema import validate
from tests.triage.samples import CASES, essentials, expected, text_of


def report_of(text):
    return triage_report(Reading(read_text(text)), SymbolIndex([]), "text")


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("issue-event-tracer", "tracer-build-mismatch"),
        ("issue-softmax-allocator", "dangling-allocator"),
        ("issue-guard-page", "buffer-overrun"),
    ],
)
def test_the_three_crashes_as_they_were_pasted(name, kind):
    findings = report_of(text_of(name))["findings"]
    assert findings[0]["kind"] == kind
    assert findings[0]["confidence"] in ("likely", "possible")
    assert findings[0]["command"].startswith("dbgctl run-until-crash")
    assert "null-graph-handle" not in [finding["kind"] for finding in findings]


def test_files_and_standard_input_need_no_tools(dbgctl):
    first, second = "bugly-bracket-ids", "lldb-bt-modules"
    options = {"input": text_of(second), "env": {"PATH": "", "DBGCTL_LLDB": None}}
    result = dbgctl("triage", CASES[first], "-", "--json", **options)
    assert (result.status, result.bundle) == (0, None), result
    assert essentials(result.report["crashes"]) == expected(first) + expected(second)
    validate(result.report)


def test_the_bundle_shows_the_same_report(dbgctl):
    result = dbgctl("triage", CASES["tombstone-full-threads"], "--out", "bundle")
    assert "null-dereference" in result.stdout, result
    assert dbgctl("show", "bundle").stdout == result.stdout


@pytest.mark.parametrize(
    ("args", "complaint"),
    [
        ([CASES["not-crashes"]], "Looked for"),
        ([], "nothing to read"),
        (["--device", "local"], "no Android crash log"),
        ([CASES["breakpad"], "--scenario", "."], "exists already"),
    ],
)
def test_bad_input(dbgctl, args, complaint):
    result = dbgctl("triage", *args)
    assert (result.status, result.stdout) == (2, ""), result
    assert complaint in result.stderr


def test_the_commonest_crash_leads_and_is_diagnosed_once():
    common = text_of("issue-guard-page")
    elsewhere = common.replace("Zk4pW8", "other0").replace("7219c43", "7555555").replace("27", "31")
    report = report_of(text_of("tombstone-full-threads") + common + elsewhere + common)
    assert [group["crashes"] for group in report["groups"]] == [[1, 2, 3], [0]]
    leading = {finding["crash"]: None for finding in report["findings"]}
    assert list(leading) == [1, 0]


def plan_for(name, tmp_path):
    path = tmp_path / "aimed.toml"
    path.write_text(aimed_scenario(report_of(text_of(name)), ())[0])
    return load_scenario(path)


@pytest.mark.parametrize("name", sorted(CASES.keys() - {"not-crashes"}))
def test_every_case_gives_a_scenario_that_loads(name, tmp_path):
    assert len(plan_for(name, tmp_path).probes) <= 3


def test_a_scenario_runs_the_program_with_its_arguments(tmp_path):
    plan = plan_for("tombstone-mte-ppid", tmp_path)
    assert str(plan.subject.device_path) == "/data/local/tmp/lite/benchmark_model"
    assert plan.subject.args == ("--graph=segmenter.tflite", "--num_threads=1")
    assert plan.probes[0]["at"] == "xnn_f32_vadd_ukernel__neon_u8"


@pytest.mark.parametrize(
    ("name", "package", "first_probe"),
    [
        ("studio-new-filtered", "com.example.pocketchat", "libexecutorch_jni.so+0x2b96a8"),
        ("asan-logcat-wrap-sh", "com.example.keyspot", "libkeyspot.so+0xc4b58"),
        ("logcat-brief-arm32", "com.example.leafscan", "ncnn::Net::clear"),
        ("issue-softmax-allocator", "com.example.flashcards", "xnn_aligned_allocate"),
    ],
)
def test_a_scenario_probes_the_apps_own_frames(tmp_path, name, package, first_probe):
    plan = plan_for(name, tmp_path)
    assert (plan.subject.package, plan.probes[0]["at"]) == (package, first_probe)


def test_the_scenario_option(dbgctl, tmp_path):
    result = dbgctl("triage", CASES["issue-softmax-allocator"], "--scenario", "aimed.toml")
    assert result.status == 0, result
    assert isinstance(load_scenario(tmp_path / "aimed.toml").subject, App)
    assert "isDebuggable = true" in (tmp_path / "aimed.toml").read_text()


def test_a_devices_crash_log(dbgctl, new_phone, tmp_path):
    """The virtual phone has no logd, so a script stands in for logcat."""
    phone, name = new_phone(), "logcat-threadtime-interleaved"
    missing = dbgctl("triage", device=phone)
    assert (missing.status, "cannot read the crash log" in missing.stderr) == (125, True), missing
    logcat = tmp_path / "logcat"
    logcat.write_text(f"#!/bin/sh\n[ \"$*\" = '-b crash -d' ] && cat <<'END'\n{text_of(name)}END\n")
    logcat.chmod(0o755)
    phone.root_push(logcat, "/system/bin/logcat")
    result = dbgctl("triage", "--json", "--device", phone.serial, device=phone)
    assert essentials(result.report["crashes"]) == expected(name), result
