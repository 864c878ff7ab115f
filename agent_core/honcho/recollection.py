"""The result of a recall from Honcho. It has its own module so that using it loads no SDK."""

from typing import NamedTuple


class Recollection(NamedTuple):
    """What Honcho adds to one message."""

    facts: list[str]  # each is a single line
    pending: bool = False  # Honcho is still deriving, or carrying out a removal
