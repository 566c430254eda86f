"""A user's own probes, through the whole chain."""

import pytest

from tests.lab.program import Program

pytestmark = pytest.mark.slow


@pytest.fixture
def probe(dbgctl, build, tmp_path):
    def run(args, *probes, flags="-O2", arch="amd64", device="local", files=(), **options):
        path = build("probes/calls.cpp", arch=arch, flags=flags)
        program = Program(path, files=files).with_args(*args)
        scenario = program.scenario(tmp_path, probes=probes, runs=1)
        return dbgctl("run-until-crash", scenario, device=device, **options)

    return run


def unavailable(result, name):
    return next(value["unavailable"] for value in result.report["values"] if value["name"] == name)


INSERT = {
    "at": "mylib::Cache::insert",
    "capture": {"size": "arg2", "name": "str(arg3)", "used": "ptr(arg1)", "status": "i32(return)"},
}
MANY = {"at": "many", "capture": {"ninth": "arg9"}}


def assert_inserts(result):
    assert result.status == 0, result
    assert result.values("size") == ["0x5", "0x1770", "0x7"]
    assert result.values("name") == ["first", "second", "x-ray"]
    assert result.values("used") == ["0x0", "0x5", "0x1775"]
    assert result.values("status") == ["0x5", "0x1775", "-0x1"]
    assert result.values("ninth") == ["0x99"]
    assert result.probe("insert")["hits"] == 3


def test_arguments_strings_and_results_without_debug_info(probe, each_lldb):
    assert_inserts(probe(["cache"], INSERT, MANY))


@pytest.mark.parametrize("arch", ["arm64", "arm"])
def test_the_same_on_the_phone(probe, phone, arch):
    server = {"arm64": phone.lldb_server, "arm": phone.lldb_server_arm}[arch]
    env = {"DBGCTL_LLDB_SERVER": server}
    assert_inserts(probe(["cache"], INSERT, MANY, arch=arch, device=phone, env=env))


@pytest.mark.parametrize("flags", ["-g -O0", "-g -O2"])
def test_variables_by_name_under_a_condition(probe, flags):
    capture = {"n": "size", "used": "this->used", "early": "before", "typo": "sise"}
    spec = {"at": "Cache::insert", "capture": capture, "when": 'size > 6 && str(name) != "x-ray"'}
    result = probe(["cache"], spec, flags=flags)
    assert (result.values("n"), result.values("used")) == (["0x1770"], ["0x5"]), result
    assert "local" in unavailable(result, "early")
    assert "no variable sise" in unavailable(result, "typo")
    assert result.probe("insert")["hits"] == 1


def test_a_condition_on_the_result_and_a_variable_without_debug_info(probe):
    capture = {"size": "arg2", "named": "size"}
    result = probe(["cache"], {"at": "insert", "capture": capture, "when": "i32(return) < 0"})
    assert result.values("size") == ["0x7"], result
    assert "--symbols" in unavailable(result, "named")


def test_a_signed_variable_in_a_condition_and_a_float_result(probe):
    spec = {"at": "scaled", "capture": {"step": "step", "half": "return"}, "when": "step < 0"}
    result = probe(["signs"], spec, flags="-g -O2")
    assert result.values("step") == ["0xfff7"], result
    assert "float" in unavailable(result, "half")


def test_variables_of_a_function_that_begins_with_an_inlined_call(probe):
    capture = {"size": "size", "used": "this->used", "raw": "arg2", "sum": "return"}
    result = probe(["store"], {"at": "Store::put", "capture": capture}, flags="-g -O2")
    values = [result.values(name) for name in capture]
    assert values == [["0x11"], ["0x5"], ["0x11"], ["0xfd"]], result


def test_returns_are_matched_across_threads_and_recursion(probe):
    result = probe(["threads"], {"at": "depth", "capture": {"n": "arg1", "r": "return"}})
    hits = result.report["history"]
    assert len(hits) == 24, result
    assert all(hit["values"]["n"] == hit["values"]["r"] for hit in hits)


def test_a_probe_under_another_ignores_all_other_calls(probe):
    result = probe(["hot", 100_000], {"at": "leaf", "capture": {"n": "arg1"}, "under": "outer"})
    assert result.values("n") == ["0xabc"], result
    assert "budget_spent" not in result.probe("leaf")


def test_an_exception_ends_the_call_that_a_probe_is_under(probe):
    result = probe(["throw"], {"at": "leaf", "capture": {"n": "arg1"}, "under": "thrower"})
    assert result.values("n") == ["0x7"], result


def test_a_spent_budget_is_reported_and_old_values_are_marked(probe):
    result = probe(["hot-crash", 100_000], {"at": "leaf", "capture": {"n": "arg1"}})
    assert result.status == 1, result
    state = result.probe("leaf")
    assert state["budget_spent"] and state["hits"] < 2000
    assert len(result.report["history"]) <= 128
    assert "stale" in [value for value in result.report["values"] if value["name"] == "n"][-1]


def test_a_budget_refills(probe):
    result = probe(["paced", 100], {"at": "leaf", "budget": 4, "refill": 8})
    state = result.probe("leaf")
    assert state["budget_spent"] > 1 and state["hits"] > 4, result


def test_a_probe_arms_each_time_its_library_loads(probe, build, each_lldb):
    plugin = build("probes/plugin.c", flags="-O2 -shared -fPIC", name="libplugin.so")
    specs = {"at": "libplugin!plugged", "capture": {"n": "arg1"}}, {"at": "no_such_function"}
    result = probe(["plugin", "libplugin.so"], *specs, files=(plugin,))
    assert result.values("n") == ["0x1", "0x2"], result
    assert result.probe("no_such_function")["state"] == "unresolved"
    assert "--symbols" in result.probe("no_such_function")["reason"]


def test_a_probe_by_offset_is_placed_only_on_an_instruction(probe):
    first = probe(["hot", 1], {"at": "outer"}).report["history"][0]["caller"]
    inside_call = int(first["module_offset"], 16)
    good, bad = (f"{first['module']}+{hex(inside_call + step)}" for step in (1, 0))
    result = probe(["hot", 1], {"at": good, "capture": {"r": "$rax"}}, {"at": bad})
    assert result.values("r") == ["0xabd"], result
    assert "no instruction" in result.probe(bad)["reason"]


def test_a_forked_child_runs_on_unharmed(probe):
    result = probe(["fork"], {"at": "leaf", "capture": {"n": "arg1"}})
    assert (result.bundle / "stdout.txt").read_text() == "child 42\n", result
    assert result.values("n") == ["0x1"]


def test_probes_follow_an_exec(probe, each_lldb):
    result = probe(["exec"], {"at": "leaf", "capture": {"n": "arg1"}})
    assert result.values("n") == ["0xe", "0x0", "0x1"], result
    assert result.report["crashes"][0]["frames"][0]["function"] == "crash"
