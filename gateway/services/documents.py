"""The knowledge as moderators see it: its collections, and what a question finds in it."""

import re
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import NamedTuple

from adapters.messages import Chat
from agent_core.archive import collections, documents
from agent_core.archive.collections import Collection
from agent_core.archive.database import Database
from agent_core.archive.documents import PageState
from agent_core.audience import Place
from agent_core.knowledge import links, uploads
from agent_core.knowledge.errors import CollectionUnavailable
from agent_core.knowledge.folders import FileStamp, Folder
from agent_core.knowledge.ranking import Hit
from agent_core.knowledge.states import CollectionState, read_state
from agent_core.memory.knowledge import title_of
from agent_core.memory.view import Memory
from common.i18n import tr
from gateway.access.actor import OPERATOR, Actor, Role
from gateway.communities.directory import Directory
from gateway.config.live import LiveConfig

# A name and a password come before an address's host, and a key comes in its query.
_ADDRESS = re.compile(r"(https?://)(?:[^\s/]*@)?([^\s?#]*)(?:[?#]\S*?(?=[.,]?(?:\s|$)))?", re.I)
_CANNOT_BE_READ = tr(
    "It cannot be read at the moment, so the bot uses what it read before. Whoever runs the bot "
    "can see why with `rapport knowledge list`."
)


class Source(NamedTuple):
    """A folder, a file or a site that the operator has added, as one actor may see it.

    Attributes:
        name: Its address or its path. Only the operator gets the whole of a path.
        problem: Why none of it could be read the last time, if so.
        unreadable: The cause for each page that was not read in full, by its path.

    The others are those of `CollectionState`.
    """

    name: str
    is_site: bool
    place: Place
    pages: int
    read_at: float | None
    is_being_indexed: bool
    problem: str
    unreadable: list[tuple[str, str]]


class UploadState(NamedTuple):
    """An uploaded file.

    Attributes:
        is_waiting: It has not been read since it was uploaded.
        is_read: At least some of it can be searched.
        problem: Why it, or a part of it, could not be read.
    """

    name: str
    size: int
    uploaded_at: float
    is_waiting: bool
    is_read: bool
    problem: str


class Sources(NamedTuple):
    """All the documents that the actor's chats can draw on.

    Attributes:
        uploaded: For everybody and for each community, the files. Those with a problem come
            first, and then the newest.
        is_complete: No platform's silence may be hiding a community's.
    """

    added: list[Source]
    uploaded: dict[Place, list[UploadState]]
    is_complete: bool

    @property
    def is_being_indexed(self) -> bool:
        waiting = (file.is_waiting for files in self.uploaded.values() for file in files)
        return any(waiting) or any(source.is_being_indexed for source in self.added)


class FoundPassage(NamedTuple):
    """A passage of a page or, if it has an `answer_id`, of a vetted answer."""

    title: str
    text: str
    path: str
    link: str
    answer_id: int | None


class Findings(NamedTuple):
    """What the model would get for a question: at once, and only if it searched for those words."""

    unasked: list[FoundPassage]
    by_search: list[FoundPassage]


@dataclass(frozen=True)
class DocumentService:
    """Shows the knowledge to moderators. Only `KnowledgeService` adds a folder or a site."""

    archive: Database
    live: LiveConfig
    directory: Directory
    memory: Memory

    async def list_sources(self, actor: Actor) -> Sources:
        """Return the collections as they were last indexed. It indexes nothing."""
        places = (await self.directory.audience_moderated_by(actor)).knowledge_places
        added = []
        uploaded = {}
        for collection in await self.archive.read(collections.list_all):
            if collection.place not in places:
                continue
            if not uploads.is_uploaded(collection):
                state = await self.archive.read(read_state, collection)
                added.append(self._as_source(actor, state))
                continue
            try:
                if files := await self._uploads_in(collection):
                    uploaded[collection.place] = files
            except CollectionUnavailable as error:
                # Its pages are still used, so it is shown as a folder that cannot be read.
                state = await self.archive.read(read_state, collection)
                unavailable = collection._replace(problem=str(error))
                added.append(self._as_source(actor, state._replace(collection=unavailable)))
        return Sources(added, uploaded, await self.directory.has_all_answers_for(actor))

    async def try_question(self, actor: Actor, chat: Chat, text: str) -> Findings:
        """Return what a question would find if it began a session in the actor's chat."""
        actor.require(Role.MODERATOR)
        if actor is OPERATOR:  # who has no chat
            audience = await self.directory.audience_moderated_by(actor)
        else:
            audience = await self.directory.audience_in(actor, chat)
        budget = self.live.current.memory.knowledge_tokens
        preview = await self.memory.view(audience).knowledge.preview(text, budget)
        return Findings(
            unasked=[_as_passage(hit) for hit in preview.unasked],
            by_search=[_as_passage(hit) for hit in preview.by_search],
        )

    async def _uploads_in(self, collection: Collection) -> list[UploadState]:
        listing = await Folder(self.live.home.path, collection.location).list_pages()
        indexed = await self.archive.read(documents.states_in, collection.id)
        files = [
            _as_upload(name, stamp, indexed.get(name))
            for name, stamp in listing.stamps.items()
            if stamp  # one that has just been removed has none
        ]
        return sorted(files, key=lambda file: (not file.problem, -file.uploaded_at))

    def _as_source(self, actor: Actor, state: CollectionState) -> Source:
        collection = state.collection
        if collection.is_site:
            name = collection.location
        elif actor is OPERATOR:
            name = str(self.live.home.path / collection.location)
        else:
            name = PurePosixPath(collection.location).name

        problem = without_credentials(collection.problem)
        may_see_cause = actor.is_admin if collection.is_site else actor is OPERATOR
        if problem and not may_see_cause:  # for a folder, it names paths on the host
            problem = _CANNOT_BE_READ
        return Source(
            name=without_credentials(name),
            is_site=collection.is_site,
            place=collection.place,
            pages=state.pages,
            read_at=state.read_at,
            is_being_indexed=state.is_being_indexed,
            problem=problem,
            unreadable=[
                (without_credentials(path), without_credentials(cause))
                for path, cause in state.unreadable.items()
            ],
        )


def without_credentials(text: str) -> str:
    """Return a text in which each address has only its host and its path."""
    return _ADDRESS.sub(r"\1\2", text)


def _as_upload(name: str, stamp: str, indexed: PageState | None) -> UploadState:
    file = FileStamp.parse(stamp)
    current = indexed if indexed and indexed.stamp == stamp else None
    return UploadState(
        name=name,
        size=file.size,
        uploaded_at=file.modified_at,
        is_waiting=current is None,
        is_read=bool(current and current.fingerprint),
        problem=current.problem if current else "",
    )


def _as_passage(hit: Hit) -> FoundPassage:
    document = hit.document
    return FoundPassage(
        title=title_of(document, hit.passage),
        text=hit.passage.text,
        path=without_credentials(document.path),
        link=links.link_to(document, hit.passage.anchor),  # as a reply gives it to any reader
        answer_id=document.answer_id,
    )
