import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from agent_core.mcp.schema import BadSchema, claude_name, claude_schema

NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
TEXT = {"type": "string"}
KEYWORDS = st.sampled_from(
    [
        "type",
        "properties",
        "required",
        "items",
        "anyOf",
        "allOf",
        "oneOf",
        "$ref",
        "enum",
        "minimum",
        "exclusiveMinimum",
        "maxItems",
        "multipleOf",
        "additionalProperties",
        "description",
        "nullable",
        "x-extra",
    ]
)
WORDS = st.sampled_from(["string", "object", "file", "#", "#/properties", "#/items/0", "#/gone"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 2) | WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYWORDS, inner, max_size=4),
    max_leaves=12,
)
NODES = st.dictionaries(KEYWORDS, VALUES, max_size=4)


@given(st.lists(st.text(max_size=80) | st.sampled_from(["a.b", "a_b", "a b"]), max_size=6))
def test_names_are_valid_and_unique(wanted):
    taken = set()
    for name in wanted:
        taken.add(claude_name(name, taken))
    assert len(taken) == len(wanted)
    assert all(map(NAME.fullmatch, taken))


@given(NODES, st.dictionaries(st.text(max_size=3), NODES, max_size=2))
def test_any_schema_becomes_a_valid_plain_object(top, properties):
    schema = claude_schema({"properties": properties} | top).json
    Draft202012Validator.check_schema(schema)
    assert set(schema) <= {"type", "properties", "required", "additionalProperties", "$defs"}
    assert all(map(NAME.fullmatch, schema["properties"]))
    assert set(re.findall(r"'#/\$defs/([^']*)'", repr(schema))) == set(schema.get("$defs", ()))


def test_a_sound_schema_is_unchanged():
    tree = {"$ref": "#/$defs/Tree"}
    schema = {
        "type": "object",
        "properties": {"title": {"type": ["string", "null"], "maxLength": 9}, "tree": tree},
        "required": ["title"],
        "additionalProperties": False,
        "$defs": {"Tree": {"type": "array", "items": tree, "description": "Nested"}},
    }
    assert claude_schema(schema).json == schema


def test_alternatives_at_the_top_are_merged():
    def shape(kind, field):
        return {"properties": {"kind": {"const": kind}, field: TEXT}, "required": ["kind", field]}

    given = {
        "oneOf": [shape("link", "url"), {"$ref": "#/definitions/Note"}],
        "allOf": [{"required": ["kind"]}],
        "definitions": {"Note": shape("note", "body")},
    }
    kind = {"anyOf": [{"const": "link"}, {"const": "note"}]}
    assert claude_schema(given).json == {
        "type": "object",
        "properties": {"kind": kind, "url": TEXT, "body": TEXT},
        "required": ["kind"],
    }


def test_older_drafts_and_private_keywords():
    fields = {
        "pair": {"items": [TEXT, TEXT], "x-order": 1},
        "size": {"minimum": 0, "exclusiveMinimum": True, "required": True},
        "again": {"$ref": "#/properties/size"},
        "elsewhere": {"$ref": "other.json"},
    }
    schema = claude_schema({"properties": fields}).json
    assert schema["properties"] == {
        "pair": {"prefixItems": [TEXT, TEXT]},
        "size": {"minimum": 0},
        "again": {"$ref": "#/$defs/size"},
        "elsewhere": {},
    }
    assert schema["$defs"] == {"size": {"minimum": 0}}


def test_deep_nesting_is_refused():
    schema = TEXT
    for _ in range(33):
        schema = {"properties": {"inner": schema}}
    with pytest.raises(BadSchema, match="nested over 32"):
        claude_schema(schema)
