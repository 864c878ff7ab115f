"""SKILL.md: read as people write it, written as the format demands."""

import json
import re
import unicodedata
from typing import Any, NamedTuple

MAX_CHARACTERS = 100_000
MAX_NAME = 64
_MAX_FRONT_MATTER = 16_000
_MAX_NESTING = 50
_MAX_LENGTHS = {"description": 1024, "compatibility": 500}
_FIELDS = ("name", "description", "license", "compatibility", "allowed-tools")
_RULE = re.compile(r"^---+[^\S\n]*$", re.MULTILINE)
_KEY = r"""["']?(\w[\w-]*)["']?[^\S\n]*:"""


class SkillError(Exception):
    """The message is fit to show to a person or the model."""


class Document(NamedTuple):
    fields: dict[str, str]  # each key's value, still as YAML
    body: str

    def text(self, key: str) -> str:
        """A field that is meant as prose, in which `: ` and ` #` are ordinary characters."""
        source = self.fields.get(key, "")
        value = _yaml(source) if source.lstrip().startswith(tuple(">|\"'")) else None
        return value.strip() if isinstance(value, str) else " ".join(source.split())


def parse(text: str) -> Document:
    parts = _RULE.split(text.lstrip(), 2)
    if len(parts) < 3 or parts[0]:
        raise SkillError("SKILL.md must start with a name and a description between two --- lines.")
    _, front, body = parts
    if len(front) > _MAX_FRONT_MATTER:
        raise SkillError(f"The front matter is over {_MAX_FRONT_MATTER:,} characters. Shorten it.")
    # Key by key, so that a slip in one value spoils no other.
    first = re.search(rf"^([^\S\n]*){_KEY}", front, re.MULTILINE)
    lines = (line for line in front.split("\n") if not line.startswith("#"))
    _, *pairs = re.split(rf"(?m)^{first[1] if first else ''}{_KEY}", "\n".join(lines))
    fields = dict(zip(map(str.lower, pairs[::2]), pairs[1::2], strict=True))
    document = Document(fields, body.strip("\n"))
    if not document.text("description"):
        raise SkillError("SKILL.md needs a description in its front matter.")
    return document


def check_name(name: str) -> None:
    words = name.split("-")
    tidy = name == unicodedata.normalize("NFKC", name).lower() and all(map(str.isalnum, words))
    if not tidy or len(name) > MAX_NAME or len(name.encode()) > 200:
        raise SkillError(
            f"A skill's name is up to {MAX_NAME} lower-case letters, digits and single hyphens,"
            " such as plan-a-trip."
        )


def conform(name: str, text: str) -> str:
    """The same skill in the strict format. Keys that the format lacks move under `metadata`."""
    if len(text) > MAX_CHARACTERS:
        raise SkillError(f"SKILL.md is over {MAX_CHARACTERS:,} characters. Move some into files.")
    document = parse(text)
    if not document.body.strip():
        raise SkillError("SKILL.md needs instructions after its front matter.")
    fields = {key: document.text(key) for key in _FIELDS} | {"name": name}
    if isinstance(tools := _yaml(document.fields.get("allowed-tools", "")), list):
        fields["allowed-tools"] = " ".join(map(str, tools))
    for key, limit in _MAX_LENGTHS.items():
        if len(fields[key]) > limit:
            raise SkillError(f"The {key} is over {limit:,} characters. Shorten it.")
    extras: dict[str, Any] = {
        key: _yaml(source) or document.text(key)
        for key, source in document.fields.items()
        if key not in _FIELDS
    }
    if isinstance(extras.get("metadata"), dict):
        extras |= extras.pop("metadata")
    metadata = [
        f"  {_scalar(key)}: {_scalar(_flat(value))}"
        for key, value in {str(key)[:MAX_NAME]: value for key, value in extras.items()}.items()
        if value
    ]
    lines = [f"{key}: {_scalar(value)}" for key, value in fields.items() if value]
    lines += ["metadata:", *metadata] if metadata else []
    strict = "\n".join(["---", *lines, "---", "", document.body, ""])
    parse(strict)  # quoting may have taken it past a limit
    return strict


def _yaml(source: str) -> Any:
    """A value in which every scalar is a string, or None if it is not sound and small."""
    if not source.strip() or sum(map(source.count, "[{")) > _MAX_NESTING * 4:
        return None
    from ruamel.yaml import YAML, events
    from ruamel.yaml.error import YAMLError

    try:
        depth = 0
        for event in YAML(typ="base", pure=True).parse(f"value:{source}"):
            depth += isinstance(event, events.CollectionStartEvent)
            depth -= isinstance(event, events.CollectionEndEvent)
            if depth > _MAX_NESTING or isinstance(event, events.AliasEvent):
                return None
        loaded = YAML(typ="base", pure=True).load(f"value:{source}")
    except (YAMLError, ValueError, TypeError, OverflowError):  # bad escapes and keys too
        return None
    return loaded.get("value") if isinstance(loaded, dict) else None


def _flat(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, skipkeys=True)


def _scalar(value: str) -> str:
    # The format's own reader takes three hyphens anywhere for the end of the front matter.
    plain = re.fullmatch(r"[^\W\d_][\w ,.()'/-]*(?<! )", value) and "---" not in value
    if plain and value.lower() not in ("true", "false", "null", "yes", "no", "on", "off"):
        return value
    quoted = json.dumps(value, ensure_ascii=False).replace("---", r"-\x2d-")
    return "".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in quoted)
