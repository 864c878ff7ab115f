"""Decides which place a chat belongs to."""

from dataclasses import replace

from adapters.messages import Chat
from agent_core.archive import choices
from agent_core.archive.transaction import Tx
from agent_core.audience import Place
from common.ids import AccountId, ConversationId
from gateway.config.schema import Config, PlatformSettings, WorkspacePlatformSettings

_NOTHING_SET = PlatformSettings()


def settings_of(platform: str, config: Config) -> PlatformSettings:
    """Return a platform's section of the config."""
    return getattr(config.platforms, platform, _NOTHING_SET)


def community_of_space(space: str, config: Config) -> Place | None:
    """Return the community that the config joins a space to, given a name like `discord:123`."""
    joined = config.communities.items()
    return next((Place.community(name) for name, spaces in joined if space in spaces), None)


def pools_of(platform: str, config: Config) -> dict[str, list[str]]:
    """Return the config's `places` for a platform: the ids of each pool's channels, by its name."""
    settings = settings_of(platform, config)
    return settings.places if isinstance(settings, WorkspacePlatformSettings) else {}


def pool_of(chat: Chat, config: Config) -> str | None:
    """Return the name under which the config's `places` lists a channel, if it does."""
    pools = pools_of(chat.platform, config)
    return next((name for name, channels in pools.items() if chat.id in channels), None)


def pool_place(chat: Chat, config: Config) -> Place | None:
    """Return the place that a channel shares while it is public, if the config gives it one."""
    pool = pool_of(chat, config)
    return None if pool is None else Place.group(chat.platform, chat.workspace, f"named-{pool}")


def channel_place(chat: Chat) -> Place:
    """Return the place of a chat's channel by itself, whatever pool or thread the chat is in."""
    return Place.group(chat.platform, chat.workspace, chat.id)


def former_place(tx: Tx, channel: Place) -> Place | None:
    """Return the place that a channel had before it was given a new id, if it was."""
    former = choices.get(tx, channel, choices.FORMER_PLACE)
    return Place(former) if former else None


def place_of(chat: Chat, account: AccountId, config: Config) -> Place:
    """Return the place of a message that an account writes in a chat."""
    if chat.direct:
        return Place.direct(account)
    if chat.private_thread:
        return Place.group(chat.platform, chat.workspace, chat.id, chat.thread)
    pool = pool_place(chat, config)
    # A channel that is made private leaves its pool, whatever the config says.
    return pool if pool and chat.public else channel_place(chat)


def chat_at(conversation: ConversationId, place: Place) -> Chat:
    """Return the chat of something that is stored, for sending there. See `place_of`."""
    chat = Chat.from_conversation(conversation)
    thread_by_itself = Place.group(chat.platform, chat.workspace, chat.id, chat.thread)
    is_private_thread = bool(chat.thread) and place == thread_by_itself
    return replace(chat, direct=place.is_direct, private_thread=is_private_thread)
