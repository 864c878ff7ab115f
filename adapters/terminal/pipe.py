"""The chat for scripts: a line in, a reply out, and no prompt."""

import asyncio
import codecs
import os
import select
import sys

from adapters.base import Intake
from adapters.terminal.formatting import coloured, emit, inert

LONGEST_LINE = 1_000_000  # characters


class Pipe:
    def __init__(self) -> None:
        self._decoder: codecs.IncrementalDecoder | None = None
        self._unread = ""
        self._ended = False

    async def read(self, intake: Intake) -> str | None:
        while "\n" not in self._unread and not self._ended and len(self._unread) <= LONGEST_LINE:
            await self._fill()
        if not self._unread:
            return None
        line, _, self._unread = self._unread.partition("\n")
        if len(line) > LONGEST_LINE:
            print(f"Stopped at a line of over {LONGEST_LINE:,} characters.", file=sys.stderr)
            return None
        return line

    async def write(self, key: str, markdown: str) -> None:
        await asyncio.to_thread(emit, (coloured if sys.stdout.isatty() else inert)(markdown))

    async def _fill(self) -> None:
        descriptor = sys.stdin.fileno()
        # A thread that waited in `read` could not be cancelled, and would hold up the exit.
        ready, _, _ = await asyncio.to_thread(select.select, [descriptor], [], [], 0.2)
        if ready:
            chunk = os.read(descriptor, 65536)
            if self._decoder is None:
                wide = chunk.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
                decoder = codecs.getincrementaldecoder("utf-16" if wide else "utf-8-sig")
                self._decoder = decoder("replace")
            self._ended = not chunk
            self._unread += self._decoder.decode(chunk, final=self._ended)
