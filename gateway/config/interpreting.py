"""Turn YAML, as people type it, into a checked `Config`.

The schema guides the reading. Scalars stay as they were typed until pydantic converts them, so
that an id such as 0123 or a prompt that says "no" is never taken for something else.
"""

import re
import shlex
from collections.abc import Mapping
from pathlib import Path

from pydantic import ValidationError
from pydantic_core import ErrorDetails
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from common.i18n import join, tr
from gateway.config.document import at_line, entries, is_blank, is_null, line_of
from gateway.config.errors import ConfigError, cause_of
from gateway.config.keys import Accepted, Keys, advise_on_unknown_key, format_keys, match_key
from gateway.config.schema import Config

MAX_PROBLEMS = 10

# Stands for a value that is left out, so that the setting keeps its default.
_UNSET = object()
_WORDS_FOR_NONE = ("none", "off", "no", "false", "never", "unlimited", "")
_WORDS_FOR_SWITCHES = ("true", "false", "on", "off", "yes", "no")
_KEYS_WITH_VARIABLES = re.compile(r"(redis|database)\.url|mcp\..+\.(url|args|(env|headers)\..+)")
_VARIABLE = re.compile(r"\$\{(?P<name>\w+)\}")
_LIST_ITEM = re.compile(r"[^,;\s]+")


def interpret(root: Node | None, path: Path, variables: Mapping[str, str] | None) -> Config:
    """Return the config that a parsed file describes, or raise a ConfigError with its mistakes.

    `variables` fill in each `${NAME}`. With None, those are left as they stand.
    """
    reader = _TreeReader(path, variables)
    values = reader.read(root, Accepted.by(Config), keys=()) if root else {}
    if not reader.problems:
        try:
            return Config.model_validate(values)
        except ValidationError as error:
            for details in error.errors(include_input=False):
                reader.report_invalid(details)
    problems = list(reader.problems.values())
    raise ConfigError(join("\n", problems[:MAX_PROBLEMS]))


class _TreeReader:
    """Turns a YAML tree into plain values for pydantic, and collects every mistake on the way."""

    def __init__(self, path: Path, variables: Mapping[str, str] | None) -> None:
        self.problems: dict[Keys, str] = {}
        self._path = path
        self._variables = variables
        self._lines: dict[Keys, int] = {}

    def read(self, node: Node, accepted: Accepted, keys: Keys) -> object:
        """Return the plain value of the setting at `keys`, or `_UNSET`."""
        if is_null(node):
            return None if accepted.is_optional and not is_blank(node) else _UNSET
        if isinstance(node, MappingNode) and accepted.is_mapping:
            return self._read_mapping(node, accepted, keys)
        if isinstance(node, SequenceNode) and accepted.list_items:
            items = [self.read(item, accepted.list_items, keys) for item in node.value]
            return _list_or_word(items, accepted)
        if isinstance(node, ScalarNode) and not accepted.is_only_mapping:
            return self._read_scalar(node.value.strip(), accepted, keys)
        self._report(keys, _describe_wrong_form(keys, accepted))
        return _UNSET

    def report_invalid(self, details: ErrorDetails) -> None:
        """Record one of pydantic's errors against the nearest key that the file has."""
        keys = tuple(str(part) for part in details["loc"])
        while keys and keys not in self._lines:
            keys = keys[:-1]
        self._report(keys, _describe_invalid(keys, details))

    def _read_mapping(self, node: Node, accepted: Accepted, above: Keys) -> dict[str, object]:
        fields = accepted.section.model_fields if accepted.section else {}
        values: dict[str, object] = {}
        typed_on_line: dict[str, int] = {}
        for entry in entries(node):
            name = match_key(_name_of(entry.key, above), fields)
            keys = (*above, name)
            self._lines[keys] = line_of(entry.key)
            if name in typed_on_line:
                self._report(keys, _describe_duplicate(keys, typed_on_line[name]))
                continue
            if not entry.is_merged:
                typed_on_line[name] = line_of(entry.key)

            if name in fields:
                values[name] = self.read(entry.value, Accepted.by(fields[name].annotation), keys)
            elif accepted.named_values:
                values[name] = self.read(entry.value, accepted.named_values, keys)
            else:
                self._report(keys, _describe_unknown(keys, siblings=list(fields)))
        return {name: value for name, value in values.items() if value is not _UNSET}

    def _read_scalar(self, text: str, accepted: Accepted, keys: Keys) -> object:
        word = text.lower()
        if word in accepted.words or (accepted.is_switch and word in _WORDS_FOR_SWITCHES):
            return word
        if accepted.is_optional and word in _WORDS_FOR_NONE:
            return None
        if accepted.list_items:
            return self._read_bare_list(text, accepted.list_items, keys)
        if _KEYS_WITH_VARIABLES.fullmatch(".".join(keys)):
            return _VARIABLE.sub(lambda match: self._look_up(match, keys), text)
        return text

    def _read_bare_list(self, text: str, accepted: Accepted, keys: Keys) -> object:
        """Read a list that was typed without brackets, such as `101, 102`."""
        if text.lower() == "none":
            return []
        try:
            items = shlex.split(text) if keys[-1] == "args" else _LIST_ITEM.findall(text)
        except ValueError:
            problem = tr(
                "`{key}` has an open quote. Write it as a list such as [a, b].",
                key=format_keys(keys),
            )
            self._report(keys, problem)
            return _UNSET
        return [self._read_scalar(item.strip(), accepted, keys) for item in items]

    def _look_up(self, variable: re.Match[str], keys: Keys) -> str:
        if self._variables is None:
            return variable[0]
        name = variable["name"]
        if value := self._variables.get(name) or self._variables.get(name.upper()):
            return value
        problem = tr(
            "`{key}` needs {variable}. Set it in the environment or in .env.",
            key=format_keys(keys),
            variable=variable[0],
        )
        self._report(keys, problem)
        return ""

    def _report(self, keys: Keys, problem: str) -> None:
        """Record a key's first problem."""
        self.problems.setdefault(keys, at_line(self._path, self._lines[keys], problem))


def _name_of(key: Node, above: Keys) -> str:
    name: str = key.value.strip() if isinstance(key, ScalarNode) else "?"
    return name.lower() if above == ("agent", "personalities") else name


def _list_or_word(items: list[object], accepted: Accepted) -> object:
    """Return the items that are set, reading `[everyone]` as `everyone`."""
    items = [item for item in items if item is not _UNSET]
    match items:
        case [str(word)] if word.lower() in accepted.words:
            return word.lower()
    return items


def _describe_wrong_form(keys: Keys, accepted: Accepted) -> str:
    key = format_keys(keys)
    if accepted.is_only_mapping:
        return tr("`{key}` is a section: put `key: value` lines under it, indented.", key=key)
    if accepted.list_items:
        return tr(
            "`{key}` takes a list such as [a, b]. If this is text, put quotes around it.", key=key
        )
    return tr("`{key}` takes one value. If this is text, put quotes around it.", key=key)


def _describe_duplicate(keys: Keys, first_line: int) -> str:
    return tr(
        "`{key}` is already set on line {line}. Merge the two.",
        key=format_keys(keys),
        line=first_line,
    )


def _describe_unknown(keys: Keys, siblings: list[str]) -> str:
    return tr(
        "`{key}` is not a setting. {advice}",
        key=format_keys(keys),
        advice=advise_on_unknown_key(keys, siblings),
    )


def _describe_invalid(keys: Keys, details: ErrorDetails) -> str:
    key = format_keys(keys)
    if details["type"] == "missing":
        return tr("`{key}` is not valid: it needs `{part}`.", key=key, part=details["loc"][-1])
    return tr("`{key}` is not valid: {cause}.", key=key, cause=cause_of(details))
