"""Keys and tokens, from the environment and the home's .env."""

import io
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, fields

from dotenv.parser import Binding, parse_stream

from common.files import UnreadableFile, find, read_text, write_atomically
from gateway.config.errors import ConfigError
from gateway.config.home import Home


@dataclass(frozen=True, repr=False)
class Secrets:
    anthropic_api_key: str | None = None
    anthropic_base_url: str | None = None
    honcho_api_key: str | None = None
    telegram_bot_token: str | None = None
    discord_bot_token: str | None = None
    slack_bot_token: str | None = None
    slack_app_token: str | None = None

    def named(self) -> dict[str, str]:
        """Those that are set, by the name of their variable."""
        return {name.upper(): value for name, value in vars(self).items() if value}

    @property
    def has_bot(self) -> bool:
        return any(name in BOT_TOKENS for name in self.named())

    def __repr__(self) -> str:
        return f"Secrets({', '.join(self.named())})"


NAMES = tuple(field.name.upper() for field in fields(Secrets))
BOT_TOKENS = tuple(name for name in NAMES if name.endswith("_TOKEN"))


def load_secrets(home: Home) -> Secrets:
    found = variables(home)
    return Secrets(**{name.lower(): tidy(name, found.get(name, "")) for name in NAMES})


def tidy(name: str, value: str) -> str | None:
    """A secret without what pasting adds to it. One that cannot go in a header is refused."""
    value = value.strip(" \t\r\n\"'“”‘’\xa0\u200b\ufeff")
    if not re.fullmatch(r"[!-~]*", value):
        raise ConfigError(
            f"{name} holds a space or a character that no key or token has. "
            "Copy it again, into the environment or .env."
        )
    return value or None


def variables(home: Home) -> dict[str, str]:
    """The environment over .env; but a named profile's own .env comes first.

    A token exported for one bot must not make a second profile answer as that bot, so a profile
    with any bot token of its own takes none from the environment.
    """
    saved = read_env(home)
    exported = {name: value for name, value in os.environ.items() if value.strip()}
    if not home.profile:
        return saved | exported
    if saved.keys() & BOT_TOKENS:
        exported = {name: value for name, value in exported.items() if name not in BOT_TOKENS}
    return exported | saved


def read_env(home: Home) -> dict[str, str]:
    """What .env sets. As in a shell, the last of two lines for a name wins."""
    values = {_name(line): (line.value or "").strip() for line in _lines(home) if line.key}
    return {name: value for name, value in values.items() if value}


def save_secrets(home: Home, values: Mapping[str, str]) -> None:
    """Set names in .env, and leave its other lines as they are."""
    with home.editing():
        fresh = {name.upper(): _line(name.upper(), value) for name, value in values.items()}
        text = ""
        for line in _lines(home):
            typed = line.original.string
            if _name(line) in map(str.upper, values):
                blank_lines = typed[: len(typed) - len(typed.lstrip("\n"))]
                typed = blank_lines + fresh.pop(_name(line), "")
            text += typed
        if text and not text.endswith("\n"):
            text += "\n"
        path = find(home.env_file)
        if path.exists():
            path.chmod(0o600)
        write_atomically(path, text + "".join(fresh.values()))


def _name(line: Binding) -> str:
    return (line.key or "").upper()


def _line(name: str, value: str) -> str:
    if not re.fullmatch(r"[\w:./@+=,-]*", value):
        value = "'" + re.sub(r"['\\]", r"\\\g<0>", value) + "'"
    return f"{name}={value}\n"


def _lines(home: Home) -> list[Binding]:
    try:
        text = read_text(home.env_file) or ""
    except UnreadableFile as error:
        raise ConfigError(str(error)) from None
    lines = list(parse_stream(io.StringIO(text)))
    for line in lines:
        named = line.value is not None and re.fullmatch(r"[\w.-]+", line.key or "")
        if line.error or (line.key and not named):
            typed = line.original.string
            number = line.original.line + typed[: len(typed) - len(typed.lstrip())].count("\n")
            raise ConfigError(f"{home.env_file}, line {number}: write it as NAME=value.")
    return lines
