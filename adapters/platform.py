"""How a platform describes itself to the gateway.

Each folder in `adapters/` exports `PLATFORM = Platform(...)` from its `__init__.py`. Every command
reads these descriptions, so that file must not import the platform's library.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from adapters.base import Adapter


@dataclass(frozen=True, slots=True)
class Token:
    """A secret that the operator gives in the environment or in .env."""

    variable: str  # such as TELEGRAM_BOT_TOKEN
    pattern: str  # set-up sends a pasted token only to the platform whose pattern it matches
    label: str = ""  # tells it from the platform's other tokens, such as "xoxb-"

    def matches(self, text: str) -> bool:
        """Return whether the text has the shape of this token."""
        return re.fullmatch(self.pattern, text) is not None


@dataclass(frozen=True, slots=True)
class Option:
    """A key of the platform's own, under `platforms.NAME` in config.yaml."""

    name: str
    annotation: object  # any type that pydantic can check, such as `bool` or `int | None`
    default: object


@dataclass(frozen=True, slots=True)
class AdapterSettings:
    """What the operator has set for one platform, from which its adapter is built."""

    tokens: Mapping[str, str] = field(default_factory=dict, repr=False)  # by variable; "" if unset
    api_url: str | None = None  # None for the platform's own servers
    options: Mapping[str, Any] = field(default_factory=dict)  # by `Option.name`


@dataclass(frozen=True, slots=True, kw_only=True)
class Platform:
    """All that the gateway knows of a platform before it builds the adapter."""

    name: str  # its folder, its key in config.yaml, and the start of its account ids
    title: str  # as people write it
    create_adapter: Callable[[AdapterSettings], "Adapter"]  # imports the platform's library
    order: int = 100  # lists of platforms go by this, then by name

    # Talking to the bot
    command_prefix: str = "/"  # what the bot's messages put before a command's name
    unseen_command_prefix: str = ""  # the same in an ephemeral reply, if others would see that one
    help_hint: str = ""  # a last line for /help, marked with `tr`
    reply_hint: str = ""  # how to give a command as a reply, if that is not as with any message
    ask_command: str = ""  # how to answer it in a channel, if every reply would start a thread
    opens_threads: bool = False  # it sets `Message.opens_thread`, so /stop looks in threads too
    files_are_public: bool = False  # it can send text to one person in a group, but no file
    is_operator: bool = False  # whoever writes there runs the bot, and is always an admin

    # Setting it up
    tokens: tuple[Token, ...] = ()  # the platform is on when any of them is set
    setup_instructions: str = ""  # where to get the tokens, marked with `tr`
    options: tuple[Option, ...] = ()
    has_roles: bool = False  # it sets `Sender.roles`, so its config takes `allow_roles`
    server_is_role: bool = False  # every member of a server has a role with that server's id
    has_public_channels: bool = False  # it sets `Chat.public`, so its config takes `places`
    has_history: bool = False  # its adapter implements `history`, so admins can backfill
    users_have_workspace: bool = False  # it sets `Sender.workspace`, and takes `allow_workspaces`

    # Naming a person, as in `/allow`. These are regular expressions; None matches nothing.
    user_id_pattern: str | None = None
    workspace_id_pattern: str = "[^:]+"
    mention_pattern: str | None = None  # its first group is the user id

    def is_user_id(self, text: str) -> bool:
        """Return whether the text has the shape of a user id on this platform."""
        if self.user_id_pattern is None:
            return False
        return re.fullmatch(self.user_id_pattern, text) is not None

    def is_account(self, text: str) -> bool:
        """Return whether the text has the shape of an account id on this platform."""
        prefix = f"{re.escape(self.name)}:"
        if self.users_have_workspace:
            prefix += f"(?:{self.workspace_id_pattern}):"
        start = re.match(prefix, text)
        return start is not None and self.is_user_id(text[start.end() :])

    def mentioned_user_id(self, text: str) -> str | None:
        """Return the user id in a mention, or None if the text is not a mention."""
        if self.mention_pattern is None:
            return None
        mention = re.fullmatch(self.mention_pattern, text)
        return mention[1] if mention else None
