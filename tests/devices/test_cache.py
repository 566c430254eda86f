import stat
from pathlib import Path

import pytest

from remote.cache import DiskFullError, atomic_write, cache_dir, read_table, write_table
from remote.deploy.clean import clean_cache
from remote.errors import DbgctlError


def test_the_cache_and_its_files_are_private():
    write_table("t.json", {"a": 1})
    assert stat.S_IMODE(cache_dir().stat().st_mode) == 0o700
    assert stat.S_IMODE((cache_dir() / "t.json").stat().st_mode) == 0o600


def test_two_writers_leave_one_whole_file(tmp_path):
    with atomic_write(tmp_path / "f") as first, atomic_write(tmp_path / "f") as second:
        first.write_text("first")
        second.write_text("second")
        assert not (tmp_path / "f").exists()
    assert [(f.name, f.read_text()) for f in tmp_path.iterdir()] == [("f", "first")]


def test_a_full_disk_is_explained_and_leaves_no_half_file(tmp_path):
    with pytest.raises(DiskFullError, match="disk is full"), atomic_write(tmp_path / "f") as file:
        file.write_text("half")
        Path("/dev/full").write_text("the rest")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("damage", [b"", b"{", b"[]", b"\xff"])
def test_a_damaged_table_is_empty(damage):
    (cache_dir() / "t.json").write_bytes(damage)
    assert read_table("t.json") == {}


def test_an_unusable_cache_folder_names_the_variable(monkeypatch):
    monkeypatch.setenv("DBGCTL_CACHE_DIR", "/dev/null/cache")
    with pytest.raises(DbgctlError, match="DBGCTL_CACHE_DIR"):
        cache_dir()


def test_cleaning_empties_the_cache():
    write_table("deep/t.json", {})
    assert clean_cache() == [str(cache_dir() / "deep")]
    assert clean_cache() == []


def test_cleaning_spares_a_folder_that_holds_the_users_files(tmp_path, monkeypatch):
    (tmp_path / "thesis.tex").write_text("years of work")
    monkeypatch.setenv("DBGCTL_CACHE_DIR", str(tmp_path))
    with pytest.raises(DbgctlError, match="left alone"):
        clean_cache()
    assert (tmp_path / "thesis.tex").exists()
