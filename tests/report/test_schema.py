import json
import re

import jsonschema
import pytest

from lldbscripts.report.model import Report
from lldbscripts.report.shape import fields_of
from tests.report.samples import crash, dead_allocator
from tests.report.schema import SCHEMA_PATH, generate, validate

MANUAL = SCHEMA_PATH.with_name("report.md")


def test_the_published_schema_is_the_models():
    assert SCHEMA_PATH.read_text() == generate(), "run: python -m tests.report.schema"
    jsonschema.Draft202012Validator.check_schema(json.loads(generate()))


def test_the_manual_names_every_key_and_its_example_is_valid():
    text = MANUAL.read_text()
    assert [key for key in fields_of(Report) if f"`{key}`" not in text] == []
    validate(json.loads(re.search(r"```json\n(.*?)```", text, re.DOTALL).group(1)))


@pytest.mark.parametrize(
    "change",
    [
        {"outcome": "fine"},
        {"crashes": []},
        {"crashes": [crash(fault_address="0x001C")]},
        {"crashes": [crash(registers={"x0": "12"})]},
        {"values": [{"name": "size"}]},
        {"values": [{"name": "size", "value": "12"}]},
        {"probes": [{"at": "f", "state": "unresolved", "hits": 0}]},
        {"findings": [{"kind": "abort"}]},
        {"exit_code": None},
    ],
)
def test_the_schema_takes_added_keys_but_not_broken_promises(change):
    report = {**dead_allocator(), "added": 1}
    validate(report)
    with pytest.raises(AssertionError):
        validate({**report, **change})
