"""A person's hold on what the bot knows of them: seeing, exporting, forgetting and erasing it."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from agent_core import words as search_words
from agent_core.archive import choices, messages, note_writes, people, representations
from agent_core.archive.database import Database
from agent_core.archive.transaction import Tx
from agent_core.audience import Audience, Person
from agent_core.deletion import erasure, export, forgetting
from agent_core.deletion.stores.base import ExportRequest, Match
from agent_core.notes.store import Notes
from common.i18n import tr
from common.ids import AccountId
from gateway.access.actor import Actor
from gateway.access.errors import Refusal
from gateway.cleanup import Cleanup
from gateway.queues.state import RedisState

if TYPE_CHECKING:
    from agent_core.honcho.memory import HonchoMemory

CONFIRM_SECONDS = 600
_MAX_PHRASE = 300  # characters


class Portrait(NamedTuple):
    """What the bot has learned about a person, and what it has on record."""

    who_they_are: list[str]
    how_the_bot_adapts: list[str]
    notes: list[str]
    honcho_conclusions: list[str]
    in_this_group: list[str]  # the picture of them in the group where they asked
    other_groups: int  # that have a picture of their own
    accounts: tuple[AccountId, ...]
    time_zone: str | None
    personality: str | None
    message_count: int


@dataclass(frozen=True)
class PrivacyService:
    """Acts on a person's own data. Anybody whom the bot has met may use it, even if blocked."""

    home: Path
    archive: Database
    state: RedisState
    cleanup: Cleanup
    honcho: "HonchoMemory | None"

    # Seeing

    async def portrait(self, actor: Actor) -> Portrait:
        """Return what the bot knows of the actor."""
        conclusions = await self._honcho_conclusions(actor.person)
        return await self.archive.read(self._read_portrait, actor, conclusions)

    async def export(self, actor: Actor) -> bytes:
        """Return all the actor's data as JSON. A group's part is in it only if they ask there."""
        groups = [] if actor.place.is_direct else [actor.audience]
        return await self._export(actor.person, groups)

    async def export_account(self, actor: Actor, account: AccountId) -> bytes:
        """Return all of somebody's data as JSON, with every group's part. For the operator."""
        person = await self._other_person(actor, account)
        return await self._export(person, await self.archive.read(_groups_knowing, person))

    # Forgetting some words, which takes a look and then a confirmation

    async def find(self, actor: Actor, words: str) -> list[Match]:
        """Return all that has the words. `forget` can then remove it, for ten minutes."""
        if len(words) > _MAX_PHRASE or not any(search_words.split(words)):
            raise Refusal(tr("Send `/forget` with a few words to look for, or `/forget all`."))
        matches = await self.archive.read(forgetting.find, self.home, actor.person, words)
        if matches:
            await self.state.cache.set(_pending_key(actor.account), words, CONFIRM_SECONDS)
        else:
            await self.cancel_forgetting(actor)
            await self.cleanup.schedule_scrub(urgent=False)  # asking put the words in Redis's log
        return matches

    async def words_to_confirm(self, actor: Actor) -> str | None:
        """Return the words that the actor has just looked for, if any."""
        return await self.state.cache.get(_pending_key(actor.account))

    async def cancel_forgetting(self, actor: Actor) -> None:
        await self.state.cache.pop(_pending_key(actor.account))

    async def forget(self, actor: Actor) -> bool:
        """Remove what `find` has just found.

        Returns:
            False if a notes file cannot be read, and so may still have the words.
        """
        words = await self.words_to_confirm(actor)
        if words is None:
            raise Refusal(tr("There is nothing to confirm. Start with `/forget WORDS`."))
        await self.cleanup.delete(
            lambda deletion: forgetting.forget(deletion, actor.person, words),
            urgent=True,
            fence=actor.fence,
        )
        await self.cleanup.drop_set_aside(actor.person)
        await self.cancel_forgetting(actor)  # last, so that a crash repeats it all
        return await asyncio.to_thread(Notes(self.home).all_readable, actor.person.audience)

    # Erasing everything

    async def erase(self, actor: Actor, *, command_id: str) -> None:
        """Erase the actor and their linked accounts.

        Args:
            command_id: The inbox entry that asks for it. What they sent after that is answered.
        """
        await self._erase(actor.person, before_id=command_id)

    async def erase_account(self, actor: Actor, account: AccountId) -> None:
        """Erase somebody and their linked accounts, and scrub the files now. For the operator."""
        await self._erase(await self._other_person(actor, account), before_id=None)
        await self.cleanup.scrub()

    async def _erase(self, person: Person, before_id: str | None) -> None:
        waiting = await self.state.mailboxes.waiting(before_id)
        theirs = [item.key for item in waiting if item.message.sender.account in person.accounts]
        await self.cleanup.delete(
            lambda deletion: erasure.erase_person(deletion, person, theirs), urgent=True
        )
        await self.cleanup.drop_traces_of(person)
        for account in person.accounts:
            await self.state.cache.pop(_pending_key(account))

    async def _other_person(self, actor: Actor, account: AccountId) -> Person:
        actor.require_operator()
        if not await self.archive.read(people.get, account):
            raise Refusal(
                tr(
                    "Rapport knows no {account}. `rapport people` lists the accounts.",
                    account=account,
                )
            )
        return await self.archive.read(people.person_of, account)

    async def _export(self, person: Person, groups: Sequence[Audience]) -> bytes:
        request = ExportRequest(person, groups, await self._honcho_conclusions(person))
        return await self.archive.read(export.export_person, self.home, request)

    async def _honcho_conclusions(self, person: Person) -> list[str]:
        return await self.honcho.all_conclusions(person.audience) if self.honcho else []

    def _read_portrait(self, tx: Tx, actor: Actor, conclusions: list[str]) -> Portrait:
        own = actor.person.audience
        written = representations.readable(tx, own)
        notes = Notes(self.home).read(own)
        here = []
        if not actor.place.is_direct:
            here = representations.newest_here(tx, actor.audience, [actor.account])
        return Portrait(
            who_they_are=[found.text for found in written if found.account],
            how_the_bot_adapts=[found.text for found in written if not found.account],
            notes=[*notes["user"], *notes["memory"]],
            honcho_conclusions=conclusions,
            in_this_group=[found.text for found in here],
            other_groups=len(representations.groups_knowing(tx, actor.person)) - len(here),
            accounts=actor.person.accounts,
            time_zone=people.zone_of(tx, actor.account),
            personality=choices.get(tx, own.place, choices.PERSONALITY),
            message_count=messages.count_readable(tx, own),
        )


def _groups_knowing(tx: Tx, person: Person) -> list[Audience]:
    """Return each group that has a representation of the person, or notes written for them."""
    writes = note_writes.by_accounts(tx, person.accounts)
    noted_in = [Audience(write.place, write.account) for write in writes if write.place.is_group]
    return list(dict.fromkeys([*representations.groups_knowing(tx, person), *noted_in]))


def _pending_key(account: AccountId) -> str:
    return f"forget:{account}"
