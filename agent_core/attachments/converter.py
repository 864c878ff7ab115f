"""Has each file unpacked by a process of its own.

A small file can unpack to gigabytes, take minutes, or crash a decoder. A process can be held to
limits, and gives all its memory back when it ends.
"""

import asyncio
import contextlib
import json
import logging
import os
import re
import signal
import sys
from asyncio.subprocess import PIPE

from agent_core.attachments import conversion
from agent_core.attachments.conversion import Converted, Job, Report

log = logging.getLogger(__name__)

MAX_WAIT_SECONDS = 3 * conversion.MAX_CPU_SECONDS  # a busy host gives it only a share of a core

# The last line of a traceback, without its message, which may quote the file.
_ERROR_TYPE = re.compile(rb"^[\w.]+(?=:|$)", re.MULTILINE)


class Converter:
    """Runs one conversion at a time, which bounds the memory that they take together."""

    def __init__(self) -> None:
        self._one_at_a_time = asyncio.Lock()

    async def convert(self, job: Job, raw: bytes, text_tokens: int) -> Converted:
        """Return what is in a file, or what the problem is. Its text is cut to `text_tokens`."""
        async with self._one_at_a_time:
            process = await asyncio.create_subprocess_exec(
                sys.executable,
                "-P",  # nothing is imported from the working directory, unless the bot does so too
                "-m",
                conversion.__name__,
                job,
                str(text_tokens),
                stdin=PIPE,
                stdout=PIPE,
                stderr=PIPE,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
                start_new_session=True,  # Ctrl-C is for the bot, which lets its turns finish
            )
            try:
                async with asyncio.timeout(MAX_WAIT_SECONDS):
                    output, errors = await process.communicate(raw)
            except TimeoutError:
                return Converted(Report("too_large"))
            finally:
                with contextlib.suppress(ProcessLookupError):
                    process.kill()
                await process.wait()

        if process.returncode:
            error_types = _ERROR_TYPE.findall(errors)
            cause = error_types[-1].decode() if error_types else process.returncode
            log.warning("A file could not be converted (%s, %s).", job, cause)
            was_killed = -process.returncode in (signal.SIGKILL, signal.SIGXCPU)
            ran_out_of_memory = b"alloc" in errors  # a decoder then aborts
            return Converted(Report("too_large" if was_killed or ran_out_of_memory else "damaged"))
        report, _, picture = output.partition(b"\n")
        return Converted(Report(*json.loads(report)), picture)
