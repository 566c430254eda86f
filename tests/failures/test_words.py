"""Any word reaches the program unchanged, and acts as no shell or lldb command."""

import os
import shutil
from pathlib import Path

import pytest

import lldbscripts
from tests.failures.scene import read_bundle

pytestmark = pytest.mark.slow

WORDS = [
    *("", "two words", "", "'", '"', "\\", "a\\ b", "$HOME", "*", "~", "-v", "#}$*;", "%s {0}"),
    *("$(touch acted)", "`platform shell touch acted`", "`touch acted`", "x\nscript 1\n", "a=b"),
    *("模型 модель 🙂", os.fsdecode(b"\xff\xfe not utf-8"), "\t\r\x1b[2J", "x" * 5000, ""),
]
AWKWARD = "a b'c\"d$e`touch acted`\\f\ng 模型"
NOT_UTF8 = AWKWARD + os.fsdecode(b"\xff")


def printed(bundle, label):
    lines = (line.partition(" ") for line in (bundle / "stdout.txt").read_text().splitlines())
    return [os.fsdecode(bytes.fromhex(text)) for first, _, text in lines if first == label]


def copy(source, folder, name):
    folder.mkdir(exist_ok=True)
    return Path(shutil.copy(source, folder / name))


@pytest.mark.parametrize("where", ["local", pytest.param("phone", marks=pytest.mark.phone)])
def test_arguments_variables_and_file_names(scene, build, request, where):
    device = "local" if where == "local" else request.getfixturevalue("phone")
    built = build("failures/misbehave.c", **({} if where == "local" else {"arch": "arm64"}))
    program = copy(built, scene.folder / "in", NOT_UTF8)
    data = scene.folder / "in" / f"data {NOT_UTF8}"
    data.write_text("data")
    variables = [f"WORD{number}={word}" for number, word in enumerate(WORDS)]
    options = [word for variable in variables for word in ("--env", variable)]

    command = scene.launch(
        *("--runs", 2, "--file", data, *options, "--", program, "echo", *WORDS), device=device
    )

    assert (result := command.finish()).status == 0, result
    assert scene.report()["outcome"] == "exited"
    assert printed(scene.out, "arg") == WORDS
    assert set(variables) <= set(printed(scene.out, "env"))
    assert list(scene.folder.rglob("acted")) == []
    if where == "phone":
        assert device.root_shell("find /data /acted -name acted", check=False) == ""
        assert device.root_shell("cat /data/local/tmp/dbgctl/programs/a_b*/data*") == "data"


def test_the_folders_of_dbgctl_the_cache_the_symbols_and_the_bundle(scene, build):
    home = scene.folder / AWKWARD
    home.mkdir()
    for package in ("cli", "remote", "lldbscripts"):
        shutil.copytree(Path(lldbscripts.__file__).parents[1] / package, home / package)
    stripped = copy(build("failures/misbehave.c", strip=True), scene.folder, "runner")
    copy(build("failures/misbehave.c"), home / "symbols", NOT_UTF8)
    scene.use_cache(home / "cache")
    (home / "tmp").mkdir()
    env = {"PYTHONPATH": home, "TMPDIR": home / "tmp"}
    assert str(home) in scene.run("script-path", env=env).stdout

    result = scene.run(
        *("run-until-crash", "--symbols", home / "symbols", "--out", home / "out"),
        *("--", stripped, "loop"),
        env=env,
    )

    assert result.status == 1, result
    assert read_bundle(home / "out")["crashes"][0]["frames"][0]["function"] == "smash"
    assert list(scene.folder.rglob("acted")) == []
    scene.assert_nothing_left()
