"""All that the rest of Rapport asks of Honcho."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Callable, Iterator

from agent_core.archive import filters
from agent_core.archive.database import Database
from agent_core.archive.errors import ArchiveUnavailable
from agent_core.archive.fences import Fence
from agent_core.archive.transaction import Tx
from agent_core.audience import Audience
from agent_core.honcho import HonchoUnavailable, Recollection, audit, dialectic, ledger, mapping
from agent_core.honcho import recall as recalling
from agent_core.honcho.client import Client
from agent_core.honcho.reading import Observe, Reader
from agent_core.honcho.writing.place import bring_up_to_date
from agent_core.honcho.writing.visit import Visit
from agent_core.settings import HonchoSettings

log = logging.getLogger(__name__)

WAIT = 3.0  # seconds, for a search or a status that somebody is waiting for
_MISSES, _PAUSE = 3, 10.0  # after so many failed recalls in a row, replies stop waiting for a while
_MAX_REASONING = 16  # background dialectics at once
_MAX_INSIGHTS = 2000


class HonchoMemory:
    def __init__(
        self,
        archive: Database,
        settings_fn: Callable[[], HonchoSettings],
        api_key: str | None,
        profile: str,
        observe: Observe,
    ) -> None:
        self._archive, self._settings, self._observe = archive, settings_fn, observe
        self._api_key, self._profile = api_key, profile
        self._clients: dict[tuple[str | None, str], Client] = {}
        self._auditing = asyncio.Lock()
        self._reasoning: dict[tuple[str, Audience], asyncio.Task[None]] = {}
        self._insights: dict[tuple[str, Audience], dialectic.Insight] = {}
        self._misses, self._missed_at = 0, 0.0
        self.problem = ""  # the last failure, until something works again

    async def mirror(self, place: str, fence: Fence) -> None:
        """Raises HonchoUnavailable, or Superseded. A place that must wait stays due."""
        with self._watched():
            client = self._client()
            known = await self._archive.read(ledger.workspace)
            if known.target != client.target:
                await self.audit()
                known = await self._archive.read(ledger.workspace)
            if known.target != client.target:
                raise HonchoUnavailable("Honcho's address has changed. Give all workers the same.")
            observation = self._settings().observation
            await bring_up_to_date(
                Visit(self._archive, client, observation, place, fence, known.stamp)
            )

    async def audit(self) -> None:
        """Raises HonchoUnavailable."""
        async with self._auditing:
            with self._watched():
                switches = mapping.switches(self._settings().observation)
                await audit.audit(self._archive, self._client(), switches)

    async def check(self) -> None:
        """Raises HonchoUnavailable."""
        with self._watched():
            await audit.check(self._archive, self._client())

    async def recall(self, audience: Audience, session_id: str, text: str) -> Recollection:
        settings, found = self._settings(), Recollection([])
        resting = self._misses >= _MISSES and time.monotonic() < self._missed_at + _PAUSE
        if resting or not settings.context_tokens:
            return found
        insight = self._insights.get((session_id, audience))
        try:
            async with asyncio.timeout(settings.recall_deadline):
                reader = self._reader(audience)
                found, failure = await recalling.gather(reader, settings, text, insight)
        except TimeoutError:
            failure = recalling.late(settings)
        except HonchoUnavailable as error:
            failure = error
        except Exception:  # whatever went wrong, the person still gets a reply
            log.exception("Recall from Honcho failed")
            return found
        if found.facts:
            self._worked()
        elif failure:
            self._misses, self._missed_at = self._misses + 1, time.monotonic()
        if failure:
            self._failed(failure)
        return found

    def consider(self, audience: Audience, session_id: str, text: str, turn_number: int) -> None:
        """Start the dialectic if it is due. Its answer comes with a later `recall`."""
        key = (session_id, audience)
        busy = key in self._reasoning or len(self._reasoning) >= _MAX_REASONING
        if self._settings().dialectic.every_turns and not busy:
            self._reasoning[key] = asyncio.create_task(self._reason(key, text, turn_number))

    async def ask(self, audience: Audience, question: str) -> str:
        """Empty if Honcho has nothing to go on. Raises HonchoUnavailable."""
        try:
            return await dialectic.ask(self._reader(audience), self._settings().dialectic, question)
        except HonchoUnavailable as error:
            self._failed(error)
            raise

    async def search(self, audience: Audience, query: str) -> list[int]:
        """Ids of messages that the audience may read, best first. Empty if Honcho is down."""
        with self._optional():
            async with asyncio.timeout(WAIT):
                return await self._reader(audience).search(query)
        return []

    async def everything(self, audience: Audience) -> list[str]:
        """All that Honcho has concluded about the speaker, for their own eyes."""
        with self._optional():
            async with asyncio.timeout(5 * WAIT):
                reader = self._reader(audience)
                found = [
                    f for place in await reader.places() for f in await reader.conclusions(place)
                ]
                return (await self._archive.read(reader.named, "\n".join(found))).splitlines()
        return ["(Honcho could not be reached, so its conclusions are missing here.)"]

    async def pending(self, audience: Audience) -> bool:
        """Whether Honcho has yet to receive, derive or remove something for this audience."""
        if await self._archive.read(_behind, audience):
            return True
        with self._optional():
            async with asyncio.timeout(WAIT):
                reader = self._reader(audience)
                return any([await reader.deriving(place) for place in await reader.places()])
        return False

    async def close(self) -> None:
        tasks = list(self._reasoning.values())
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        while self._clients:
            await self._clients.popitem()[1].close()

    async def _reason(self, key: tuple[str, Audience], text: str, turn: int) -> None:
        session, audience = key
        try:
            settings = self._settings().dialectic
            insight = await dialectic.reason(self._reader(audience), settings, session, text, turn)
        except (HonchoUnavailable, ArchiveUnavailable) as error:
            self._failed(error)
            return
        finally:
            del self._reasoning[key]
        if insight:
            self._insights.pop(key, None)
            self._insights[key] = insight
            if len(self._insights) > _MAX_INSIGHTS:
                del self._insights[next(iter(self._insights))]

    def _client(self) -> Client:
        settings = self._settings()
        if not settings.url and not self._api_key:  # never fall back on the hosted service unasked
            raise HonchoUnavailable("Honcho has no address. Set honcho.url or HONCHO_API_KEY.")
        key = (settings.url, mapping.workspace(settings.workspace, self._profile))
        if key not in self._clients:
            self._clients[key] = Client(*key, self._api_key)
        return self._clients[key]

    def _reader(self, audience: Audience) -> Reader:
        return Reader(self._archive, self._client(), self._observe, audience)

    @contextlib.contextmanager
    def _watched(self) -> Iterator[None]:
        try:
            yield
        except HonchoUnavailable as error:
            self._failed(error)
            raise
        self._worked()

    @contextlib.contextmanager
    def _optional(self) -> Iterator[None]:
        try:
            yield
        except TimeoutError:
            self._failed(HonchoUnavailable(f"Honcho took over {WAIT:g}s to answer. Check its log."))
        except HonchoUnavailable as error:
            self._failed(error)

    def _worked(self) -> None:
        self.problem, self._misses = "", 0

    def _failed(self, error: Exception) -> None:
        if str(error) != self.problem:
            log.warning("%s", error)
        self.problem = str(error)


def _behind(tx: Tx, audience: Audience) -> bool:
    readable, places = filters.own_places(audience)
    unsent = tx.one(f"SELECT 1 FROM sessions WHERE changes > mirrored AND {readable}", *places)
    return bool(unsent) or any(ledger.removing(tx, place) for place in places)
