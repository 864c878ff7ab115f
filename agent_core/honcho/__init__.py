"""Honcho: a mirror of the archive, and what it derives. Importing this does not load the SDK."""

from typing import NamedTuple


class HonchoUnavailable(Exception):
    """Worth trying again later. The message names the cause and the fix, and quotes nobody."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status  # of Honcho's answer, if there was one


class Recollection(NamedTuple):
    facts: list[str]  # single lines
    pending: bool = False  # Honcho is still deriving, or applying a removal
