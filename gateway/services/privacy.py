"""A person's hold on what the bot knows of them: exporting, forgetting and erasing it."""

import asyncio
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from agent_core import words as search_words
from agent_core.archive import note_writes, people, representations
from agent_core.archive.database import Database
from agent_core.archive.transaction import Tx
from agent_core.audience import Audience, Person
from agent_core.deletion import erasure, export, forgetting
from agent_core.deletion.stores.base import ExportRequest, Match, Phrase
from agent_core.honcho import HonchoUnavailable
from agent_core.notes.store import Notes
from common.i18n import tr
from common.ids import AccountId
from gateway.access.actor import Actor
from gateway.access.errors import Refusal, require_same_offer
from gateway.cleanup import Cleanup
from gateway.communities.directory import Directory
from gateway.queues.buttons import CONFIRM_SECONDS
from gateway.queues.state import RedisState
from gateway.services.conclusions import Conclusions, all_conclusions, conclusions_for

if TYPE_CHECKING:
    from agent_core.honcho.memory import HonchoMemory

MAX_PHRASE = 300  # characters
EXPORT_NAME = "rapport-export"

_HONCHO_MISSING = tr("(Honcho could not be reached, so its conclusions are missing here.)")


class Findings(NamedTuple):
    """All that has some words."""

    matches: list[Match]
    honcho_is_unreachable: bool
    offer_id: str  # tells this look from the person's others


class Forgetting(NamedTuple):
    """Where the words may still be, after they were forgotten."""

    in_unreadable_notes: bool
    in_honcho: bool


@dataclass(frozen=True)
class PrivacyService:
    """Acts on a person's own data. Anybody whom the bot has met may use it, even if blocked."""

    home: Path
    archive: Database
    state: RedisState
    cleanup: Cleanup
    honcho: "HonchoMemory | None"
    directory: Directory

    # Exporting

    async def export(self, actor: Actor) -> bytes:
        """Return all the actor's data as JSON. A group's part is in it only if they ask there."""
        here = [place for place in actor.audience.own_places if place.is_group]
        groups = [Audience(place, actor.account) for place in here]
        conclusions = await conclusions_for(actor, self.honcho, self.directory)
        return await self._export(actor.person, groups, conclusions)

    async def export_account(self, actor: Actor, account: AccountId) -> bytes:
        """Return all of somebody's data as JSON, with every group's part. For the operator."""
        person = await self._other_person(actor, account)
        groups = await self.archive.read(_groups_knowing, person)
        return await self._export(person, groups, await all_conclusions(person, self.honcho))

    # Forgetting some words, which takes a look and then a confirmation

    async def find(self, actor: Actor, words: str) -> Findings:
        """Return all that has the words. `forget` can then remove it, for ten minutes."""
        if len(words) > MAX_PHRASE or not any(search_words.split(words)):
            raise Refusal(
                tr(
                    "Give me a few words to look for, in up to {limit} characters.",
                    limit=MAX_PHRASE,
                )
            )
        matches = await self.archive.read_at_length(forgetting.find, self.home, actor.person, words)
        conclusions = await conclusions_for(actor, self.honcho, self.directory)
        matches += _matching_conclusions(actor, conclusions, Phrase(words))
        offer_id = await self.begin_offer(actor)
        if matches:
            await self.state.cache.set(_pending_key(actor.account), words, CONFIRM_SECONDS)
        else:
            await self.cleanup.schedule_scrub(urgent=False)  # asking put the words in Redis's log
        return Findings(matches, conclusions.is_unreachable, offer_id)

    async def begin_offer(self, actor: Actor) -> str:
        """Withdraw what the actor was last asked to confirm, and return an id for the next."""
        await self.cancel_forgetting(actor)
        offer_id = uuid.uuid4().hex
        await self.state.cache.set(_offer_key(actor.account), offer_id, CONFIRM_SECONDS)
        return offer_id

    async def words_to_confirm(self, actor: Actor) -> str | None:
        """Return the words that the actor has just looked for, if any."""
        return await self.state.cache.get(_pending_key(actor.account))

    async def cancel_forgetting(self, actor: Actor, offer_id: str = "") -> None:
        require_same_offer(offer_id, await self.state.cache.get(_offer_key(actor.account)))
        await self.state.cache.pop(_pending_key(actor.account))

    async def forget(self, actor: Actor, offer_id: str = "") -> Forgetting:
        """Remove what `find` has just found. With an `offer_id`, it must be that very look."""
        words = await self.words_to_confirm(actor)
        latest = await self.state.cache.get(_offer_key(actor.account))
        require_same_offer(offer_id, latest if words else None)
        if words is None:
            raise Refusal(tr("There is nothing to confirm. Start with `/forget WORDS`."))
        footprint = await self.archive.read_at_length(
            forgetting.plan, self.home, actor.person, words
        )
        await self.cleanup.delete(
            lambda deletion: forgetting.forget(deletion, footprint, words),
            urgent=True,
            fence=actor.fence,
        )
        await self.cleanup.drop_set_aside(actor.person)
        reached_honcho = await self._forget_conclusions(actor.person, words)
        await self.cancel_forgetting(actor)  # last, so that a crash repeats it all
        all_readable = await asyncio.to_thread(Notes(self.home).all_readable, actor.person.audience)
        return Forgetting(in_unreadable_notes=not all_readable, in_honcho=not reached_honcho)

    # Erasing everything

    async def erase(
        self, actor: Actor, *, command_id: str | None = None, offer_id: str = ""
    ) -> None:
        """Erase the actor and their linked accounts, and sign them out of the dashboard.

        Args:
            command_id: The inbox entry that asks for it. What they sent after that is answered.
                Without one, all that they have waiting is withdrawn.
            offer_id: If given, it must be the latest from `begin_offer`.
        """
        require_same_offer(offer_id, await self.state.cache.get(_offer_key(actor.account)))
        await self._erase(actor.person, before_id=command_id)

    async def erase_account(self, actor: Actor, account: AccountId) -> None:
        """Erase somebody and their linked accounts, and scrub the files now. For the operator."""
        await self._erase(await self._other_person(actor, account), before_id=None)
        await self.cleanup.scrub()

    async def _erase(self, person: Person, before_id: str | None) -> None:
        await self.cleanup.sign_out(person)  # first too, since a crash would skip the last steps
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

    async def _export(
        self, person: Person, groups: Sequence[Audience], conclusions: Conclusions
    ) -> bytes:
        texts = list(dict.fromkeys(conclusion.text for conclusion in conclusions.shown))
        if conclusions.is_unreachable:
            texts.append(_HONCHO_MISSING)
        request = ExportRequest(person, groups, texts)
        return await self.archive.read_at_length(export.export_person, self.home, request)

    async def _forget_conclusions(self, person: Person, words: str) -> bool:
        """Remove Honcho's conclusions that have the words. Return False if it cannot be reached."""
        if self.honcho is None:
            return True
        try:
            held_in = await self.honcho.remove_conclusions(person, Phrase(words).is_in)
        except HonchoUnavailable:  # `HonchoMemory` has logged the cause
            return False
        await self.cleanup.delete(lambda deletion: deletion.invalidate(held_in), urgent=True)
        return True


def _matching_conclusions(actor: Actor, conclusions: Conclusions, phrase: Phrase) -> list[Match]:
    shown = dict.fromkeys(found.text for found in conclusions.shown if phrase.is_in(found.text))
    withheld = {found.place for found in conclusions.withheld if phrase.is_in(found.text)}
    return [
        *(Match("conclusion", text) for text in shown),
        *(Match("conclusion", None, Audience(place, actor.account)) for place in withheld),
    ]


def _groups_knowing(tx: Tx, person: Person) -> list[Audience]:
    """Return each group that has a representation of the person, or notes written for them."""
    writes = note_writes.by_accounts(tx, person.accounts)
    noted_in = [Audience(write.place, write.account) for write in writes if write.place.is_group]
    return list(dict.fromkeys([*representations.groups_knowing(tx, person), *noted_in]))


def _pending_key(account: AccountId) -> str:
    return f"forget:{account}"


def _offer_key(account: AccountId) -> str:
    return f"forget-offer:{account}"
