"""Search by name and pagination, for long lists."""

import math
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

T = TypeVar("T")

PAGE_SIZE = 25


@dataclass(frozen=True)
class ListPage(Generic[T]):
    """One page of a list.

    Attributes:
        number: It counts from 1, up to `last`.
        total: The items on all the pages.
    """

    items: Sequence[T]
    number: int
    last: int
    total: int


@dataclass(frozen=True)
class Lookup:
    """What somebody is looking for in a list.

    Attributes:
        name: A part of a name or an id. If it is empty, everything matches.
    """

    name: str = ""
    page: int = 1

    def matches(self, *names: str) -> bool:
        wanted = _fold(self.name)
        return not wanted or any(wanted in _fold(name) for name in names)

    def page_of(self, items: Sequence[T]) -> ListPage[T]:
        return paginate(items, self.page, PAGE_SIZE)


def paginate(items: Sequence[T], number: int, size: int) -> ListPage[T]:
    """Return the page that was asked for, or the nearest, since the list may have shrunk."""
    last = max(1, math.ceil(len(items) / size))
    number = min(max(1, number), last)
    start = (number - 1) * size
    return ListPage(items[start : start + size], number, last, total=len(items))


def _fold(name: str) -> str:
    """Full-width and ornamental letters, which chat names often have, count as plain ones."""
    return unicodedata.normalize("NFKC", name).casefold().strip()
