"""Cuts a long list into batches, as `itertools.batched` does from Python 3.12 on."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

T = TypeVar("T")


def in_batches(items: Iterable[T], size: int) -> Iterator[list[T]]:
    """Yield the items in order, in lists of `size`. The last may be shorter, and none is empty."""
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch
