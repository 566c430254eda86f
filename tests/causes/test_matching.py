"""When a logged line counts, and where a known cause stands among the findings."""

import pytest

from lldbscripts.api import KnownCause, Pack, Signs
from lldbscripts.packs import PackError, load_packs
from lldbscripts.report.model import new_report
from tests.causes.texts import pasted, triaged
from tests.diagnosis.shipped import diagnose

ERROR = "layer Shape not exists or registered\n"
CAUSE = "missing-kernel"
ABORT = {"signal": "SIGABRT", "code": "SI_TKILL", "frames": []}
NULL = {"signal": "SIGSEGV", "code": "SEGV_MAPERR", "fault_address": "0x8", "frames": []}
OVERRUN = {**ABORT, "abort_message": "FORTIFY: memcpy: prevented 9-byte write into 8-byte buffer"}
SPLIT = {**ABORT, "abort_message": "not valid Modified UTF-8: illegal continuation byte 0"}
LONG_AGO = f"01-02 03:04:05.000 7 7 W ncnn: {ERROR}01-02 03:05:05.000 7 7 I app: frame\n"

LIVE = {
    "a healthy run": ({"exit_code": 0}, {"stderr": ERROR}, []),
    "a timeout": ({"outcome": "timeout"}, {"stderr": ERROR}, []),
    "a kill": ({"outcome": "killed"}, {"stderr": ERROR}, []),
    "a failed run": ({"exit_code": 1}, {"stderr": ERROR}, [CAUSE]),
    "an abort": ({"crashes": [ABORT]}, {"stderr": ERROR}, ["abort", CAUSE]),
    "more errors": ({"crashes": [ABORT]}, {"stderr": ERROR + "failed\n" * 50}, ["abort", CAUSE]),
    "a null result": ({"crashes": [NULL]}, {"logcat": ERROR}, ["null-dereference", CAUSE]),
    "much work since": ({"crashes": [ABORT]}, {"stderr": ERROR + "frame\n" * 9}, ["abort"]),
    "much time since": ({"crashes": [ABORT]}, {"logcat": LONG_AGO}, ["abort"]),
    "another process": ({"crashes": [ABORT]}, {"system": ERROR}, ["abort"]),
    "another fault": (
        {"crashes": [{**NULL, "fault_address": "0x7a12345678"}]},
        {"stderr": ERROR},
        [],
    ),
    "a checker": ({"crashes": [OVERRUN]}, {"stderr": ERROR}, ["buffer-overrun", "abort"]),
    "its own reason": ({"crashes": [SPLIT]}, {"stderr": ERROR}, ["abort", "jni-error"]),
}


def live(keys, output):
    report = new_report("live", "crashed" if "crashes" in keys else "exited")
    report |= {**keys, "output": output}
    findings = diagnose(report)
    assert "notes" not in report
    return findings


@pytest.mark.parametrize(("keys", "output", "kinds"), LIVE.values(), ids=LIVE)
def test_a_live_run(keys, output, kinds):
    findings = live(keys, output)
    assert [found["kind"] for found in findings] == kinds
    assert all(found["confidence"] != "proven" for found in findings if "known_cause" in found)


@pytest.mark.parametrize(
    ("keys", "stream", "confidences"),
    [
        ({"crashes": [NULL]}, "stderr", []),
        ({"crashes": [ABORT]}, "stderr", ["possible"]),
        ({"crashes": [NULL], "modules": [{"runtimes": ["litert"]}]}, "stderr", ["likely"]),
        ({"crashes": [NULL]}, "logcat", ["likely"]),
    ],
)
def test_an_absent_runtimes_line_may_be_another_processes(keys, stream, confidences):
    findings = live(keys, {stream: f"ERROR: {OLD}\n"})
    assert [found["confidence"] for found in findings if "known_cause" in found] == confidences


def test_what_was_read_from_the_process_stays_first_and_names_the_cause():
    read = {"instruction": {"base_register": "x0"}, "registers": {"x0": "0x0"}}
    first, second = live({"crashes": [NULL | read]}, {"stderr": ERROR})
    assert (first["confidence"], second["known_cause"]) == ("proven", "ncnn-unknown-layer")
    assert "Likely cause: The model has the layer Shape" in first["summary"]


def test_in_text_the_cause_comes_before_its_symptom():
    findings = triaged(pasted(f"{ERROR.strip()} ¶ SIGSEGV SEGV_MAPERR 0x8"))["findings"]
    assert [found["kind"] for found in findings] == [CAUSE, "null-dereference"]


OLD = "Didn't find op for builtin opcode 'ADD' version '9'"
FORMS = {
    "a sentence": (f"When I run my app I get this error: `{OLD}`", "likely"),
    "a quotation": (f'I am getting "{OLD}" on my phone', "likely"),
    "a title": (f"# java.lang.IllegalArgumentException: {OLD}", "likely"),
    "JSON": (f'{{"error": "{OLD}"}}', "likely"),
    "a failure": (f"Today my app crashes with {OLD}", "likely"),
    "backticks": (f"What does `{OLD}` mean?", "likely"),
    "an exception": (f"Why do I get java.lang.IllegalArgumentException: {OLD}?", "likely"),
    "curly quotes": (OLD.replace("'", "\u2019"), "likely"),
    "escaped quotes": ('{"error": "dlopen failed: library \\"libomp.so\\" not found"}', "likely"),
    "a hint": ("Op builtin_code out of range: 9. Are you using old TFLite binary?", "likely"),
    "braces": (f"{OLD} for {{1,80}}", "likely"),
    "information": ("I/flutter (12): Op builtin_code out of range: 9", "likely"),
    "a fence": (f"```\n{OLD}.\n```\nFatal signal 6 (SIGABRT), code -1 in tid 5 (a)", "likely"),
    "a wild fault": (pasted(f"{OLD} ¶ SIGSEGV SEGV_MAPERR 0x7a12345678"), "possible"),
    "another signal": (pasted(f"{OLD} ¶ SIGILL ILL_ILLOPC 0x7a12345678"), None),
    "a question": (f"Could I get the error: {OLD}?", None),
    "code": (f'throw new IllegalStateException("Error: {OLD}");', None),
    "a guess": (f"Maybe it {OLD}", None),
}


@pytest.mark.parametrize(("text", "confidence"), FORMS.values(), ids=FORMS)
def test_the_forms_of_a_pasted_error(text, confidence):
    known = [found for found in triaged(f"{text}\n")["findings"] if "known_cause" in found]
    assert [found["confidence"] for found in known] == ([confidence] if confidence else [])


def test_the_line_of_another_process_is_not_blamed():
    text = f"01-02 03:04:05.678    66    66 E ncnn: {ERROR}{pasted('SIGSEGV SEGV_MAPERR 0x8')}"
    assert [found["kind"] for found in triaged(text)["findings"]] == ["null-dereference"]


def test_a_java_exception_is_not_laid_to_an_old_error():
    work = "".join(f"W/app: slow frame {number}\n" for number in range(20))
    trace = "E/AndroidRuntime: FATAL EXCEPTION: main\nE/AndroidRuntime: java.lang.Error: no\n"
    findings = triaged(f"W/ncnn: {ERROR}{work}{trace}")["findings"]
    assert [found["kind"] for found in findings] == ["uncaught-exception"]


@pytest.mark.parametrize(
    ("end", "confidence"),
    [
        ("SIGSEGV SEGV_MAPERR 0x8 ¶ #libapp.so ncnn::Extractor::input()", "likely"),
        ("SIGSEGV SEGV_MAPERR 0x8 ¶ #libncnn.so", "likely"),
        ("SIGSEGV SEGV_MAPERR 0x8 ¶ #libdb.so db_step", "possible"),
        ("FATAL EXCEPTION: main ¶ java.lang.Error ¶ at com.a.Ncnn.detect(Native Method)", "likely"),
        ("FATAL EXCEPTION: main ¶ java.lang.Error ¶ at com.a.Cart.pay(Cart.kt:3)", "possible"),
    ],
)
def test_an_earlier_error_is_less_sure_when_the_stack_has_no_runtime(end, confidence):
    findings = triaged(pasted(f"{ERROR.strip()} ¶ {end}"))["findings"]
    assert [found["confidence"] for found in findings if "known_cause" in found] == [confidence]


def pack_with(tmp_path, signs):
    (tmp_path / "mine.py").write_text(
        "from dbgctl_api import KnownCause, Pack, Signs\n"
        'cause = KnownCause("full", "pool-full", "{pool:A pool} is full.", "Grow it.", "",'
        f' [{signs}])\nPACK = Pack("mine", causes=[cause])\n'
    )
    return load_packs([tmp_path / "mine.py"])


def test_a_users_pack_adds_an_entry(tmp_path):
    packs = pack_with(tmp_path, r'Signs(log=r"error: pool (?P<pool>\w+) is full")')
    first = triaged(pasted("error: pool scratch is full ¶ SIGABRT"), packs)["findings"][0]
    assert (first["kind"], first["summary"]) == ("pool-full", "scratch is full.")


@pytest.mark.parametrize(
    "signs", ['Signs(log="(")', "Signs(log=[3])", "Signs()", 'Signs("a", confidence="proven")', ""]
)
def test_a_bad_entry_is_refused_when_its_pack_loads(tmp_path, signs):
    with pytest.raises(PackError, match=r"mine\.py"):
        pack_with(tmp_path, signs)


JAVA = "FATAL EXCEPTION: main ¶ java.lang.IllegalStateException: no pool"


@pytest.mark.parametrize("broad", [False, True])
@pytest.mark.parametrize(
    ("sample", "symptom"),
    [
        (JAVA, "uncaught-exception"),
        (
            "terminate called after throwing an instance of 'E' ¶ what(): no pool",
            "uncaught-exception",
        ),
        ('SIGABRT ¶ message=a.c:3: f: assertion "no pool" failed', "abort"),
    ],
)
def test_in_text_a_possible_cause_leads_only_if_it_is_specific(sample, symptom, broad):
    signs = [Signs(log="no pool", confidence="possible")]
    cause = KnownCause("full", "pool-full", "It is full.", "Grow it.", "", signs, broad)
    findings = triaged(pasted(sample), [Pack("mine", causes=[cause])])["findings"]
    kinds = [found["kind"] for found in findings]
    assert kinds == ([symptom, "pool-full"] if broad else ["pool-full", symptom])


@pytest.mark.parametrize(("pc", "known"), [("766968", True), ("76696c", False), ("1766968", False)])
def test_an_offset_identifies_a_crash_in_a_stripped_release(pc, known):
    report = triaged(f"#00 pc 0x{pc:0>16}  /data/app/x/base.apk!libonnxruntime.so\n")
    causes = [found.get("known_cause") for found in report.get("findings", [])]
    assert ("onnxruntime-sme2-on-sme" in causes) == known
