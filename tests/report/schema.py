"""The report's JSON Schema, made from the model. `python -m tests.report.schema` rewrites it."""

import functools
import json
import re
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import jsonschema

from lldbscripts.report import model
from lldbscripts.report.shape import fields_of

SCHEMA_PATH = Path(__file__).parents[2] / "docs" / "report.schema.json"

SCALARS = {str: "string", int: "integer", float: "number", bool: "boolean"}
HEX = {"$ref": "#/$defs/Hex"}
HEX_KEYS = re.compile(
    r"(\w+_)?(address|offset)|pc|sp|start|end|base|size|file_size|untagged|tag|memory_tag"
)
REQUIRED = {
    "Report": ["format", "outcome", "crashes", "probes", "values", "findings"],
    "Crash": ["frames", "frame_count"],
    "Probe": ["at", "state", "hits"],
    "Value": ["name"],
    "Finding": ["kind", "confidence", "summary", "evidence", "advice"],
    "Group": ["signature", "count", "crashes"],
    "Mapping": ["start", "end"],
    "Problem": ["message"],
}
RATE = {"minimum": 0, "maximum": 1}
KEY_RULES = {
    "format": {"const": model.FORMAT},
    "registers": {"additionalProperties": HEX},
    "kind": {"pattern": "^[a-z0-9]+(-[a-z0-9]+)*$"},
    **dict.fromkeys(["rate", "rate_low", "rate_high", "rate_ruled_out"], RATE),
    **{key: {"minimum": 0} for key in ("runs", "hits", "frame_count", "count", "crash")},
}


def when(key, value, then):
    return {"if": {"properties": {key: {"const": value}}, "required": [key]}, "then": then}


RECORD_RULES = {
    "Report": when("outcome", "crashed", {"properties": {"crashes": {"minItems": 1}}}),
    "Probe": when("state", "unresolved", {"required": ["reason"]}),
    "Value": {
        "oneOf": [{"required": ["value"]}, {"required": ["unavailable"]}],
        "if": {"required": ["type"]},
        "else": {"properties": {"value": HEX}},
    },
}


def validate(report):
    """Raise unless `report`, as it would be saved, fits the published schema."""
    error = jsonschema.exceptions.best_match(
        validator().iter_errors(json.loads(json.dumps(report)))
    )
    assert error is None, f"{error.json_path}: {error.message[:400]}"


@functools.cache
def validator():
    return jsonschema.Draft202012Validator(json.loads(SCHEMA_PATH.read_text()))


def generate():
    """Return the schema's text."""
    definitions = {
        "Hex": {
            "description": "Lower-case hex with no padding.",
            "type": "string",
            "pattern": "^0x(0|[1-9a-f][0-9a-f]*)$",
        }
    }
    describe(model.Report, definitions)
    root = definitions.pop("Report")
    head = {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "dbgctl report"}
    return json.dumps({**head, **root, "$defs": definitions}, indent=2) + "\n"


def describe(hint, definitions):
    origin, arguments = get_origin(hint), get_args(hint)
    if hint is Any:
        return {}
    if origin is Literal:
        return {"enum": list(arguments)}
    if origin is list:
        return {"type": "array", "items": describe(arguments[0], definitions)}
    if origin is dict:
        return {"type": "object", "additionalProperties": describe(arguments[1], definitions)}
    if hint in SCALARS:
        return {"type": SCALARS[hint]}
    if hint.__name__ not in definitions:
        definitions[hint.__name__] = {}
        definitions[hint.__name__] = describe_record(hint, definitions)
    return {"$ref": f"#/$defs/{hint.__name__}"}


def describe_record(record, definitions):
    properties = {
        key: HEX
        if hint is str and HEX_KEYS.fullmatch(key)
        else {**describe(hint, definitions), **KEY_RULES.get(key, {})}
        for key, hint in fields_of(record).items()
    }
    required = REQUIRED.get(record.__name__, sorted(record.__required_keys__))
    return {
        "description": record.__doc__.splitlines()[0],
        "type": "object",
        "properties": properties,
        **({"required": required} if required else {}),
        **RECORD_RULES.get(record.__name__, {}),
    }


if __name__ == "__main__":
    SCHEMA_PATH.write_text(generate())
