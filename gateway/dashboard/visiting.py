"""Shows a page, or runs one of its actions, for somebody who is signed in."""

import contextlib
from dataclasses import dataclass, field
from http import HTTPStatus

from aiohttp import web
from aiohttp.helpers import content_disposition_header
from yarl import URL

from common.i18n import Reader, error_text, render, tr
from gateway.access.actor import Role
from gateway.access.errors import Refusal
from gateway.config.errors import ConfigError
from gateway.dashboard import browser, guards, limits, rendering
from gateway.dashboard.backend import Backend
from gateway.dashboard.page import Action, Confirm, Download, Page, Show, Subpage, Values, Visit
from gateway.dashboard.pages import registry
from gateway.dashboard.signing_in import require_visitor, see_other

_NEWS_SECONDS = 60


@dataclass
class Visits:
    """Answers the requests for pages, a few at a time."""

    backend: Backend
    _slots: limits.Slots = field(default_factory=limits.Slots)

    async def go_home(self, request: web.Request) -> web.Response:
        """Send a visitor to the first page that they may see."""
        visitor = await require_visitor(request, min(page.role for page in registry.PAGES))
        return see_other(registry.open_to(visitor.actor.role)[0].path)

    async def show(self, page: Page, request: web.Request) -> web.Response:
        visitor = await require_visitor(request, page.role)
        visit = Visit(self.backend.services, visitor, request.query)
        async with self._slots.take(page, visit.actor.account):
            screen = await _Screen.of(request, page, visit)
            news = await self.backend.state.cache.pop(_news_name(request))
            return await screen.page_with({"news": news})

    async def act(self, page: Page, action: Action, request: web.Request) -> web.Response:
        visitor = await require_visitor(request, max(page.role, action.role))
        await limits.check_rate(self.backend.state.cache, visitor.actor.account)
        form = await browser.read_form(request, action.max_bytes)
        with contextlib.ExitStack() as open_files:
            for file in form.files:
                open_files.enter_context(file.content)
            guards.check_form_key(form.fields.pop("key", ""), browser.token_of(request))
            visit = Visit(self.backend.services, visitor, request.query, form.fields, form.files)
            async with self._slots.take(page, visit.actor.account):
                return await self._run(action, await _Screen.of(request, page, visit))

    async def _run(self, action: Action, screen: "_Screen") -> web.Response:
        typed = {"action": action.name, "fields": screen.visit.form}
        if "back" in screen.visit.form:  # from a confirmation
            return await screen.page_with({"typed": typed})
        try:
            _check_same_chat(screen.visit)
            outcome = await action.run(screen.visit)
        except (Refusal, ConfigError) as error:
            values = {"problem": _explain(error, screen.visit), "typed": typed}
            return await screen.page_with(values, HTTPStatus.UNPROCESSABLE_ENTITY)

        if isinstance(outcome, Confirm):
            fields = {**screen.visit.form, **outcome.carry}
            fields.pop("confirmed", None)  # if they are asked again, they have yet to agree
            question = {"confirm": outcome, "action": action.name, "fields": fields}
            return await screen.fill("confirm.html", question)
        if isinstance(outcome, Show):
            return await screen.page_with({"typed": typed, **outcome.values})
        if isinstance(outcome, Subpage):
            template = f"pages/{screen.page.name}/{outcome.name}.html"
            return await screen.fill(template, {"typed": typed, **outcome.values})
        if isinstance(outcome, Download):
            return _attachment(outcome)
        news = render(outcome, screen.reader)
        await self.backend.state.cache.set(_news_name(screen.request), news, _NEWS_SECONDS)
        return see_other(str(screen.request.rel_url.with_path(screen.page.path, keep_query=True)))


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
        frame = {
            "page": self.page,
            "menu": registry.open_to(self.visit.actor.role),
            "visitor": self.visit.visitor,
            "query": self._query_with(),
            "query_with": self._query_with,
            "form_key": guards.form_key_of(browser.token_of(self.request)),
            "banner": self.request.app[browser.BACKEND].banner,
            "news": None,
            "problem": None,
            "typed": None,
        }
        return await rendering.respond(template, {**frame, **values}, self.reader, status)

    def _query_with(self, **changes: str | int | None) -> str:
        """Return the address from its `?` on, with some parameters set or, by None, taken out."""
        query = {**self.request.query, **changes}
        kept = {name: value for name, value in query.items() if value is not None}
        return str(URL().with_query(kept))


def _check_same_chat(visit: Visit) -> None:
    """A form may mean "here". That is the direct chat while a platform does not confirm a group."""
    if visit.text("seen_from") not in ("", visit.actor.place):
        raise Refusal(
            tr(
                "Your access to the group where you signed in has changed, so I changed nothing. "
                "Check the page, and try again."
            )
        )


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
