"""Shows a long list a stretch at a time. `templates/pages/stretches.html` has the links."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar
from urllib.parse import urlencode

T = TypeVar("T")


@dataclass(frozen=True)
class Stretch(Generic[T]):
    """The part of a list that `?page=` asks for, counted from 1."""

    items: Sequence[T]
    number: int
    last: int
    query: Mapping[str, str]

    def link_to(self, number: int) -> str:
        return "?" + urlencode({**self.query, "page": number})


def stretch_of(items: Sequence[T], query: Mapping[str, str], size: int) -> Stretch[T]:
    """A number past the end gives the last stretch, since a list shrinks as it is worked on."""
    last = max(math.ceil(len(items) / size), 1)
    typed = query.get("page", "")
    asked = int(typed) if typed.isdecimal() and len(typed) < 10 else 1
    number = min(max(asked, 1), last)
    return Stretch(items[(number - 1) * size : number * size], number, last, query)
