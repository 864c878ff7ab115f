"""Slack, through Bolt's Socket Mode."""

from pathlib import Path

from adapters.base import Adapter
from adapters.platform import AdapterSettings, Platform, Token
from common.i18n import tr

BOT_TOKEN = Token("SLACK_BOT_TOKEN", pattern=r"xoxb-[\w-]+", label="xoxb-")
APP_TOKEN = Token("SLACK_APP_TOKEN", pattern=r"xapp-[\w-]+", label="xapp-")
SLASH_COMMAND = "/rapport"


def manifest_path() -> Path:
    """Return the Slack app's manifest. A checkout has it in deploy/, and a wheel in this folder."""
    here = Path(__file__)
    packaged = here.with_name("slack-manifest.yaml")
    return packaged if packaged.exists() else here.parents[2] / "deploy" / packaged.name


def _create_adapter(settings: AdapterSettings) -> Adapter:
    from adapters.slack.adapter import SlackAdapter

    return SlackAdapter(
        bot_token=settings.tokens[BOT_TOKEN.variable],
        app_token=settings.tokens[APP_TOKEN.variable],
        api_url=settings.api_url,
    )


PLATFORM = Platform(
    name="slack",
    title="Slack",
    create_adapter=_create_adapter,
    order=3,
    opens_threads=True,
    files_are_public=True,
    command_prefix="!",  # Slack keeps a typed /command for itself, and never delivers it
    unseen_command_prefix=f"{SLASH_COMMAND} ",
    ask_command=f"{SLASH_COMMAND} ask",
    # The slash command is a value, since one in the message would be rewritten with "!".
    help_hint=tr(
        "On Slack, type `!new` or `{slash_command} new`, and so on. In a channel, everybody sees "
        "what you type with `!`, and nobody sees a command that you give with `{slash_command}`. "
        "`{slash_command}` with a question asks it in front of the channel.",
        slash_command=SLASH_COMMAND,
    ),
    reply_hint=tr(
        "To reply with a command on Slack, forward the message to the same chat, and add the "
        "command with `!`, as in `!why`."
    ),
    tokens=(BOT_TOKEN, APP_TOKEN),
    setup_instructions=tr(
        "https://api.slack.com/apps > Create New App > From a manifest, with\n"
        "{manifest}\n"
        "Install it for the xoxb- token, and under Basic Information make an xapp- token\n"
        "with the scope connections:write.",
        manifest=manifest_path(),
    ),
    has_public_channels=True,
    has_history=True,
    users_have_workspace=True,
    user_id_pattern=r"[UW][A-Z0-9]{2,20}",
    workspace_id_pattern=r"[A-Z0-9]{2,20}",
    mention_pattern=r"<@(\w+)(?:\|.*)?>",
)
