"""Decides which place a chat belongs to."""

from adapters.messages import Chat
from agent_core.audience import Place
from common.ids import AccountId
from gateway.config.schema import Config, PlatformSettings, WorkspacePlatformSettings

_NOTHING_SET = PlatformSettings()


def settings_of(platform: str, config: Config) -> PlatformSettings:
    """Return a platform's section of the config."""
    return getattr(config.platforms, platform, _NOTHING_SET)


def pool_of(chat: Chat, config: Config) -> str | None:
    """Return the name under which the config's `places` lists a channel, if it does."""
    settings = settings_of(chat.platform, config)
    pools = settings.places if isinstance(settings, WorkspacePlatformSettings) else {}
    return next((name for name, channels in pools.items() if chat.id in channels), None)


def place_of(chat: Chat, account: AccountId, config: Config) -> Place:
    """Return the place of a message that an account writes in a chat."""
    if chat.direct:
        return Place.direct(account)
    if chat.private_thread:
        return Place.group(chat.platform, chat.workspace, chat.id, chat.thread)
    pool = pool_of(chat, config)
    # A channel that is made private leaves its pool, whatever the config says.
    if pool is not None and chat.public:
        return Place.group(chat.platform, chat.workspace, f"named-{pool}")
    return Place.group(chat.platform, chat.workspace, chat.id)
