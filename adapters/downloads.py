"""The limit on a file's size, which holds whatever size the platform has claimed."""

from collections.abc import AsyncIterable

from adapters.errors import Refused


def check_size(size: int, limit: int) -> None:
    if size > limit:
        shown = f"{limit / 1e6:.3g} MB" if limit >= 1e6 else f"{limit:,} bytes"
        raise Refused(f"The file is over the limit of {shown}.")


async def read_within(chunks: AsyncIterable[bytes], limit: int) -> bytes:
    content = bytearray()
    async for chunk in chunks:
        content += chunk
        check_size(len(content), limit)
    return bytes(content)
