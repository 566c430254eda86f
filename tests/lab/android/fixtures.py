"""Fixtures for a phone with the doubles of Android's framework."""

import pytest

from ..adb import AdbServer
from ..phone.handle import running_phone
from .system import Android


@pytest.fixture(scope="module")
def android_phone(tmp_path_factory):
    """A phone for one test file, with the doubles on it."""
    with AdbServer() as server, running_phone(server) as phone:
        yield Android(phone, tmp_path_factory.mktemp("android"))


@pytest.fixture
def android(android_phone):
    """That phone, with no app installed and an empty log."""
    yield android_phone
    android_phone.reset()
