"""`rapport setup`: take the key and tokens, try each on its service, and save those that work."""

import asyncio
import getpass
import os
import re
import shutil
import sys
from dataclasses import replace
from pathlib import Path

from gateway.cli.checks import Finding, services
from gateway.config.editing import set_keys
from gateway.config.errors import ConfigError
from gateway.config.home import Home
from gateway.config.reading import has_model, load_config, no_model
from gateway.config.secrets import BOT_TOKENS, Secrets, load_secrets, read_env, save_secrets, tidy

# A token is sent only to the platform whose shape it has.
SHAPES = {
    "TELEGRAM_BOT_TOKEN": r"\d+:[\w-]+",
    "DISCORD_BOT_TOKEN": r"[\w-]+\.[\w-]+\.[\w-]+",
    "SLACK_BOT_TOKEN": r"xoxb-[\w-]+",
    "SLACK_APP_TOKEN": r"xapp-[\w-]+",
}
ASK_MODEL = """
Paste a key from https://console.anthropic.com/settings/keys, or the address of a local
Anthropic-compatible server, such as http://127.0.0.1:8080. What you type is not shown."""
ASK_BOT = """
Paste a bot token for each platform that you want:
  Telegram  Send /newbot to @BotFather.
  Discord   https://discord.com/developers/applications > New Application > Bot > Reset Token.
  Slack     https://api.slack.com/apps > Create New App > From a manifest, with
            {manifest}
            Install it for the xoxb- token, and under Basic Information make an xapp- token
            with the scope connections:write."""


def run(home: Home) -> int:
    setup = _Setup(home)
    setup.model(again=True)
    setup.bots(again=True)
    if not setup.rejected:
        print(f"\nThe secrets are in {home.env_file}. Start the bot with: {_program(home)}")
    return os.EX_CONFIG if setup.rejected else 0


def first_run(home: Home, *, with_bots: bool) -> None:
    """Ask only for what is missing. A rejected token does not hold up the other platforms."""
    setup = _Setup(home)
    setup.model(again=False)
    if with_bots:
        setup.bots(again=False)


def slack_manifest() -> Path:
    """In a checkout it is in deploy/. A wheel has a copy beside this file."""
    here = Path(__file__)
    packaged = here.with_name("slack-manifest.yaml")
    return packaged if packaged.exists() else here.parents[2] / "deploy" / packaged.name


class _Setup:
    def __init__(self, home: Home) -> None:
        home.prepare()
        self.home = home
        self.config = load_config(home)
        self.secrets = load_secrets(home)
        self.interactive = sys.stdin is not None and sys.stdin.isatty()
        self.rejected: set[str] = set()

    def model(self, *, again: bool) -> None:
        works = has_model(self.home, self.secrets) and self._try_model(self.secrets)
        if self.interactive and (again or not works):
            print(ASK_MODEL)
            while typed := _ask(f"API key or address{' (Enter keeps it)' if works else ''}: "):
                if self._take_model(typed):
                    return
        if "model" in self.rejected and not works:
            raise ConfigError("Rapport cannot start without a key that works.")
        if not works:
            raise no_model(self.home)
        self.rejected.discard("model")

    def bots(self, *, again: bool) -> None:
        given = {name: value for name, value in self.secrets.named().items() if name in BOT_TOKENS}
        for platform in dict.fromkeys(map(_platform_of, given)):
            self._try_bot(platform, {n: v for n, v in given.items() if _platform_of(n) == platform})
        if not self.interactive or (given and not self.rejected and not again):
            return
        print(ASK_BOT.format(manifest=slack_manifest()))
        slack = {name: value for name, value in given.items() if _platform_of(name) == "slack"}
        while typed := _ask(f"Bot token (Enter {self._on_enter()}): "):
            name = next((name for name, shape in SHAPES.items() if re.fullmatch(shape, typed)), "")
            if not name:
                print("That is not a bot token of Telegram, Discord or Slack. Copy it again.")
            elif _platform_of(name) != "slack":
                self._try_bot(_platform_of(name), {name: typed})
            elif len(slack := slack | {name: typed}) == 2:
                self._try_bot("slack", slack)
            else:
                print("Slack needs both tokens, xoxb- and xapp-. Paste the other.")

    def _on_enter(self) -> str:
        return "when done" if load_secrets(self.home).has_bot else "for the terminal chat alone"

    def _take_model(self, typed: str) -> bool:
        if not typed.startswith(("http://", "https://")):
            return self._try_model(replace(self.secrets, anthropic_api_key=typed))
        model = self.config.model.model_copy(update={"base_url": typed})
        config = self.config.model_copy(update={"model": model})
        if not self._accepted(asyncio.run(services.model(config, self.secrets))):
            return False
        set_keys(self.home, {"model.base_url": typed})
        self._save({})
        return True

    def _try_model(self, secrets: Secrets) -> bool:
        finding = asyncio.run(services.model(self.config, secrets))
        if accepted := self._accepted(finding):
            self._save({n: v for n, v in secrets.named().items() if n not in BOT_TOKENS})
        return accepted

    def _try_bot(self, platform: str, tokens: dict[str, str]) -> None:
        secrets = Secrets(**{name.lower(): value for name, value in tokens.items()})
        (finding,) = asyncio.run(services.platforms(self.config, secrets))
        if self._accepted(finding):
            self._save(tokens)

    def _accepted(self, finding: Finding) -> bool:
        """A service that is down has said nothing against the secret, so that is kept."""
        print(finding)
        if finding.status == "wrong" and finding.check != services.MODEL_NAME:
            self.rejected.add(finding.check)
        else:
            self.rejected.discard(finding.check)
        return finding.check not in self.rejected

    def _save(self, values: dict[str, str]) -> None:
        saved = read_env(self.home)
        save_secrets(self.home, {n: v for n, v in values.items() if saved.get(n) != v})
        used = load_secrets(self.home).named()
        for name, value in values.items():
            if used.get(name) != value:
                print(f"The environment has another {name}, which would win next time. Unset it.")
                os.environ[name] = value


def _ask(question: str) -> str | None:
    while True:
        try:
            return tidy("That", getpass.getpass(question))
        except EOFError:
            print()
            return None
        except ConfigError:
            print("That holds a space or a character that no key or token has. Copy it again.")


def _platform_of(name: str) -> str:
    return name.partition("_")[0].lower()


def _program(home: Home) -> str:
    program = "rapport" if shutil.which("rapport") else sys.argv[0]  # in a clone it is in .venv
    return f"{program} --profile {home.profile}" if home.profile else program
