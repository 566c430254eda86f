"""`init --from-shell`: device command lines as plans."""

import shlex
from pathlib import PurePosixPath

import pytest

from cli.scenario.shell.translate import translate
from remote.errors import UsageError
from remote.plan import Program

WORK = "/data/local/tmp/executorch/mv2"
LINE = (
    f"cd {WORK} && chmod +x qnn_executor_runner && export LD_LIBRARY_PATH=. && "
    "export ADSP_LIBRARY_PATH=. && echo 0x0C > qnn_executor_runner.farf && ./qnn_executor_runner "
    f"--model_path mv2.pte --output_folder_path {WORK}/outputs  --method_index 0"
)


def program(line):
    return translate(line)[0].subject


@pytest.mark.parametrize(
    "line",
    [
        LINE,
        f"adb -s R5CT shell {shlex.quote(LINE)}",
        f'$ /sdk/platform-tools/adb -H farm -P 5038 shell -t "{LINE}"',
        f"adb shell {LINE}",
        f"RuntimeError: adb command failed: {['adb', '-s', 'R5CT', 'shell', LINE]}",
        f"Command '{['adb', 'shell', LINE]}' returned non-zero exit status 139.",
        f"sh -c {shlex.quote(LINE)}",
        LINE.replace(" && ", " && \\\r\n  ") + "\r\n",
        LINE.replace(" && ", " &&\n"),
    ],
)
def test_executorchs_line_however_it_is_printed(line):
    assert program(line) == Program(
        device_path=PurePosixPath(WORK, "qnn_executor_runner"),
        cwd=PurePosixPath(WORK),
        args=(
            *("--model_path", "mv2.pte", "--output_folder_path", f"{WORK}/outputs"),
            *("--method_index", "0"),
        ),
        env={"LD_LIBRARY_PATH": ".", "ADSP_LIBRARY_PATH": "."},
        setup=(
            "chmod +x qnn_executor_runner",
            "echo 0x0C > qnn_executor_runner.farf",
            "mkdir -p outputs",
        ),
        pull=("outputs",),
    )


@pytest.mark.parametrize(
    ("line", "env"),
    [
        ("A=1 B='x y' ./r", {"A": "1", "B": "x y"}),
        ("env A=1 ./r", {"A": "1"}),
        ("export LD_LIBRARY_PATH=$PWD:$LD_LIBRARY_PATH && ./r", {"LD_LIBRARY_PATH": "/w"}),
        ("LD_LIBRARY_PATH=${LD_LIBRARY_PATH}:$(pwd)/lib ./r", {"LD_LIBRARY_PATH": "/w/lib"}),
        (
            'export ADSP_LIBRARY_PATH="$PWD;/vendor/dsp"; ./r',
            {"ADSP_LIBRARY_PATH": "/w;/vendor/dsp"},
        ),
        ("export A=1 && export A=$A:2 B && B=3 && C=4 && ./r", {"A": "1:2", "B": "3"}),
        ("export A=1 && unset A && ./r", {}),
    ],
)
def test_variables(line, env):
    assert program(f"cd /w && {line}").env == env


def test_arguments_are_as_the_shell_gives_them():
    line = (
        r"""cd /w && M=m.pte && N=1 && N=2 ./r $M $N "a 'b' \"c\" $M" '$M && *' \; "" 中 a#b # c"""
    )
    assert program(line).args == (
        *("m.pte", "1", "a 'b' \"c\" m.pte", "$M && *"),
        *(";", "", "中", "a#b"),
    )


@pytest.mark.parametrize(
    ("line", "setup"),
    [
        ("cd /w && rm -rf out/* && mkdir out && ./r", ("rm -rf out/*", "mkdir out")),
        ("cd /w || exit 1; rm x || exit; ./r", ("rm x",)),
        ("cd /w; rm x; ./r", ("rm x || true",)),
        ("cd /w && rm x || true && ls | head > l && ./r", ("rm x || true", "ls | head > l")),
        ("cd /v && rm -r out && cd ../w && ./r", ("cd /v && rm -r out",)),
        ("cd /w && D=out && rm -r $D/* && ./r", ("D=out && rm -r $D/*",)),
        ("cd /w && mkdir -p o && ./r --output_folder_path=o", ("mkdir -p o",)),
        ("cd /w && ./r --output_path o/text.txt", ("mkdir -p o",)),
    ],
)
def test_setup(line, setup):
    assert program(line).setup == setup


def test_what_is_left_out_is_said():
    plan, notes = translate("cd /w && time timeout 2m bin/r a >log 2>&1 </dev/null; echo $?")
    assert (plan.timeout, plan.subject.args) == (120, ("a",))
    assert plan.subject.device_path == PurePosixPath("/w/bin/r")
    assert [note.split(" is left out")[0] for note in notes] == ["`> log`", "`echo $?`"]


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("", "empty"),
        ("cd /w", "runs no program"),
        ("./r", "which folder"),
        ("cd /w && ./r 'a", "never closed"),
        ("cd /w && ./r *.raw", "expand `*.raw`"),
        ("cd /w && ./r $MODEL", "$MODEL"),
        ("cd /w && ./r $(cat args)", "$(cat args)"),
        ("cd /w && export PATH=$PATH:. && ./r", "$PATH"),
        ("cd /w && A='a b' && ./r $A", "expand `$A`"),
        ("cd /w && ./r < in", "`stdin`"),
        ("cd /w && echo a | ./r", "`stdin`"),
        ("cd /w && ./r &", "nothing like"),
        ("cd /w && ./r && rm x", "nothing after the program"),
        ("cd /w && ./r >", "nothing follows"),
        ("cd /w && ulimit -s 64 && ./r", "ulimit"),
        ("cd /w && for i in 1 2; do ./r; done", "for i"),
        ("(cd /w && ./r)", "subshell"),
        ("cd /w && taskset f0 ./r", "taskset"),
        ("adb push r /w && adb shell /w/r", "`adb push`"),
        ("adb shell 'cd /v' && adb shell /w/r", "another shell"),
    ],
)
def test_what_no_scenario_can_say_is_refused(line, said):
    with pytest.raises(UsageError) as raised:
        translate(line)
    assert said in str(raised.value)
