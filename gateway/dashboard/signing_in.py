"""Signs a browser in and out, and says who is behind a request."""

from http import HTTPStatus

from aiohttp import web

from common.i18n import tr
from gateway.access.actor import Role
from gateway.dashboard import browser, guards, rendering
from gateway.dashboard.browser import BACKEND
from gateway.dashboard.guards import TurnedAway
from gateway.dashboard.page import MAX_FORM_BYTES
from gateway.services.sign_in import Visitor

HOW_TO_SIGN_IN = tr(
    "Send `/dashboard` to the bot (on Slack, `!dashboard`), and open the link that it gives you. "
    "If you moderate a group, send it in that group."
)


async def show_button(request: web.Request) -> web.Response:
    """Answer a link with a button. A chat app opens links to preview them, but presses nothing."""
    if not await request.app[BACKEND].state.passes.has_link(request.match_info["token"]):
        raise _used_up()
    return await rendering.respond("sign_in.html", {}, browser.anonymous_reader(request))


async def sign_in(request: web.Request) -> web.Response:
    """Swap a link for a cookie."""
    passes = request.app[BACKEND].state.passes
    token = await passes.redeem(request.match_info["token"])
    if token is None:
        raise _used_up()
    await passes.revoke(browser.token_of(request))
    response = see_other("/")
    browser.keep_token(request, response, token)
    return response


async def sign_out(request: web.Request) -> web.Response:
    token = browser.token_of(request)
    if await request.app[BACKEND].state.passes.of_browser(token):
        form = await browser.read_form(request, MAX_FORM_BYTES)
        guards.check_form_key(form.fields.get("key", ""), token)
        await request.app[BACKEND].state.passes.revoke(token)
    response = see_other("/")
    browser.keep_token(request, response, "")
    return response


async def require_visitor(request: web.Request, role: Role) -> Visitor:
    """Return who is signed in, or raise TurnedAway unless they have at least this role now."""
    backend = request.app[BACKEND]
    holder = await backend.state.passes.of_browser(browser.token_of(request))
    if holder is None:
        raise TurnedAway(HTTPStatus.UNAUTHORIZED, tr("You are not signed in"), HOW_TO_SIGN_IN)
    visitor = await backend.services.sign_in.visitor_of(holder)
    if visitor.actor.role < role:
        raise TurnedAway(HTTPStatus.FORBIDDEN, tr("You can't open this"), _why_not(visitor, role))
    return visitor


def see_other(path: str) -> web.Response:
    """Send the browser on, so that reloading the page repeats nothing."""
    return web.Response(status=HTTPStatus.SEE_OTHER, headers={"Location": path})


def _why_not(visitor: Visitor, role: Role) -> str:
    if visitor.has_lost_chat:
        return tr("I can't confirm that you are still in the group where you signed in.")
    if visitor.actor.role < Role.MEMBER:
        return tr("You don't have access to this bot.")
    if role == Role.ADMIN:
        return tr("Only an admin can do that.")
    return tr("It is for moderators. If you are one, send `/dashboard` in your group.")


def _used_up() -> TurnedAway:
    return TurnedAway(HTTPStatus.GONE, tr("This link is used or has expired"), HOW_TO_SIGN_IN)
