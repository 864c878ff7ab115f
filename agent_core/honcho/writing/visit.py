"""What every step of one visit to a place needs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Concatenate

from agent_core.archive import fences
from agent_core.archive.database import Database, P, T
from agent_core.archive.transaction import Tx
from agent_core.honcho import HonchoUnavailable, ledger, mapping
from agent_core.honcho.client import Client
from agent_core.settings import Observations


@dataclass(frozen=True, slots=True)
class Visit:
    archive: Database
    client: Client
    observation: Observations
    place: str
    fence: fences.Fence
    stamp: str

    @property
    def assistant(self) -> str:
        return mapping.assistant(self.place)

    async def write(
        self, change: Callable[Concatenate[Tx, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Change the ledger, unless the lease has passed on or an audit has started it over."""

        def guarded(tx: Tx) -> T:
            fences.hold(tx, self.fence)
            if ledger.workspace(tx).stamp != self.stamp:
                raise HonchoUnavailable("Honcho was emptied or moved, and is being filled again.")
            return change(tx, *args, **kwargs)

        return await self.archive.write(guarded)
