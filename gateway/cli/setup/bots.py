"""Set-up's part for the platforms: asks for bot tokens, tries each, and saves those that work."""

import asyncio

from adapters import registry
from adapters.platform import Platform, Token
from common.console import localize, say
from common.i18n import join, tr
from gateway.cli.checks import services
from gateway.cli.setup.keyboard import Keyboard, identify_token
from gateway.cli.setup.saving import save_variables
from gateway.communities.spaces import communities_in
from gateway.config.home import Home
from gateway.config.reading import load_config
from gateway.config.secrets import Secrets, load_secrets


class BotSetup:
    """One run of the questions. `rejected` has the platforms whose last token was refused."""

    def __init__(self, home: Home, keyboard: Keyboard) -> None:
        self.rejected: set[str] = set()
        self._home = home
        self._keyboard = keyboard
        self._config = load_config(home)
        self._secrets = load_secrets(home)

    def run(self, *, always_ask: bool) -> None:
        """Try the tokens that are set, and ask for more if there are none or one is rejected."""
        values = self._secrets.named()
        for platform in registry.bot_platforms():
            if self._secrets.has_token_for(platform.name):
                self._try_tokens(platform, values)
        all_is_well = self._secrets.has_bot and not self.rejected
        if self._keyboard.is_attended and (always_ask or not all_is_well):
            self._ask_for_tokens()

    def offer_community(self) -> None:
        """Say how to share memory between chats. Only the chat can show what that would open."""
        if load_secrets(self._home).has_bot and not communities_in(self._config):
            print()
            say(
                tr(
                    "Rapport keeps each chat's memory apart. To have it know people and answers "
                    "across a server, a\nworkspace or some groups, add the bot there and send "
                    "/community. It shows what would be shared,\nand /community on starts sharing."
                )
            )

    def _ask_for_tokens(self) -> None:
        print()
        say(_token_instructions())
        values = self._secrets.named()
        while answer := self._keyboard.ask_token(self._token_question()):
            match = identify_token(answer)
            if match is None:
                say(_not_a_token_message())
                continue
            values[match.token.variable] = answer
            missing = [token for token in match.platform.tokens if token.variable not in values]
            if missing:
                say(_missing_token_message(match.platform, missing[0]))
            else:
                self._try_tokens(match.platform, values)

    def _token_question(self) -> str:
        if load_secrets(self._home).has_bot:
            return tr("Bot token (Enter when done): ")
        return tr("Bot token (Enter for the terminal chat alone): ")

    def _try_tokens(self, platform: Platform, values: dict[str, str]) -> None:
        """Try those of the values that are this platform's tokens, and save them if they work."""
        own_names = {token.variable for token in platform.tokens}
        tokens = {name: value for name, value in values.items() if name in own_names}
        (finding,) = asyncio.run(
            services.check_platforms(self._config, Secrets.from_variables(tokens))
        )
        say(finding.describe())
        if finding.status == "wrong":
            self.rejected.add(finding.check)
            return
        # A service that is down has said nothing against the tokens, so then they are kept too.
        self.rejected.discard(finding.check)
        save_variables(self._home, tokens)


def _token_instructions() -> str:
    """Return each platform's title, with its instructions in a column beside it."""
    platforms = registry.bot_platforms()
    title_width = max(len(platform.title) for platform in platforms)
    lines: list[str] = [tr("Paste a bot token for each platform that you want:")]
    for platform in platforms:
        heading = f"  {platform.title:<{title_width}}  "
        indent = " " * len(heading)
        lines.append(heading + localize(platform.setup_instructions).replace("\n", "\n" + indent))
    return join("\n", lines)


def _not_a_token_message() -> str:
    *others, last = [platform.title for platform in registry.bot_platforms()]
    titles = tr("{first} or {second}", first=join(", ", others), second=last) if others else last
    return tr("That is not a bot token of {platforms}. Copy it again.", platforms=titles)


def _missing_token_message(platform: Platform, token: Token) -> str:
    return tr(
        "{platform} also needs its {label} token. Paste that too.",
        platform=platform.title,
        label=token.label or token.variable,
    )
