"""Keeps a download within a size limit, whatever size the platform has claimed for the file."""

from collections.abc import AsyncIterable

from adapters.errors import Refused
from common.i18n import tr

_MEGABYTE = 1_000_000


def check_size(size: int, limit: int) -> None:
    """Raise Refused if a file of `size` bytes is over the limit."""
    if size <= limit:
        return
    if limit >= _MEGABYTE:
        raise Refused(tr("The file is over the limit of {limit:.3g} MB.", limit=limit / _MEGABYTE))
    raise Refused(tr("The file is over the limit of {limit:,} bytes.", limit=limit))


async def read_within(chunks: AsyncIterable[bytes], limit: int) -> bytes:
    """Return the chunks joined together. Raises Refused as soon as they are over the limit."""
    content = bytearray()
    async for chunk in chunks:
        content += chunk
        check_size(len(content), limit)
    return bytes(content)
