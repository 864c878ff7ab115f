"""Has the bot learn from imported history, which costs money: so first the price, then `begin`.

The sessions are then summarised and mirrored like any others, by the running bot.
"""

from collections.abc import Collection
from typing import NamedTuple

from adapters.messages import Chat
from agent_core import tokens
from agent_core.archive import sessions
from agent_core.archive.database import Database
from agent_core.audience import Place
from agent_core.memory import lengths, reflection
from agent_core.model.pricing import assumed_price, estimate_cost, price_of
from gateway.access.places import channel_place
from gateway.config.schema import Config
from gateway.history.writer import Outcome

_SESSIONS_PER_WRITE = 200

_FRAME_TOKENS = 35  # a message's author and time
_INSTRUCTION_TOKENS = 900  # in each request
_WORD_TOKENS = 3
_READINGS = 2  # a message is read for its session, and again for its author's community


class Estimate(NamedTuple):
    """What learning from some sessions would take.

    Attributes:
        cost: Of the utility model, in US dollars, if it writes all that it may. Honcho's own
            charges come on top.
    """

    sessions: int
    messages: int
    cost: float


async def places_of(archive: Database, channels: Collection[Chat]) -> set[Place]:
    """Return the places that have dormant sessions of these channels, or of their threads."""
    wanted = set(map(channel_place, channels))
    return {
        place
        for place, conversation in await archive.read(sessions.dormant_conversations)
        if channel_place(Chat.from_conversation(conversation)) in wanted
    }


async def estimate(
    archive: Database, config: Config, places: Collection[Place], unstored: Outcome | None = None
) -> Estimate:
    """Return what it would take to learn from the dormant sessions of some places.

    Args:
        unstored: What a dry run would add to them.
    """
    size = Outcome()
    size.add(unstored or Outcome())
    for place in places:
        dormant = await archive.read(sessions.measure_dormant, place)
        size.add(Outcome(dormant.messages, dormant.sessions, dormant.characters))

    # Each speaker's representation, and the assistant's, is read and then written again.
    speakers = min(size.stored, size.sessions * reflection.MAX_PEOPLE)
    revised = (speakers + size.sessions) * lengths.REPRESENTATION_WORDS * _WORD_TOKENS
    transcript = tokens.estimate_by_length(size.characters) + size.stored * _FRAME_TOKENS
    read = transcript * _READINGS + revised + size.sessions * _INSTRUCTION_TOKENS
    written = revised + size.sessions * lengths.SUMMARY_WORDS * _WORD_TOKENS
    price = price_of(config.model.utility, config.model) or assumed_price(config.model.utility)
    cost = estimate_cost(price, input_tokens=read, output_tokens=written)
    return Estimate(sessions=size.sessions, messages=size.stored, cost=cost)


async def begin(archive: Database, places: Collection[Place]) -> None:
    """Wake the dormant sessions of some places."""
    for place in places:
        while await archive.write_behind(sessions.wake, place, _SESSIONS_PER_WRITE):
            pass
