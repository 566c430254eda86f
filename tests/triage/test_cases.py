"""Every case reads as its expected file says, and gives what the rules need beyond that."""

import pytest

from lldbscripts.report.model import new_report
from remote.crashlogs import read_text
from tests.report.schema import validate
from tests.triage.samples import CASES, essentials, expected, text_of

FRAME = "#00 pc 0000000000001a2b  /data/app/x/libx.so (f+8) (BuildId: 0123456789abcdef)\n"


def only(name):
    (crash,) = read_text(text_of(name), "paste")
    return crash


def functions(frames):
    return [frame.get("function") for frame in frames]


def fatal(pid, tid, address="0x8"):
    return (
        f"Fatal signal 11 (SIGSEGV), code 1 (SEGV_MAPERR), fault addr {address} "
        f"in tid {tid} (t{tid}), pid {pid} (app)\n"
    )


def dump(pid, tid):
    return (
        f"{'*** ' * 16}\npid: {pid}, tid: {tid}, name: t{tid}  >>> com.app <<<\nbacktrace:\n{FRAME}"
    )


@pytest.mark.parametrize("name", CASES)
def test_case(name):
    crashes = read_text(text_of(name))
    assert essentials(crashes) == expected(name)
    validate(new_report("text", "exited") | {"crashes": crashes})


def test_a_tombstone_gives_registers_threads_and_the_memory_map():
    crash = only("tombstone-full-threads")
    assert (crash["origin"], crash["shape"]) == ("paste:1", "debuggerd")
    assert crash["fingerprint"].startswith("acme/heron")
    assert crash["causes"] == ["null pointer dereference"]
    assert (crash["registers"]["x0"], crash["registers"]["pc"]) == ("0x0", "0x790a3b7c20")
    assert crash["frames"][0]["function_offset"] == hex(304)
    (thread,) = crash["threads"]
    assert (thread["tid"], thread["name"], len(thread["frames"])) == (14210, "ample.captioner", 2)
    assert crash["memory_map"][1] == {
        "start": "0x7a41c00000",
        "end": "0x7a41c40000",
        "permissions": "rw-",
        "offset": "0x0",
        "name": "[anon:scudo:primary]",
    }


def test_a_tombstone_gives_its_log():
    *head, last = text_of("tombstone-full-threads").splitlines(keepends=True)
    logged = "02-11 09:14:52.100 14210 14288 E ExecuTorch: Missing operator: aten::add.out\n"
    (crash,) = read_text("".join([*head, logged, last]))
    assert crash["log"] == ["ExecuTorch: Missing operator: aten::add.out"]


@pytest.mark.parametrize(
    ("name", "freed", "allocated"),
    [
        ("tombstone-gwp-asan", ["drop"], ["make"]),
        ("asan-symbolized", ["free", "cache::clear()"], ["malloc"]),
    ],
)
def test_a_blocks_history_is_kept_apart(name, freed, allocated):
    stacks = only(name)["stacks"]
    assert (functions(stacks["freed_by"]), functions(stacks["allocated_by"])) == (freed, allocated)


def test_a_sanitizers_report_is_read_inside_an_abort_message():
    crash = only("tombstone-hwasan-abort")
    assert crash["causes"][0].startswith("HWAddressSanitizer: tag-mismatch")
    assert "0 bytes to the right of 64-byte region" in crash["causes"][-1]
    assert crash["stacks"]["reported_at"][0]["module_offset"] == "0x1d7f8"


@pytest.mark.parametrize(
    ("name", "log"),
    [
        ("studio-new-filtered", ["ExecuTorch: Loading method forward"]),
        ("flutter-run-x86-64-truncated", ["flutter: recogniser ready"]),
        ("logcat-threadtime-interleaved", None),
    ],
)
def test_the_log_holds_only_the_crashed_processes_lines(name, log):
    assert only(name).get("log") == log


def test_a_reporters_prose_is_not_taken_for_the_log():
    assert [line.split()[0] for line in only("issue-event-tracer")["log"]] == [
        *("[INFO]", "[WARNING]", "[INFO]")
    ]


@pytest.mark.parametrize(
    "name", ["lldb-bt-all", "breakpad", "sentry-threads", "crashlytics-threads"]
)
def test_other_threads_are_kept(name):
    (thread,) = only(name)["threads"]
    assert thread["frames"][0]["module"] == "libc.so"


def test_frames_keep_what_the_symbolizer_and_the_rules_use():
    assert only("logcat-time-apk-offset")["frames"][1]["apk_offset"] == "0x5c4000"
    assert functions(only("ndk-stack-inlined")["frames"][0]["inlines"]) == [
        "(anonymous namespace)::pixel(int)"
    ]
    top, _, unnamed, _ = only("lldb-bt-all")["frames"]
    assert (top["inlined"], top["pc"]) == (True, "0x7fb7a01c24")
    assert top["variables"] == [{"name": "p", "value": "0x7fb0001003", "argument": True}]
    assert "doubt" in unnamed
    assert "doubt" in only("crashlytics-threads")["frames"][0]
    assert "function_offset" not in only("play-console-new-split-apk")["frames"][0]


@pytest.mark.parametrize(
    ("text", "crashes"),
    [
        (dump(10, 20) + fatal(10, 20), [(20, "0x8", 1)]),
        (fatal(10, 21, "0x1") + fatal(10, 20) + dump(10, 20), [(20, "0x8", 1)]),
        (fatal(10, 20) + fatal(10, 21, "0x1"), [(20, "0x8", 0)]),
        (fatal(10, 20) + fatal(30, 40, "0x1") + dump(30, 40), [(20, "0x8", 0), (40, "0x1", 1)]),
        ((fatal(10, 20) + dump(10, 20)) * 3, [(20, "0x8", 1)] * 3),
        (fatal(10, 20) + FRAME + fatal(30, 40) + FRAME, [(20, "0x8", 1), (40, "0x8", 1)]),
        (
            "Title: " + fatal(10, 20).partition(" in tid")[0] + "\n" + fatal(10, 20),
            [(20, "0x8", 0)],
        ),
        (FRAME + "And on another phone:\n" + FRAME, [(None, None, 1)] * 2),
        (dump(10, 20).replace("backtrace", "signal 35 (<debuggerd signal>)\nbacktrace"), []),
    ],
)
def test_which_lines_are_one_crash(text, crashes):
    found = [(c.get("tid"), c.get("fault_address"), c["frame_count"]) for c in read_text(text)]
    assert found == crashes


def test_two_dumps_written_at_once_are_told_apart():
    def logged(writer, pid):
        prefix = f"01-02 03:04:05.678 {writer} {writer} F DEBUG   : "
        return [prefix + line for line in dump(pid, pid).replace("1a2b", f"{pid}00").splitlines()]

    lines = [line for pair in zip(logged(900, 10), logged(901, 30), strict=True) for line in pair]
    crashes = read_text("\n".join(lines))
    assert [(c["pid"], c["frames"][0]["module_offset"]) for c in crashes] == [
        *((10, "0x1000"), (30, "0x3000"))
    ]


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        (FRAME[2:], {"module", "module_offset", "function", "build_id"}),
        (FRAME[:-6], {"module", "module_offset", "function"}),
        (FRAME.partition("+8")[0] + "\nThanks (a lot)!", {"module", "module_offset"}),
        (FRAME.replace("6789", "****"), {"module", "module_offset", "function"}),
        (FRAME.replace("1a2b", "****"), {"module", "function", "build_id"}),
    ],
)
def test_what_was_clipped_or_masked_is_left_out(text, keys):
    (crash,) = essentials(read_text(text))
    assert [set(frame) for frame in crash["frames"]] == [keys]


def test_a_sanitizers_frame_is_not_taken_for_gdbs():
    (crash,) = read_text(
        "==7==ERROR: AddressSanitizer: SEGV on unknown address 0x000000000008 (pc 0x10 T0)\n"
        "    #0 0x7efef5995c26 in operator-> third_party/include/memory:27:76\n"
        "    #1 0x7efef599dd1b in run(std::function<void ()> const&) pool.cc:105\n"
        "    #2 0x7efef599c379  worker\n"
    )
    assert functions(crash["frames"]) == [
        "operator->",
        "run(std::function<void ()> const&)",
        "worker",
    ]


def test_a_dump_whose_frames_a_tool_has_symbolized():
    frames = "#0 0x0003a870 in tgkill tgkill.S:9\n#1 0x00012f44 in abort abort.c:43\n"
    (crash,) = read_text(dump(10, 20).replace(FRAME, frames))
    assert (crash["pid"], functions(crash["frames"])) == (10, ["tgkill", "abort"])
