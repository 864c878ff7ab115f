"""Reads what a browser sends: its cookie, its language and its forms."""

import warnings
from http import HTTPStatus
from typing import BinaryIO, NamedTuple, cast

from aiohttp import BadContentDispositionHeader, BadContentDispositionParam, web

from adapters import registry
from common import languages
from common.i18n import Reader, tr
from gateway.access.languages import Preference
from gateway.dashboard.backend import Backend
from gateway.dashboard.guards import TurnedAway
from gateway.dashboard.page import UploadedFile
from gateway.queues.passes import SIGNED_IN_HOURS
from gateway.services.sign_in import Visitor

BACKEND = web.AppKey("backend", Backend)

# aiohttp splits a part's header at each semicolon, even within quotes, and mends only one such
# split. It does not say which part failed.
_RENAME_THE_FILE = tr(
    "Nothing was uploaded. This happens when a file's name has more than one semicolon (;). "
    "Rename that file, go back, and upload it again."
)


class Form(NamedTuple):
    """What a form has posted."""

    fields: dict[str, str]
    files: list[UploadedFile]


def token_of(request: web.Request) -> str:
    """Return the token that the browser was given when it signed in, or nothing."""
    return request.cookies.get(_cookie_name(request), "")


def keep_token(request: web.Request, response: web.StreamResponse, token: str) -> None:
    """Have the browser keep a token or, if that is empty, drop the one that it has."""
    response.set_cookie(
        _cookie_name(request),
        token,
        max_age=SIGNED_IN_HOURS * 3600 if token else 0,
        httponly=True,
        samesite="Lax",
        secure=_is_encrypted(request),
    )


def anonymous_reader(request: web.Request) -> Reader:
    """Return the reader of a page that is shown before anybody is signed in."""
    config = request.app[BACKEND].live.current
    return Reader(Preference(hint=_language_of(request)).language(config))


async def reader_of(request: web.Request, visitor: Visitor) -> Reader:
    """Return a signed-in reader. Their /language comes first, and then their browser's."""
    backend = request.app[BACKEND]
    stored = await backend.services.languages.preference(visitor.actor)
    preference = stored._replace(hint=_language_of(request) or stored.hint)
    return Reader(
        language=preference.language(backend.live.current),
        command_prefix=registry.describe(visitor.sender.platform).command_prefix,
    )


def keep_file_names_out_of_logs() -> None:
    """Drop aiohttp's warnings of a header that it cannot parse, since they quote it."""
    for category in (BadContentDispositionHeader, BadContentDispositionParam):
        warnings.filterwarnings("ignore", category=category)


async def read_form(request: web.Request, max_bytes: int) -> Form:
    """Return a posted form. Its files are on disk."""
    try:
        posted = await request.clone(client_max_size=max_bytes).post()
    except web.HTTPRequestEntityTooLarge:
        advice = tr("Up to {megabytes} MB can be sent at once.", megabytes=max_bytes // 2**20)
        raise TurnedAway(
            HTTPStatus.REQUEST_ENTITY_TOO_LARGE, tr("That is too large"), advice
        ) from None
    except (ValueError, LookupError):  # damaged, or in an unknown encoding
        has_files = request.content_type == "multipart/form-data"
        advice = _RENAME_THE_FILE if has_files else tr("Reload the page, and try again.")
        raise TurnedAway(HTTPStatus.BAD_REQUEST, tr("That form cannot be read"), advice) from None

    form = Form({}, [])
    for name, value in posted.items():
        if isinstance(value, web.FileField):
            form.files.append(UploadedFile(value.filename, cast(BinaryIO, value.file)))
        elif isinstance(value, str):
            form.fields[name] = value.replace("\r\n", "\n")  # as a browser posts every line break
    return form


def _language_of(request: web.Request) -> str:
    """Return the first of the browser's languages that the bot has. It lists the best first."""
    for entry in request.headers.get("Accept-Language", "").split(","):
        tag = entry.partition(";")[0].strip()
        if language := languages.match(tag):
            return language
    return ""


def _cookie_name(request: web.Request) -> str:
    """Cookies ignore ports, so two bots on one host need two names."""
    name = f"rapport-{request.app[BACKEND].live.home.profile_name}"
    return f"__Host-{name}" if _is_encrypted(request) else name  # which no subdomain can set


def _is_encrypted(request: web.Request) -> bool:
    """The proxy in front does the encrypting, so only the config can say."""
    return request.app[BACKEND].live.current.dashboard.address.startswith("https://")
