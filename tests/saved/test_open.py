"""`dbgctl open` on bundles from `local`."""

import json
import re
import shutil
import subprocess

import pexpect
import pytest

from tests.lab.dap import Editor
from tests.report.schema import validate
from tests.saved.crashes import PROBE, STACKS, batch, crash_and_move, recorded, unwound

pytestmark = pytest.mark.slow


def test_the_process_and_its_history_are_there(dbgctl, crashed, tmp_path):
    commands = ["frame variable request->tokens", "dbg explain request", "dbg values", "dbg crash"]
    commands += ["dbg threads", "dbg probes", f"dbg save {tmp_path / 'again'}"]

    result = batch(dbgctl, crashed.folder, STACKS, *commands)

    assert (result.status, result.stderr) == (0, ""), result
    assert unwound(result) == recorded(crashed.report)
    assert "request->tokens = 1234" in result.stdout
    assert "heap block" in result.stdout
    assert f"Crashed: {crashed.report['crashes'][0]['tid']}" in result.stdout
    assert re.search(r"tokens +0x2a +prepare", result.stdout.partition("Cause:")[0])
    assert " ".join(crashed.printed.partition("Bundle:")[0].split()) in " ".join(
        result.stdout.split()
    )
    assert "core" not in json.loads((tmp_path / "again/report.json").read_text())
    assert not list((tmp_path / "cache").glob("open-*"))
    validate(crashed.report)


def test_memory_that_was_not_saved_cannot_be_read(dbgctl, crashed, each_lldb):
    places = "cache[0x3f00000]", "weights[0x100000]"
    explain = (
        "script cache = lldb.target.FindFirstGlobalVariable('cache').load_addr; "
        "lldb.debugger.HandleCommand(f'dbg explain {cache + 0x3f00000}')"
    )
    commands = [f"frame variable {place}" for place in places]

    result = batch(dbgctl, crashed.folder, *commands, explain, f"memory read &{places[0]}")

    assert all(re.search(rf"char\) {re.escape(at)} = <.*failed", result.stdout) for at in places)
    assert "not saved" in result.stdout
    assert result.status == 2, result
    assert "00 00" not in result.stdout


def test_a_string_is_never_shown_as_empty_for_want_of_memory(dbgctl, crashed, each_lldb):
    commands = "frame variable literal unsaved none name cache[0]", "expression name"

    result = batch(dbgctl, crashed.folder, "up", *commands)

    assert re.search(r'literal = 0x\w+ "a \\"literal\\"\\n"\n', result.stdout), result
    assert re.search(r"unsaved = 0x\w+ <not saved>\n", result.stdout)
    assert re.search(r"none = (0x0+|NULL) *\n", result.stdout)
    assert result.stdout.count(r'"hé\0\xff"') == 2
    assert r"cache[0] = '\0'" in result.stdout  # the .bss has its share beside a large .data


def test_the_report_says_where_the_bundle_is_and_that_it_holds_binaries(dbgctl, crashed):
    shown = dbgctl("show", crashed.folder / "core").stdout

    assert f"Bundle: {crashed.folder}" in shown
    assert "`core-modules/` holds your program and libraries, with their symbols" in shown


def test_a_model_that_is_linked_in_stays_out_of_the_bundle(crashed):
    assert b"a model" not in (crashed.folder / "core-modules/kept").read_bytes()


def test_the_scenario_says_which_files_to_supply(crashed):
    comment, _, settings = (crashed.folder / "scenario.toml").read_text().partition("format =")

    assert "supply these files" in comment
    assert re.findall(r"#   (/.*)", comment) == re.findall(r'"(/.*)"', settings) != []


@pytest.mark.parametrize("command", ["frame variable nothing", "dbg model", "script 1/0"])
def test_a_batch_ends_at_a_command_that_fails(dbgctl, crashed, command):
    result = batch(dbgctl, crashed.folder, "bt", command, "dbg crash")

    assert result.status == 2, result
    assert "a command failed" in result.stderr
    assert "Cause:" not in result.stdout
    assert "decode" in result.stdout


def test_the_prompt_is_at_the_faulting_frame(dbgctl, crashed):
    terminal = dbgctl.terminal("open", crashed.folder, env={"NO_COLOR": "1"})
    terminal.expect_exact("decode(request=")
    terminal.expect_exact("This is a saved process")
    terminal.expect_exact("(lldb) ")
    terminal.sendline("frame variable request->tokens")
    terminal.expect("= 1234")
    terminal.expect_exact("(lldb) ")
    terminal.sendline("quit")
    terminal.expect(pexpect.EOF)

    assert terminal.wait() == 0


def test_a_timeout_opens(dbgctl, tmp_path_factory, build):
    program = build("saved/kept.c", "amd64", "-g -O0 -pthread")
    run = "run-until-crash", "--runs", "1", "--timeout", "2", *PROBE, "--", program, "hang"
    moved = crash_and_move(tmp_path_factory, lambda first: first(*run, device="local"))

    result = batch(dbgctl, moved.folder, STACKS, "dbg threads", "dbg values", "dbg crash")

    assert (result.status, result.stderr) == (0, ""), result
    stacks = {str(t["tid"]): [f["pc"] for f in t["frames"]] for t in moved.report["threads"]}
    assert unwound(result)[1] == stacks
    assert "Timed out" in result.stdout


def test_an_editor_reads_a_variable_in_the_faulting_frame(dbgctl, crashed, each_lldb):
    printed = dbgctl("open", crashed.folder, "--dap")

    with Editor(json.loads(printed.stdout)) as editor:
        editor.start()
        frame, variables = editor.faulting_frame()
        report = editor.command("dbg crash", frame)

    assert (frame["name"], frame["line"], variables["step"]) == ("decode", 23, "5")
    assert "Cause: null-dereference" in report


def test_gdb_opens_the_core_with_the_program_that_the_bundle_keeps(crashed):
    command = ["gdb", "-nx", "-batch", "-ex", "bt", "-ex", "print request->tokens"]
    said = subprocess.check_output(
        [*command, "core-modules/kept", "core"], cwd=crashed.folder, text=True
    )

    assert re.search(r"#0 .*decode .*step=5.*\n#1 .* main ", said)
    assert "= 1234" in said


def test_a_library_that_is_missing_is_named_and_can_be_given(dbgctl, crashed, build, tmp_path):
    folder = shutil.copytree(crashed.folder, tmp_path / "bundle")
    (folder / "core-modules/kept").write_bytes(b"\x7fELF")
    symbols = ["--symbols", build("saved/kept.c", "amd64", "-g -O0 -pthread")]

    without, given = batch(dbgctl, folder, "bt"), batch(dbgctl, folder, STACKS, options=symbols)

    assert without.status == 0, without
    assert re.search("kept is not in the bundle.*build id", without.stderr)
    assert (given.stderr, unwound(given)) == ("", recorded(crashed.report))
