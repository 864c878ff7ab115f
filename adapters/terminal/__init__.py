"""The terminal chat, where the operator talks to the bot as on any other platform."""

from adapters.base import Adapter
from adapters.platform import AdapterSettings, Platform
from adapters.registry import TERMINAL


def _create_adapter(settings: AdapterSettings) -> Adapter:
    from adapters.terminal.adapter import TerminalAdapter

    return TerminalAdapter()


PLATFORM = Platform(
    name=TERMINAL,
    title="Terminal",
    create_adapter=_create_adapter,
    is_operator=True,
)
