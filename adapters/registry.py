"""Finds the platforms by listing the folders in `adapters/`. It loads none of their libraries."""

import functools
import importlib
import pkgutil
from collections.abc import Mapping
from types import MappingProxyType
from typing import NoReturn

import adapters
from adapters.platform import AdapterSettings, Platform
from common.i18n import Reader, join

TERMINAL = "terminal"


@functools.cache
def platforms() -> Mapping[str, Platform]:
    """Return every platform by name, the terminal included."""
    found: list[Platform] = []
    for module in pkgutil.iter_modules(adapters.__path__, prefix="adapters."):
        if not module.ispkg:
            continue
        package = importlib.import_module(module.name)
        if hasattr(package, "PLATFORM"):  # a folder of helpers, such as markdown/, has none
            found.append(package.PLATFORM)
    found.sort(key=lambda platform: (platform.order, platform.name))
    return MappingProxyType({platform.name: platform for platform in found})


def bot_platforms() -> list[Platform]:
    """Return the platforms that a token turns on, which leaves out the terminal."""
    return [platform for platform in platforms().values() if platform.tokens]


def describe(name: str) -> Platform:
    """Return a platform's description, or a plain one for an adapter that has none."""
    if name in platforms():
        return platforms()[name]

    def create_adapter(settings: AdapterSettings) -> NoReturn:
        raise LookupError(f"No folder in adapters/ describes the platform {name}.")

    return Platform(
        name=name,
        title=name.capitalize(),
        create_adapter=create_adapter,
        # Nothing says otherwise, so an account id with a middle part is taken to name a workspace.
        users_have_workspace=True,
    )


def reader_for(name: str, language: str) -> Reader:
    """Return how the bot's messages must be written for a reader on this platform."""
    return Reader(language, command_prefix=describe(name).command_prefix)


def with_reply_hint(advice: str, platform: str) -> str:
    """Return advice to give a command as a reply, with how that is done on this platform."""
    return join(" ", [advice, describe(platform).reply_hint])


def is_account(text: str) -> bool:
    """Return whether the text has the shape of an account id, such as `telegram:101`."""
    return any(platform.is_account(text) for platform in platforms().values())


def is_user_id(text: str) -> bool:
    """Return whether the text has the shape of a bare user id on some platform."""
    return any(platform.is_user_id(text) for platform in platforms().values())


def mentioned_user_id(text: str) -> str | None:
    """Return the user id in a mention such as `<@101>`, or None if the text is not a mention."""
    for platform in platforms().values():
        if user_id := platform.mentioned_user_id(text):
            return user_id
    return None
