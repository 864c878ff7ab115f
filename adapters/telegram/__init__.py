"""Telegram, through the Bot API with long polling."""

from adapters.base import Adapter
from adapters.platform import AdapterSettings, Platform, Token
from common import imports
from common.i18n import tr

BOT_TOKEN = Token("TELEGRAM_BOT_TOKEN", pattern=r"\d+:[\w-]+")
# The Bot API's id for a supergroup or a channel is this, less the id that links and exports use.
SUPERGROUP_ID_BASE = -1_000_000_000_000


def _create_adapter(settings: AdapterSettings) -> Adapter:
    # These would take 11 MB, for Telegram Passport and for httpx's command line.
    with imports.without("cryptography.hazmat", "click"):
        from adapters.telegram.adapter import TelegramAdapter

    return TelegramAdapter(settings.tokens[BOT_TOKEN.variable], settings.api_url)


PLATFORM = Platform(
    name="telegram",
    title="Telegram",
    create_adapter=_create_adapter,
    order=1,
    tokens=(BOT_TOKEN,),
    setup_instructions=tr("Send /newbot to @BotFather."),
    user_id_pattern=r"\d{1,20}",
)
