"""Typed and versioned JSON, for everything that Rapport stores in that form.

A value is stored as its fields plus a `version`. Text with no version is version 1. Fields that
this release does not know are ignored, so adding one with a default needs no new version. Any
other change needs an upgrade function, which makes the version one higher.
"""

import functools
import json
from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

from pydantic import TypeAdapter, ValidationError

T = TypeVar("T")

# Turns parsed JSON of one version into that of the next.
Upgrade = Callable[[Any], Any]


class UnreadableEntry(Exception):
    """Stored JSON is damaged, or from a newer Rapport. The message holds none of its text."""


class JsonFormat(Generic[T]):
    """Writes and reads the values of one dataclass, or of a union of dataclasses.

    Args:
        type_: What is stored.
        upgrades: The upgrade from version 1 to 2, then from 2 to 3, and so on.
    """

    def __init__(self, type_: Any, upgrades: Sequence[Upgrade] = ()) -> None:
        self._type = type_
        self._upgrades = upgrades
        self.version = len(upgrades) + 1

    @functools.cached_property
    def _adapter(self) -> TypeAdapter[T]:
        return TypeAdapter(self._type)

    def encode(self, value: T) -> str:
        """Return a value as JSON of the current version."""
        # Unlike pydantic's own writer, `json` takes the lone surrogates that chat text can hold.
        return json.dumps({"version": self.version, **self._adapter.dump_python(value)})

    def decode(self, text: str | bytes) -> T:
        """Read JSON of this or any earlier version.

        Raises:
            UnreadableEntry: The text is not such JSON.
        """
        try:
            data = json.loads(text)
        except (ValueError, RecursionError):
            raise UnreadableEntry("it is not JSON") from None
        version = _version_of(data)
        if not 1 <= version <= self.version:
            raise UnreadableEntry(f"it has version {version}, which this Rapport does not know")
        try:
            for upgrade in self._upgrades[version - 1 :]:
                data = upgrade(data)
            return self._adapter.validate_python(data)
        except ValidationError as error:
            field = ".".join(map(str, error.errors()[0]["loc"]))
            raise UnreadableEntry(f"its field {field!r} is missing or wrong") from None
        except (LookupError, TypeError):
            raise UnreadableEntry(f"it does not have the shape of version {version}") from None


def _version_of(data: object) -> int:
    version = data.get("version") if isinstance(data, dict) else None
    return version if isinstance(version, int) else 1
