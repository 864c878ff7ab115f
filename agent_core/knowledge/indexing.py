"""Brings a collection's documents in line with its folder or its site."""

import asyncio
import hashlib
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from agent_core.archive import collections, discarded_pages, documents
from agent_core.archive.collections import Collection
from agent_core.archive.database import Database, unhurried
from agent_core.archive.documents import PageState
from agent_core.archive.passages import Content
from agent_core.archive.transaction import Tx
from agent_core.audience import EVERYBODY
from agent_core.batches import in_batches
from agent_core.durations import DAY, HOUR, MINUTE
from agent_core.knowledge import overlaps
from agent_core.knowledge.converting import Converter
from agent_core.knowledge.errors import CollectionUnavailable, PageUnavailable, UnreadablePage
from agent_core.knowledge.folders import HOME_FOLDER, Folder
from agent_core.knowledge.origin import Listing, Origin

SITE_INTERVAL = DAY
SITE_RETRY_INTERVAL = HOUR  # after a site could not be listed
BUSY_SECONDS = MINUTE  # the bot leaves a collection alone while somebody else is indexing it
BATCH_PAGES = 32  # in one write, which a reply may have to wait for
BATCH_PASSAGES = 500  # likewise, unless a page that is being stored has more

_FETCHES_AT_ONCE = 4
_NEVER_SEEN = PageState(stamp="", fingerprint="")
_NO_CONTENT = Content("", [], [])

# Is told how many pages have been looked at, and of how many.
Progress = Callable[[int, int], None]


@dataclass
class IndexReport:
    """What one look at a collection found.

    Attributes:
        indexed: How many pages were new or changed, and were read.
        unreadable: Each page that has newly failed, with the cause.
        problem: Why the collection could not be listed, if it could not.
    """

    indexed: int = 0
    removed: int = 0
    unreadable: dict[str, str] = field(default_factory=dict)
    left_out: list[str] = field(default_factory=list)
    problem: str = ""


class _Update(NamedTuple):
    """What to store for a page. With no content, it keeps what it has."""

    path: str
    state: PageState
    content: Content | None = None


def no_progress(done: int, total: int) -> None:
    """Stand in for a `Progress` where nobody is watching."""


@dataclass(frozen=True)
class Indexer:
    """Indexes collections. Two may work on the same one, since each write stands by itself.

    Attributes:
        processes: How many pages are converted at once.
        niceness: By how much those processes give way to others, as for `os.nice`.
    """

    home: Path
    archive: Database
    processes: int = 1
    niceness: int = 0

    async def list_collections(self) -> list[Collection]:
        """Return every collection. The home's own folder becomes one as soon as it is there."""
        found = await self.archive.read(collections.list_all)
        is_listed = any(collection.location == HOME_FOLDER for collection in found)
        if not is_listed and (self.home / HOME_FOLDER).is_dir():
            found.append(await self.archive.write(_add_home_folder))
        return found

    async def refresh(
        self, collection: Collection, progress: Progress = no_progress, *, retry: bool = False
    ) -> IndexReport:
        """Index the pages that are new or changed, and remove those that are gone.

        Args:
            retry: Try the unreadable pages again, even if they have not changed.
        """
        try:
            report = await self._visit(collection, progress, retry=retry)
        except CollectionUnavailable as error:
            report = IndexReport(problem=str(error))
        if collection.is_site:
            await self._take_pages_from_other_sites()
        await self._plan_next(collection, report.problem)
        while await self._delete_some_discarded():
            pass
        return report

    async def remove(self, collection: Collection) -> None:
        """Take a collection's pages from their readers at once, and delete it in short writes."""
        while not await self.archive.write(_remove_if_empty, collection.id):
            await self._delete_some_discarded()

    async def _delete_some_discarded(self) -> bool:
        """Delete a part of any collection's discarded pages, and say whether there was one."""
        with unhurried():
            step = await self.archive.read(
                discarded_pages.plan, max_pages=BATCH_PAGES, max_passages=BATCH_PASSAGES
            )
        if step is None:
            return False
        await self.archive.write_behind(discarded_pages.apply, step)
        return True

    async def _visit(
        self, collection: Collection, progress: Progress, *, retry: bool
    ) -> IndexReport:
        origin = await self._open(collection)
        converter = Converter(self.processes, self.niceness)
        try:
            listing = await origin.list_pages()
            if collection.is_site:
                for page in await self.archive.read(overlaps.claimed, collection, listing.stamps):
                    del listing.stamps[page]
            visit = _Visit(self.archive, collection, origin, converter)
            return await visit.run(listing, progress, retry=retry)
        finally:
            converter.close()
            await origin.close()

    async def _open(self, collection: Collection) -> Origin:
        if collection.is_site:
            from agent_core.knowledge.sites import Site  # few bots need its libraries

            return Site(collection.location)
        found = await self.archive.read(collections.list_all)
        others = [other for other in found if other.id != collection.id and not other.is_site]
        await asyncio.to_thread(overlaps.check_none_has_moved, self.home, collection, others)
        return Folder(self.home, collection.location, [other.location for other in others])

    async def _take_pages_from_other_sites(self) -> None:
        """Another site may have had some of the pages until now, and for more readers."""
        for site in await self.archive.read(collections.list_all):
            if site.is_site:
                pages = await self.archive.read(documents.states_in, site.id)
                claimed = await self.archive.read(overlaps.claimed, site, pages)
                for batch in in_batches(claimed, BATCH_PAGES):
                    await self.archive.write(documents.discard_pages, site.id, batch)

    async def _plan_next(self, collection: Collection, problem: str) -> None:
        due_at = 0.0
        if collection.is_site:
            due_at = time.time() + (SITE_RETRY_INTERVAL if problem else SITE_INTERVAL)
        # A folder is looked at every few seconds, and mostly that must write nothing.
        stored = await self.archive.read(collections.get, collection.id)
        if stored and (stored.due_at, stored.problem) != (due_at, problem):
            await self.archive.write(
                collections.set_state, collection.id, due_at=due_at, problem=problem
            )


class _Visit:
    """One pass over the pages of a collection that has been listed."""

    def __init__(
        self, archive: Database, collection: Collection, origin: Origin, converter: Converter
    ) -> None:
        self._archive = archive
        self._collection = collection
        self._origin = origin
        self._converter = converter
        self._fetches = asyncio.Semaphore(_FETCHES_AT_ONCE)
        self._known: dict[str, PageState] = {}

    async def run(self, listing: Listing, progress: Progress, *, retry: bool) -> IndexReport:
        collection_id = self._collection.id
        self._known = await self._archive.read(documents.states_in, collection_id)
        gone = [path for path in self._known if path not in listing.stamps]
        for batch in in_batches(gone, BATCH_PAGES):
            await self._archive.write(documents.discard_pages, collection_id, batch)

        report = IndexReport(removed=len(gone), left_out=listing.left_out)
        pending = [
            path
            for path, stamp in listing.stamps.items()
            if not stamp
            or stamp != self._state_of(path).stamp
            or (retry and self._state_of(path).problem)
        ]
        # A file that cannot be opened has no stamp and is always pending, which is no news.
        if any(listing.stamps[path] for path in pending):
            await self._archive.write(_mark_busy, collection_id)
        done = 0
        for batch in in_batches(pending, BATCH_PAGES):
            progress(done, len(pending))
            looks = [self._look_at(path, listing.stamps[path]) for path in batch]
            await self._store(await asyncio.gather(*looks), report)
            done += len(batch)
        progress(done, len(pending))
        return report

    async def _look_at(self, path: str, listed_stamp: str) -> _Update:
        known = self._state_of(path)
        try:
            async with self._fetches:
                return await self._read(path, known)
        except UnreadablePage as error:
            return _Update(path, PageState(listed_stamp, "", str(error)), _NO_CONTENT)
        except PageUnavailable as error:
            return _Update(path, known._replace(problem=str(error)))

    async def _read(self, path: str, known: PageState) -> _Update:
        if known.problem:
            known = _NEVER_SEEN  # only a fresh reading shows whether the problem is over
        fetched = await self._origin.fetch(path, known.stamp)
        if fetched is None:
            return _Update(path, known)
        state = PageState(fetched.stamp, hashlib.sha256(fetched.raw).hexdigest()[:16])
        if state.fingerprint == known.fingerprint:
            return _Update(path, state)
        content = await self._converter.read_page(path, fetched.suffix, fetched.raw)
        return _Update(path, state._replace(problem=content.warning), content)

    async def _store(self, updates: Sequence[_Update], report: IndexReport) -> None:
        changed = [update for update in updates if update.state != self._known.get(update.path)]
        for part in _in_short_writes(changed):
            await self._archive.write(_save, self._collection.id, part)
        for update in changed:
            if update.state.problem:
                report.unreadable[update.path] = update.state.problem
            if update.content and update.content.passages:
                report.indexed += 1

    def _state_of(self, path: str) -> PageState:
        return self._known.get(path, _NEVER_SEEN)


def _add_home_folder(tx: Tx) -> Collection:
    added_meanwhile = collections.at_location(tx, HOME_FOLDER)
    return added_meanwhile or collections.put(tx, HOME_FOLDER, place=EVERYBODY, base_url="")


def _mark_busy(tx: Tx, collection_id: int) -> None:
    collections.set_state(tx, collection_id, due_at=time.time() + BUSY_SECONDS)


def _save(tx: Tx, collection_id: int, updates: Sequence[_Update]) -> None:
    _mark_busy(tx, collection_id)
    for update in updates:
        documents.save_page(tx, collection_id, update.path, update.state, update.content)


def _remove_if_empty(tx: Tx, collection_id: int) -> bool:
    """Discard a collection's pages. Once those are deleted, delete it too, and return True."""
    documents.discard_all_pages(tx, collection_id)
    if documents.discarded(tx, limit=1):
        _mark_busy(tx, collection_id)
        return False
    collections.delete(tx, collection_id)
    return True


def _in_short_writes(updates: Sequence[_Update]) -> Iterator[list[_Update]]:
    """A batch of whole books would keep replies from writing for seconds."""
    part: list[_Update] = []
    passages = 0
    for update in updates:
        size = len(update.content.passages) if update.content else 0
        if part and passages + size > BATCH_PASSAGES:
            yield part
            part = []
            passages = 0
        part.append(update)
        passages += size
    if part:
        yield part
