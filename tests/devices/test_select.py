import subprocess
import sys

import pytest

from remote.devices.adb_server import AdbServer, locate_server
from remote.devices.details import parse_details
from remote.devices.select import choose, list_devices, open_device, parse_devices
from remote.errors import DbgctlError, LinkError, UsageError
from remote.plan import Connection
from tests.lab.tools import free_port

LISTING = """\
R5CT10ABCDE            device usb:1-2 product:dm3q model:SM_S918B device:dm3q transport_id:1
adb-1A2B-x (2)._adb-tls-connect._tcp device product:husky model:Pixel_8 device:husky transport_id:2
0A1B                   unauthorized usb:1-3 transport_id:3
emulator-5554          offline transport_id:4
99FF                   no permissions (missing udev rules? user is in the plugdev group); see [x]
"""


def test_every_state_is_listed_with_its_remedy():
    assert [(e.serial, e.state, e.model, bool(e.remedy)) for e in parse_devices(LISTING)] == [
        ("R5CT10ABCDE", "device", "SM S918B", False),
        ("adb-1A2B-x (2)._adb-tls-connect._tcp", "device", "Pixel 8", False),
        ("0A1B", "unauthorized", "", True),
        ("emulator-5554", "offline", "", True),
        ("99FF", "no permissions", "", True),
    ]


def test_the_only_ready_device_needs_no_serial():
    assert choose(parse_devices(LISTING)[1:], None).model == "Pixel 8"


@pytest.mark.parametrize(
    ("listing", "serial", "status", "words"),
    [
        ("", None, 125, "--device local"),
        (LISTING, None, 2, "--device R5CT10ABCDE"),
        (LISTING, "nope", 125, "no device nope"),
        (LISTING, "0A1B", 125, "USB debugging prompt"),
    ],
    ids=["none", "two", "unknown", "unauthorized"],
)
def test_a_device_that_cannot_be_chosen(listing, serial, status, words):
    with pytest.raises(DbgctlError, match=words) as caught:
        choose(parse_devices(listing), serial)
    assert caught.value.status == status


@pytest.mark.parametrize(
    ("connection", "environ", "host", "port"),
    [
        (Connection(), {}, "127.0.0.1", 5037),
        (Connection(), {"ADB_SERVER_SOCKET": "tcp:farm:7"}, "farm", 7),
        (Connection(), {"ADB_SERVER_SOCKET": "tcp:7"}, "127.0.0.1", 7),
        (Connection(), {"ADB_SERVER_SOCKET": "tcp:[::1]:7"}, "::1", 7),
        (Connection(), {"ADB_SERVER_SOCKET": "localfilesystem:/run/adb"}, "/run/adb", None),
        (Connection(), {"ANDROID_ADB_SERVER_ADDRESS": "a", "ANDROID_ADB_SERVER_PORT": "8"}, "a", 8),
        (Connection(adb_host="h"), {"ADB_SERVER_SOCKET": "tcp:farm:7"}, "h", 5037),
        (Connection(adb_port=9), {"ANDROID_ADB_SERVER_PORT": "8"}, "127.0.0.1", 9),
    ],
)
def test_the_server_is_the_one_that_adb_would_use(connection, environ, host, port):
    assert locate_server(connection, environ) == AdbServer(host, port)


@pytest.mark.parametrize("spec", ["farm:5037", "tcp:farm", "tcp:farm:99999"])
def test_a_bad_server_address_is_a_usage_error(spec):
    with pytest.raises(UsageError, match="ADB_SERVER_SOCKET"):
        locate_server(Connection(), {"ADB_SERVER_SOCKET": spec})


@pytest.mark.parametrize(("host", "started"), [("127.0.0.2", False), ("localhost", True)])
def test_a_server_is_started_only_on_this_computer(host, started, tmp_path, monkeypatch):
    adb = tmp_path / "adb"
    adb.write_text(f'#!/bin/sh\necho "$@" > {tmp_path}/started\n')
    adb.chmod(0o755)
    monkeypatch.setenv("ADBUTILS_ADB_PATH", str(adb))
    with pytest.raises(LinkError, match="no answer from the adb server"):
        list_devices(Connection(adb_host=host, adb_port=free_port()))
    assert (tmp_path / "started").exists() == started


def test_adb_server_socket_reaches_a_real_server(phone, monkeypatch):
    monkeypatch.setenv("ADB_SERVER_SOCKET", f"tcp:localhost:{phone.server.port}")
    monkeypatch.setenv("ANDROID_SERIAL", phone.serial)
    assert open_device(Connection()).run("id -u").text == "2000\n"


def test_opening_a_device_does_not_import_adbutils():
    code = "import sys, remote.devices.select; sys.exit('adbutils' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_details_from_getprop():
    text = (
        "[ro.build.version.release]: [15]\n[ro.build.version.sdk]: [35]\n[ro.soc.model]: []\n"
        "[ro.board.platform]: [kalama]\n[ro.product.cpu.abilist]: [arm64-v8a,armeabi-v7a]\n"
        "Features\t: fp asimd\nKernelPageSize:       16 kB\n"
    )
    assert parse_details("s", text) == {
        "serial": "s",
        "android": "15",
        "sdk": 35,
        "soc": "kalama",
        "abis": ["arm64-v8a", "armeabi-v7a"],
        "cpu_features": ["fp", "asimd"],
        "page_size": 16384,
    }
