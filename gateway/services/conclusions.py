"""Fetches what Honcho has concluded about a person, and sorts out what they may be shown."""

from typing import TYPE_CHECKING, NamedTuple

from agent_core.audience import Person, Place
from agent_core.honcho import HeldConclusion, HonchoUnavailable
from gateway.access.actor import Actor
from gateway.communities.directory import Directory

if TYPE_CHECKING:
    from agent_core.honcho.memory import HonchoMemory


class Conclusions(NamedTuple):
    """Honcho's conclusions about one person.

    Attributes:
        withheld: Those of the chats that the person cannot read now. Honcho draws on other
            people's words too, so these can be removed but not shown.
    """

    shown: list[HeldConclusion]
    withheld: list[HeldConclusion]
    is_unreachable: bool = False

    def texts_by_place(self) -> dict[Place, list[str]]:
        """Return those that may be shown, each once for the place that holds it."""
        by_place: dict[Place, list[str]] = {}
        for conclusion in dict.fromkeys(self.shown):
            by_place.setdefault(conclusion.place, []).append(conclusion.text)
        return by_place


async def all_conclusions(person: Person, honcho: "HonchoMemory | None") -> Conclusions:
    """Return Honcho's conclusions about a person, with none withheld."""
    try:
        held = await honcho.conclusions_about(person) if honcho else []
    except HonchoUnavailable:  # `HonchoMemory` has logged the cause
        return Conclusions(shown=[], withheld=[], is_unreachable=True)
    return Conclusions(shown=held, withheld=[])


async def conclusions_for(
    actor: Actor, honcho: "HonchoMemory | None", directory: Directory
) -> Conclusions:
    """Return Honcho's conclusions about the actor, for their eyes alone."""
    everything = await all_conclusions(actor.person, honcho)
    held = everything.shown
    if not held:
        return everything

    audience = await directory.audience_in_private(actor)
    readable = {*audience.readable_places, *audience.communities, *actor.audience.own_places}
    for place in {conclusion.place for conclusion in held} - readable:
        if await directory.is_in_group(actor.person, place):
            readable.add(place)
    return Conclusions(
        shown=[conclusion for conclusion in held if conclusion.place in readable],
        withheld=[conclusion for conclusion in held if conclusion.place not in readable],
    )
