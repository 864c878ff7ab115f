"""Discord, through discord.py."""

from adapters.base import Adapter
from adapters.platform import AdapterSettings, Option, Platform, Token
from common.i18n import tr

BOT_TOKEN = Token("DISCORD_BOT_TOKEN", pattern=r"[\w-]+\.[\w-]+\.[\w-]+")
THREADS = Option("threads", bool, default=True)  # answer a mention in a new thread


def _create_adapter(settings: AdapterSettings) -> Adapter:
    from adapters.discord.adapter import DiscordAdapter

    return DiscordAdapter(
        token=settings.tokens[BOT_TOKEN.variable],
        api_url=settings.api_url,
        threads=settings.options[THREADS.name],
    )


PLATFORM = Platform(
    name="discord",
    title="Discord",
    create_adapter=_create_adapter,
    order=2,
    opens_threads=True,
    help_hint=tr(
        "On Discord, /ask puts a question to me. If your menu lacks a command, give it as the "
        "question of /ask."
    ),
    reply_hint=tr(
        "On Discord a slash command cannot be a reply, so in a reply start the command with `!`, "
        "as in `!why`."
    ),
    tokens=(BOT_TOKEN,),
    setup_instructions=tr(
        "https://discord.com/developers/applications > New Application > Bot > Reset Token."
    ),
    options=(THREADS,),
    has_roles=True,
    server_is_role=True,
    has_public_channels=True,
    has_history=True,
    user_id_pattern=r"\d{1,20}",
    mention_pattern=r"<@!?(\d+)>",
)
