"""Reads SKILL.md as loosely as people write it, and writes it as strictly as the format demands."""

import json
import re
import unicodedata
from typing import NamedTuple

from agent_core.skills.types import SkillError
from common.i18n import tr

MAX_CHARACTERS = 100_000
MAX_NAME = 64  # characters
_MAX_NAME_BYTES = 200  # a name is a folder's name too
_MAX_FRONT_MATTER = 16_000  # characters
_MAX_NESTING = 50
_MAX_BRACKETS = 200  # past this, a value is not even given to the parser
_MAX_LENGTHS = {"description": 1024, "compatibility": 500}
_STANDARD_KEYS = ("name", "description", "license", "compatibility", "allowed-tools")

_DIVIDER = re.compile(r"^---+[^\S\n]*$", re.MULTILINE)
_KEY = r"""["']?(\w[\w-]*)["']?[^\S\n]*:"""
_BLOCK_OR_QUOTE = (">", "|", '"', "'")
_NEEDS_NO_QUOTES = re.compile(r"[^\W\d_][\w ,.()'/-]*(?<! )")
_YAML_KEYWORDS = ("true", "false", "null", "yes", "no", "on", "off")


class Document(NamedTuple):
    """A SKILL.md, split into its front matter and its instructions."""

    fields: dict[str, str]  # each key's value, still as YAML
    body: str

    def text(self, key: str) -> str:
        """Return a field that is meant as prose, in which `: ` and ` #` are ordinary characters."""
        source = self.fields.get(key, "")
        if source.lstrip().startswith(_BLOCK_OR_QUOTE):
            value = _load_yaml(source)
            if isinstance(value, str):
                return value.strip()
        return " ".join(source.split())


def parse(text: str) -> Document:
    """Split a SKILL.md into its fields and its body.

    Raises:
        SkillError: It has no front matter, too much of it, or no description.
    """
    parts = _DIVIDER.split(text.lstrip(), maxsplit=2)
    if len(parts) < 3 or parts[0]:
        raise SkillError(
            tr("SKILL.md must start with a name and a description between two --- lines.")
        )
    _, front_matter, body = parts
    if len(front_matter) > _MAX_FRONT_MATTER:
        raise SkillError(
            tr(
                "The front matter is over {limit:,} characters. Shorten it.",
                limit=_MAX_FRONT_MATTER,
            )
        )
    document = Document(_split_fields(front_matter), body.strip("\n"))
    if not document.text("description"):
        raise SkillError(tr("SKILL.md needs a description in its front matter."))
    return document


def check_name(name: str) -> None:
    """Raise SkillError unless the format allows this name."""
    is_normalised = name == unicodedata.normalize("NFKC", name).lower()
    is_hyphenated_words = all(word.isalnum() for word in name.split("-"))
    is_short = len(name) <= MAX_NAME and len(name.encode(errors="replace")) <= _MAX_NAME_BYTES
    if not (is_normalised and is_hyphenated_words and is_short):
        raise SkillError(
            tr(
                "A skill's name is up to {limit} lower-case letters, digits and single hyphens,"
                " such as plan-a-trip.",
                limit=MAX_NAME,
            )
        )


def conform(name: str, text: str) -> str:
    """Return the same skill in the strict format. Keys that the format lacks go under `metadata`.

    Raises:
        SkillError: The text lacks something that the format needs, or is past one of its limits.
    """
    if len(text) > MAX_CHARACTERS:
        raise SkillError(
            tr("SKILL.md is over {limit:,} characters. Move some into files.", limit=MAX_CHARACTERS)
        )
    document = parse(text)
    if not document.body.strip():
        raise SkillError(tr("SKILL.md needs instructions after its front matter."))

    lines = ["---"]
    for key, value in _standard_fields(name, document).items():
        lines.append(f"{key}: {_to_yaml(value)}")
    metadata = _metadata(document)
    if metadata:
        lines.append("metadata:")
    for key, value in metadata.items():
        lines.append(f"  {_to_yaml(key)}: {_to_yaml(value)}")
    lines += ["---", "", document.body, ""]

    strict = "\n".join(lines)
    parse(strict)  # quoting may have taken it past a limit
    return strict


def _split_fields(front_matter: str) -> dict[str, str]:
    """Cut the front matter at each key, so that a slip in one value spoils no other."""
    first_key = re.search(rf"^([^\S\n]*){_KEY}", front_matter, re.MULTILINE)
    indent = first_key[1] if first_key else ""
    lines = [line for line in front_matter.split("\n") if not line.startswith("#")]
    _, *keys_and_values = re.split(rf"^{indent}{_KEY}", "\n".join(lines), flags=re.MULTILINE)
    keys = [key.lower() for key in keys_and_values[::2]]
    values = keys_and_values[1::2]
    return dict(zip(keys, values, strict=True))


def _standard_fields(name: str, document: Document) -> dict[str, str]:
    """Return those of the format's own fields that have a value."""
    fields = {key: document.text(key) for key in _STANDARD_KEYS}
    fields["name"] = name
    tools = _load_yaml(document.fields.get("allowed-tools", ""))
    if isinstance(tools, list):
        fields["allowed-tools"] = " ".join(map(str, tools))
    for key, limit in _MAX_LENGTHS.items():
        if len(fields[key]) > limit:
            raise SkillError(
                tr("The {field} is over {limit:,} characters. Shorten it.", field=key, limit=limit)
            )
    return {key: value for key, value in fields.items() if value}


def _metadata(document: Document) -> dict[str, str]:
    """Return all the other fields, as the flat map of strings that `metadata` must be."""
    extras: dict[object, object] = {}
    for key, source in document.fields.items():
        if key not in _STANDARD_KEYS:
            extras[key] = _load_yaml(source) or document.text(key)
    given = extras.get("metadata")
    if isinstance(given, dict):
        del extras["metadata"]
        extras |= given
    shortened = {str(key)[:MAX_NAME]: value for key, value in extras.items()}
    return {key: _flatten(value) for key, value in shortened.items() if value}


def _flatten(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, skipkeys=True)


def _load_yaml(source: str) -> object:
    """Return a field's value with every scalar as a string, or None if it is unsound or huge."""
    if not source.strip() or source.count("[") + source.count("{") > _MAX_BRACKETS:
        return None
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    mapping = f"value:{source}"
    try:
        if not _is_safe_to_load(mapping):
            return None
        loaded = YAML(typ="base", pure=True).load(mapping)
    except (YAMLError, ValueError, TypeError, OverflowError):  # bad escapes and keys too
        return None
    return loaded.get("value") if isinstance(loaded, dict) else None


def _is_safe_to_load(yaml: str) -> bool:
    """Say whether some YAML is free of deep nesting and of aliases, which can multiply its size."""
    from ruamel.yaml import YAML, events

    depth = 0
    for event in YAML(typ="base", pure=True).parse(yaml):
        if isinstance(event, events.CollectionStartEvent):
            depth += 1
        elif isinstance(event, events.CollectionEndEvent):
            depth -= 1
        if depth > _MAX_NESTING or isinstance(event, events.AliasEvent):
            return False
    return True


def _to_yaml(value: str) -> str:
    """Return a string as one line of YAML, quoted only if it has to be."""
    # The format's own reader takes three hyphens anywhere for the end of the front matter.
    is_plain = _NEEDS_NO_QUOTES.fullmatch(value) and "---" not in value
    if is_plain and value.lower() not in _YAML_KEYWORDS:
        return value
    quoted = json.dumps(value, ensure_ascii=False).replace("---", r"-\x2d-")
    return "".join(map(_escape_unprintable, quoted))


def _escape_unprintable(character: str) -> str:
    return character if character.isprintable() else f"\\U{ord(character):08x}"
