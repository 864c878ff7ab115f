"""Shows a page, or runs one of its actions, for somebody who is signed in."""

import asyncio
import contextlib
import weakref
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from http import HTTPStatus

from aiohttp import web
from aiohttp.helpers import content_disposition_header

from agent_core.archive.database import unhurried
from common.i18n import Reader, error_text, render, tr
from common.ids import AccountId
from gateway.access.actor import Role
from gateway.access.errors import Refusal
from gateway.config.errors import ConfigError
from gateway.dashboard import browser, guards, rendering
from gateway.dashboard.backend import Backend
from gateway.dashboard.page import Action, Confirm, Download, Page, Show, Values, Visit
from gateway.dashboard.pages import registry
from gateway.dashboard.signing_in import require_visitor, see_other

_AT_ONCE = 2  # pages that are worked on; replies need the threads and the processor too
_NEWS_SECONDS = 60


@dataclass
class Visits:
    """Answers the requests for pages, a few at a time."""

    backend: Backend
    _room: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(_AT_ONCE))
    _lines: weakref.WeakValueDictionary[AccountId, asyncio.Lock] = field(
        default_factory=weakref.WeakValueDictionary
    )

    async def go_home(self, request: web.Request) -> web.Response:
        """Send a visitor to the first page that they may see."""
        visitor = await require_visitor(request, min(page.role for page in registry.PAGES))
        return see_other(registry.open_to(visitor.actor.role)[0].path)

    async def show(self, page: Page, request: web.Request) -> web.Response:
        visitor = await require_visitor(request, page.role)
        visit = Visit(self.backend.services, visitor, request.query)
        async with self._turn_of(visit):
            screen = await _Screen.of(request, page, visit)
            news = await self.backend.state.cache.pop(_news_name(request))
            return await screen.page_with({"news": news})

    async def act(self, page: Page, action: Action, request: web.Request) -> web.Response:
        visitor = await require_visitor(request, max(page.role, action.role))
        form = await browser.read_form(request, action.max_bytes)
        with contextlib.ExitStack() as open_files:
            for file in form.files:
                open_files.enter_context(file.content)
            guards.check_form_key(form.fields.pop("key", ""), browser.token_of(request))
            visit = Visit(self.backend.services, visitor, request.query, form.fields, form.files)
            async with self._turn_of(visit):
                return await self._run(action, await _Screen.of(request, page, visit))

    async def _run(self, action: Action, screen: "_Screen") -> web.Response:
        typed = {"action": action.name, "fields": screen.visit.form}
        try:
            outcome = await action.run(screen.visit)
        except (Refusal, ConfigError) as error:
            values = {"problem": _explain(error, screen.visit), "typed": typed}
            return await screen.page_with(values, HTTPStatus.UNPROCESSABLE_ENTITY)

        if isinstance(outcome, Confirm):
            fields = {**screen.visit.form, **outcome.carry}
            question = {"confirm": outcome, "action": action.name, "fields": fields}
            return await screen.fill("confirm.html", question)
        if isinstance(outcome, Show):
            return await screen.page_with({"typed": typed, **outcome.values})
        if isinstance(outcome, Download):
            return _attachment(outcome)
        news = render(outcome, screen.reader)
        await self.backend.state.cache.set(_news_name(screen.request), news, _NEWS_SECONDS)
        return see_other(str(screen.request.rel_url.with_path(screen.page.path, keep_query=True)))

    @contextlib.asynccontextmanager
    async def _turn_of(self, visit: Visit) -> AsyncIterator[None]:
        """One person's requests wait in a line of their own, so that nobody takes all the room."""
        line = self._lines.setdefault(visit.actor.account, asyncio.Lock())
        async with line, self._room:
            with unhurried():
                yield


@dataclass(frozen=True)
class _Screen:
    """One page, as one visitor sees it."""

    request: web.Request
    page: Page
    visit: Visit
    reader: Reader

    @classmethod
    async def of(cls, request: web.Request, page: Page, visit: Visit) -> "_Screen":
        return cls(request, page, visit, await browser.reader_of(request, visit.visitor))

    async def page_with(self, values: Values, status: HTTPStatus = HTTPStatus.OK) -> web.Response:
        loaded = await self.page.load(self.visit)
        return await self.fill(f"pages/{self.page.name}.html", {**loaded, **values}, status)

    async def fill(
        self, template: str, values: Values, status: HTTPStatus = HTTPStatus.OK
    ) -> web.Response:
        query = self.request.rel_url.raw_query_string
        frame = {
            "page": self.page,
            "menu": registry.open_to(self.visit.actor.role),
            "visitor": self.visit.visitor,
            "query": f"?{query}" if query else "",
            "form_key": guards.form_key_of(browser.token_of(self.request)),
            "news": None,
            "problem": None,
            "typed": None,
        }
        return await rendering.respond(template, {**frame, **values}, self.reader, status)


def _explain(error: Refusal | ConfigError, visit: Visit) -> str:
    if isinstance(error, Refusal):
        return error_text(error)
    if visit.actor.role < Role.ADMIN:  # the cause names paths on the host
        return tr("I couldn't change the config. Ask an admin to run `rapport doctor`.")
    return tr("I couldn't change the config. {cause}", cause=error)


def _attachment(file: Download) -> web.Response:
    disposition = content_disposition_header("attachment", filename=file.name)
    headers = {"Content-Disposition": disposition}
    return web.Response(body=file.content, content_type=file.media_type, headers=headers)


def _news_name(request: web.Request) -> str:
    return f"dashboard-news:{guards.form_key_of(browser.token_of(request))}"
