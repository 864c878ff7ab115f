"""What the reads from Honcho return. It has its own module so that using it loads no SDK."""

from typing import NamedTuple

from agent_core.audience import Place


class Recollection(NamedTuple):
    """What Honcho adds to one message."""

    facts: list[str]  # each is a single line
    pending: bool = False  # Honcho is still deriving, or carrying out a removal
    places: tuple[Place, ...] = ()  # the own places and communities that the facts come from


class Answer(NamedTuple):
    """What Honcho's dialectic says to a question about the speaker."""

    text: str  # empty if it knows nothing
    places: tuple[Place, ...] = ()  # the own places and communities that it comes from


class HeldConclusion(NamedTuple):
    """One thing that Honcho has concluded about a person."""

    place: Place  # the direct chat, group or community whose assistant holds it
    text: str  # a single line, in which people have the names that they use in that place


class RecallTiming(NamedTuple):
    """The seconds that each read about a speaker took, and those that a reply waits."""

    relevant: float  # for the facts that bear on a message, which needs an embedding
    newest: float
    deadline: float
