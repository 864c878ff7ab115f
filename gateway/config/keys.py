"""The keys of config.yaml: which exist, what each accepts, and what to say about an unknown one."""

import difflib
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel

from common.i18n import join, tr
from gateway.config.schema import Config

# The path to one setting, such as ("display", "personality").
Keys = tuple[str, ...]

_PRINTABLE_KEY = re.compile(r"[\w .-]{1,30}")
_SECRET_KEY = re.compile(r"(token|api.?key|secret|password)$", re.IGNORECASE)
# How alike two names must be, from 0 to 1, for one to be taken as a misspelling of the other.
_SIMILAR = 0.6
_VERY_SIMILAR = 0.8
_NEARLY_EQUAL = 0.85


@dataclass(frozen=True)
class Accepted:
    """This says which forms of value a setting accepts, going by its type annotation."""

    types: list[Any]  # the members of its union

    @classmethod
    def by(cls, annotation: Any) -> "Accepted":
        """Return what a setting with this annotation accepts."""
        return cls(list(_union_members(annotation)))

    @property
    def section(self) -> type[BaseModel] | None:
        """Return the section that it accepts, which is a mapping with fixed keys."""
        for member in self.types:
            if isinstance(member, type) and issubclass(member, BaseModel):
                return member
        return None

    @property
    def named_values(self) -> "Accepted | None":
        """Return what each value accepts, if the operator chooses the keys of a mapping here."""
        return self._contents_of(dict)

    @property
    def list_items(self) -> "Accepted | None":
        """Return what each item accepts, if the setting can be a list."""
        return self._contents_of(list)

    @property
    def words(self) -> list[str]:
        """Return the fixed words that it accepts, such as `everyone`."""
        words: list[str] = []
        for member in self.types:
            if get_origin(member) is Literal:
                words += get_args(member)
        return words

    @property
    def is_mapping(self) -> bool:
        """Return whether it accepts `key: value` lines."""
        return self.section is not None or self.named_values is not None

    @property
    def is_only_mapping(self) -> bool:
        """Return whether it accepts `key: value` lines and nothing else."""
        return self.is_mapping and len(self.types) == 1

    @property
    def is_optional(self) -> bool:
        """Return whether it can be turned off with `none`."""
        return NoneType in self.types

    @property
    def is_switch(self) -> bool:
        """Return whether it accepts true and false."""
        return bool in self.types

    def _contents_of(self, container: type) -> "Accepted | None":
        for member in self.types:
            if get_origin(member) is container:
                return Accepted.by(get_args(member)[-1])
        return None


def every_key(section: type[BaseModel] = Config, above: Keys = ()) -> Iterator[Keys]:
    """Yield every key of the schema, with `NAME` where the operator chooses one."""
    for name, field in section.model_fields.items():
        keys = (*above, name)
        yield keys
        accepted = Accepted.by(field.annotation)
        if accepted.section:
            yield from every_key(accepted.section, keys)
        if accepted.named_values and accepted.named_values.section:
            yield from every_key(accepted.named_values.section, (*keys, "NAME"))


def match_key(name: str, known: Iterable[str]) -> str:
    """Return the known key that is the same but for case, spaces, `-` and `_`, or else `name`."""
    matches = [key for key in known if _fold(key) == _fold(name)]
    if not matches or name in matches:
        return name
    return matches[0]


def format_keys(keys: Keys) -> str:
    """Return a dotted key for a message, without any part that may be a misplaced secret."""
    return ".".join(key if _PRINTABLE_KEY.fullmatch(key) else "…" for key in keys)


def advise_on_unknown_key(keys: Keys, siblings: list[str]) -> str:
    """Return what the operator probably meant by a key. `siblings` are the valid keys there."""
    name = keys[-1]
    if _SECRET_KEY.search(name) and not _closest(name, siblings, _NEARLY_EQUAL):
        return tr("Keys and tokens go in .env: run `rapport setup`.")
    if "." in name:
        return tr("Write each part on a line of its own, indented under the one before.")
    if advice := _advise_on_misplaced_key(keys):
        if closest := _closest(name.lower(), siblings, _VERY_SIMILAR):
            return join(" ", [advice, tr("Or did you mean `{key}`?", key=closest)])
        return advice
    if closest := _closest(name.lower(), siblings, _SIMILAR):
        return tr("Did you mean `{key}`?", key=closest)
    advice = tr("The settings here are {keys}.", keys=", ".join(siblings))
    if keys[:-1] in (("agent",), ("display",)):
        return join(" ", [advice, tr("A personality goes under `agent.personalities`.")])
    return advice


def _advise_on_misplaced_key(keys: Keys) -> str | None:
    """Return where the key belongs, or None if no section has a key of that name."""
    namesakes = [known for known in every_key() if _fold(known[-1]) == _fold(keys[-1])]
    if not namesakes:
        return None
    nearest = max(namesakes, key=lambda known: len(set(known) & set(keys)))
    if section := ".".join(nearest[:-1]):
        return tr("It belongs under `{section}`.", section=section)
    return tr("It belongs at the top, not indented.")


def _closest(name: str, candidates: list[str], likeness: float) -> str | None:
    matches = difflib.get_close_matches(name, candidates, n=1, cutoff=likeness)
    return matches[0] if matches else None


def _fold(key: object) -> str:
    return re.sub(r"[\s_-]", "", str(key)).lower()


def _union_members(annotation: Any) -> Iterator[Any]:
    if get_origin(annotation) is Annotated:
        yield from _union_members(get_args(annotation)[0])
    elif get_origin(annotation) in (Union, UnionType):
        for member in get_args(annotation):
            yield from _union_members(member)
    else:
        yield annotation
