"""`dbgctl show`."""

from enum import Enum
from typing import Annotated

import typer

from cli import options
from remote.errors import UsageError


class Format(str, Enum):
    """The forms that a report can be printed in."""

    TEXT = "text"
    MARKDOWN = "markdown"
    HTML = "html"
    JSON = "json"


def show(
    bundle: options.Bundle,
    form: Annotated[
        Format | None,
        typer.Option(
            "--format", case_sensitive=False, help="text by default; html is one offline page."
        ),
    ] = None,
    json: options.Json = False,
) -> None:
    """Print the report of a bundle again."""
    from cli import render
    from cli.terminal.streams import console
    from lldbscripts.packs import describe_packs
    from remote.bundles.reader import open_bundle

    if json and form not in (None, Format.JSON):
        raise UsageError("--json and --format cannot be used together.", "Remove one.")
    opened = open_bundle(bundle)
    report = opened.report()
    form = Format.JSON if json else form or Format.TEXT
    if form is Format.TEXT and "bundle" in report:  # it may have moved since
        report["bundle"] = str(opened.path.absolute())
    if form is not Format.JSON and "packs" not in report:  # it was saved before packs were listed
        report["packs"] = describe_packs()
    if form is not Format.JSON and not opened.has_core():
        report.pop("core", None)
    render.show(report, form.value, console())
