"""Reads the operator's answers to set-up's questions."""

import getpass
import select
import sys
from typing import NamedTuple

from adapters import registry
from adapters.platform import Platform, Token
from common.console import localize, say
from common.i18n import tr
from gateway.config.errors import ConfigError
from gateway.config.secrets import tidy

_SHORTEST_TOKEN = 12  # characters; a short key with a colon or two dots is not one
_BRIEF_SECONDS = 60


class TokenMatch(NamedTuple):
    """A kind of bot token, and its platform."""

    platform: Platform
    token: Token


class Keyboard:
    """Asks questions. An answer is empty after Enter, and None if there will be none.

    A bot token that is pasted too early can be kept for its own question. The questions up to
    there then go unanswered.
    """

    def __init__(self) -> None:
        self.is_attended = sys.stdin is not None and sys.stdin.isatty()
        self._has_ended = False
        self._early_token: str | None = None

    @property
    def has_early_token(self) -> bool:
        return self._early_token is not None

    def ask(self, question: str) -> str | None:
        """Read an answer, and show it as it is typed."""
        if self._has_ended or self._early_token:
            return None
        try:
            return input(localize(question)).strip()
        except EOFError:
            self._end()
            return None

    def ask_briefly(self, question: str) -> str | None:
        """Like `ask`, but end the questions if there is no answer within a minute.

        A script that knows only the questions for the key and the tokens must still finish.
        """
        if self._has_ended or self._early_token:
            return None
        say(question, end="", flush=True)
        if _is_answered_within(_BRIEF_SECONDS):
            return self.ask("")
        self._end()
        say(tr("There is no answer, so the rest stays as it is. `rapport setup` asks again."))
        return None

    def ask_secret(self, question: str) -> str | None:
        """Read an answer without showing it."""
        return None if self._early_token else self._read_hidden(question)

    def ask_token(self, question: str) -> str | None:
        """Read what should be a bot token, without showing it."""
        token = self._early_token or self._read_hidden(question)
        self._early_token = None
        return token

    def keep_if_token(self, answer: str) -> bool:
        """Keep an answer for `ask_token` if it is a bot token, and say whether it was."""
        if not is_bot_token(answer):
            return False
        say(tr("That is a bot token, so set-up goes on to the platforms."))
        self._early_token = answer
        return True

    def _read_hidden(self, question: str) -> str | None:
        while not self._has_ended:
            try:
                return tidy("That", getpass.getpass(localize(question))) or ""
            except EOFError:
                self._end()
            except ConfigError:
                say(
                    tr("That holds a space or a character that no key or token has. Copy it again.")
                )
        return None

    def _end(self) -> None:
        print()
        self._has_ended = True


def _is_answered_within(seconds: float) -> bool:
    readable, _, _ = select.select([sys.stdin], [], [], seconds)
    return bool(readable)


def is_bot_token(text: str) -> bool:
    """Say whether a text that should be something else is a bot token."""
    is_web_token = text.startswith("eyJ")  # some gateways' keys; they have the shape of Discord's
    return len(text) >= _SHORTEST_TOKEN and not is_web_token and identify_token(text) is not None


def identify_token(text: str) -> TokenMatch | None:
    """Return the token whose shape the text has. It is then sent to that platform alone."""
    for platform in registry.bot_platforms():
        for token in platform.tokens:
            if token.matches(text):
                return TokenMatch(platform, token)
    return None
