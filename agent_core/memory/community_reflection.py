"""Revises a person's community representations from what they wrote in the open chats.

One job does this for a whole community, and reads all that is new since the last revision. So
two chats that go idle together cannot overwrite each other's part.
"""

import logging
from typing import NamedTuple

from agent_core.archive import chats, community_representations, messages
from agent_core.archive.community_representations import CommunityRepresentation
from agent_core.archive.database import Database
from agent_core.archive.fences import Fence
from agent_core.archive.messages import ArchivedMessage
from agent_core.archive.sources import Source
from agent_core.archive.transaction import Tx
from agent_core.archive.usage import Payer
from agent_core.audience import NOBODY, Audience, Place
from agent_core.memory import lengths, provenance, transcript
from agent_core.memory.fields import ask_for, how_to_revise
from agent_core.memory.screening import Screen
from agent_core.model.errors import ModelRejected
from agent_core.model.meter import Meter
from agent_core.tags import known

log = logging.getLogger(__name__)

# These bound one revision's cost, also when it starts from nothing.
TRANSCRIPT_TOKENS = 17_000
_MAX_MESSAGES = 400

_REVISE = how_to_revise(lengths.COMMUNITY_REPRESENTATION_WORDS)
_WANTED = {
    "person": (
        "Who the author of these messages is: lasting facts, goals, level of knowledge and way of "
        f"working. {_REVISE}"
    ),
    "assistant": (
        "How the assistant should behave with this one person: the language, tone and depth that "
        f"they have asked for, and what they have corrected. {_REVISE}"
    ),
}
_USED_IN = "It will use these texts in all of a community's public chats, where anybody can read."


class _Material(NamedTuple):
    earlier: CommunityRepresentation
    messages: list[ArchivedMessage]


async def reflect(archive: Database, meter: Meter, community: Place, fence: Fence) -> bool:
    """Revise one of a community's representations that is due. Return False if none is.

    Raises:
        ModelUnavailable: It is still due.
    """
    material = await archive.read(_read, community)
    if material is None:
        return False
    payer = transcript.payer_for(community, material.messages)
    screen = Screen(meter, payer, transcript.share_of(TRANSCRIPT_TOKENS))

    async def write(usable: list[ArchivedMessage]) -> dict[str, str]:
        return await _write(meter, material._replace(messages=usable), payer)

    try:
        written = await screen.write(
            write, transcript.last_within(material.messages, TRANSCRIPT_TOKENS)
        )
    except ModelRejected as error:
        log.error("The representations of %s stay as they are. %s", material.earlier.account, error)
        written = {}
    await archive.write_fenced(fence, _commit, material, written)
    await screen.mark_left_out(archive)
    return True


def _audience_of(tx: Tx, community: Place) -> Audience:
    open_chats = tuple(chats.open_places(tx, community))
    return Audience(community, NOBODY, shared=open_chats, communities=(community,))


def _read(tx: Tx, community: Place) -> _Material | None:
    audience = _audience_of(tx, community)
    earlier = community_representations.next_due(tx, audience)
    if earlier is None:
        return None
    new = messages.written_by(
        tx, audience, earlier.account, after=earlier.through, limit=_MAX_MESSAGES
    )
    return _Material(earlier, new)


async def _write(meter: Meter, material: _Material, payer: Payer) -> dict[str, str]:
    """Ask for the revision, with fewer messages each time that they are too long."""
    if not material.messages:
        return {}

    async def ask(budget: int) -> dict[str, str]:
        return await ask_for(meter, _prompt(material, budget), _WANTED, payer, used_in=_USED_IN)

    return await transcript.ask_within(TRANSCRIPT_TOKENS, ask)


def _prompt(material: _Material, budget: int) -> str:
    earlier = material.earlier
    parts = []
    if earlier.who:
        parts.append(known(earlier.who, "earlier: person"))
    if earlier.behaviour:
        parts.append(known(earlier.behaviour, "earlier: assistant"))
    parts += transcript.last_lines(material.messages, budget)
    return "\n".join(parts)


def _commit(tx: Tx, material: _Material, written: dict[str, str]) -> None:
    earlier = material.earlier
    audience = _audience_of(tx, earlier.community)
    now = community_representations.get(tx, audience, earlier.community, earlier.account)
    if now is None or now.edition != earlier.edition:
        return  # if it is still there, it is due, and is done again from what is left
    if not provenance.all_hold(tx, audience, list(map(Source.of_message, material.messages))):
        return

    places = [*earlier.places, *(message.place for message in material.messages)]
    revised = now._replace(
        who=lengths.fit_representation(written.get("person") or earlier.who),
        behaviour=lengths.fit_representation(written.get("assistant") or earlier.behaviour),
        places=tuple(dict.fromkeys(places)),
        through=max((message.id for message in material.messages), default=earlier.through),
        due=now.due - earlier.due,  # a chat may have gone idle while the model wrote
    )
    community_representations.save(tx, revised)
