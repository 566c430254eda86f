"""Small reports that are easy to misread. The expected values are model-labelled."""

import pytest

from remote.crashlogs import read_text
from tests.triage.samples import essentials

BANNER = "*** " * 16 + "\n"
IDS = "pid: 10, tid: 20, name: worker  >>> com.app <<<\n"
SIGNAL = "signal 11 (SIGSEGV), code 1 (SEGV_MAPERR), fault addr 0x8\n"
FATAL = f"Fatal {SIGNAL.strip()} in tid 20"
SEPARATOR = "--- " * 16 + "\n"
CRASHLYTICS = "Crashed: Thread: SIGSEGV  0x0000000000000008\n"
ASAN = "==7==ERROR: AddressSanitizer: SEGV on unknown address 0x8\n    #0 0x7a1234 "
LLDB = "* thread #1, name = 'x', stop reason = signal SIGSEGV (fault address: 0x8)\n"
GDB = "Program received signal SIGSEGV, Segmentation fault.\n"


def frames(*names, start=0):
    return "".join(
        f"#{number:02} pc 0000{number:04}  /data/libx.so ({name}+4)\n"
        for number, name in enumerate(names, start)
    )


def lldb(*names, start=0):
    return "".join(
        f"frame #{number}: 0x7a00{ord(name):x} libx.so`{name} + 4\n"
        for number, name in enumerate(names, start)
    )


def gdb(*names, start=0):
    return "".join(
        f"#{number}  0x7a00{ord(name):x} in {name} () at a.c:1\n"
        for number, name in enumerate(names, start)
    )


def logged(prefix, text):
    return "".join(prefix + line for line in text.splitlines(keepends=True))


STACKS = {
    "lldb: a frame is selected before bt": (
        LLDB + lldb("f") + lldb("h", start=2) + LLDB + lldb("f", "g", "h"),
        ["f g h"],
    ),
    "lldb: two crashes with one stop line": (
        LLDB + lldb("f", "g") + LLDB + lldb("h", "i", "j"),
        ["f g", "h i j"],
    ),
    "lldb: two stacks with no stop line": (lldb("f", "g") + lldb("h", "i", "j"), ["f g", "h i j"]),
    "gdb: a frame is selected before bt": (
        GDB + "f () at a.c:1\n" + gdb("h", start=2) + gdb("f", "g", "h"),
        ["f g h"],
    ),
    "gdb: another thread is selected": (
        GDB + gdb("f", "g") + "[Switching to thread 2 (LWP 21)]\n" + gdb("h", "i", "j"),
        ["f g"],
    ),
    "gdb: a second stack": (GDB + gdb("f", "g") + gdb("h", "i", "j"), ["f g", "h i j"]),
    "threads with masked ids": (
        SEPARATOR.join(IDS.replace("10", "***") + frames(name) for name in "fg"),
        ["f"],
    ),
    "a guest thread": (
        IDS + frames("f") + SEPARATOR + "Guest thread information\nbacktrace:\n" + frames("g"),
        ["f"],
    ),
    "a filtered log with a block's history": (
        logged("A/DEBUG(900): ", IDS + frames("f", "g", start=3) + frames("h", start=1)),
        ["f g"],
    ),
    "Unity's managed frames": (
        IDS + frames("f") + "\nmanaged backtrace:\n  #00 (wrapper) A:B ()\n  #01 A:C ()\n",
        ["f"],
    ),
    "Crashlytics: a named thread": (
        CRASHLYTICS + frames("f") + "\npool-1-thread-1:\n" + frames("g"),
        ["f"],
    ),
    "Crashlytics: no header": (frames("f") + "\nThread:\n" + frames("g"), ["f"]),
    "Crashlytics: columns": (CRASHLYTICS + "0  libx.so  0x7a1234 f + 12\n", ["f"]),
    "Crashlytics: an ANR": ("main (native):tid=1 systid=10\n" + frames("f"), []),
    "two blocks of code": (f"```\n{frames('f')}```\n```\n{frames('g')}```\n", ["f", "g"]),
    "an issue title that reads as a report": (
        frames("f") + frames("g", start=1).replace("#01", "No backtrace: why #1"),
        ["f g"],
    ),
    "a whole stack on the line after a frame": (
        frames("e", "f") + frames("g", "h", "i").replace("\n", " ").replace("#02", "#2"),
        ["e f", "g h i"],
    ),
    "an issue title in ART's list": ("native: Fix it #1 pc 00001a2b  /data/libx.so (f+4)\n", []),
    "a numbered list in prose": ("#2 Net::load fails on my phone\n", []),
    "frames with no pc": (
        "#0 a::f(int) (libx.so)\n#1 libx.so (g+4)\n#2 a::h",
        ["a::f(int) g a::h"],
    ),
    "Studio's Frames pane": ("std::f() const vector:6\ng(int) a.cpp:3", ["std::f() const g(int)"]),
    "an issue's address": (
        frames("f", "g").replace("#01", "https://github.com/acme/app/issues/1"),
        ["f g"],
    ),
    "a JSON string": ('{"log": "' + frames("f", "g").replace("\n", "\\n") + '"}', ["f g"]),
    "Markdown's escapes": (frames(r"\_\_f\<int\>(char\*)"), ["__f<int>(char*)"]),
    "a template that looks like HTML": (frames("f<b>()"), ["f<b>()"]),
    "Studio with no tag": (
        logged("09:43:24.184 ? A: ", frames("f")) + logged("09:43:24.184 ? D: ", frames("g")),
        ["f"],
    ),
}


@pytest.mark.parametrize("name", STACKS)
def test_which_frames_make_a_crash(name):
    text, stacks = STACKS[name]
    found = [" ".join(f["function"] for f in crash["frames"]) for crash in read_text(text)]
    assert found == stacks


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        (FATAL, {"tid": 20}),
        (LLDB[:-2], {"signal": "SIGSEGV", "fault_address": None}),
        (GDB + gdb("f") + "#1  0x7a00 in g (", {"frame_count": 2}),
        (FATAL + " (worker), pid 10", {"pid": 10, "thread_name": "worker"}),
        (f'I get "{FATAL} (worker)". Why?', {"thread_name": "worker"}),
        (FATAL[8:] + " (worker)", {"signal": "SIGSEGV", "tid": 20}),
        (IDS[1:] + SIGNAL, {"pid": 10, "process": "com.app"}),
        (IDS[6:] + SIGNAL, {"pid": None, "tid": 20}),
        (IDS.replace("> com.app <", ">com.app<"), {"thread_name": "worker", "process": "com.app"}),
        (SIGNAL + BANNER + IDS + frames("f"), {"signal": "SIGSEGV", "frame_count": 1}),
        ("崩溃SIGSEGV(SEGV_MAPERR)\n" + frames("f"), {"code": "SEGV_MAPERR"}),
        ("Crashed: Thread #1\nSIGBUS 0x00000008\n" + frames("f"), {"signal": "SIGBUS"}),
        ("Abort message: 'bad'     \u2502\n", {"abort_message": "bad"}),
        ("Abort message: 'cut sho\n```\nI tried 'this'\n", {"abort_message": "cut sho"}),
    ],
)
def test_a_header(text, keys):
    (crash,) = read_text(text)
    assert {key: crash.get(key) for key in keys} == keys


@pytest.mark.parametrize(
    ("text", "frame"),
    [
        (
            "#00 pc 1a /dev/ashmem/dalvik-main space (region space) (deleted)",
            {"module": "dalvik-main space (region space)", "module_offset": "0x1a"},
        ),
        (
            "#00 pc 1a /dev/ashmem/dalvik-a.dex extracted from /a/base.apk!b.dex (deleted) (f+4)",
            {"module": "b.dex", "module_offset": "0x1a", "function": "f"},
        ),
        (
            "#00 pc 1a libx.so f(int) (a.cc:3) [arm64-v8a]",
            {"module": "libx.so", "module_offset": "0x1a", "function": "f(int)"}
            | {"file": "a.cc", "line": 3},
        ),
        (
            ASAN + "in f() /My Code/a.cc:3:9",
            {"function": "f()", "file": "/My Code/a.cc", "line": 3},
        ),
        ("#00 pc 1a /data/app/com.exam", {}),
        ("#00 pc 1a /system/lib64/libc.s", {}),
        ("#00 pc 1a /system/bin/linker", {"module": "linker", "module_offset": "0x1a"}),
        ("frame #0: 0x7a00 libx.so`f(a=1) at fil", {"module": "libx.so", "function": "f(a=1)"}),
        ("frame #0: 0x7a00 libx.so`f(a=", {"module": "libx.so"}),
        (ASAN + "in f a.cc", {"function": "f", "file": "a.cc"}),
        (ASAN + "in f ??:?", {"function": "f"}),
        (
            ASAN + " (/memfd:jit-cache (deleted)+0x1a)",
            {"module": "memfd:jit-cache", "module_offset": "0x1a"},
        ),
        ("frame #0: 0x7a00 JIT(0x7b00)`a.b + 8", {"module": "JIT(0x7b00)", "function": "a.b"}),
        ("frame #0: 0x7a00 base.odex", {"module": "base.odex"}),
        (r"#0  0x7a00 in f () from C:\My Code\libx.so", {"module": "libx.so", "function": "f"}),
        (
            "#0  0x7a00 in A<void ()>::f (this=0x1) at a.h:3",
            {"function": "A<void ()>::f", "file": "a.h", "line": 3},
        ),
    ],
)
def test_a_frame(text, frame):
    (crash,) = essentials(read_text(text))
    assert crash["frames"] == [frame]


@pytest.mark.parametrize(
    "form",
    [
        "#0{n} pc 1a2b /data/libx.so ({name}+4)",
        "#0{n} libx.so ({name}+4)",
        "#0{n} pc 1a2b {name} at a.cc:1",
        "#{n} 0x7a12{n}4 in {name} a.cc:1",
        "#{n}  0x7a12{n}4 in {name} () at a.cc:1",
        "frame #{n}: 0x7a12{n}4 libx.so`{name} + 4",
        "{n}  libx.so!{name} + 0x4",
        "{name} 0x00000071c4a8e2d{n}",
    ],
)
def test_a_keyword_in_a_name_is_no_header(form):
    words = ["backtrace", "stack", "Thread", "Cause", "uid", "native", "NOTE", "SUMMARY", "ABI"]
    for word in words:
        names = ["a::f", f"{word}::run", f"sys::{word}::begin_{word}::h", f"b::g<{word}::T>"]
        text = "".join(form.format(n=n, name=name) + "\n" for n, name in enumerate(names))
        for header in ("", CRASHLYTICS) if "pc" in form else ("",):
            (crash,) = read_text(header + text)
            assert [frame["function"] for frame in crash["frames"]] == names


def test_a_keyword_in_an_argument_is_no_header():
    said = '(text=0x1 "Abort message: pid: 1, tid: 2 backtrace: signal 6 (SIGABRT), code 1")'
    (crash,) = read_text(GDB + gdb("f", "g").replace("()", said))
    assert (crash["signal"], crash["frame_count"]) == ("SIGSEGV", 2)


def test_a_frame_with_only_a_function_and_its_line():
    (crash,) = read_text("#00 net::Conv::run(int)    conv.cc:12\n#01 start()    main.cc:3\n")
    assert [(f["file"], f["line"]) for f in crash["frames"]] == [("conv.cc", 12), ("main.cc", 3)]


def test_xcode_frames_with_a_source_line():
    text = "#0\t0x0000000100001a2c in trap ()\n#1\t0x0000000100002b3c in -[A load:] at a.m:32\n"
    (crash,) = read_text(text)
    frame = crash["frames"][1]
    assert (frame["function"], frame["file"], frame["line"]) == ("-[A load:]", "a.m", 32)


def test_a_gdb_notice_that_lost_its_start():
    (crash,) = read_text("received signal SIGBUS, Bus error.\n#0  f (n=1) at a.c:3\n")
    assert (crash["signal"], len(crash["frames"])) == ("SIGBUS", 1)
    assert read_text("received signal SIGSEGV, so it restarts\n") == []


@pytest.mark.parametrize(("said", "causes"), [("no such kernel", ["no such kernel"]), ("", None)])
def test_the_apps_own_information_is_kept(said, causes):
    (crash,) = read_text(
        f"Exception Type: EXC_BAD_ACCESS (SIGSEGV)\nApplication Specific Information:\n{said}\n"
        "Thread 1 Crashed:\n0   Memo   0x100001a2c   load (a.m:5)\nsome other words\n"
    )
    assert crash.get("causes") == causes


def test_a_wrapped_gdb_notice_takes_its_place_from_the_backtrace():
    stop = "f (n=1)\n    at a.c:3\n"
    (crash,) = read_text(f"Program received signal SIGBUS, Bus error.\n{stop}(gdb) bt\n#0  {stop}")
    assert [frame.get("line") for frame in crash["frames"]] == [3]


@pytest.mark.parametrize(
    "text",
    [
        "/vendor/lib64/libOpenCL.so\n/system/lib64/libm.so (missing)\n",
        "D/RefBase (  27): #00 pc 000a1c38\n/system/lib64/libgui.so (draw+12)\n",
        "native: #03 pc 000a1c38\n/system/lib64/libart.so (art::Thread::Dump()+12)\n",
        "D/CallStack(  27): /system/lib64/libgui.so (draw+12)\n",
        "https://example.com/libnet.so (built with NDK 26+1)\n",
    ],
)
def test_a_path_that_is_no_frame(text):
    assert read_text(text) == []


def test_a_path_below_the_prose_after_a_stack_is_no_frame():
    rows = "at /data/app/x/libnet.so (net::run(int)+8)\nat /data/app/x/libnet.so\n"
    (crash,) = read_text(f"{rows}The phone has these:\n/vendor/lib64/libOpenCL.so\n")
    assert [frame["module"] for frame in crash["frames"]] == ["libnet.so"] * 2
