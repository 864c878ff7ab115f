"""The context that every step of mirroring a place is given."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Concatenate

from agent_core.archive import honcho_workspace
from agent_core.archive.database import Database, P, T
from agent_core.archive.fences import Fence
from agent_core.archive.transaction import Tx
from agent_core.audience import Audience, Place
from agent_core.honcho.api import mapping
from agent_core.honcho.api.client import HonchoClient
from agent_core.honcho.api.errors import HonchoUnavailable
from agent_core.settings import Observations
from common.i18n import tr


@dataclass(frozen=True, slots=True)
class MirrorContext:
    """One run of the mirror for one place, under that place's lease."""

    archive: Database
    client: HonchoClient
    observation: Observations
    place: Place
    fence: Fence
    stamp: str  # the workspace's stamp when the run began
    community: Place | None = None  # the one that the place is shared with

    @property
    def assistant(self) -> str:
        """The id of the place's assistant peer."""
        return mapping.observer_of(self.place, self.stamp)

    @property
    def community_assistant(self) -> str:
        """The id of the assistant peer of the community that the place is shared with."""
        assert self.community is not None
        return mapping.observer_of(self.community, self.stamp)

    @property
    def audience(self) -> Audience:
        """The audience for which the mirror reads people's words."""
        return Audience.of_place(self.place)

    async def write(
        self, change: Callable[Concatenate[Tx, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Call `change(tx, ...)` on the ledger, provided that this run is still the current one.

        Raises:
            Superseded: The lease has passed to another worker.
            HonchoUnavailable: An audit has started the mirror over.
        """

        def change_if_current(tx: Tx) -> T:
            if honcho_workspace.get(tx).stamp != self.stamp:
                raise HonchoUnavailable(
                    tr("Honcho was emptied or moved, and is being filled again.")
                )
            return change(tx, *args, **kwargs)

        return await self.archive.write_fenced(self.fence, change_if_current)
