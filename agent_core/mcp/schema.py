"""Turns a server's names and schemas into ones that Claude accepts.

Tools are listed in every request, so one that Claude refused would fail everybody's every turn.
"""

import hashlib
import json
import math
import re
from collections.abc import Callable, Container, Iterator
from typing import NamedTuple, TypeGuard
from urllib.parse import unquote

from agent_core.types import Json
from common.i18n import tr

MAX_DEPTH = 32
MAX_SCHEMA = 100_000  # characters
_MAX_NAME = 64
_HASH_LENGTH = 6
_TYPES = ("object", "array", "string", "number", "integer", "boolean", "null")
_COMBINERS = ("allOf", "anyOf", "oneOf")
_TAKES_A_LIST_OF_SCHEMAS = (*_COMBINERS, "prefixItems", "items")

Subschema = Json | bool  # `true` allows any value, and `false` none


class BadSchema(ValueError):
    """A schema is too large or too deep to use. The message is a clause that says which."""


class Schema(NamedTuple):
    """A tool's schema as Claude sees it."""

    json: Json
    server_names: dict[str, str]  # from each argument's name in `json` to the server's own


class _Part(NamedTuple):
    """One of the schemas that are combined at the top level."""

    schema: Json
    always_applies: bool  # False for one of several alternatives


def claude_name(wanted: str, taken: Container[str]) -> str:
    """Return a valid name that is not taken. If need be, it is shortened and ends in a hash."""
    valid = re.sub(r"[^A-Za-z0-9_-]", "_", wanted)
    stem = valid[: _MAX_NAME - _HASH_LENGTH - 1]
    name = valid
    digest = wanted
    while not name or len(name) > _MAX_NAME or name in taken:
        digest = hashlib.sha256(digest.encode(errors="replace")).hexdigest()[:_HASH_LENGTH]
        name = f"{stem}_{digest}"
    return name


def claude_schema(given: Json) -> Schema:
    """Return a schema as a plain object in JSON Schema 2020-12.

    Whatever is dropped from it, the server still checks.

    Raises:
        BadSchema: It is too large or too deep.
    """
    if len(json.dumps(given)) > MAX_SCHEMA:
        raise BadSchema(tr("its schema is over {limit:,} characters", limit=MAX_SCHEMA))
    cleaner = _Cleaner(given)
    parts = list(cleaner.top_level_parts())
    required_on_server = _required_names(parts)

    server_names: dict[str, str] = {}
    properties: Json = {}
    required = []
    for server_name, options in _property_options(parts, cleaner).items():
        name = claude_name(server_name, server_names)
        server_names[name] = server_name
        properties[name] = options[0] if len(options) == 1 else {"anyOf": options}
        if server_name in required_on_server:
            required.append(name)

    schema: Json = {"type": "object", "properties": properties}
    if required:
        schema["required"] = required
    if "additionalProperties" in given:
        schema["additionalProperties"] = cleaner.clean(given["additionalProperties"])
    definitions = cleaner.definitions()
    if definitions:
        schema["$defs"] = definitions
    return Schema(schema, server_names)


def _property_options(parts: list[_Part], cleaner: "_Cleaner") -> dict[str, list[Subschema]]:
    """Return the different schemas that the parts give to each property."""
    by_name: dict[str, list[Subschema]] = {}
    for part in parts:
        properties = part.schema.get("properties")
        if not isinstance(properties, dict):
            continue
        for name, subschema in properties.items():
            options = by_name.setdefault(name, [])
            cleaned = cleaner.clean(subschema)
            if cleaned not in options:
                options.append(cleaned)
    return by_name


def _required_names(parts: list[_Part]) -> set[str]:
    """Return the properties that are required whichever alternative is chosen."""
    names: set[str] = set()
    for part in parts:
        required = part.schema.get("required")
        if part.always_applies and _is_list_of_names(required):
            names.update(required)
    return names


def _is_list_of_names(value: object) -> TypeGuard[list[str]]:
    if not isinstance(value, list) or not all(isinstance(name, str) for name in value):
        return False
    return len(set(value)) == len(value)


def _is_type(value: object) -> bool:
    names = value if isinstance(value, list) else [value]
    return bool(names) and _is_list_of_names(names) and all(name in _TYPES for name in names)


def _is_number(value: object) -> TypeGuard[float]:
    # `isinstance` would take True and False for numbers.
    return type(value) is int or (type(value) is float and math.isfinite(value))


def _is_count(value: object) -> bool:
    return type(value) is int and value >= 0


def _is_text(value: object) -> bool:
    return isinstance(value, str)


def _is_filled_list(value: object) -> TypeGuard[list[object]]:
    return isinstance(value, list) and bool(value)


# The keywords that hold a plain value, each with the test that its value must pass.
_PLAIN_KEYWORDS: dict[str, Callable[[object], bool]] = {
    "type": _is_type,
    "required": _is_list_of_names,
    "enum": _is_filled_list,
    "const": lambda value: True,
    "default": lambda value: True,
    "description": _is_text,
    "format": _is_text,
    "pattern": _is_text,
    "minimum": _is_number,
    "maximum": _is_number,
    "exclusiveMinimum": _is_number,
    "exclusiveMaximum": _is_number,
    "multipleOf": lambda value: _is_number(value) and value > 0,
    "minLength": _is_count,
    "maxLength": _is_count,
    "minItems": _is_count,
    "maxItems": _is_count,
    "uniqueItems": lambda value: isinstance(value, bool),
}


class _Cleaner:
    """Copies a schema's standard keywords, and gathers whatever is referred to under `$defs`."""

    def __init__(self, root: Json) -> None:
        self._root = root
        self._definition_names: dict[str, str] = {}  # by the reference that the server wrote
        self._seen_parts: set[int] = set()  # by id, since references can run in a circle

    def top_level_parts(self) -> Iterator[_Part]:
        """Yield the parts of a combined schema, which Claude takes anywhere but at the top."""
        return self._parts_of(self._root, always_applies=True, depth=0)

    def clean(self, node: object, depth: int = 1) -> Subschema:
        """Return a copy of a subschema, with only the keywords that are standard and sound."""
        _check_depth(depth)
        if not isinstance(node, dict):
            return node if isinstance(node, bool) else {}
        kept: Json = {}
        for key, value in node.items():
            if key in _PLAIN_KEYWORDS and _PLAIN_KEYWORDS[key](value):
                kept[key] = value
            elif key == "properties" and isinstance(value, dict):
                kept[key] = {name: self.clean(child, depth + 1) for name, child in value.items()}
            elif key in _TAKES_A_LIST_OF_SCHEMAS and _is_filled_list(value):
                # Older drafts write a tuple as a list under `items`.
                modern_key = "prefixItems" if key == "items" else key
                kept[modern_key] = [self.clean(child, depth + 1) for child in value]
            elif key in ("items", "additionalProperties"):
                kept[key] = self.clean(value, depth + 1)
            elif key == "$ref" and self._resolve(value) is not None:
                kept[key] = f"#/$defs/{self._definition_name(value)}"
        return kept

    def definitions(self) -> Json:
        """Return a clean copy of everything that the cleaned subschemas refer to, by name."""
        definitions: Json = {}
        while len(definitions) < len(self._definition_names):  # cleaning one can turn up more
            for reference, name in list(self._definition_names.items()):
                if name not in definitions:
                    definitions[name] = self.clean(self._resolve(reference))
            if len(json.dumps(definitions)) > MAX_SCHEMA:
                raise BadSchema(
                    tr("its definitions come to over {limit:,} characters", limit=MAX_SCHEMA)
                )
        return definitions

    def _parts_of(self, node: object, *, always_applies: bool, depth: int) -> Iterator[_Part]:
        _check_depth(depth)
        if not isinstance(node, dict) or id(node) in self._seen_parts:
            return
        self._seen_parts.add(id(node))
        yield _Part(node, always_applies)

        target = self._resolve(node.get("$ref"))
        yield from self._parts_of(target, always_applies=always_applies, depth=depth + 1)
        for combiner in _COMBINERS:
            children = node.get(combiner)
            if not isinstance(children, list):
                continue
            children_apply = always_applies and combiner == "allOf"
            for child in children:
                yield from self._parts_of(child, always_applies=children_apply, depth=depth + 1)

    def _definition_name(self, reference: str) -> str:
        if reference not in self._definition_names:
            last_step = reference.rpartition("/")[2]
            name = claude_name(last_step, self._definition_names.values())
            self._definition_names[reference] = name
        return self._definition_names[reference]

    def _resolve(self, reference: object) -> object:
        """Return what a reference within the schema points at, or None. Nothing is ever fetched."""
        if not isinstance(reference, str) or reference.partition("/")[0] != "#":
            return None
        node: object = self._root
        for step in unquote(reference).split("/")[1:]:
            if isinstance(node, list):
                node = {str(index): child for index, child in enumerate(node)}
            if not isinstance(node, dict):
                return None
            key = step.replace("~1", "/").replace("~0", "~")  # the escapes of a JSON Pointer
            node = node.get(key)
        return node


def _check_depth(depth: int) -> None:
    if depth > MAX_DEPTH:
        raise BadSchema(tr("its schema is nested over {limit} deep", limit=MAX_DEPTH))
