"""Names and schemas that Claude accepts. One that it refused would fail everybody's every turn."""

import hashlib
import json
import math
import re
from collections.abc import Callable, Container, Iterator
from typing import Any, NamedTuple
from urllib.parse import unquote

from agent_core.types import Json

MAX_DEPTH = 32
MAX_SCHEMA = 100_000  # characters
_MAX_NAME = 64
_TYPES = ("object", "array", "string", "number", "integer", "boolean", "null")
_COMBINERS = ("allOf", "anyOf", "oneOf")


class BadSchema(ValueError):
    pass


class Schema(NamedTuple):
    json: Json
    originals: dict[str, str]  # each argument's name as Claude sees it, to the server's own


def claude_name(wanted: str, taken: Container[str]) -> str:
    plain = re.sub(r"[^A-Za-z0-9_-]", "_", wanted)
    name, digest = plain, wanted
    while not 0 < len(name) <= _MAX_NAME or name in taken:
        digest = hashlib.sha256(digest.encode(errors="replace")).hexdigest()[:6]
        name = f"{plain[: _MAX_NAME - 7]}_{digest}"
    return name


def claude_schema(given: Json) -> Schema:
    """A plain object in JSON Schema 2020-12. What is dropped, the server still checks."""
    if len(json.dumps(given)) > MAX_SCHEMA:
        raise BadSchema(f"its schema is over {MAX_SCHEMA:,} characters")
    cleaner = _Cleaner(given)
    properties: Json = {}
    required: list[str] = []
    for part, binding in cleaner.top_level(given, True, 0):
        if isinstance(fields := part.get("properties"), dict):
            for name, field in fields.items():
                options = properties.setdefault(name, [])
                if (cleaned := cleaner.clean(field, 1)) not in options:
                    options.append(cleaned)
        if binding and _is_names(part.get("required")):
            required += part["required"]
    originals: dict[str, str] = {}
    for name in properties:
        originals[claude_name(name, originals)] = name
    schema: Json = {"type": "object", "properties": {}}
    for offered, name in originals.items():
        options = properties[name]
        schema["properties"][offered] = options[0] if len(options) == 1 else {"anyOf": options}
        if name in required:
            schema.setdefault("required", []).append(offered)
    if "additionalProperties" in given:
        schema["additionalProperties"] = cleaner.clean(given["additionalProperties"], 1)
    if definitions := cleaner.definitions():
        schema["$defs"] = definitions
    return Schema(schema, originals)


def _is_names(value: Any) -> bool:
    if not isinstance(value, list) or not all(isinstance(each, str) for each in value):
        return False
    return len(set(value)) == len(value)


def _is_type(value: Any) -> bool:
    kinds = value if isinstance(value, list) else [value]
    return bool(kinds) and _is_names(kinds) and all(kind in _TYPES for kind in kinds)


def _is_number(value: Any) -> bool:
    return type(value) is int or (type(value) is float and math.isfinite(value))


# The keywords that hold a plain value, each with the test that its value must pass.
_PLAIN: dict[str, Callable[[Any], bool]] = {
    "type": _is_type,
    "required": _is_names,
    "enum": lambda value: isinstance(value, list) and bool(value),
    "uniqueItems": lambda value: isinstance(value, bool),
    "multipleOf": lambda value: _is_number(value) and value > 0,
    **dict.fromkeys(("const", "default"), lambda value: True),
    **dict.fromkeys(("description", "format", "pattern"), lambda value: isinstance(value, str)),
    **dict.fromkeys(("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"), _is_number),
    **dict.fromkeys(
        ("minLength", "maxLength", "minItems", "maxItems"),
        lambda value: type(value) is int and value >= 0,
    ),
}


class _Cleaner:
    """Copies the standard keywords, and gathers whatever is referred to under `$defs`."""

    def __init__(self, root: Json) -> None:
        self._root = root
        self._names: dict[str, str] = {}  # by reference
        self._merged: set[int] = set()

    def top_level(self, node: Any, binding: bool, depth: int) -> Iterator[tuple[Json, bool]]:
        """The parts of a combined schema, which Claude takes anywhere but at the top."""
        _check_depth(depth)
        if not isinstance(node, dict) or id(node) in self._merged:
            return
        self._merged.add(id(node))
        yield node, binding
        yield from self.top_level(self._target(node.get("$ref")), binding, depth + 1)
        for key in _COMBINERS:
            for part in node[key] if isinstance(node.get(key), list) else ():
                yield from self.top_level(part, binding and key == "allOf", depth + 1)

    def clean(self, node: Any, depth: int) -> Json | bool:
        _check_depth(depth)
        if not isinstance(node, dict):
            return node if isinstance(node, bool) else {}
        kept: Json = {}
        for key, value in node.items():
            if key in _PLAIN and _PLAIN[key](value):
                kept[key] = value
            elif key == "properties" and isinstance(value, dict):
                kept[key] = {name: self.clean(each, depth + 1) for name, each in value.items()}
            elif key in (*_COMBINERS, "prefixItems", "items") and isinstance(value, list) and value:
                # Older drafts write a tuple as a list under `items`.
                modern = "prefixItems" if key == "items" else key
                kept[modern] = [self.clean(each, depth + 1) for each in value]
            elif key in ("items", "additionalProperties"):
                kept[key] = self.clean(value, depth + 1)
            elif key == "$ref" and self._target(value) is not None:
                if value not in self._names:
                    self._names[value] = claude_name(value.split("/")[-1], self._names.values())
                kept[key] = f"#/$defs/{self._names[value]}"
        return kept

    def definitions(self) -> Json:
        done: Json = {}
        while waiting := [each for each in self._names.items() if each[1] not in done]:
            for reference, name in waiting:
                done[name] = self.clean(self._target(reference), 1)
            if len(json.dumps(done)) > MAX_SCHEMA:
                raise BadSchema(f"its definitions come to over {MAX_SCHEMA:,} characters")
        return done

    def _target(self, reference: Any) -> Any:
        """What a reference within the schema points at. Nothing is ever fetched."""
        if not isinstance(reference, str) or reference.split("/")[0] != "#":
            return None
        node: Any = self._root
        for step in unquote(reference).split("/")[1:]:
            if isinstance(node, list):
                node = {str(index): each for index, each in enumerate(node)}
            if not isinstance(node, dict):
                return None
            node = node.get(step.replace("~1", "/").replace("~0", "~"))
        return node


def _check_depth(depth: int) -> None:
    if depth > MAX_DEPTH:
        raise BadSchema(f"its schema is nested over {MAX_DEPTH} deep")
