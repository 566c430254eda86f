"""The lab keeps the promises that other tests rest on."""

from pathlib import Path

import pytest


def test_tests_have_no_route_out():
    assert Path("/proc/net/route").read_text().splitlines()[1:] == []


def test_the_shell_user_can_write_to_its_own_folder_alone(phone):
    assert phone.shell("id -u; touch /data/local/tmp/mine && rm /data/local/tmp/mine") == "2000\n"
    assert "Permission denied" in phone.adb("shell", "touch /data/mine").stderr


def test_the_root_door_is_hidden_and_outlives_the_link(new_phone):
    phone = new_phone()
    assert phone.server.run("devices").stdout.count("\tdevice") == 1
    phone.unplug()
    assert phone.adb("get-state").returncode != 0
    assert phone.root_shell("id -u") == "0\n"
    phone.plug()
    phone.server.restart()
    assert phone.shell("id -u") == "2000\n"


@pytest.mark.parametrize(("arch", "bits"), [("arm64", "64"), ("arm", "32")])
def test_programs_of_both_sizes_run_on_the_phone(phone, build, tmp_path, arch, bits):
    source = tmp_path / "bits.c"
    source.write_text('#include <stdio.h>\nint main(void) { printf("%zu", 8 * sizeof(long)); }')
    phone.push(build(source, arch, strip=True), "/data/local/tmp/bits")
    assert phone.shell("cd /data/local/tmp && ./bits && rm bits") == bits
