"""Puts the routes and the guards together."""

import logging
from functools import partial
from http import HTTPStatus
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler

from common.i18n import error_text, tr
from gateway import outages
from gateway.access.errors import Refusal
from gateway.dashboard import browser, guards, rendering, signing_in
from gateway.dashboard.backend import Backend
from gateway.dashboard.browser import BACKEND
from gateway.dashboard.guards import TurnedAway
from gateway.dashboard.pages.registry import PAGES
from gateway.dashboard.visiting import Visits
from gateway.queues.passes import SIGN_IN_PATH

log = logging.getLogger(__name__)

_STATIC = Path(__file__).parent / "static"
_TRY_AGAIN = tr("Try again in a moment. If it goes on, tell whoever runs this bot.")


def create_app(backend: Backend) -> web.Application:
    """Return the dashboard. A page can get a route only by way of `Visits`, which checks roles."""
    browser.keep_file_names_out_of_logs()
    app = web.Application(middlewares=[_explain_failures, _guard])
    app[BACKEND] = backend
    app.on_response_prepare.append(guards.add_headers)

    visits = Visits(backend)
    router = app.router
    router.add_static("/static", _STATIC)
    router.add_get(SIGN_IN_PATH + "{token}", signing_in.show_button)
    router.add_post(SIGN_IN_PATH + "{token}", signing_in.sign_in)
    router.add_post("/sign-out", signing_in.sign_out)
    router.add_get("/", visits.go_home)
    for page in PAGES:
        router.add_get(page.path, partial(visits.show, page))
        for action in page.actions:
            router.add_post(f"{page.path}/{action.name}", partial(visits.act, page, action))
    return app


@web.middleware
async def _guard(request: web.Request, handler: Handler) -> web.StreamResponse:
    backend = request.app[BACKEND]
    await backend.alerts.refresh_config()
    settings = backend.live.current.dashboard
    guards.check_host(request, settings)
    guards.check_origin(request, settings)
    return await handler(request)


@web.middleware
async def _explain_failures(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except TurnedAway as error:
        failure = error
    except Refusal as error:
        failure = TurnedAway(HTTPStatus.FORBIDDEN, tr("You can't open this"), error_text(error))
    except web.HTTPClientError as error:
        advice = tr("Check the address, or go to the start page.")
        failure = TurnedAway(HTTPStatus(error.status), tr("There is no such page"), advice)
    except Exception as error:  # the visitor must get a page, whatever has failed
        if outages.is_outage(error):
            outages.report(error)
            status = HTTPStatus.SERVICE_UNAVAILABLE
        else:
            log.exception("A page of the dashboard failed.")
            status = HTTPStatus.INTERNAL_SERVER_ERROR
        failure = TurnedAway(status, tr("Something went wrong"), _TRY_AGAIN)
    reader = browser.anonymous_reader(request)
    return await rendering.respond("failure.html", {"failure": failure}, reader, failure.status)
