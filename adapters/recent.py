"""A small cache whose entries expire, so that a bot that runs for months does not grow."""

import time
from collections import OrderedDict
from typing import Generic, NamedTuple, TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")

CAPACITY = 4096
ACCESS_SECONDS = 30  # how long an answer of `current_roles` or `is_public` is reused


class _Entry(NamedTuple, Generic[Value]):
    value: Value
    expires_at: float


class Recent(Generic[Key, Value]):
    """Holds each value for `seconds`, and drops the oldest when it is full."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._entries: OrderedDict[Key, _Entry[Value]] = OrderedDict()

    def __contains__(self, key: Key) -> bool:
        return key in self._entries and self._entries[key].expires_at > time.monotonic()

    def __setitem__(self, key: Key, value: Value) -> None:
        now = time.monotonic()
        self._entries[key] = _Entry(value, expires_at=now + self._seconds)
        self._entries.move_to_end(key)
        while len(self._entries) > CAPACITY or self._oldest().expires_at < now:
            self._entries.popitem(last=False)

    def get(self, key: Key) -> Value | None:
        """Return the value, or None if there is none or it has expired."""
        return self._entries[key].value if key in self else None

    def discard(self, key: Key) -> None:
        """Drop a value, if there is one."""
        self._entries.pop(key, None)

    def _oldest(self) -> _Entry[Value]:
        return next(iter(self._entries.values()))
