"""From YAML as people type it to a checked `Config`.

The schema guides the reading. Scalars stay as they were typed until pydantic converts them, so
that an id such as 0123 or a prompt that says "no" is never taken for something else.
"""

import difflib
import re
import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel, ValidationError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from gateway.config.document import entries, fault, fold, is_blank, is_null, shown
from gateway.config.errors import ConfigError
from gateway.config.schema import Config

Keys = tuple[str, ...]
MAX_PROBLEMS = 10
_DEFAULT = object()
_NOTHING = ("none", "off", "no", "false", "never", "unlimited", "")
_SWITCH = ("true", "false", "on", "off", "yes", "no")
_TAKES_VARIABLES = re.compile(r"(redis|database)\.url|mcp\..+\.(url|args|(env|headers)\..+)")


def interpret(root: Node | None, path: Path, variables: Mapping[str, str] | None) -> Config:
    """With no `variables`, `${NAME}` is left as it stands."""
    reader = _Reader(path, variables)
    values = reader.read(root, Config, ()) if root else {}
    if not reader.problems:
        try:
            return Config.model_validate(values)
        except ValidationError as error:
            reader.note_invalid(error)
    raise ConfigError("\n".join(list(reader.problems.values())[:MAX_PROBLEMS]))


def every_key(section: type[BaseModel] = Config, above: Keys = ()) -> Iterator[Keys]:
    """Every key of the schema, with `NAME` where the operator chooses one."""
    for name, field in section.model_fields.items():
        yield (*above, name)
        for kind in _choices(field.annotation):
            named = get_origin(kind) is dict
            for inner in filter(_is_section, _choices(get_args(kind)[1]) if named else [kind]):
                yield from every_key(inner, (*above, name, "NAME") if named else (*above, name))


class _Reader:
    def __init__(self, path: Path, variables: Mapping[str, str] | None) -> None:
        self.path = path
        self.variables = variables
        self.typed_at: dict[Keys, Node] = {}
        self.problems: dict[Keys, str] = {}

    def read(self, node: Node, annotation: Any, keys: Keys) -> Any:
        kinds = _choices(annotation)
        mapping = next((k for k in kinds if _is_section(k) or get_origin(k) is dict), None)
        sequence = next((k for k in kinds if get_origin(k) is list), None)
        if is_null(node):
            return None if NoneType in kinds and not is_blank(node) else _DEFAULT
        if isinstance(node, MappingNode) and mapping:
            return self._mapping(node, mapping, keys)
        if isinstance(node, SequenceNode) and sequence:
            items = [self.read(item, get_args(sequence)[0], keys) for item in node.value]
            items = [item for item in items if item is not _DEFAULT]
            words = [item.lower() for item in items if item.lower() in _words(kinds)]
            return words[0] if words and len(items) == 1 else items
        if isinstance(node, ScalarNode) and kinds != [mapping]:
            return self._scalar(node.value, kinds, sequence, keys)
        if kinds == [mapping]:
            return self._note(keys, "is a section: put `key: value` lines under it, indented.")
        wanted = "a list such as [a, b]" if sequence else "one value"
        return self._note(keys, f"takes {wanted}. If this is text, put quotes around it.")

    def _mapping(self, node: Node, kind: Any, keys: Keys) -> dict[str, Any]:
        fields = kind.model_fields if _is_section(kind) else None
        values: dict[str, Any] = {}
        seen: dict[str, Node] = {}
        for key, value, typed_here in entries(node):
            name = key.value.strip() if isinstance(key, ScalarNode) else "?"
            if fields:
                name = next((known for known in fields if fold(known) == fold(name)), name)
            elif keys[-1] == "personalities":
                name = name.lower()
            here = (*keys, name)
            self.typed_at[here] = key
            if typed_here and seen.setdefault(name, key) is not key:
                first = seen[name].start_mark.line + 1
                self._note(here, f"is already set on line {first}. Merge the two.")
            elif fields and name not in fields:
                self._note(here, f"is not a setting. {_advice(here, list(fields))}")
            else:
                annotation = fields[name].annotation if fields else get_args(kind)[1]
                values[name] = self.read(value, annotation, here)
        return {name: value for name, value in values.items() if value is not _DEFAULT}

    def _scalar(self, typed: str, kinds: list[Any], sequence: Any, keys: Keys) -> Any:
        text = typed.strip()
        word = text.lower()
        if word in _words(kinds) or (bool in kinds and word in _SWITCH):
            return word
        if NoneType in kinds and word in _NOTHING:
            return None
        if sequence:
            try:
                parts = shlex.split(text) if keys[-1] == "args" else re.findall(r"[^,;\s]+", text)
            except ValueError:
                return self._note(keys, "has an open quote. Write it as a list such as [a, b].")
            inner = _choices(get_args(sequence)[0])
            return [] if word == "none" else [self._scalar(p, inner, None, keys) for p in parts]
        if _TAKES_VARIABLES.fullmatch(".".join(keys)):
            return re.sub(r"\$\{(\w+)\}", lambda match: self._variable(match, keys), text)
        return text

    def _variable(self, match: re.Match[str], keys: Keys) -> str:
        if self.variables is None:
            return match[0]
        value = self.variables.get(match[1]) or self.variables.get(match[1].upper())
        if not value:
            self._note(keys, f"needs {match[0]}. Set it in the environment or in .env.")
        return value or ""

    def note_invalid(self, error: ValidationError) -> None:
        for item in error.errors(include_input=False):
            keys = tuple(map(str, item["loc"]))
            while keys and keys not in self.typed_at:
                keys = keys[:-1]
            problem = item["msg"].removeprefix("Value error, ").replace("Input should", "it should")
            if item["type"] == "missing":
                problem = f"it needs `{item['loc'][-1]}`"
            self._note(keys, f"is not valid: {problem.partition(', unable to')[0]}.")

    def _note(self, keys: Keys, problem: str) -> object:
        message = f"`{'.'.join(map(shown, keys))}` {problem}"
        self.problems.setdefault(keys, str(fault(self.path, self.typed_at[keys], message)))
        return _DEFAULT


def _advice(keys: Keys, siblings: list[str]) -> str:
    name = keys[-1]
    if re.search(r"(token|api.?key|secret|password)$", name, re.IGNORECASE) and not (
        difflib.get_close_matches(name, siblings, 1, 0.85)
    ):
        return "Keys and tokens go in .env: run `rapport setup`."
    if "." in name:
        return "Write each part on a line of its own, indented under the one before."
    homes = [known for known in every_key() if fold(known[-1]) == fold(name)]
    if homes:
        known = max(homes, key=lambda known: len(set(known) & set(keys)))
        where = f"under `{'.'.join(known[:-1])}`" if known[:-1] else "at the top, not indented"
        near = difflib.get_close_matches(name.lower(), siblings, 1, 0.8)
        return f"It belongs {where}." + (f" Or did you mean `{near[0]}`?" if near else "")
    if near := difflib.get_close_matches(name.lower(), siblings, 1):
        return f"Did you mean `{near[0]}`?"
    advice = f"The settings here are {', '.join(siblings)}."
    if keys[:-1] in (("agent",), ("display",)):
        advice += " A personality goes under `agent.personalities`."
    return advice


def _choices(annotation: Any) -> list[Any]:
    if get_origin(annotation) is Annotated:
        return _choices(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        return [kind for member in get_args(annotation) for kind in _choices(member)]
    return [annotation]


def _words(kinds: list[Any]) -> list[str]:
    return [word for kind in kinds if get_origin(kind) is Literal for word in get_args(kind)]


def _is_section(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, BaseModel)
