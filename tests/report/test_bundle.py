import json
import re
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from lldbscripts.report.bundle import (
    BundleError,
    check_out,
    create_bundle,
    read_bundle,
    release_bundle,
    write_file,
    write_report,
)
from tests.report.samples import dead_allocator


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_default_folders_are_dated_distinct_and_private(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with ThreadPoolExecutor(8) as pool:
        folders = set(pool.map(create_bundle, [None] * 8))
    assert len(folders) == 8
    for folder in folders:
        assert re.fullmatch(r"dbgctl-\d{8}-\d{6}(-\d)?", folder.name)
        assert (folder.parent, mode(folder)) == (tmp_path, 0o700)


def test_one_of_racing_runs_gets_the_folder(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        attempts = [pool.submit(create_bundle, tmp_path / "a" / "out") for _ in range(8)]
    errors = [attempt.exception() for attempt in attempts if attempt.exception()]
    assert [type(error) for error in errors] == [BundleError] * 7


def test_files_are_private_in_a_folder_that_was_open(tmp_path):
    tmp_path.chmod(0o755)
    folder = create_bundle(tmp_path)
    write_report(folder, dead_allocator())
    write_file(folder, "pulled/out/0.raw", b"\xff")
    assert {str(path.relative_to(folder)): mode(path) for path in folder.rglob("*")} == {
        "report.json": 0o600,
        "report.md": 0o600,
        "pulled": 0o700,
        "pulled/out": 0o700,
        "pulled/out/0.raw": 0o600,
    }


def test_a_report_can_grow_but_its_bundle_cannot_be_taken_again(tmp_path):
    report = dead_allocator()
    write_report(create_bundle(tmp_path), report)
    report["notes"] = ["later \udcff"]
    write_report(tmp_path, report)
    release_bundle(tmp_path)
    for attempt in (check_out, create_bundle):
        with pytest.raises(BundleError, match="never overwritten"):
            attempt(tmp_path)
    assert read_bundle(tmp_path) == read_bundle(tmp_path / "report.json") == report
    assert "later" in (tmp_path / "report.md").read_text()


def test_an_unused_bundle_is_released(tmp_path):
    release_bundle(create_bundle(tmp_path / "out"))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["file", "file/below", "x" * 300])
def test_a_place_that_cannot_be_a_folder(tmp_path, name):
    (tmp_path / "file").touch()
    with pytest.raises(BundleError):
        check_out(tmp_path / name)


def test_the_users_own_file_is_kept(tmp_path):
    (tmp_path / "scenario.toml").write_text("mine")
    written = write_file(create_bundle(tmp_path), "scenario.toml", "replay", replace=False)
    assert (written.name, written.read_text()) == ("scenario-2.toml", "replay")
    assert (tmp_path / "scenario.toml").read_text() == "mine"


def test_no_name_leads_out_of_the_bundle(tmp_path):
    folder = create_bundle(tmp_path / "out")
    for name in ("../x", "pulled/../../x", str(tmp_path / "x"), ""):
        with pytest.raises(BundleError, match="inside the bundle"):
            write_file(folder, name, "")


def test_a_write_that_runs_out_of_room_leaves_the_previous_report(tmp_path, pytestconfig):
    write_report(create_bundle(tmp_path), dead_allocator())
    script = """
import pathlib, resource, sys
from lldbscripts.report.bundle import read_bundle, write_report
resource.setrlimit(resource.RLIMIT_FSIZE, (20000, 20000))
folder = pathlib.Path(sys.argv[1])
write_report(folder, {**read_bundle(folder), "notes": ["x" * 50000]})
"""
    command = [sys.executable, "-B", "-c", script, tmp_path]
    result = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True)
    assert "BundleError: cannot write" in result.stderr
    assert read_bundle(tmp_path) == dead_allocator()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["report.json", "report.md"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_reads_what_editors_and_later_versions_save(tmp_path, encoding):
    report = {**dead_allocator(), "added": {"key": [None]}, "source": "added-choice"}
    (tmp_path / "report.json").write_text(json.dumps(report), encoding)
    assert read_bundle(tmp_path) == report


def with_keys(**keys):
    return json.dumps({"format": 1, "outcome": "crashed", "crashes": [], **keys})


BAD_FILES = {
    "not valid JSON": '{"format": 1, "outc',
    "not a dbgctl report": '{"format": 1, "name": "other tool"}',
    "is not a dbgctl": "[]",
    "damaged": "[" * 100_000,
    "format 2, newer": '{"format": 2}',
    "format should be an integer": with_keys(format="1"),
    "format should be 1 or more": with_keys(format=0),
    "crashes should be a list": with_keys(crashes=None),
    "crashes[0].frames[1].line should be": with_keys(crashes=[{"frames": [{}, {"line": "7"}]}]),
    "memory[0].rss_bytes is missing": with_keys(memory=[{"time": 1}]),
    "rate_ruled_out is out of range": with_keys(rate_ruled_out=float("nan")),
    r"output.\x1b should be a string": with_keys(output={"\x1b": 1}),
}


@pytest.mark.parametrize("message", BAD_FILES)
def test_a_bad_file_is_named_for_what_it_is(tmp_path, message):
    (tmp_path / "report.json").write_text(BAD_FILES[message])
    with pytest.raises(BundleError, match=re.escape(message)):
        read_bundle(tmp_path)


def test_a_folder_with_no_report(tmp_path):
    with pytest.raises(BundleError, match=r"cannot read .*report\.json"):
        read_bundle(tmp_path)
