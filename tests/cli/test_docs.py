"""The manual and the README, held to the product."""

import re
import shlex
from pathlib import Path

import pytest
import typer.main
from typer.testing import CliRunner

from cli.main import build_app
from cli.scenario.load import load_scenario
from cli.scenario.schema import TABLES

DOCS = Path(__file__).parents[2] / "docs"
COMMANDS = (DOCS / "commands.md").read_text()
SCENARIOS = (DOCS / "scenarios.md").read_text()
README = DOCS.parent / "README.md"
PAGES = [README, *sorted(DOCS.glob("*.md"))]
MANUAL = "".join(page.read_text() for page in PAGES)
GROUP = typer.main.get_command(build_app())


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page, re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("name", ["", *GROUP.commands])
def test_every_command_option_and_variable_is_documented(name):
    command = GROUP.commands.get(name, GROUP)
    words = [word for param in command.params for word in (*param.opts, param.envvar) if word]
    wanted = [word for word in words if word.startswith("-") or word.isupper()]
    assert f"dbgctl {name}" in COMMANDS
    assert [word for word in wanted if not re.search(rf"[` \[]{word}[` \]]", COMMANDS)] == []


@pytest.mark.parametrize("table", TABLES)
def test_every_scenario_key_is_documented(table):
    keys = TABLES[table].key_names()
    assert [key for key in keys if not re.search(rf"`\[*{key}\]*`", SCENARIOS)] == []


def command_lines():
    """Return the dbgctl commands of every shell block, and those in the README's table."""
    scripts = "".join(blocks(MANUAL, "sh")).replace("\\\n", " ").replace("\n  ", " ")
    lines = re.findall(r"(?:^|\| )(dbgctl .*)", scripts, re.MULTILINE)
    return sorted({*lines, *re.findall(r"\| `(dbgctl .*)` \|$", README.read_text(), re.MULTILINE)})


@pytest.mark.parametrize("line", command_lines())
def test_every_command_line_parses(line):
    _, name, *args = shlex.split(re.sub(r" > [\w.]+$", "", line), comments=True)
    assert GROUP.commands[name].make_context(name, args).args == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        text = (page.parent / name if name else page).read_text()
        headings = re.findall(r"^#+ (.*)", text.lower(), re.MULTILINE)
        anchors = [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]
        assert not anchor or anchor in anchors, f"{name}#{anchor}"


def test_the_readme_lists_every_page():
    assert [
        page.name for page in PAGES[1:] if f"(docs/{page.name})" not in README.read_text()
    ] == []


@pytest.mark.parametrize("text", blocks(MANUAL, "toml"))
def test_every_scenario_loads(text, tmp_path):
    files = "build/runner model.pte lib/a.so inputs/0.raw app-debug.apk app/build/libx.so"
    for name in files.split():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    whole = "[program]" in text or "[app]" in text
    (tmp_path / "s.toml").write_text(text if whole else f"[program]\npath = 'build/runner'\n{text}")
    assert load_scenario(tmp_path / "s.toml").runs >= 1


def test_the_shell_line_gives_the_scenario_that_is_shown():
    (line,) = [block for block in blocks(SCENARIOS, "sh") if "--from-shell" in block]
    written = CliRunner().invoke(build_app(), [*shlex.split(line)[1:], "-"]).stdout
    shown = next(block for block in blocks(SCENARIOS, "toml") if "qnn_executor_runner" in block)
    assert shown in written
