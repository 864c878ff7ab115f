"""Names the spaces that the config joins to communities: servers, workspaces and groups."""

from typing import NamedTuple

from adapters.messages import Chat
from adapters.readers import space_id
from agent_core.archive.chats import KnownChat
from agent_core.audience import Place
from gateway.access.places import community_of_space
from gateway.config.schema import Config


class Space(NamedTuple):
    """A server, a workspace or, on a platform that has neither, one group."""

    platform: str
    id: str

    @classmethod
    def parse(cls, name: str) -> "Space":
        platform, _, id = name.partition(":")
        return cls(platform, id)

    @classmethod
    def of(cls, chat: Chat) -> "Space":
        """Return the space that a group or channel is in."""
        return cls(chat.platform, space_id(chat))

    @property
    def name(self) -> str:
        """The space as the config writes it, such as `discord:123`."""
        return f"{self.platform}:{self.id}"


def communities_in(config: Config) -> dict[Place, list[Space]]:
    """Return each community that has a space, with its spaces."""
    return {
        Place.community(name): [Space.parse(space) for space in spaces]
        for name, spaces in config.communities.items()
        if spaces
    }


def community_of(space: Space, config: Config) -> Place | None:
    """Return the community that a space is in, if any."""
    return community_of_space(space.name, config)


def chat_of(known: KnownChat) -> Chat:
    """Return a group or channel as its adapter needs it, for sending there."""
    return Chat(
        platform=known.platform,
        id=known.channels[0],
        direct=False,
        workspace=known.workspace,
        title=known.title,
        public=not known.restriction,  # which puts it in its pool, if any
    )
