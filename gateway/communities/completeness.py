"""Says whether a platform's silence may be hiding chats from somebody."""

from gateway.access.actor import OPERATOR, Actor
from gateway.communities.directory import Directory
from gateway.communities.spaces import communities_in


async def is_complete_for(actor: Actor, directory: Directory) -> bool:
    """Say whether every platform has answered for all that `audience_moderated_by` asks."""
    if actor is not OPERATOR:
        return await directory.has_all_answers(actor.person)
    # No platform knows the operator, so only the lists of chats matter.
    found = [await directory.chats_of(one) for one in communities_in(directory.live.current)]
    return not any(community.silent for community in found)
