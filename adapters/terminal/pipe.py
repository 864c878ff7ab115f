"""The chat for scripts: a line in, a reply out, and no prompt."""

import asyncio
import os
import select
import sys
from collections import deque

from adapters.base import Intake
from adapters.terminal.formatting import coloured, print_now, replace_controls
from common.console import say
from common.files import decode
from common.i18n import error_text, tr

LONGEST_LINE = 1_000_000  # characters
LARGEST_BATCH = 32_000_000  # bytes that come with no pause at the end of a line

_CHUNK_BYTES = 65_536
_POLL_SECONDS = 0.2
_LONGEST_LINE_END = 4  # bytes: in UTF-16 and UTF-32, NULs follow the line feed


class _UnreadableInput(Exception):
    """The rest of the input cannot be read. The message says why."""


class Pipe:
    """Reads lines from a file or another program, and prints the replies."""

    def __init__(self) -> None:
        self._lines: deque[str] = deque()
        self._ended = False

    async def read(self, intake: Intake) -> str | None:
        """Return the next line, or None when no more can be read."""
        try:
            return await self._next_line()
        except _UnreadableInput as error:
            say(error_text(error), file=sys.stderr)
            return None

    async def write(self, markdown: str) -> None:
        """Print a reply, in colour only if it goes to a terminal."""
        text = coloured(markdown) if sys.stdout.isatty() else replace_controls(markdown)
        await asyncio.to_thread(print_now, text)

    async def _next_line(self) -> str | None:
        while not self._lines:
            if self._ended:
                return None
            if batch := await self._read_batch():
                self._lines.extend(_split_lines(batch))
        line = self._lines.popleft()
        if len(line) > LONGEST_LINE:
            raise _UnreadableInput(
                tr("Stopped at a line of over {limit:,} characters.", limit=LONGEST_LINE)
            )
        return line

    async def _read_batch(self) -> bytes:
        """Read until the input ends, or pauses at the end of a line.

        So a file is decoded whole, and a program that waits for each reply gets it.
        """
        batch = bytearray()
        while not self._ended:
            if await _has_input(wait=0 if _ends_with_line(batch) else _POLL_SECONDS):
                chunk = os.read(sys.stdin.fileno(), _CHUNK_BYTES)
                self._ended = not chunk
                batch += chunk
            elif _ends_with_line(batch):
                break
            if len(batch) > LARGEST_BATCH:
                raise _UnreadableInput(
                    tr("The input is over {limit:,} bytes. Send it in parts.", limit=LARGEST_BATCH)
                )
        return bytes(batch)


async def _has_input(*, wait: float) -> bool:
    # A thread that waited in `read` could not be cancelled, and would hold up the exit.
    readable, _, _ = await asyncio.to_thread(select.select, [sys.stdin.fileno()], [], [], wait)
    return bool(readable)


def _ends_with_line(batch: bytearray) -> bool:
    return batch[-_LONGEST_LINE_END:].rstrip(b"\0").endswith(b"\n")


def _split_lines(batch: bytes) -> list[str]:
    try:
        text = decode(batch)
    except UnicodeError:
        raise _UnreadableInput(tr("The input is not text. Save it as UTF-8.")) from None
    return text.removesuffix("\n").split("\n")
