"""Devices as dbgctl sees them, for the tests of devices, access and deploy."""

import tempfile
from pathlib import PurePosixPath

import pytest

from remote.devices.select import open_device
from remote.plan import Connection
from tests.lab.compiler import HOST

AWKWARD = "a b'c\"$HOME`id`;\n模型,é*"


def device_of(phone, serial=None):
    """Return a lab phone as a Device."""
    return open_device(Connection(serial or phone.serial, adb_port=phone.server.port))


def arch_for(device):
    """Return the compiler's name for the device's CPU."""
    return HOST if device.is_local else "arm64"


@pytest.fixture(autouse=True)
def private_folders(tmp_path_factory, monkeypatch):
    """Give each test a cache and a local device of its own."""
    folder = tmp_path_factory.mktemp("private")
    monkeypatch.setenv("DBGCTL_CACHE_DIR", str(folder / "cache"))
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", str(folder))


@pytest.fixture
def local(private_folders):
    """This computer."""
    return open_device(Connection("local"))


@pytest.fixture(params=["local", pytest.param("phone", marks=pytest.mark.phone)])
def device(request, local):
    """This computer, then the shared phone."""
    return local if request.param == "local" else device_of(request.getfixturevalue("phone"))


@pytest.fixture
def folder(device, tmp_path):
    """An empty folder on the device."""
    if device.is_local:
        (tmp_path / "device").mkdir()
        yield PurePosixPath(tmp_path / "device")
    else:
        made = device.run("mktemp -d -p /data/local/tmp").text.strip()
        yield PurePosixPath(made)
        device.run(f"rm -rf {made}")
