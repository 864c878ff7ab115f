"""Which place a chat belongs to."""

from adapters.messages import Chat
from agent_core.audience import direct_place, group_place
from gateway.config.schema import Config, PlatformSettings, WorkspacePlatformSettings

_NOTHING_SET = PlatformSettings()


def settings_of(platform: str, config: Config) -> PlatformSettings:
    return getattr(config.platforms, platform, _NOTHING_SET)


def place_of(chat: Chat, account: str, config: Config) -> str:
    if chat.direct:
        return direct_place(account)
    if chat.private_thread:
        return group_place(chat.platform, chat.workspace, chat.id, chat.thread)
    settings = settings_of(chat.platform, config)
    # A channel that is made private leaves the shared place, whatever the config says.
    if chat.public and isinstance(settings, WorkspacePlatformSettings):
        for name, channels in settings.places.items():
            if chat.id in channels:
                return group_place(chat.platform, chat.workspace, f"named-{name}")
    return group_place(chat.platform, chat.workspace, chat.id)
