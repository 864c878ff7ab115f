"""Corrects what the bot has written about a person, at once and without the model.

The new words go only where the chat that they were said in may reach. Anywhere else the wrong
sentence is dropped, so that a correction carries nothing out of a direct chat.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from agent_core import tokens
from agent_core.archive import (
    chats,
    community_representations,
    epochs,
    messages,
    representations,
    sessions,
)
from agent_core.archive.community_representations import CommunityRepresentation
from agent_core.archive.database import Database
from agent_core.archive.transaction import Tx
from agent_core.audience import Audience, Person, Place
from agent_core.memory.reflection import REPRESENTATION_TOKENS
from agent_core.permit import WritePermit
from agent_core.text import strip_unstorable, without_sentences
from agent_core.words import is_unspaced
from common.ids import SessionId

if TYPE_CHECKING:
    from agent_core.honcho.memory import HonchoMemory

MAX_CHARACTERS = 300  # of either side of a correction


@dataclass(frozen=True, slots=True)
class Correction:
    """Some wrong words, what is right instead, and where the person said so."""

    wrong: str
    right: str  # empty if the wrong words are only to go
    said_in: Place

    def applies_to(self, text: str) -> bool:
        return self._pattern.search(text) is not None

    def replace_in(self, text: str) -> str:
        """Return a text with the right words or, if there are none, without the wrong sentence."""
        if not self.right:
            return self.remove_from(text)
        return self._pattern.sub(lambda _: strip_unstorable(self.right), text)

    def remove_from(self, text: str) -> str:
        """Return a text without the sentences that have the wrong words."""
        return without_sentences(text, self.applies_to) if self.applies_to(text) else text

    @property
    def _pattern(self) -> re.Pattern[str]:
        """Match the wrong words in any case, and not inside longer ones such as `nursery`."""
        phrase = r"\s+".join(map(re.escape, self.wrong.split()))
        if any(map(is_unspaced, self.wrong)):
            return re.compile(phrase, re.IGNORECASE)
        return re.compile(rf"(?<![a-z0-9]){phrase}(?![a-z0-9])", re.IGNORECASE)


def correct_representations(
    tx: Tx, audience: Audience, correction: Correction, session: SessionId | None = None
) -> int:
    """Correct the speaker's representations in the audience's own places. Return how many.

    Args:
        session: The one whose message asks for it, if any. Deleting that message undoes it.
    """
    count = 0
    for version in representations.readable_versions(tx, audience):
        old = version.representation
        is_the_groups_own = old.account == representations.AI and not audience.is_direct
        if is_the_groups_own or not correction.applies_to(old.text):
            continue
        # A person's direct chat may know what they have said in a group.
        hears_it = old.place in (correction.said_in, Place.direct(audience.account))
        text = correction.replace_in(old.text) if hears_it else correction.remove_from(old.text)
        written_in = session if session and old.place == correction.said_in else version.session
        representations.add(tx, written_in, old._replace(text=_clip(text)))
        sessions.mark_changed(tx, written_in)  # so that Honcho gets the new card
        epochs.advance(tx, [old.place, audience.place])
        count += 1
    return count


def correct_in_communities(
    tx: Tx, found: Sequence[CommunityRepresentation], correction: Correction
) -> int:
    """Correct these community representations, and return how many had the wrong words."""
    wrong = [old for old in found if any(map(correction.applies_to, old.texts))]
    for old in wrong:
        if chats.community_reading(tx, correction.said_in) == old.community:
            new = old._replace(
                who=_clip(correction.replace_in(old.who)),
                behaviour=_clip(correction.replace_in(old.behaviour)),
                places=tuple(dict.fromkeys((*old.places, correction.said_in))),
                corrected_at=messages.newest_id_of(tx, old.account),
            )
        else:
            new = old._replace(
                who=correction.remove_from(old.who), behaviour=correction.remove_from(old.behaviour)
            )
        community_representations.save_as_new_edition(tx, new)
    return len(wrong)


def _clip(text: str) -> str:
    return tokens.clip(text, REPRESENTATION_TOKENS)


class CorrectionsView:
    """Lets a turn correct what its audience may read about the speaker."""

    def __init__(
        self, archive: Database, honcho: "HonchoMemory | None", audience: Audience
    ) -> None:
        self._archive = archive
        self._honcho = honcho
        self._audience = audience

    async def correct(self, wrong: str, right: str, permit: WritePermit) -> bool:
        """Correct the speaker's representations, and drop Honcho's conclusions with the words.

        Returns:
            Whether anything that this audience may read had them.

        Raises:
            WriteRefused: Nothing was changed.
            HonchoUnavailable: All but Honcho's conclusions were corrected.
        """
        audience = self._audience
        correction = Correction(wrong, right, audience.place)

        def correct(tx: Tx) -> int:
            permit.check(tx)
            count = correct_representations(tx, audience, correction, permit.session)
            readable = community_representations.readable(tx, audience)
            return count + correct_in_communities(tx, readable, correction)

        count = await self._archive.write(correct)
        if self._honcho is None:
            return count > 0
        speaker = Person(audience.account, audience.linked)
        held_in = await self._honcho.remove_conclusions(speaker, correction.applies_to)
        await self._archive.write(epochs.advance, held_in)
        # Whether another chat had the words is not for this one to learn.
        readable = {*audience.own_places, *audience.communities}
        return count > 0 or not readable.isdisjoint(held_in)
