"""`rapport setup`: asks for the key and tokens, tries each, and saves those that work."""

import asyncio
import getpass
import os
import shutil
import sys
from typing import NamedTuple

from adapters import registry
from adapters.platform import Platform, Token
from common.i18n import join, tr
from gateway.cli.checks import services
from gateway.cli.checks.finding import Finding
from gateway.communities.spaces import communities_in
from gateway.config.editing import set_keys
from gateway.config.errors import ConfigError
from gateway.config.home import Home
from gateway.config.reading import has_model, load_config, missing_model_error
from gateway.config.secrets import BOT_TOKENS, Secrets, load_secrets, read_env, save_secrets, tidy

_MODEL_CHECK = "model"  # the name of the finding about the model's key
_MODEL_INSTRUCTIONS = tr(
    "Paste a key from https://console.anthropic.com/settings/keys, or the address of a local\n"
    "Anthropic-compatible server, such as http://127.0.0.1:8080. What you type is not shown."
)


def run(home: Home) -> int:
    """Ask for the model's key and the bots' tokens, even if they work. Return the exit status."""
    setup = _Setup(home)
    setup.set_up_model(always_ask=True)
    setup.set_up_bots(always_ask=True)
    if setup.rejected:
        return os.EX_CONFIG
    setup.offer_community()
    print()
    print(
        tr(
            "The secrets are in {path}. Start the bot with: {command}",
            path=home.env_file,
            command=_start_command(home),
        )
    )
    return 0


def first_run(home: Home, *, with_bots: bool) -> None:
    """Ask only for what is missing. A rejected token does not hold up the other platforms."""
    setup = _Setup(home)
    setup.set_up_model(always_ask=False)
    if with_bots:
        had_bot = load_secrets(home).has_bot
        setup.set_up_bots(always_ask=False)
        if not had_bot:
            setup.offer_community()


class _Setup:
    """One run of the questions, with the checks that have failed so far."""

    def __init__(self, home: Home) -> None:
        home.prepare()
        self.rejected: set[str] = set()  # by `Finding.check`
        self._home = home
        self._config = load_config(home)
        self._secrets = load_secrets(home)
        self._interactive = sys.stdin is not None and sys.stdin.isatty()

    def set_up_model(self, *, always_ask: bool) -> None:
        """Try the model's key and ask for another if need be. Raises ConfigError if none works."""
        works = has_model(self._home, self._secrets) and self._try_model_key(self._secrets)
        should_ask = self._interactive and (always_ask or not works)
        if should_ask and self._ask_for_model(may_keep=works):
            return
        if works:
            self.rejected.discard(_MODEL_CHECK)  # a mistyped key was given up for the old one
        elif _MODEL_CHECK in self.rejected:
            raise ConfigError(tr("Rapport cannot start without a key that works."))
        else:
            raise missing_model_error(self._home)

    def set_up_bots(self, *, always_ask: bool) -> None:
        """Try the tokens that are set, and ask for more if there are none or one is rejected."""
        values = self._secrets.named()
        for platform in registry.bot_platforms():
            if self._secrets.has_token_for(platform.name):
                self._try_tokens(platform, values)
        all_is_well = self._secrets.has_bot and not self.rejected
        if self._interactive and (always_ask or not all_is_well):
            self._ask_for_tokens()

    def offer_community(self) -> None:
        """Say how to share memory between chats. Only the chat can show what that would open."""
        if load_secrets(self._home).has_bot and not communities_in(self._config):
            print()
            print(
                tr(
                    "Rapport keeps each chat's memory apart. To have it know people and answers "
                    "across a server, a\nworkspace or some groups, add the bot there and send "
                    "/community. It shows what would be shared,\nand /community on starts sharing."
                )
            )

    def _ask_for_model(self, *, may_keep: bool) -> bool:
        """Ask until an answer works or none is given. Return whether one worked."""
        print()
        print(_MODEL_INSTRUCTIONS)
        if may_keep:
            question = tr("API key or address (Enter keeps it): ")
        else:
            question = tr("API key or address: ")
        while answer := _ask_secret(question):
            if answer.startswith(("http://", "https://")):
                accepted = self._try_model_server(answer)
            else:
                values = self._secrets.named() | {"ANTHROPIC_API_KEY": answer}
                accepted = self._try_model_key(Secrets.from_variables(values))
            if accepted:
                return True
        return False

    def _ask_for_tokens(self) -> None:
        print()
        print(_token_instructions())
        values = self._secrets.named()
        while answer := _ask_secret(self._token_question()):
            match = _identify_token(answer)
            if match is None:
                print(_not_a_token_message())
                continue
            values[match.token.variable] = answer
            missing = [token for token in match.platform.tokens if token.variable not in values]
            if missing:
                print(_missing_token_message(match.platform, missing[0]))
            else:
                self._try_tokens(match.platform, values)

    def _token_question(self) -> str:
        if load_secrets(self._home).has_bot:
            return tr("Bot token (Enter when done): ")
        return tr("Bot token (Enter for the terminal chat alone): ")

    def _try_model_server(self, url: str) -> bool:
        model = self._config.model.model_copy(update={"base_url": url})
        config = self._config.model_copy(update={"model": model})
        finding = asyncio.run(services.check_model(config, self._secrets))
        if not self._report(finding):
            return False
        set_keys(self._home, {"model.base_url": url})
        self._save({})  # an empty .env marks the home as set up
        return True

    def _try_model_key(self, secrets: Secrets) -> bool:
        finding = asyncio.run(services.check_model(self._config, secrets))
        if not self._report(finding):
            return False
        values = secrets.named()
        self._save({name: value for name, value in values.items() if name not in BOT_TOKENS})
        return True

    def _try_tokens(self, platform: Platform, values: dict[str, str]) -> None:
        """Try those of the values that are this platform's tokens, and save them if they work."""
        own_names = {token.variable for token in platform.tokens}
        tokens = {name: value for name, value in values.items() if name in own_names}
        (finding,) = asyncio.run(
            services.check_platforms(self._config, Secrets.from_variables(tokens))
        )
        if self._report(finding):
            self._save(tokens)

    def _report(self, finding: Finding) -> bool:
        """Print a finding, and return whether the secret that it is about should be kept.

        A service that is down has said nothing against the secret, so then it is kept too.
        """
        print(finding)
        if finding.status == "wrong" and finding.check != services.MODEL_NAME:
            self.rejected.add(finding.check)
            return False
        self.rejected.discard(finding.check)
        return True

    def _save(self, values: dict[str, str]) -> None:
        """Write the values to .env, and use them in this process whatever the environment says."""
        saved = read_env(self._home)
        changed = {name: value for name, value in values.items() if saved.get(name) != value}
        save_secrets(self._home, changed)
        in_use = load_secrets(self._home).named()
        for name, value in values.items():
            if in_use.get(name) != value:
                print(
                    tr(
                        "The environment has another {name}, which would win next time. Unset it.",
                        name=name,
                    )
                )
                os.environ[name] = value


class _TokenMatch(NamedTuple):
    platform: Platform
    token: Token


def _identify_token(text: str) -> _TokenMatch | None:
    """Return the token whose shape the text has. It is then sent to that platform alone."""
    for platform in registry.bot_platforms():
        for token in platform.tokens:
            if token.matches(text):
                return _TokenMatch(platform, token)
    return None


def _token_instructions() -> str:
    """Return each platform's title, with its instructions in a column beside it."""
    platforms = registry.bot_platforms()
    title_width = max(len(platform.title) for platform in platforms)
    lines: list[str] = [tr("Paste a bot token for each platform that you want:")]
    for platform in platforms:
        heading = f"  {platform.title:<{title_width}}  "
        indent = " " * len(heading)
        lines.append(heading + platform.setup_instructions.replace("\n", "\n" + indent))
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


def _ask_secret(question: str) -> str | None:
    """Read an answer without showing it. Return None for an empty one, or at the end of input."""
    while True:
        try:
            return tidy("That", getpass.getpass(question))
        except EOFError:
            print()
            return None
        except ConfigError:
            print(tr("That holds a space or a character that no key or token has. Copy it again."))


def _start_command(home: Home) -> str:
    program = "rapport" if shutil.which("rapport") else sys.argv[0]  # in a clone it is in .venv
    return f"{program} --profile {home.profile}" if home.profile else program
