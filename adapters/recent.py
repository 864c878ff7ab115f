"""A small cache, so that a bot that runs for months does not grow."""

import time
from collections import OrderedDict
from typing import Generic, TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")

CAPACITY = 4096
ACCESS_SECONDS = 30  # how long an answer of `current_roles` or `is_public` is reused


class Recent(Generic[Key, Value]):
    """Holds each value for `seconds`, and drops the oldest when it is full."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._entries: OrderedDict[Key, tuple[float, Value]] = OrderedDict()

    def __contains__(self, key: Key) -> bool:
        return key in self._entries and self._entries[key][0] > time.monotonic()

    def __setitem__(self, key: Key, value: Value) -> None:
        now = time.monotonic()
        self._entries[key] = (now + self._seconds, value)
        self._entries.move_to_end(key)
        while len(self._entries) > CAPACITY or next(iter(self._entries.values()))[0] < now:
            self._entries.popitem(last=False)

    def get(self, key: Key) -> Value | None:
        return self._entries[key][1] if key in self else None
