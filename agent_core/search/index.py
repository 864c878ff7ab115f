"""The full-text index, kept in step with `messages` in the same transaction."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from agent_core.archive.database import Tx

if TYPE_CHECKING:
    from agent_core.archive.messages import Stored


def add(tx: Tx, message: Stored) -> None: ...


def remove(tx: Tx, messages: Sequence[Stored]) -> None: ...
