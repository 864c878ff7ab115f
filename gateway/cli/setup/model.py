"""Set-up's part for the model: asks for its address, key and name, proves them, and saves them."""

import os
from collections.abc import Sequence

from agent_core.model.errors import CredentialsRefused, NoSuchModel
from common.console import say
from common.i18n import tr
from gateway.cli.checks import model as checks
from gateway.cli.setup import model_names
from gateway.cli.setup.choice import ADDRESS, KEY, Choice
from gateway.cli.setup.keyboard import Keyboard, is_bot_token
from gateway.cli.setup.services import CLOUDS, read_address
from gateway.cli.terminal import is_yes
from gateway.config.errors import ConfigError
from gateway.config.home import Home
from gateway.config.reading import has_model, load_config, missing_model_error
from gateway.config.secrets import variables

_MAX_NAMES_SHOWN = 20

_INSTRUCTIONS = tr(
    "Paste a key from https://console.anthropic.com/settings/keys. Or give the address of another\n"
    "server with Anthropic's API, such as http://127.0.0.1:8080, or type bedrock, vertex or "
    "foundry.\nWhat you type is not shown."
)


class ModelSetup:
    """One run of the questions.

    Attributes:
        needs_mending: What is saved will not work until the operator acts, say on the bill.
        is_denied: That is because the key has no access to one of the models.
    """

    def __init__(self, home: Home, keyboard: Keyboard, *, bot_is_running: bool = False) -> None:
        self.has_asked = False
        self.needs_mending = False
        self.is_denied = False
        self._home = home
        self._keyboard = keyboard
        self._bot_is_running = bot_is_running
        self._has_failed = False
        self._current = Choice.load(home)

    def run(self, *, always_ask: bool) -> None:
        """Try the model, and ask for another if need be. Raises ConfigError if there is none."""
        is_kept = has_model(self._home, self._current.secrets) and self._try_key(self._current)
        if self._keyboard.is_attended and (always_ask or not is_kept):
            is_kept |= self._ask(may_keep=is_kept)
        if is_kept:
            for finding in checks.check_prices(load_config(self._home).model):
                say(finding.describe())
        elif self._has_failed:
            raise ConfigError(tr("Rapport cannot start without a model and a key that works."))
        else:
            raise missing_model_error(self._home)

    def _ask(self, *, may_keep: bool) -> bool:
        """Ask until an answer is saved or none is given. Return whether one was saved."""
        self.has_asked = True
        print()
        say(_INSTRUCTIONS)
        if self._current.service != ("anthropic", ""):
            say(
                tr(
                    "Requests now go to {service}. To use Anthropic's own API, type anthropic.",
                    service=self._current.service_name,
                )
            )
        if may_keep:
            question = tr("API key or address (Enter keeps it): ")
        else:
            question = tr("API key or address: ")
        while answer := self._keyboard.ask_secret(question):
            if self._follow(answer):
                return True
        return False

    def _follow(self, answer: str) -> bool:
        try:
            address = read_address(answer)
        except ValueError:
            say(tr("That address cannot be used. Write it like http://127.0.0.1:8080."))
            return False
        provider = self._current.settings.provider
        if address:
            return self._set_up_server(address)
        if answer.lower() in CLOUDS:
            return self._set_up_cloud(answer.lower())
        if answer.lower() == "anthropic":
            return self._set_up_anthropic()
        if is_bot_token(answer):
            say(tr("That is a bot token. Set-up asks for those after the model."))
            return False
        if provider in CLOUDS:
            say(tr("Say whose key that is: type {cloud}, or anthropic, first.", cloud=provider))
            return False
        return self._try_key(self._current.with_value(KEY, answer))

    # The kinds of service

    def _set_up_server(self, address: str) -> bool:
        choice = self._ask_for_key(self._move_to(provider="anthropic", base_url=address))
        listed = choice.list_models()
        return self._ask_for_name(choice, listed)

    def _set_up_anthropic(self) -> bool:
        choice = self._move_to(provider="anthropic", base_url=None)
        if exported := os.environ.get(ADDRESS, "").strip():
            say(tr("The environment sets {name}, so requests go there.", name=ADDRESS))
        choice = self._ask_for_key(choice.with_value(ADDRESS, exported))
        if not choice.values[KEY]:
            return False
        if choice.service != self._current.service:
            choice = choice.with_default_models()
        return self._try_key(choice)

    def _set_up_cloud(self, provider: str) -> bool:
        choice = self._current
        if provider != choice.settings.provider:  # the old address must not get its credentials
            choice = self._move_to(provider=provider, base_url=None).with_default_models()
        known = variables(self._home)
        for variable in CLOUDS[provider]:
            ask = self._keyboard.ask_secret if variable.is_secret else self._keyboard.ask
            if variable.name in known:
                answer = ask(tr("{label} (Enter keeps it): ", label=variable.label))
            else:
                answer = ask(tr("{label}: ", label=variable.label))
            if answer is None:
                return False
            if answer:
                choice = choice.with_value(variable.name, answer)
        return self._ask_for_name(choice, listed=[])

    def _move_to(self, *, provider: str, base_url: str | None) -> Choice:
        return self._current.with_settings(provider=provider, base_url=base_url)

    # The questions that follow

    def _ask_for_key(self, choice: Choice) -> Choice:
        """The saved key is offered only to the service that it was saved for."""
        kept = choice.values.get(KEY, "") if choice.service == self._current.service else ""
        if kept:
            question = tr("Key for {service} (Enter keeps it): ", service=choice.service_name)
        else:
            question = tr("Key for {service} (Enter for none): ", service=choice.service_name)
        key = self._keyboard.ask_secret(question)
        if key and self._keyboard.keep_if_token(key):
            return choice  # a script sets a gateway's key beforehand, and gives only the address
        return choice.with_value(KEY, key or kept)

    def _ask_for_name(self, choice: Choice, listed: Sequence[str]) -> bool:
        """Ask for the chat model until the service has it. Return whether the choice is saved."""
        _show_names(listed)
        default = model_names.suggest_chat_model(listed, choice.settings.name)
        answer = self._keyboard.ask_briefly(tr("Model (Enter for {name}): ", name=default))
        if answer is None:
            return self._keep_names(choice)
        name = answer or default
        while True:
            name = _read_name(name, listed)
            named, faults = self._choose_other_models(choice.with_settings(name=name), listed)
            self._report(named, faults)
            if not _may_be_misnamed(name, listed, faults):
                break
            name = self._keyboard.ask(tr("Model (Enter to start again): ")) or ""
            if not name:
                return False
        return self._save_unless_wrong(named, faults)

    def _keep_names(self, choice: Choice) -> bool:
        """With no name given, save the choice if the service takes the names that it has."""
        if self._keyboard.has_early_token:  # a script, which may set the names afterwards
            return self._try_key(choice)
        faults = choice.find_faults()
        self._report(choice, faults)
        return self._save_unless_wrong(choice, faults)

    def _choose_other_models(
        self, choice: Choice, listed: Sequence[str]
    ) -> tuple[Choice, checks.Faults]:
        """Pick a utility model and keep the fallback, if the service has them. Try them all."""
        name = choice.settings.name
        is_unchanged = choice.service == self._current.service
        if not (is_unchanged and name == self._current.settings.name):
            choice = choice.with_settings(utility=model_names.suggest_utility_model(listed, name))
        faults = dict(choice.find_faults())
        if "model.name" in faults:
            return choice, {"model.name": faults["model.name"]}

        for key, substitute in (("utility", name), ("fallback", None)):
            error = faults.get(f"model.{key}")
            if error and checks.status_of(error) == "wrong":
                say(
                    tr(
                        "{old} cannot be used there, so model.{key} is set to {new}.",
                        old=getattr(choice.settings, key),
                        key=key,
                        new=substitute or "none",
                    )
                )
                choice = choice.with_settings(**{key: substitute})
                del faults[f"model.{key}"]
        return choice, faults

    def _agrees_to_send_other_key(self, choice: Choice) -> bool:
        """Ask before saving an address that would get a key which set-up cannot take away."""
        if choice.settings.provider != "anthropic" or choice.service == self._current.service:
            return True
        key = choice.values.get(KEY, "")
        exported = os.environ.get(KEY, "").strip()
        is_overruled = bool(self._home.profile and key)  # only in a profile does .env win
        if self._bot_is_running and self._current.values.get(KEY, "") not in ("", key):
            warning = tr(
                "Rapport is running, and would send its present key to {service} at once, unless\n"
                "you stop it first.",
                service=choice.service_name,
            )
        elif exported not in ("", key) and not is_overruled:
            warning = tr(
                "{name} is set in the environment. From its next start, Rapport would send that\n"
                "key to {service}, unless you unset it first.",
                name=KEY,
                service=choice.service_name,
            )
        else:
            return True
        say(warning)
        answer = self._keyboard.ask(tr("Save this address all the same? [y/N] ")) or ""
        return is_yes(answer)

    # Proving and saving

    def _try_key(self, choice: Choice) -> bool:
        """Save a choice unless its key is refused. No other fault says anything against the key."""
        faults = choice.find_faults()
        self._report(choice, faults)
        if isinstance(faults.get("model.name"), CredentialsRefused):
            return False
        self._save(choice, faults)
        return True

    def _save_unless_wrong(self, choice: Choice, faults: checks.Faults) -> bool:
        """A server that is down may not have been started yet, so that is no reason to refuse."""
        if _is_wrong(faults) or not self._agrees_to_send_other_key(choice):
            return False
        self._save(choice, faults)
        return True

    def _report(self, choice: Choice, faults: checks.Faults) -> None:
        self._has_failed |= bool(faults)
        for finding in checks.describe(choice.config, choice.secrets, faults):
            say(finding.describe())

    def _save(self, choice: Choice, faults: checks.Faults) -> None:
        self.needs_mending = _is_wrong(faults)
        self.is_denied = any(isinstance(error, CredentialsRefused) for error in faults.values())
        choice.save(self._home, in_place_of=self._current)


def _is_wrong(faults: checks.Faults) -> bool:
    return any(checks.status_of(error) == "wrong" for error in faults.values())


def _may_be_misnamed(name: str, listed: Sequence[str], faults: checks.Faults) -> bool:
    error = faults.get("model.name")
    if error is None or isinstance(error, CredentialsRefused):
        return False
    is_unlisted = bool(listed) and name not in listed  # some gateways answer only "bad request"
    return isinstance(error, NoSuchModel) or (is_unlisted and _is_wrong(faults))


def _show_names(listed: Sequence[str]) -> None:
    if not listed:
        return
    say(tr("The server lists these models. Type a number or a name."))
    for number, name in enumerate(listed[:_MAX_NAMES_SHOWN], 1):
        print(f"{number:>4}  {name}")
    if len(listed) > _MAX_NAMES_SHOWN:
        say(tr("      and {count:,} more", count=len(listed) - _MAX_NAMES_SHOWN))


def _read_name(answer: str, listed: Sequence[str]) -> str:
    by_number = {str(number): name for number, name in enumerate(listed[:_MAX_NAMES_SHOWN], 1)}
    return by_number.get(answer) or answer.strip("\"'“”‘’`")
