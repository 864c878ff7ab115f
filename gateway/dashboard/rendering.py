"""Fills in the templates, in each reader's language.

A value is always escaped. Only the `markdown` filter makes markup, and it is for the bot's own
messages, which name commands and settings as code.
"""

import asyncio
from contextvars import ContextVar
from datetime import UTC, datetime
from http import HTTPStatus

import jinja2
from aiohttp import web
from babel import dates
from markdown_it import MarkdownIt
from markupsafe import Markup

from common.i18n import Reader, render, tr, tr_plural
from common.money import dollars
from gateway.access.actor import Role
from gateway.dashboard.page import Values

_ROLE_NAMES = {
    Role.BLOCKED: tr("Blocked"),
    Role.STRANGER: tr("Not let in"),
    Role.MEMBER: tr("Member"),
    Role.MODERATOR: tr("Moderator"),
    Role.ADMIN: tr("Admin"),
}

_reader: ContextVar[Reader] = ContextVar("reader")
# With no links, pictures or HTML, a name inside a message can do no more than look bold.
_MARKDOWN = MarkdownIt("zero", {"breaks": True}).enable(
    ["backticks", "emphasis", "escape", "fence", "list", "newline"]
)


async def respond(
    template: str, values: Values, reader: Reader, status: HTTPStatus = HTTPStatus.OK
) -> web.Response:
    """Return a template as a page. A long one is filled in without holding up the bot."""

    def fill() -> bytes:
        _reader.set(reader)
        html = _TEMPLATES.get_template(template).render(values, language=reader.language)
        return html.encode(errors="replace")  # chat text can hold lone surrogates

    body = await asyncio.to_thread(fill)
    return web.Response(body=body, status=status, content_type="text/html", charset="utf-8")


@jinja2.pass_context  # so that Jinja works nothing out ahead, when there is no reader yet
def _for_reader(_context: object, value: object) -> object:
    return render(value, _reader.get()) if isinstance(value, str) else value


def _markdown(text: str) -> Markup:
    return Markup(_MARKDOWN.render(render(text, _reader.get())))


def _when(timestamp: float) -> Markup:
    """Without a script, a page cannot know the browser's time zone."""
    moment = datetime.fromtimestamp(timestamp, UTC)
    day = dates.format_date(moment, "medium", locale=_locale())
    element = Markup('<time datetime="{}">{} {:%H:%M} UTC</time>')
    return element.format(moment.isoformat(timespec="seconds"), day, moment)


def _to_the_cent(amount: float, is_estimate: bool) -> str:
    """Write one of a column of costs, in which fractions of a cent would be hard to compare."""
    if 0 < amount < 0.01:
        return "<$0.01"
    written = f"${amount:.2f}" if 0 < amount < 1 else dollars(amount)
    return f"≈{written}" if is_estimate else written


def _locale() -> str:
    return _reader.get().language.replace("-", "_")


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("gateway.dashboard"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    finalize=_for_reader,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals.update(tr=tr, tr_plural=tr_plural, Role=Role)
_TEMPLATES.filters.update(
    markdown=_markdown,
    when=_when,
    dollars=dollars,
    to_the_cent=_to_the_cent,
    role_name=_ROLE_NAMES.__getitem__,
)
