import pytest


@pytest.fixture(autouse=True)
def empty_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("DBGCTL_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
