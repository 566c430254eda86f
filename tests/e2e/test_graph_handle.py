"""QNN's graph handle is shown, whichever way the backend was built."""

import pytest


@pytest.mark.parametrize(
    ("exported", "model"),
    [(True, "qnn_ctx.pte"), (False, "qnn_ctx.pte"), (False, "qnn_online.pte")],
    ids=["exported", "stripped", "stripped, online prepare"],
)
def test_real_backend(dbgctl, programs, exported, model):
    runner = programs.qnn(exported, model)

    result = dbgctl("run-until-crash", "--runs", 1, *runner.cli, device="local")

    assert result.status == 0, result
    assert result.probe("QnnGraph::Configure")["hits"] == 1
    assert result.values("qnn.graph_handle")[-1] == "0x1"
    assert result.report["findings"] == []


@pytest.mark.parametrize(
    ("optimize", "strip"), [("-O0", False), ("-O2", True)], ids=["DWARF", "stripped"]
)
def test_null_handle_with_libcxx(dbgctl, programs, optimize, strip):
    program = programs.qnn_graph_shape(optimize=optimize, strip=strip)

    result = dbgctl("run-until-crash", "--runs", 1, *program.cli, device="local")

    assert result.status == 0, result
    assert result.probe("QnnGraph::Configure")["hits"] == 1
    assert set(result.values("qnn.graph_handle")) == {"0x0"}
    assert result.report["findings"] == []
