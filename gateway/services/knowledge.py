"""The operator's folders, files and sites: adding, listing, removing and searching them."""

import os
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import urlsplit

from agent_core.archive import chats, collections, documents
from agent_core.archive.collections import Collection, is_address
from agent_core.archive.database import Database
from agent_core.archive.transaction import Tx
from agent_core.audience import EVERYBODY, Place
from agent_core.knowledge import folders, formats, links, overlaps, search, uploads
from agent_core.knowledge.indexing import BUSY_SECONDS, Indexer, IndexReport, Progress
from agent_core.knowledge.ranking import Hit
from agent_core.knowledge.states import CollectionState, read_state
from agent_core.search.embedding import Encoder
from agent_core.search.query import Query
from common.i18n import tr
from gateway.access.actor import Actor
from gateway.access.errors import Refusal
from gateway.config.live import LiveConfig

SEARCH_RESULTS = 10


@dataclass(frozen=True)
class KnowledgeService:
    """Only the operator may use this, since it reads the host's files and fetches addresses."""

    archive: Database
    live: LiveConfig
    indexer: Indexer

    async def add(
        self,
        actor: Actor,
        typed: str,
        *,
        place: Place | None,
        base_url: str | None,
        progress: Progress,
    ) -> tuple[CollectionState, IndexReport]:
        """Add a collection and index it. For one that is there, None keeps a setting as it is."""
        actor.require_operator()
        location = await self._location_of(typed)
        self._check_location(location)
        self._check_place(place)
        if base_url:
            _check_base_url(base_url, location)
        if location == folders.HOME_FOLDER and place not in (None, EVERYBODY):
            raise Refusal(tr("That folder is for everybody. Add a folder inside it, or another."))

        collection, is_new = await self.archive.write(_put, location, place, base_url)
        if not collection.is_site:
            # A folder around this one must give up its pages, which may now have fewer readers.
            await self._refresh_folders(progress, but=collection)
        report = await self.indexer.refresh(collection, progress, retry=True)
        if report.problem:
            if is_new:
                await self.indexer.remove(collection)
            raise Refusal(report.problem)
        return await self.archive.read(read_state, collection), report

    async def remove(self, actor: Actor, typed: str) -> Collection:
        """Take a collection's pages out of the bot's knowledge. Its files are left alone."""
        actor.require_operator()
        location = await self._location_of(typed)
        collection = await self.archive.read(collections.at_location, location)
        if collection is None and typed.isdecimal():
            collection = await self.archive.read(collections.get, int(typed[:9]))
        if collection is None:
            raise Refusal(
                tr("{name} has not been added. See `rapport knowledge list`.", name=typed)
            )
        await self._check_removal(collection)
        await self.indexer.remove(collection)
        return collection

    async def list_all(self, actor: Actor, progress: Progress) -> list[CollectionState]:
        """Bring the folders up to date, and return every collection's state."""
        actor.require_operator()
        await self._refresh_folders(progress)
        found = await self.indexer.list_collections()
        return [await self.archive.read(read_state, collection) for collection in found]

    async def search(
        self,
        actor: Actor,
        text: str,
        *,
        community: Place | None,
        encoder: Encoder | None,
        progress: Progress,
    ) -> list[Hit]:
        """Return the best passages that a community, or else any community, could be given."""
        actor.require_operator()
        self._check_place(community)
        query = Query.parse(text, datetime.now(UTC))
        if not query.terms:
            raise Refusal(tr("Give a query with a word in it."))
        await self._refresh_folders(progress)
        communities = [community] if community else self._communities()

        def find(tx: Tx) -> list[Hit]:
            open_chats = [place for one in communities for place in chats.open_places(tx, one)]
            return search.find(tx, [EVERYBODY, *communities, *open_chats], query, encoder)

        return (await self.archive.read(find))[:SEARCH_RESULTS]

    async def _refresh_folders(self, progress: Progress, but: Collection | None = None) -> None:
        for collection in await self.indexer.list_collections():
            if not collection.is_site and collection.id != (but and but.id):
                await self.indexer.refresh(collection, progress)

    async def _location_of(self, typed: str) -> str:
        """Return a location as it is stored. A folder has one, by whichever link it is reached."""
        if is_address(typed):
            return typed.strip().rstrip("/")
        if not typed.strip():
            raise Refusal(tr("Name a folder, a file or a site."))
        path = Path(os.path.abspath(os.path.expanduser(typed)))  # noqa: PTH100, PTH111
        home = self.indexer.home
        for known in await self.indexer.list_collections():
            if os.path.realpath(home / known.location) == os.path.realpath(path):
                return known.location
        return str(path.relative_to(home) if path.is_relative_to(home) else path)

    def _check_location(self, location: str) -> None:
        if is_address(location):
            _check_address(location)
            return
        path = self.indexer.home / location
        if not location.isprintable() or not os.path.exists(path):  # noqa: PTH110
            raise Refusal(
                tr(
                    "There is nothing to read at {path}. Check the path; a site's address starts "
                    "with https://.",
                    path=path,
                )
            )
        if path.resolve().is_relative_to((self.indexer.home / folders.UPLOADS_FOLDER).resolve()):
            raise Refusal(
                tr(
                    "{path} was uploaded on the dashboard. To give it other readers, move it to "
                    "another folder, and add that.",
                    path=path,
                )
            )
        if folders.is_private(path.resolve(), self.indexer.home):
            raise Refusal(tr("{path} holds the bot's private data. Add another folder.", path=path))
        if path.is_file() and not formats.is_document(path.suffix):
            raise Refusal(formats.NOT_A_DOCUMENT)

    def _check_place(self, place: Place | None) -> None:
        if place and place.is_community and place not in self._communities():
            raise Refusal(
                tr(
                    "There is no community called {name}. The config has: {known}. An admin makes "
                    "one with `/community on NAME`.",
                    name=place.community_name,
                    known=", ".join(self.live.current.communities) or tr("none"),
                )
            )

    async def _check_removal(self, collection: Collection) -> None:
        """Refuse to remove what would at once be indexed again, perhaps for more readers."""
        home = self.indexer.home
        path = home / collection.location
        if not (collection.is_site or os.path.exists(path)):  # noqa: PTH110
            return
        if collection.location == folders.HOME_FOLDER or uploads.is_uploaded(collection):
            raise Refusal(tr("{path} is always read. Move its files away instead.", path=path))
        for other in await self.indexer.list_collections():
            if other.place != collection.place and overlaps.is_inside(home, collection, other):
                raise Refusal(
                    tr(
                        "It would then be read as part of {around}, which has other readers. "
                        "Move it out of there, or remove that first.",
                        around=other.location,
                    )
                )

    def _communities(self) -> list[Place]:
        return [Place.community(name) for name in self.live.current.communities]


def _check_address(address: str) -> None:
    try:
        parts = urlsplit(address)
        is_valid = is_address(address) and bool(parts.hostname) and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid or not address.isprintable() or " " in address:
        raise Refusal(tr("That is no address. Write one such as https://docs.example.org."))
    if parts.username is not None:
        raise Refusal(tr("Readers would see the address, so it cannot hold a name or a password."))


def _check_base_url(base_url: str, location: str) -> None:
    if is_address(location):
        raise Refusal(tr("A site's pages have their own addresses. Leave --base-url out."))
    _check_address(base_url)
    if "{" in base_url.replace(links.PAGE, ""):
        raise Refusal(tr("The only placeholder in --base-url is {page}.", page=links.PAGE))


def _put(
    tx: Tx, location: str, place: Place | None, base_url: str | None
) -> tuple[Collection, bool]:
    """Store a collection's settings, and say whether it is new."""
    old = collections.at_location(tx, location)
    if old:
        place = place or old.place
        base_url = old.base_url if base_url is None else base_url
    collection = collections.put(tx, location, place=place or EVERYBODY, base_url=base_url or "")
    collections.set_state(tx, collection.id, due_at=time.time() + BUSY_SECONDS)
    documents.move(tx, collection.id, collection.place)
    return collection, old is None
