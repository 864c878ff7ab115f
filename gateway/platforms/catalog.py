"""The platforms that are on. A platform's library is imported only then."""

from adapters.base import Adapter
from gateway.config.schema import Config
from gateway.config.secrets import Secrets

TERMINAL = "terminal"


def configured(config: Config, secrets: Secrets) -> dict[str, Adapter]:
    adapters: list[Adapter] = []
    platforms = config.platforms
    if secrets.telegram_bot_token:
        from adapters.telegram.adapter import TelegramAdapter

        adapters.append(TelegramAdapter(secrets.telegram_bot_token, platforms.telegram.api_url))
    if secrets.discord_bot_token:
        from adapters.discord.adapter import DiscordAdapter

        discord = platforms.discord
        adapters.append(DiscordAdapter(secrets.discord_bot_token, discord.api_url, discord.threads))
    if secrets.slack_bot_token or secrets.slack_app_token:
        from adapters.slack.adapter import SlackAdapter

        tokens = (secrets.slack_bot_token or "", secrets.slack_app_token or "")
        adapters.append(SlackAdapter(*tokens, platforms.slack.api_url))
    return {adapter.platform: adapter for adapter in adapters}
