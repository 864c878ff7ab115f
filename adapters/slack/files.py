"""Downloads the files that people attach, which takes the bot's token."""

from http import HTTPStatus

import aiohttp
from yarl import URL

from adapters.downloads import check_size, read_within
from adapters.errors import Refused, TryAgain, is_temporary_status
from adapters.messages import Attachment
from adapters.slack.api import WebApi
from adapters.slack.content import PAGE_MODES
from adapters.slack.errors import translate_errors
from adapters.slack.payloads import RawFile
from adapters.slack.scopes import missing_scopes_message
from common.i18n import tr

FILE_HOST = "https://files.slack.com"


async def download(api: WebApi, attachment: Attachment, *, limit: int, host: str) -> bytes:
    """Return a file's content. The token is sent to `host`, and nowhere else."""
    check_size(attachment.size, limit)
    if not attachment.reference:
        raise Refused(tr("The file is not on Slack's own servers"))
    answer = await api.call("files.info", file=attachment.reference)
    file: RawFile = answer["file"]
    whole = file.get("url_private_download") or file.get("url_private", "")
    url = URL(file.get("thumb_video", "") if attachment.is_still else whole)
    if not url.absolute or url.origin() != URL(host).origin():
        raise Refused(tr("The file is not on Slack's own servers"))
    headers = {"Authorization": f"Bearer {api.client.token}"}
    with translate_errors():
        # aiohttp follows a redirect to another origin without the token.
        async with api.session.get(url, headers=headers) as response:
            _check_response(response, file)
            return await read_within(response.content.iter_any(), limit)


def _check_response(response: aiohttp.ClientResponse, file: RawFile) -> None:
    if is_temporary_status(response.status):
        raise TryAgain(
            tr("Slack's file server answered with status {status}", status=response.status)
        )
    if response.status != HTTPStatus.OK:
        raise Refused(tr("The file is no longer on Slack"))
    is_html_file = "html" in f"{file.get('mimetype')} {file.get('filetype')}"
    is_page = is_html_file or file.get("mode") in PAGE_MODES
    if response.content_type == "text/html" and not is_page:  # it is the page for signing in
        raise Refused(missing_scopes_message(["files:read"]))
