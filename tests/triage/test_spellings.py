"""The common causes, in the words of other runtimes and wrappers."""

import pytest

from tests.causes.texts import pasted, triaged

ACCERR = "SIGSEGV SEGV_ACCERR 0x7a10002010 ¶ #libjnidispatch.so JNI_OnLoad ¶ fingerprint=a/b/"
NOT_LINKED = "java.lang.UnsatisfiedLinkError: "


@pytest.mark.parametrize(
    ("sample", "cause"),
    [
        ("OMP: Error #100: Fatal. ¶ OMP: System error #22: Invalid argument", "openmp-affinity"),
        ("OMP: Error #100: Fatal. ¶ OMP: Error #22: Invalid argument", "openmp-affinity"),
        ("OMP: Error #179: Function mmap failed: ¶ OMP: System error #22: Invalid argument", None),
        (f"{ACCERR}emu64a16k:15/A", "page-size-16k"),
        (f"{ACCERR}phone:16/A", "page-size-16k"),
        (f"{ACCERR}phone:14/A", None),
        (f"{NOT_LINKED}Can't obtain class com.sun.jna.Pointer", "jni-name-not-found"),
        (f'{NOT_LINKED}dlopen failed: library "libvulkan.so" not found', "symbol-of-newer-android"),
        ("ggml_opencl: clFinish(queue) error -5 at a.cpp:9 ¶ SIGABRT", "opencl-kernel-refused"),
        ('java.lang.NoSuchMethodError: no static method "Lorg/net/Err;.ma', "jni-name-not-found"),
        ("CL ERROR CODE : -4, info:copy", "gpu-out-of-memory"),
        ("CL ERROR CODE : -48, info:copy", None),
        ("error: vkQueueSubmit(queue, 1u, &info, fence) returned -4", "vulkan-device-lost"),
        (
            "/vendor/lib/hw/vulkan.acme.so (vkCmdDispatch+) () ¶ "
            "XXbase.apk!libnet.so (offset XX) (net::run(int)+) ()",
            "gpu-driver-fault",
        ),
    ],
)
def test_the_first_finding(sample, cause):
    first = next(iter(triaged(pasted(sample))["findings"]), {})
    assert first.get("known_cause") == cause


@pytest.mark.parametrize(
    ("line", "confidence"), [("Page size: 16384 bytes", "likely"), ("Revision: '0'", "possible")]
)
def test_a_phone_in_its_16_kb_mode_keeps_its_fingerprint(line, confidence):
    text = pasted(f"{ACCERR}phone:16/A")
    abi = next(each for each in text.splitlines(keepends=True) if "ABI" in each)

    first = triaged(text.replace(abi, abi + abi.replace("ABI: 'arm64'", line)))["findings"][0]

    assert (first["known_cause"], first["confidence"]) == ("page-size-16k", confidence)


def test_what_libcxx_says_where_it_cannot_throw_is_the_abort_message():
    said = 'out_of_range was thrown in -fno-exceptions mode with message "vector"'

    assert said in triaged(pasted(f"{said} ¶ SIGABRT"))["findings"][0]["summary"]


NO_SYMBOL = 'dlopen failed: cannot locate symbol "pick" referenced by "libfast.so"'
FALLBACK = "No fast path. Falling back to the CPU."


@pytest.mark.parametrize(
    ("sample", "causes"),
    [
        (f"W/app(7): {NO_SYMBOL} ¶ W/app(7): {FALLBACK}", []),
        (f"W/app(7): {NO_SYMBOL} ¶ I/app(7): Falling back to the CPU", []),
        (f"{NO_SYMBOL}, falling back to the CPU", []),
        (f'dlopen failed: library "libomp.so" not found ¶ {FALLBACK}', []),
        (f"{NO_SYMBOL} ¶ {FALLBACK} ¶ {NO_SYMBOL.replace('pick', 'run')}", ["symbol-not-found"]),
        (f"{NO_SYMBOL} ¶ {FALLBACK} ¶ Cannot find native module 'A'", ["native-module-not-linked"]),
        (f"{NO_SYMBOL}, not falling back", ["symbol-not-found"]),
        (f"{NOT_LINKED}{NO_SYMBOL} ¶ {FALLBACK}", ["symbol-not-found"]),
    ],
)
def test_a_load_that_the_program_fell_back_from_is_no_cause(sample, causes):
    assert [found.get("known_cause") for found in triaged(pasted(sample))["findings"]] == causes


def test_a_librarys_own_backtrace_is_a_stack_only_with_its_abort():
    rows = "0: 0x7a10002010\n1: 0x7a10002020 net_abort\n2: 0x7a10002030 net_run\n"
    report = triaged(f"net.c:3: GGML_ASSERT(n > 0) failed\n{rows}")
    [crash] = report["crashes"]
    assert "n > 0" in report["findings"][0]["summary"]
    assert [frame.get("function") for frame in crash["frames"]] == [None, "net_abort", "net_run"]
    assert not triaged(rows.replace("net_abort", "net_trace"))["crashes"]


def test_a_stop_in_arts_fault_hook_gives_the_signal():
    rows = "art_sigsegv_fault 0x0000007a10002010\n__kernel_rt_sigreturn 0x0000007a10003010\n"
    [crash] = triaged(f"{rows}run net.cc:16\n")["crashes"]
    assert (crash["signal"], crash["frames"][-1]["line"]) == ("SIGSEGV", 16)


@pytest.mark.parametrize("abort", ["ggml_abort", "lm_ggml_abort", "wsp_ggml_abort"])
def test_the_caller_of_ggmls_abort_is_blamed_under_any_prefix(abort):
    report = triaged(
        pasted(f"SIGABRT ¶ #libc.so abort ¶ #librn.so {abort} ¶ #librn.so build_graph")
    )
    assert report["groups"][0]["title"] == "SIGABRT in build_graph (librn.so)"
    assert "The program aborted in build_graph" in str(report["findings"])
