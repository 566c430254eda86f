"""HotSpot's crash report, beyond what its cases state."""

import pytest

from remote.crashlogs import read_text
from tests.causes.texts import triaged
from tests.triage.samples import essentials, expected, text_of

FILE = text_of("hotspot-hs-err")
CONSOLE, _, THREAD = FILE.partition("\n\n")


@pytest.mark.parametrize(
    "text", [f"{CONSOLE}\nThe file:\n{FILE}", f"{FILE}\n{CONSOLE}\n", FILE.replace("# ", "")]
)
def test_the_console_and_the_file_are_one_crash(text):
    assert essentials(read_text(text)) == expected("hotspot-hs-err")


def test_two_runs_are_two_crashes():
    assert [each["frame_count"] for each in read_text(FILE + FILE.replace("4410", "4510"))] == [
        4,
        4,
    ]


def test_the_stack_and_the_signal_need_no_header():
    (crash,) = read_text(THREAD)
    assert (crash["signal"], crash["fault_address"], crash["frame_count"]) == ("SIGSEGV", "0xc", 4)


def test_the_vm_is_not_blamed_and_the_process_is_no_app():
    first = triaged(FILE)["findings"][0]
    assert "in rank::Features::copy_from_java_array" in first["summary"]
    assert first["command"].endswith("-- PROGRAM")


def test_a_fault_in_java_code_has_no_native_frame():
    top = ("V  [libjvm.so+0x8c41e8]  jni_GetArrayLength+0x68", "j  org.example.Rank.peek(J)I+2")
    assert [crash["frames"] for crash in read_text(FILE.replace(*top))] == [[]]


def test_a_jump_to_no_module_keeps_its_frame():
    text = FILE.replace("V  [libjvm.so+0x8c41e8]  jni_GetArrayLength+0x68", "C  0x0000000000000000")
    (crash,) = read_text(text)
    assert (crash["frames"][0]["pc"], crash["frame_count"]) == ("0x0", 4)


def test_windows_has_an_exception_and_no_signal():
    (crash,) = read_text(
        "#  EXCEPTION_ACCESS_VIOLATION (0xc0000005) at pc=0x00007ffc1a2b3c40, pid=88, tid=92\n"
        "# C  [rank4j.dll+0x3c40]\n"
    )
    assert (crash.get("signal"), crash["causes"]) == (None, ["EXCEPTION_ACCESS_VIOLATION"])
    assert crash["frames"] == [{"module": "rank4j.dll", "module_offset": "0x3c40"}]


def test_the_output_before_the_report_is_its_log():
    (crash,) = read_text(f"load_model: failed to open a.bin\n{FILE}")
    assert crash["log"] == ["load_model: failed to open a.bin"]


def test_a_clipped_address_is_left_out():
    assert "fault_address" not in read_text(FILE.rstrip()[:-3])[0]


def test_a_code_with_no_name_is_known_by_its_number():
    text = (
        "#  SIGSEGV (0xb) at pc=0x00007f3512b19990, pid=7, tid=8\n"
        "siginfo:si_signo=SIGSEGV: si_errno=0, si_code=128 (), si_addr=0x0000000000000000\n"
    )
    report = triaged(text)
    assert report["crashes"][0]["code_number"] == 128
    assert "null-dereference" not in [found["kind"] for found in report["findings"]]
