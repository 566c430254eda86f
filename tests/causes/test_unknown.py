"""A runtime's error that no known cause explains."""

import pytest

from tests.causes.test_matching import ABORT, live
from tests.causes.texts import pasted, triaged

ORT = "ai.onnxruntime.OrtException: Error code - ORT_EP_FAIL - message: no device"
ERRORS = {
    "Error Domain=org.pytorch.executorch.error Code=19": "ExecuTorch reported InvalidType (19)",
    "Load failed: 34": "ExecuTorch reported AccessFailed (34)",
    "Execution of method encode failed with status 0x12": "ExecuTorch reported InvalidArgument",
    "E 00:00:00.1 executorch:a.cpp:3] f() failed: 0x23": "ExecuTorch reported InvalidProgram",
    f"W/System.err: {ORT}": "ONNX Runtime reported EP_FAIL",
    "[ONNXRuntimeError] : 9 : NOT_IMPLEMENTED : no": "ONNX Runtime reported NOT_IMPLEMENTED (9)",
    "[ERROR] QnnDsp <E> Graph failed with err 0x1772": "QNN reported a graph error (0x1772)",
    "a.MediaPipeException: not found: no stream": "MediaPipe reported NOT_FOUND",
    "a.MediaPipeException: internal: %sOUT_OF_RANGE: no": "MediaPipe reported OUT_OF_RANGE",
    "Internal error: Cannot create interpreter: no buffer": "LiteRT reported an error",
    "Failed to create engine: INTERNAL: RET_CHECK failure (odml/litert_lm/a.cc:3)": "LiteRT",
    "llama_init_from_model: failed to initialize the context": "ggml reported an error",
    "W/ncnn: layer create_pipeline 3 conv failed": "ncnn reported an error",
    "E/MNNJNI: Resize error for type = Pooling": "MNN reported an error",
    "W/sherpa-onnx: Failed to read a.wav": "sherpa-onnx reported an error",
    "Error in XNNPACK: failed to create the operator": "XNNPACK reported an error",
}
NO_ERRORS = (
    "Load failed: 404",
    "java.lang.IllegalStateException: Internal error: the camera is closed",
    "W/tflite: failed to set the thread's affinity",
    "E/tflite: 3 operations will run on the GPU, and the remaining 2 on the CPU.",
    "E/tflite: Following operations are not supported by GPU delegate:",
    "[W:onnxruntime:, graph.cc:3] failed to remove an initializer",
    "W/ncnn: [0 Adreno (TM) 740]  queueC=0[3]",
    "E/MNNJNI: Can't open file:/sys/devices/system/cpu/cpufreq/boost/affected_cpus",
    "llama_model_loader: loaded meta data with 3 key-value pairs",
    "E0000 00:00:1.5 77 server.cc:9] INTERNAL: no route",
    "I get an OrtException: is that an ExecuTorch error?",
    "} catch (OrtException e) {",
)


@pytest.mark.parametrize(("line", "start"), ERRORS.items())
def test_the_runtime_and_its_code_are_named(line, start):
    (found,) = triaged(f"{line}\n")["findings"]
    assert (found["kind"], found["confidence"]) == ("runtime-error", "possible")
    assert found["summary"].startswith(start)
    assert found["summary"].endswith(line[-15:])


@pytest.mark.parametrize("line", NO_ERRORS)
def test_other_lines_give_nothing(line):
    assert triaged(f"{line}\n")["findings"] == []


def test_the_first_error_is_quoted_whole_with_a_later_code():
    text = "E/ExecuTorch: Check failed:\nrank is 9\nE/app: [ExecuTorch Error 0x13] no\n"
    summary = triaged(text)["findings"][0]["summary"]
    assert "InvalidType (0x13): E ExecuTorch: Check failed: rank is 9" in summary


def test_it_follows_a_crash_that_an_error_can_lead_to():
    first, second = triaged(pasted(f"{ORT} ¶ SIGSEGV SEGV_MAPERR 0x8"))["findings"]
    assert (first["kind"], second["kind"]) == ("null-dereference", "runtime-error")
    assert "Possible cause: ONNX Runtime reported EP_FAIL" in first["summary"]
    assert "EP_FAIL" not in str(triaged(pasted(f"{ORT} ¶ SIGILL ILL_ILLOPC 0x7000"))["findings"])


def test_it_gives_way_to_a_known_cause():
    (found,) = triaged(f"{ORT}\nMissing Input: mask\n")["findings"]
    assert found["known_cause"] == "onnxruntime-bad-input"


def test_a_live_run_does_not_get_it():
    assert live({"exit_code": 1}, {"stderr": ORT}) == []
    assert [found["kind"] for found in live({"crashes": [ABORT]}, {"stderr": ORT})] == ["abort"]


def test_a_misaligned_access_with_no_address_blames_no_buffer():
    (found,) = triaged("Fatal signal 7 (SIGBUS), code 1 (BUS_ADRALN)\n")["findings"]
    assert found["summary"] == "An access was not aligned as its instruction requires."
    assert found["advice"].startswith("Get the whole dump")


def test_an_abort_message_is_not_repeated():
    (found,) = triaged("a.c:3: GGML_ASSERT(n > 0) failed\n")["findings"]
    assert found["summary"].count("n > 0") == 1
    assert "llama-cli" in found["advice"]


def test_the_report_does_not_keep_the_quote():
    (found,) = triaged("W/sherpa-onnx: Failed to read a.wav\n")["findings"]
    assert "quote" not in found
