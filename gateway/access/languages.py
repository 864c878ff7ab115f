"""Decides which language the bot's own messages are written in for each person.

It is the one that they chose with /language, or else their app's, or else `display.language`.
"""

from typing import NamedTuple

from adapters import registry
from adapters.messages import Message, Sender
from agent_core.archive import choices, people
from agent_core.archive.database import Database
from agent_core.archive.transaction import Tx
from agent_core.audience import Person, Place
from common import languages
from gateway import outages
from gateway.config.schema import Config


class Preference(NamedTuple):
    """What is known of the language that a person reads.

    Attributes:
        chosen: The language that they chose with /language.
        hint: The tag that their app is set to, such as `pt-BR`. There may be no such translation.
    """

    chosen: str = ""
    hint: str = ""

    def language(self, config: Config) -> str:
        """Return the language to write to them in."""
        return languages.match(self.chosen) or languages.match(self.hint) or default(config)


def default(config: Config) -> str:
    """Return the language for a whole group, and for somebody of whom nothing is known."""
    setting = config.display.language
    return languages.ENGLISH if setting == languages.AUTO else setting


def preference_of(tx: Tx, person: Person) -> Preference:
    """Return a person's preference. A linked account's counts where this one has none."""
    places = [Place.direct(account) for account in person.accounts]
    stored = choices.among(tx, places)

    def first(name: str) -> str:
        return next((stored[place, name] for place in places if (place, name) in stored), "")

    return Preference(first(choices.LANGUAGE), first(choices.APP_LANGUAGE))


def language_of(tx: Tx, recipient: Sender, config: Config) -> str:
    """Return the language for a notice to somebody, which answers no new message of theirs."""
    account = recipient.account
    if not recipient.workspace and registry.describe(recipient.platform).users_have_workspace:
        # The config lists its admins by their user ids alone.
        account = people.in_any_workspace(tx, recipient.platform, recipient.id) or account
    stored = preference_of(tx, people.person_of(tx, account))
    return stored._replace(hint=stored.hint or recipient.language).language(config)


def is_hint_news(stored: Preference, message: Message, config: Config) -> bool:
    """Say whether the language of a sender's app is worth a write.

    An ordinary message does not wait for one that would change nobody's language.
    """
    hint = message.sender.language
    if hint in ("", stored.hint):
        return False
    if registry.describe(message.sender.platform).is_operator:
        return False  # a terminal's locale holds only for that one run
    if message.for_home_tab:
        return False  # the tab is written again after an erasure, which must leave no language
    changes_language = stored._replace(hint=hint).language(config) != stored.language(config)
    return changes_language or message.command is not None


def choose(tx: Tx, person: Person, language: str | None) -> None:
    """Give a person one language for all their accounts, or clear it with None."""
    people.register(tx, person.account)
    for account in person.accounts:
        choices.put(tx, Place.direct(account), choices.LANGUAGE, language)


def save_hint(tx: Tx, sender: Sender) -> None:
    """Keep the language of a sender's app, since a notice has no message to take it from."""
    if sender.language:
        people.register(tx, sender.account)
        choices.put(tx, Place.direct(sender.account), choices.APP_LANGUAGE, sender.language)


async def look_up(archive: Database, config: Config, recipient: Sender | None) -> str:
    """Return the language for one person, or with None for a whole group."""
    if recipient is None:
        return default(config)
    with outages.tolerated():
        return await archive.read(language_of, recipient, config)
    return Preference(hint=recipient.language).language(config)  # the archive is down
