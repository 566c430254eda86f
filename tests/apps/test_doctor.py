"""`dbgctl doctor`, with each link whole and broken."""

import pytest

from tests.apps.chat import chat


def verdicts(result):
    return {check["name"]: check["verdict"] for check in result.report["checks"]}


@pytest.mark.slow
def test_the_self_test_on_this_computer(dbgctl, tmp_path):
    result = dbgctl("doctor", "--self-test", device="local")
    assert result.status == 0, str(result)
    assert "caught SIGSEGV in libc" in result.stdout
    assert "For a bug report" in result.stdout
    assert not list(tmp_path.glob("*/report.json"))


def test_the_whole_chain_into_an_app(android, dbgctl):
    app = android.install(chat())
    pid = android.start(app)
    options = ("--package", app.package, "--self-test", "--json")
    result = dbgctl("doctor", *options, device=android.phone)
    assert result.status == 0, str(result)
    assert set(verdicts(result).values()) == {"ok"}
    assert {"logcat", "package", "activity", "attach", "self-test"} < set(verdicts(result))
    assert "let it go, by run-as" in result.stdout
    assert android.pid(app.package) == pid
    assert "sleep" not in str(android.phone.processes().values())


def test_each_broken_link_has_its_remedy(android, dbgctl, build):
    app = android.install(chat(debuggable=False))
    impostor = build("kinds/addresses.cpp", "arm64")
    options = ("--package", app.package, "--lldb", "no-such-lldb", "--lldb-server", impostor)
    result = dbgctl("doctor", *options, "--self-test", "--json", device=android.phone)
    assert result.status == 125, str(result)
    failed = {c["name"]: c["remedy"] for c in result.report["checks"] if c["verdict"] == "failed"}
    assert list(failed) == ["lldb", "package", "lldb-server"]
    assert "--lldb " in failed["lldb"]
    assert "android:debuggable" in failed["package"]
    assert "--lldb-server" in failed["lldb-server"]
    assert verdicts(result)["self-test"] == "skipped"


def test_an_absent_device_still_lets_the_host_be_checked(android, dbgctl):
    result = dbgctl("doctor", "--device", "absent", device=android.phone)
    assert result.status == 125, str(result)
    assert "ok      lldb " in result.stdout
    assert "failed  device       no device absent is connected." in result.stdout
    assert android.phone.serial in result.stdout
