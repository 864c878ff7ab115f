"""The checks that every request passes, whatever its route, and the headers of every response."""

import hashlib
import hmac
from http import HTTPStatus

from aiohttp import web
from yarl import URL

from common.i18n import tr
from gateway.config.schema import DashboardSettings

# No script runs, nothing is loaded from elsewhere, and no other site may frame a page.
_CONTENT_POLICY = (
    "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; "
    "frame-ancestors 'none'; base-uri 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _CONTENT_POLICY,
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # with `no-referrer`, a form would send no Origin
    "X-Content-Type-Options": "nosniff",
    "X-Robots-Tag": "noindex",
}
_LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
_FORGED = tr("That form did not come from this dashboard. Reload the page, and try again.")


class TurnedAway(Exception):
    """A request gets a page that says only why it was not answered."""

    def __init__(self, status: HTTPStatus, title: str, advice: str) -> None:
        super().__init__(title)
        self.status = status
        self.title = title
        self.advice = advice


def check_host(request: web.Request, settings: DashboardSettings) -> None:
    """Refuse a name that is not ours. Another site could point its own name at this port."""
    if _parse(f"//{request.headers.get('Host', '')}").raw_host not in _own_hosts(settings):
        raise TurnedAway(
            HTTPStatus.MISDIRECTED_REQUEST,
            tr("This is not the dashboard's address"),
            tr("To use this address, the operator sets it as `dashboard.url` in config.yaml."),
        )


def check_origin(request: web.Request, settings: DashboardSettings) -> None:
    """Refuse a form that a page of another site has posted."""
    origin = request.headers.get("Origin")
    is_ours = origin in (None, settings.address, f"http://{request.host}")
    site = request.headers.get("Sec-Fetch-Site", "same-origin")
    if request.method == "POST" and not (is_ours and site == "same-origin"):
        raise _forged()


def form_key_of(browser_token: str) -> str:
    """Return the value that each form must carry. Only a page of this browser's has it."""
    return hmac.new(browser_token.encode(), b"form", hashlib.sha256).hexdigest()


def check_form_key(posted: str, browser_token: str) -> None:
    """Refuse a form without its key, for browsers that do not say where a form came from."""
    expected = form_key_of(browser_token)
    if not hmac.compare_digest(posted.encode(errors="replace"), expected.encode()):
        raise _forged()


async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)
    response.headers["Server"] = "Rapport"
    is_static = request.path.startswith("/static/")
    response.headers["Cache-Control"] = "no-cache" if is_static else "no-store"


def _own_hosts(settings: DashboardSettings) -> set[str | None]:
    """Any port will do, since a tunnel or a container may show the dashboard on another."""
    return {*_LOOPBACK_NAMES, URL(settings.address).raw_host}


def _parse(address: str) -> URL:
    try:
        return URL(address)
    except ValueError:
        return URL()


def _forged() -> TurnedAway:
    return TurnedAway(HTTPStatus.FORBIDDEN, tr("Nothing was changed"), _FORGED)
