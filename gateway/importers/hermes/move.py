"""One run of the import: what it has brought, what it leaves, and what earlier runs brought.

A thing is brought once. So a repeat does not bring back what was since erased, cancelled or taken
off an allowlist.
"""

import hashlib
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from agent_core.archive import import_ledger
from agent_core.archive.database import Database
from agent_core.archive.transaction import Tx
from gateway.config.home import Home
from gateway.importers.hermes.source import Source

_LEDGER = "hermes"


class _Rehearsed(Exception):
    """Rolls a dry run's transaction back."""


@dataclass
class Move:
    source: Source
    home: Home
    archive: Database
    owner: str | None
    dry_run: bool
    imported: Counter[str] = field(default_factory=Counter)
    left: dict[str, list[str]] = field(default_factory=dict)  # things, by the reason
    notices: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)

    def leave(self, thing: str, reason: str) -> None:
        self.left.setdefault(reason, []).append(thing)

    async def write(self, change: Callable[[Tx], object]) -> None:
        def attempt(tx: Tx) -> None:
            change(tx)
            if self.dry_run:
                raise _Rehearsed

        try:
            await self.archive.write(attempt)
        except _Rehearsed:
            return

    async def recall(self, key: str) -> str | None:
        """What an earlier run noted of a thing, or None if it has not been brought."""
        return await self.archive.read(import_ledger.get, _LEDGER, digest(key))

    async def record(self, *keys: str) -> None:
        def each(tx: Tx) -> None:
            for key in keys:
                remember(tx, key)

        await self.write(each)


def remember(tx: Tx, key: str, note: str = "") -> None:
    import_ledger.put(tx, _LEDGER, digest(key), note)


def digest(*parts: object) -> str:
    """The ledger outlives an erasure, so it holds no words."""
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]
