"""Shows a person what the bot has learned about them, and lets them correct it."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from agent_core.archive import (
    choices,
    community_representations,
    messages,
    people,
    profiles,
    representations,
)
from agent_core.archive.community_representations import CommunityRepresentation
from agent_core.archive.database import Database
from agent_core.archive.representations import Representation
from agent_core.archive.transaction import Tx
from agent_core.audience import Audience, Person, Place
from agent_core.deletion.transaction import Deletion
from agent_core.honcho import HonchoUnavailable
from agent_core.memory import corrections, profile
from agent_core.memory.corrections import Correction
from agent_core.notes.store import Notes
from agent_core.text import as_saved, strip_unstorable
from common.i18n import tr
from common.ids import AccountId
from gateway.access.actor import Actor
from gateway.access.errors import Refusal
from gateway.cleanup import Cleanup
from gateway.communities.directory import Directory
from gateway.services.conclusions import Conclusions, conclusions_for
from gateway.services.profiles import checked_profile

if TYPE_CHECKING:
    from agent_core.honcho.memory import HonchoMemory


class Portrait(NamedTuple):
    """What the bot has learned about a person, and what it has on record."""

    profile: str
    who_they_are: list[str]  # this and the next two are of their direct chats
    how_the_bot_adapts: list[str]
    notes: list[str]
    in_communities: list[CommunityRepresentation]
    in_groups: list[Representation]  # of those that may show it to them now
    other_groups: int  # that have a picture of their own
    honcho: Conclusions
    titles: dict[Place, str]  # of the groups, where known
    accounts: tuple[AccountId, ...]
    time_zone: str | None
    personality: str | None
    message_count: int


class CorrectionOutcome(NamedTuple):
    """What a correction reached."""

    found: bool  # in what the bot has learned
    changed_profile: bool
    honcho_is_unreachable: bool = False


@dataclass(frozen=True)
class PortraitService:
    """Acts on what is known of the actor. What it returns is for their eyes alone."""

    home: Path
    archive: Database
    cleanup: Cleanup
    directory: Directory
    honcho: "HonchoMemory | None"

    async def portrait(self, actor: Actor) -> Portrait:
        """Return what the bot knows of the actor."""
        conclusions = await conclusions_for(actor, self.honcho, self.directory)
        audience = await self.directory.audience_in_private(actor)
        portrait = await self.archive.read(self._read, actor, audience, conclusions)
        places = {found.place for found in conclusions.shown}
        places.update(found.place for found in portrait.in_groups)
        titles = await self.directory.titles_of(list(places))
        return portrait._replace(titles=titles)

    async def correct(
        self, actor: Actor, wrong: str, right: str, *, place: Place | None = None
    ) -> CorrectionOutcome:
        """Put right words in place of wrong ones. With none, the wrong sentences go.

        Args:
            place: The chat or community that gets the right words, if not the actor's own chat.
                Everywhere else the wrong sentences only go.
        """
        if not wrong.strip() or max(len(wrong), len(right)) > corrections.MAX_CHARACTERS:
            raise Refusal(
                tr(
                    "Give me the wrong words and the right ones, in up to {limit} characters each.",
                    limit=corrections.MAX_CHARACTERS,
                )
            )
        place = Place(strip_unstorable(place or ""))
        if place and right:
            await self._require_part_in(place, actor)
        correction = Correction(wrong, as_saved(right), said_in=place or actor.place)
        outcome = await self.cleanup.delete(
            lambda deletion: self._correct(deletion, actor, correction),
            urgent=False,
            fence=actor.fence,
        )
        if self.honcho is None:
            return outcome
        try:
            held_in = await self.honcho.remove_conclusions(actor.person, correction.applies_to)
        except HonchoUnavailable:  # `HonchoMemory` has logged the cause
            return outcome._replace(honcho_is_unreachable=True)
        await self.cleanup.delete(lambda deletion: deletion.invalidate(held_in), urgent=False)
        return outcome._replace(found=outcome.found or bool(held_in))

    async def _require_part_in(self, place: Place, actor: Actor) -> None:
        """Anybody may take their own words out of a place, but only its members may add some."""
        audience = await self.directory.audience_in_private(actor)
        theirs = {*audience.readable_places, *audience.communities, *actor.audience.own_places}
        if place not in theirs and not await self.directory.is_in_group(actor.person, place):
            raise Refusal(
                tr(
                    "I can't confirm that you are still there, so I can only remove words. Leave "
                    "the right ones empty."
                )
            )

    def _correct(
        self, deletion: Deletion, actor: Actor, correction: Correction
    ) -> CorrectionOutcome:
        person = actor.person
        changed = corrections.apply(
            deletion.tx, *_as_said_in_a_chat(deletion.tx, person, correction)
        )
        for place in person.places:
            is_there = place == correction.said_in
            revise = correction.replace_in if is_there else correction.remove_from
            if Notes(self.home).revise(place, revise):
                changed.add(place)
        deletion.invalidate(place for place in changed if not place.is_community)

        old_profile = profiles.of_account(deletion.tx, actor.account)
        new_profile = correction.replace_in(old_profile)
        if new_profile != old_profile:
            profile.save(deletion.tx, person, checked_profile(new_profile))
        return CorrectionOutcome(found=bool(changed), changed_profile=new_profile != old_profile)

    def _read(self, tx: Tx, actor: Actor, audience: Audience, honcho: Conclusions) -> Portrait:
        person = actor.person
        own = person.audience
        written = [found for found in representations.readable(tx, own) if found.text]
        notes = Notes(self.home).read(own)

        # A group's picture of somebody is made from all that was said there.
        readable = {*audience.readable_places, *actor.audience.own_places}
        pictures = [
            found
            for group in representations.groups_knowing(tx, person)
            for found in representations.newest_here(tx, group, [group.account])
            if found.text
        ]
        in_groups = [found for found in pictures if found.place in readable]
        return Portrait(
            profile=profiles.of_account(tx, actor.account),
            who_they_are=[found.text for found in written if found.account],
            how_the_bot_adapts=[found.text for found in written if not found.account],
            notes=[*notes["user"], *notes["memory"]],
            in_communities=community_representations.of_person(tx, person),
            in_groups=in_groups,
            other_groups=len(pictures) - len(in_groups),
            honcho=honcho,
            titles={},
            accounts=person.accounts,
            time_zone=people.zone_of(tx, actor.account),
            personality=choices.get(tx, own.place, choices.PERSONALITY),
            message_count=messages.count_readable(tx, own),
        )


def _as_said_in_a_chat(tx: Tx, person: Person, correction: Correction) -> tuple[Person, Correction]:
    """A community takes new words only from an open chat, and from the account that it pictures."""
    for found in community_representations.of_person(tx, person):
        is_meant = found.community == correction.said_in
        if is_meant and found.places and any(map(correction.applies_to, found.texts)):
            return people.person_of(tx, found.account), replace(correction, said_in=found.places[0])
    return person, correction
