"""Checks that a profile shares neither its home nor a bot token with another."""

from collections.abc import Iterator

from common.i18n import tr
from gateway.cli.checks.finding import Finding
from gateway.config.errors import ConfigError
from gateway.config.home import Home
from gateway.config.secrets import BOT_TOKENS, Secrets, load_secrets

# Where memory is kept: the home itself, and the parts of it that could be links.
_MEMORY_PATHS = (".", "archive.db", "places")


def check(home: Home, secrets: Secrets) -> Iterator[Finding]:
    """Yield a finding for everything that this profile has in common with another."""
    yield from _find_misplaced_home(home)
    for other in home.others():
        yield from _find_shared_memory(home, other)
        yield from _find_shared_tokens(secrets, other)


def _find_misplaced_home(home: Home) -> Iterator[Finding]:
    if home.profile or home.path.parent.name != "profiles":
        return
    message = tr(
        "RAPPORT_HOME is the home of the profile {profile}, so two profiles share it. "
        "Set it to {folder}, and use --profile {profile}.",
        profile=home.path.name,
        folder=home.path.parent.parent,
    )
    yield Finding("shared home", "wrong", message)


def _find_shared_memory(home: Home, other: Home) -> Iterator[Finding]:
    for relative in _MEMORY_PATHS:
        path = (home.path / relative).resolve()
        if path == (other.path / relative).resolve():
            message = tr(
                "The profile {profile} also uses {path}. Replace the link with a folder of its "
                "own, or each reads the other's memory.",
                profile=other.profile_name,
                path=path,
            )
            yield Finding("shared home", "wrong", message)
            return


def _find_shared_tokens(secrets: Secrets, other: Home) -> Iterator[Finding]:
    try:
        other_secrets = load_secrets(other).named()
    except ConfigError as error:
        message = tr(
            "The profile {profile} could not be compared: {error}",
            profile=other.profile_name,
            error=error,
        )
        yield Finding("profiles", "note", message)
        return
    for variable, value in secrets.named().items():
        if variable in BOT_TOKENS and other_secrets.get(variable) == value:
            message = tr(
                "The profile {profile} has the same {variable}. They would take each other's "
                "messages. Give each its own bot, in its .env.",
                profile=other.profile_name,
                variable=variable,
            )
            yield Finding("shared token", "wrong", message)
