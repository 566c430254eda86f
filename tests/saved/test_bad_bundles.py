"""Zips, damaged bundles, and bundles from a stranger."""

import json
import shutil
import zipfile

import pytest

from tests.report.test_released import FORMAT_1
from tests.saved.crashes import batch

pytestmark = pytest.mark.slow


@pytest.fixture
def folder(crashed, tmp_path):
    return shutil.copytree(crashed.folder, tmp_path / "bundle")


def zipped(folder, top="crash/", more=(), method=zipfile.ZIP_STORED):
    path = folder.with_name("crash.zip")
    with zipfile.ZipFile(path, "w", method) as archive:
        for file in folder.rglob("*"):
            archive.write(file, f"{top}{file.relative_to(folder)}")
        for name in more:
            archive.writestr(name, "{}")
    return path


def edit_program(folder, **changes):
    report = json.loads((folder / "report.json").read_text())
    next(module for module in report["modules"] if module["name"] == "kept").update(changes)
    (folder / "report.json").write_text(json.dumps(report))


def assert_refused(result, message):
    assert result.status == 2, result
    assert message in " ".join(result.stderr.split())
    assert "Traceback" not in result.output


@pytest.mark.parametrize("top", ["", "Downloads/crash 1/"])
def test_a_zip_is_shown_and_opened(dbgctl, folder, top):
    more = [f"{top}pulled/report.json", f"__MACOSX/{top}._report.json"]
    path = zipped(folder, top, more, zipfile.ZIP_DEFLATED)

    shown, opened = dbgctl("show", path), batch(dbgctl, path, "frame variable request->tokens")

    assert "Cause: null-dereference" in shown.stdout
    assert (opened.status, opened.stderr) == (0, ""), opened
    assert "= 1234" in opened.stdout


def test_a_released_bundle_is_shown_from_a_zip_and_has_nothing_to_open(dbgctl, tmp_path):
    path = zipped(shutil.copytree(FORMAT_1, tmp_path / "old"))

    assert "dangling-allocator" in dbgctl("show", path).stdout
    assert_refused(batch(dbgctl, path), "has no core")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda core: core[: len(core) // 2], "cut short"),
        (lambda core: core[:-50000] + bytes([core[-50000] ^ 1]) + core[-49999:], "checksum"),
        (lambda core: b"", "is damaged"),
        (lambda core: core[:64] + bytes(len(core) - 64), "is damaged"),
    ],
)
def test_a_damaged_core_is_refused(dbgctl, folder, damage, message):
    (folder / "core").write_bytes(damage((folder / "core").read_bytes()))

    assert_refused(batch(dbgctl, folder), message)


def test_the_core_of_another_run_is_refused(dbgctl, folder):
    report = json.loads((folder / "report.json").read_text())
    report["crashes"][0]["tid"] = 1
    (folder / "report.json").write_text(json.dumps(report))

    assert_refused(batch(dbgctl, folder), "another process")


def test_a_zip_that_is_not_one_whole_bundle_is_refused(dbgctl):
    small = shutil.copytree(FORMAT_1, dbgctl.folder / "old")
    assert_refused(dbgctl("show", zipped(small, more=["other/report.json"])), "holds 2 bundles")
    assert_refused(dbgctl("show", zipped(small, method=zipfile.ZIP_LZMA)), "other than deflate")
    path = zipped(small)
    path.write_bytes(path.read_bytes()[:-100])
    assert_refused(dbgctl("show", path), "cut short")
    (small / "report.json").unlink()
    assert_refused(dbgctl("show", zipped(small)), "holds no bundle")


def test_a_zip_writes_nothing_where_its_names_point(dbgctl, folder, tmp_path):
    names = [str(tmp_path / "escaped"), "../../escaped", "crash/../../../escaped"]
    edit_program(folder, saved_file="../../../escaped", name=names[0])
    path = zipped(folder, more=names)

    result = batch(dbgctl, path, "bt")

    assert result.status == 0, result
    assert not list(tmp_path.rglob("escaped"))


@pytest.mark.parametrize("name", ["../outside", "link"])
def test_no_file_outside_a_bundle_is_taken_for_one_of_its_own(dbgctl, folder, name):
    (folder / "link").symlink_to((folder / "core-modules/kept").rename(folder.parent / "outside"))
    edit_program(folder, saved_file=name)

    assert "kept is not in the bundle" in batch(dbgctl, folder).stderr


def test_nothing_in_a_bundle_is_run(dbgctl, folder, tmp_path):
    code = f"open({str(tmp_path / 'ran')!r}, 'w')"
    (folder / ".lldbinit").write_text(f"script {code}\n")
    # Python's own modules try to import the last three, which Linux lacks.
    for name in ("lldb", "dbgctl", "core-modules/kept", "msvcrt", "org", "nt"):
        (folder / f"{name}.py").write_text(code)
    edit_program(folder, name=f'kept"\nscript {code}\n`{code}`')

    result = batch(dbgctl, ".", "frame variable step", "dbg crash", cwd=folder)

    assert "step = 5" in result.stdout
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("form", ["gztar", "bztar", "xztar", "tar"])
def test_another_archive_must_be_unpacked(dbgctl, tmp_path, form):
    path = shutil.make_archive(tmp_path / "crash", form, FORMAT_1)

    assert_refused(dbgctl("show", path), "only a zip is read in place. Unpack it")


def test_a_core_that_was_deleted_is_not_offered(dbgctl, folder):
    assert "Core file" in dbgctl("show", folder).stdout
    assert "Core file" in dbgctl("show", zipped(folder)).stdout
    (folder / "core").unlink()

    assert "Core file" not in dbgctl("show", folder).stdout
    assert "Core file" not in dbgctl("show", zipped(folder)).stdout
    assert "core" in json.loads(dbgctl("show", folder, "--json").stdout)
