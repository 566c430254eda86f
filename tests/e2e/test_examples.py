"""The shipped ONNX Runtime example builds against the user's own library."""


def test_session_race_with_ones_own_library(dbgctl, runtimes, tmp_path):
    ort = runtimes.onnxruntime()
    env = {
        "ORT_LIBRARY": ort.linked[0].with_name("libonnxruntime.so.1.21"),
        "CPPFLAGS": " ".join(ort.cflags),
        "LDFLAGS": " ".join(ort.ldflags),
    }

    result = dbgctl("run-until-crash", "ort-session-race", "--runs", 1, device="local", env=env)

    # The race is rare, and either end is right.
    assert (result.status, result.report["outcome"]) in {(0, "exited"), (1, "crashed")}, result
    assert result.values("xnnpack.allocator.context")


def test_session_race_says_what_to_set(dbgctl, runtimes):
    result = dbgctl(
        "run-until-crash", "ort-session-race", device="local", env={"ORT_LIBRARY": None}
    )

    assert result.status == 2, result
    assert "Set ORT_LIBRARY" in result.stderr
