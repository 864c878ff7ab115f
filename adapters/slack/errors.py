"""Turns Slack's failures into `adapters.errors`, each with its fix where there is one."""

import contextlib
from collections.abc import Iterator
from http import HTTPStatus

import aiohttp
from slack_sdk.errors import SlackApiError, SlackRequestError
from slack_sdk.web.async_slack_response import AsyncSlackResponse

from adapters.errors import Misconfigured, PlatformError, Refused, TryAgain, is_temporary_status
from adapters.slack.scopes import USEFUL_SCOPES, missing_scopes_message
from common.backoff import REPLY_BACKOFF
from common.connector import name_failure
from common.i18n import compose, tr

_APP_TOKEN_FIX = tr(
    "Under Basic Information > App-Level Tokens, make one (xapp-) with the scope connections:write"
)
NO_APP_TOKEN = tr("Slack also needs SLACK_APP_TOKEN. {fix}", fix=_APP_TOKEN_FIX)
BAD_APP_TOKEN = tr("Slack rejects SLACK_APP_TOKEN. {fix}", fix=_APP_TOKEN_FIX)
BAD_BOT_TOKEN = tr(
    "Slack rejects SLACK_BOT_TOKEN. Copy the Bot User OAuth Token (xoxb-) from the app's "
    "OAuth & Permissions page, after installing the app to the workspace"
)

_RATE_LIMIT_CODES = {"ratelimited", "rate_limited"}
_BAD_TOKEN_CODES = {
    "account_inactive",
    "invalid_auth",
    "not_allowed_token_type",
    "not_authed",
    "token_expired",
    "token_revoked",
}
_TEMPORARY_CODES = {
    "external_channel_migrating",
    "fatal_error",
    "internal_error",
    "message_limit_exceeded",
    "org_login_required",
    "request_timeout",
    "service_unavailable",
    "team_added_to_org",
    "update_failed",
}
_FIXES_BY_CODE = {
    "not_in_channel": tr("Invite the bot to the channel"),
    "channel_not_found": tr("The channel is gone, or the bot was removed from it"),
    "is_archived": tr("The channel is archived"),
    "messages_tab_disabled": tr("Turn on the Messages Tab under App Home in the app's settings"),
    "restricted_action": tr("The workspace's settings do not let the bot post there"),
}


class Rejected(Refused):
    """Slack refused a request with an error code, such as `not_in_channel`."""

    def __init__(self, code: str, fix: str | None = None) -> None:
        fix = fix or _FIXES_BY_CODE.get(code)
        if fix:
            super().__init__(tr("Slack answered {code}. {fix}", code=code, fix=fix))
        else:
            super().__init__(tr("Slack answered {code}", code=code))
        self.code = code


class Throttled(TryAgain):
    """A rate limit was reached, and Slack takes no such request for `seconds`."""

    def __init__(self, seconds: float) -> None:
        super().__init__(tr("Slack asked the bot to slow down"), after=seconds)
        self.seconds = seconds


@contextlib.contextmanager
def translate_errors(*, uses_app_token: bool = False) -> Iterator[None]:
    """Raise the library's errors as ours. None is chained, as they quote requests and answers."""
    try:
        yield
    except SlackApiError as error:
        raise _translate(error.response, uses_app_token=uses_app_token) from None
    except (SlackRequestError, aiohttp.ClientError, OSError) as error:
        cause = name_failure(error)
        raise TryAgain(tr("Slack cannot be reached ({cause})", cause=cause)) from None


def _translate(response: object, *, uses_app_token: bool) -> PlatformError:
    if not isinstance(response, AsyncSlackResponse):
        return TryAgain(tr("Slack's answer could not be read"))
    answer = response.data if isinstance(response.data, dict) else {}
    code = answer.get("error", "")
    if response.status_code == HTTPStatus.TOO_MANY_REQUESTS or code in _RATE_LIMIT_CODES:
        return Throttled(_retry_after(response))
    if not code or code in _TEMPORARY_CODES or is_temporary_status(response.status_code):
        return TryAgain(tr("Slack answered {code}", code=code or response.status_code))
    if code in _BAD_TOKEN_CODES or (code == "missing_scope" and uses_app_token):
        cause = BAD_APP_TOKEN if uses_app_token else BAD_BOT_TOKEN
        return Misconfigured(compose("{cause} ({code})", cause=cause, code=code))
    if code == "missing_scope":
        scope = answer.get("needed", tr("a scope"))
        fix = missing_scopes_message([scope])
        return Rejected(code, fix) if scope in USEFUL_SCOPES else Misconfigured(fix)
    return Rejected(code)


def _retry_after(response: AsyncSlackResponse) -> float:
    stated = str(response.headers.get("Retry-After", ""))
    return max(1, int(stated)) if stated.isdecimal() else REPLY_BACKOFF.longest
