"""`HonchoMemory`, through which the rest of Rapport makes every request to Honcho."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator, Callable
from typing import NamedTuple

from agent_core.archive import honcho_workspace
from agent_core.archive.database import Database
from agent_core.archive.fences import Fence
from agent_core.audience import Audience, Person, Place
from agent_core.honcho import dialectic
from agent_core.honcho.api import mapping
from agent_core.honcho.api.client import HonchoClient
from agent_core.honcho.api.errors import HonchoUnavailable
from agent_core.honcho.health import HonchoHealth
from agent_core.honcho.insights import BackgroundInsights, InsightKey
from agent_core.honcho.ledger import places, viewpoints
from agent_core.honcho.mirror.audit import audit_workspace, check_workspace
from agent_core.honcho.mirror.context import MirrorContext
from agent_core.honcho.mirror.place import mirror_place
from agent_core.honcho.reading.personal import PersonalConclusions
from agent_core.honcho.reading.reader import HonchoReader, Observe
from agent_core.honcho.recall.gathering import Recall, RecallOutcome
from agent_core.honcho.recall.late_reads import LateReads
from agent_core.honcho.recall.timing import time_recall
from agent_core.honcho.recollection import Answer, HeldConclusion, RecallTiming, Recollection
from agent_core.settings import HonchoSettings
from agent_core.types import TextMatcher
from common.i18n import tr
from common.ids import SessionId

log = logging.getLogger(__name__)

# How long a person is kept waiting for a search or a status, and for all their conclusions.
_QUICK_READ_SECONDS = 3.0
_FULL_READ_SECONDS = 15.0
_REMOVAL_SECONDS = 60.0


class _Address(NamedTuple):
    url: str | None  # None for the hosted service
    workspace: str


class HonchoMemory:
    """Mirrors the archive to Honcho, and reads back what Honcho derives.

    Args:
        get_settings: Returns the settings as they are now, since the config can be reloaded.
        profile: The bot's profile, which gets a workspace of its own. Empty for the default one.
        observe: Is told of each read, for the metrics.
    """

    def __init__(
        self,
        archive: Database,
        get_settings: Callable[[], HonchoSettings],
        api_key: str | None,
        profile: str,
        observe: Observe,
    ) -> None:
        self._archive = archive
        self._get_settings = get_settings
        self._api_key = api_key
        self._profile = profile
        self._observe = observe
        self._clients: dict[_Address, HonchoClient] = {}
        self._audit_lock = asyncio.Lock()
        self._health = HonchoHealth()
        self._insights = BackgroundInsights(self._health)
        self._late_reads = LateReads(self._health)

    @property
    def problem(self) -> str:
        """The message of the last failure. It is empty once something has worked again."""
        return self._health.problem

    # Keeping the mirror

    async def mirror(self, place: Place, fence: Fence) -> None:
        """Bring Honcho up to date with a place. A place that has to wait stays due.

        Raises:
            HonchoUnavailable: The run failed, and should be tried again.
            Superseded: The lease has passed to another worker.
        """
        with self._health.record_outcome():
            client = self._get_client()
            stamp = await self._ensure_audited(client)
            context = MirrorContext(
                archive=self._archive,
                client=client,
                observation=self._get_settings().observation,
                place=place,
                fence=fence,
                stamp=stamp,
            )
            await mirror_place(context)

    async def audit(self) -> None:
        """Notice a Honcho that is new, moved or emptied, and mark what it lacks as due.

        Raises:
            HonchoUnavailable: The workspace cannot be used.
        """
        async with self._audit_lock:
            with self._health.record_outcome():
                switches = mapping.encode_switches(self._get_settings().observation)
                await audit_workspace(self._archive, self._get_client(), switches)

    async def check(self) -> None:
        """Check that Honcho answers, takes the key, and mirrors no other archive in the workspace.

        Raises:
            HonchoUnavailable: One of these is not so.
        """
        with self._health.record_outcome():
            await check_workspace(self._archive, self._get_client())

    async def time_recall(self) -> RecallTiming:
        """Measure how long a recall takes.

        Raises:
            HonchoUnavailable: A read failed.
        """
        viewpoint = await self._archive.read(viewpoints.any_one)
        reader = self._make_reader(Audience.of_place(viewpoint.place))
        return await time_recall(reader, viewpoint, self._get_settings())

    # Reading

    async def recall(self, audience: Audience, session_id: SessionId, text: str) -> Recollection:
        """Return what Honcho adds to a message. A failure gives fewer facts, and never an error."""
        settings = self._get_settings()
        if self._health.is_recall_paused or not settings.context_tokens:
            return Recollection([])
        insight = self._insights.get(InsightKey(session_id, audience))
        try:
            reader = self._make_reader(audience)
            outcome = await Recall(reader, self._late_reads, settings, text, insight).gather()
        except HonchoUnavailable as error:
            outcome = RecallOutcome(Recollection([]), error)
        except Exception:  # whatever went wrong, the person still gets a reply
            log.exception("Recall from Honcho failed")
            return Recollection([])

        if outcome.recollection.facts:
            self._health.record_success()
        elif outcome.failure:
            self._health.count_failed_recall()
        if outcome.failure:
            self._health.record_failure(outcome.failure)
        return outcome.recollection

    def start_reasoning(
        self, audience: Audience, session_id: SessionId, text: str, turn_number: int
    ) -> None:
        """Start the dialectic in the background if it is due. A later `recall` has its answer."""
        settings = self._get_settings().dialectic

        async def reason() -> dialectic.Insight | None:
            reader = self._make_reader(audience)
            return await dialectic.reason_if_due(
                reader, settings, session=session_id, text=text, turn=turn_number
            )

        if settings.every_turns:
            self._insights.start(InsightKey(session_id, audience), reason)

    async def consult(self, audience: Audience, question: str) -> Answer:
        """Return Honcho's answer to a question about the speaker, and the places that gave it.

        Raises:
            HonchoUnavailable: Honcho failed, or today's questions are used up.
        """
        settings = self._get_settings().dialectic
        try:
            return await dialectic.ask(self._make_reader(audience), settings, question)
        except HonchoUnavailable as error:
            self._health.record_failure(error)
            raise

    async def search(self, audience: Audience, query: str) -> list[int]:
        """Return the ids of matching readable messages, best first, or none if Honcho is down."""
        async with self._best_effort(_QUICK_READ_SECONDS):
            return await self._make_reader(audience).search(query)
        return []

    async def is_pending(self, audience: Audience) -> bool:
        """Say whether Honcho has yet to receive, derive or remove something for an audience."""
        if await self._archive.read(places.is_behind, audience):
            return True
        async with self._best_effort(_QUICK_READ_SECONDS):
            reader = self._make_reader(audience)
            readable = await reader.readable()
            for viewpoint in readable.own:
                if await reader.is_deriving(viewpoint.place):
                    return True
        return False

    # A person's own data

    async def conclusions_about(self, person: Person) -> list[HeldConclusion]:
        """Return what Honcho has concluded about a person in every place, newest first.

        The caller decides which places' conclusions may be shown. A place is left out while
        something is being removed from it.

        Raises:
            HonchoUnavailable: Honcho cannot be asked.
        """
        async with self._time_limit(_FULL_READ_SECONDS):
            return await PersonalConclusions(self._archive, self._get_client(), person).list_all()

    async def remove_conclusions(self, person: Person, matches: TextMatcher) -> list[Place]:
        """Delete the matching conclusions about a person, and return the places that held one.

        Every worker also drops what it had kept about them for later turns. No epoch advances,
        so a turn may call this.

        Raises:
            HonchoUnavailable: Some may be left. It is safe to call this again.
        """
        reasoned_in = self._insights.find_sources(person, matches)
        async with self._time_limit(_REMOVAL_SECONDS):
            client = self._get_client()
            await self._ensure_audited(client)
            concluded_in = await PersonalConclusions(self._archive, client, person).remove(matches)
        return sorted({*concluded_in, *reasoned_in})

    async def close(self) -> None:
        """Cancel the background reasoning and reads, and close the connections."""
        await self._late_reads.close()
        await self._insights.close()
        while self._clients:
            _, client = self._clients.popitem()
            await client.close()

    def _get_client(self) -> HonchoClient:
        """Return the client for the address that is configured now."""
        settings = self._get_settings()
        if not settings.url and not self._api_key:  # never fall back on the hosted service unasked
            raise HonchoUnavailable(tr("Honcho has no address. Set honcho.url or HONCHO_API_KEY."))
        address = _Address(settings.url, mapping.workspace_name(settings.workspace, self._profile))
        if address not in self._clients:
            self._clients[address] = HonchoClient(address.url, address.workspace, self._api_key)
        return self._clients[address]

    def _make_reader(self, audience: Audience) -> HonchoReader:
        return HonchoReader(
            archive=self._archive,
            client=self._get_client(),
            observe=self._observe,
            audience=audience,
        )

    async def _ensure_audited(self, client: HonchoClient) -> str:
        """Audit the client's workspace unless the ledger describes it, and return its stamp."""
        workspace = await self._archive.read(honcho_workspace.get)
        if workspace.target != client.target:
            await self.audit()
            workspace = await self._archive.read(honcho_workspace.get)
        if workspace.target != client.target:
            raise HonchoUnavailable(tr("Honcho's address has changed. Give all workers the same."))
        return workspace.stamp

    @contextlib.asynccontextmanager
    async def _time_limit(self, seconds: float) -> AsyncIterator[None]:
        """Raise `HonchoUnavailable` if the block takes too long, and record any as the problem."""
        try:
            async with asyncio.timeout(seconds):
                yield
        except TimeoutError:
            message = tr(
                "Honcho took over {seconds}s to answer. Check its log.", seconds=f"{seconds:g}"
            )
            too_slow = HonchoUnavailable(message)
            self._health.record_failure(too_slow)
            raise too_slow from None
        except HonchoUnavailable as error:
            self._health.record_failure(error)
            raise

    @contextlib.asynccontextmanager
    async def _best_effort(self, seconds: float) -> AsyncIterator[None]:
        """Leave the block if Honcho fails or takes too long, and record that as the problem."""
        with contextlib.suppress(HonchoUnavailable):
            async with self._time_limit(seconds):
                yield
