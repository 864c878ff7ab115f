"""Downloads the files that people attach. The library's own download has no size limit."""

from http import HTTPStatus

import aiohttp
import discord
from yarl import URL

from adapters.discord import content, rest
from adapters.downloads import check_size, read_within
from adapters.errors import Refused, TryAgain, is_temporary_status
from adapters.messages import Attachment
from common.connector import Connector
from common.i18n import tr

FILE_HOSTS = (
    "https://cdn.discordapp.com",
    "https://media.discordapp.net",
    # Discord's copies of the pictures that embeds show from other sites.
    "https://images-ext-1.discordapp.net",
    "https://images-ext-2.discordapp.net",
)


async def download(
    client: discord.Client, attachment: Attachment, *, limit: int, api_url: str | None
) -> bytes:
    """Return a file's content, by a fresh address if the stored one has expired."""
    check_size(attachment.size, limit)
    reference = content.FileReference.parse(attachment.reference)
    hosts = (api_url,) if api_url else FILE_HOSTS
    async with rest.translate_errors(timeout=rest.TRANSFER_SECONDS):
        data = await _fetch(reference.url, limit=limit, hosts=hosts)
        if data is None and (fresh_url := await _find_fresh_url(client, reference)):
            data = await _fetch(fresh_url, limit=limit, hosts=hosts)
    if data is None:
        raise Refused(tr("The file is no longer on Discord"))
    return data


async def _find_fresh_url(client: discord.Client, reference: content.FileReference) -> str | None:
    channel = client.get_partial_messageable(reference.channel_id)
    message = await channel.fetch_message(reference.message_id)
    files = [one for one in content.attachments_of(message) if one.reference]
    urls = [content.FileReference.parse(file.reference).url for file in files]
    return next((url for url in urls if URL(url).path == URL(reference.url).path), None)


async def _fetch(url: str, *, limit: int, hosts: tuple[str, ...]) -> bytes | None:
    """Return what is at an address on one of the hosts, or None if the address has expired."""
    if not any(URL(url).origin() == URL(host).origin() for host in hosts):
        raise Refused(tr("The file is not on Discord's own servers"))
    async with (
        aiohttp.ClientSession(connector=Connector()) as session,
        session.get(url, allow_redirects=False) as response,
    ):
        if is_temporary_status(response.status):
            raise TryAgain(
                tr("Discord's file server answered with status {status}", status=response.status)
            )
        if response.status != HTTPStatus.OK:
            return None
        return await read_within(response.content.iter_any(), limit)
