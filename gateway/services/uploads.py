"""Lets admins upload documents, replace them and remove them."""

import asyncio
import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import BinaryIO

from agent_core.archive import collections, documents
from agent_core.archive.database import Database
from agent_core.audience import EVERYBODY, Place
from agent_core.knowledge import uploads
from agent_core.knowledge.errors import UnreadablePage
from common.i18n import compose, error_text, join, tr
from common.names import quote_name
from gateway.access.actor import Actor, Role
from gateway.access.errors import Refusal
from gateway.background.indexing import Indexing
from gateway.communities.directory import Directory
from gateway.config.live import LiveConfig

log = logging.getLogger(__name__)

MAX_AT_ONCE = 100  # files
MAX_PER_PLACE = 500

_NOTHING_UPLOADED = tr("Nothing was uploaded.")


@dataclass(frozen=True)
class UploadService:
    """Keeps uploaded files in the home. The indexing queue reads them from there."""

    archive: Database
    live: LiveConfig
    directory: Directory
    indexing: Indexing

    async def places_for(self, actor: Actor) -> list[Place]:
        """Return whom the actor may upload for, the fewest readers first."""
        actor.require(Role.ADMIN)
        audience = await self.directory.audience_moderated_by(actor)
        return [*audience.communities, EVERYBODY]

    async def add(
        self, actor: Actor, place: Place, files: Sequence[tuple[str, BinaryIO]], *, replace: bool
    ) -> None:
        """Store files by the names that they came with. If one is refused, none is stored.

        Args:
            replace: A file may take the place of one that has its name.
        """
        await self._check_place(actor, place)
        if not 0 < len(files) <= MAX_AT_ONCE:
            raise Refusal(tr("Choose between 1 and {limit} files.", limit=MAX_AT_ONCE))
        named = [(uploads.stored_name(name), content) for name, content in files]
        home = self.live.home.path
        present = await asyncio.to_thread(uploads.names_in, home, place)
        await asyncio.to_thread(_check_files, named, present, replace=replace)

        stored = 0
        try:
            folder = await asyncio.to_thread(uploads.make_folder, home, place)
            # The collection comes first, so that a crash leaves no file that is never indexed.
            location = uploads.location_for(place)
            collection = await self.archive.write(
                collections.put, location, place=place, base_url=""
            )
            for name, content in named:
                await asyncio.to_thread(uploads.store, folder, name, content)
                stored += 1
        except OSError as error:
            raise Refusal(
                tr(
                    "Only {stored} of {total} files could be stored: {cause}. Ask whoever runs the "
                    "bot to check its disk, and then upload the others again.",
                    stored=stored,
                    total=len(named),
                    cause=error.strerror,
                )
            ) from None
        log.info("%s uploaded %d files for %s.", actor.account, stored, place)
        await self.indexing.look_soon(collection)

    async def remove(self, actor: Actor, place: Place, name: str) -> None:
        """Delete an uploaded file. The bot stops using it at once."""
        await self._check_place(actor, place)
        try:
            was_there = await asyncio.to_thread(uploads.delete, self.live.home.path, place, name)
        except OSError as error:
            raise Refusal(
                tr(
                    "That file could not be removed: {cause}. Ask whoever runs the bot to check "
                    "its disk.",
                    cause=error.strerror,
                )
            ) from None
        if not was_there:
            raise Refusal(tr("There is no such file. It may have been removed already."))
        log.info("%s removed a file that was uploaded for %s.", actor.account, place)
        collection = await self.archive.read(collections.at_location, uploads.location_for(place))
        if collection:
            await self.archive.write_behind(documents.discard_pages, collection.id, [name])

    async def _check_place(self, actor: Actor, place: Place) -> None:
        if place not in await self.places_for(actor):
            raise Refusal(tr("I can't confirm that you are in that community."))


def _check_files(
    files: Sequence[tuple[str, BinaryIO]], present: Sequence[str], *, replace: bool
) -> None:
    """Refuse with every file's fault at once. Names that differ only in letter case are one."""
    taken = {name.lower() for name in present}
    chosen: set[str] = set()
    faults = []
    for name, content in files:
        fault = _fault_of(name, content)
        if name.lower() in chosen:
            fault = tr("Two of these files have this name. Rename one.")
        elif name.lower() in taken and not replace:
            fault = tr("A file with this name is already there. Rename it, or choose to replace.")
        if fault:
            faults.append(compose("- {name}: {fault}", name=quote_name(name), fault=fault))
        chosen.add(name.lower())

    if faults:
        raise Refusal(join("\n", [_NOTHING_UPLOADED, *faults]))
    if len(taken | chosen) > MAX_PER_PLACE:
        advice = tr(
            "There can be {limit} files for the same readers. Remove some first.",
            limit=MAX_PER_PLACE,
        )
        raise Refusal(join(" ", [_NOTHING_UPLOADED, advice]))


def _fault_of(name: str, content: BinaryIO) -> str:
    try:
        uploads.check(name, size=content.seek(0, os.SEEK_END))
    except UnreadablePage as error:
        return error_text(error)
    return ""
