"""Writes the Home tab of the app, of which each person sees only their own."""

import logging

from adapters.markdown.parser import Layout, parse
from adapters.markdown.spans import BOLD, ITALIC, STRIKE, Span
from adapters.messages import Sender
from adapters.slack.api import BotIdentity, WebApi
from adapters.slack.errors import Rejected
from adapters.slack.payloads import Json
from common.i18n import Reader, render, tr

log = logging.getLogger(__name__)

TURNED_OFF = "not_enabled"  # Slack's error when the app has no Home tab


async def publish(api: WebApi, person: Sender, markdown: str) -> None:
    """Replace all that somebody's tab shows."""
    try:
        await _publish(api, person.id, markdown)
    except Rejected as error:
        if error.code == TURNED_OFF:
            raise
        # The old page must go all the same, since it may show what has been erased.
        log.warning("A Home tab gets a notice in place of its page: %s", error)
        notice = tr("I can't show this here. Send me `{command}` in Messages.", command="!me")
        await _publish(api, person.id, render(notice, Reader(person.language)))


async def is_turned_off(api: WebApi, bot: BotIdentity) -> bool:
    """Return whether Slack says so. A bot cannot read its manifest, so this tries its own tab."""
    try:
        await _publish(api, bot.user_id, bot.name)
    except Rejected as error:
        return error.code == TURNED_OFF
    return False


async def _publish(api: WebApi, user_id: str, markdown: str) -> None:
    # Slack's Markdown block is for messages only. In rich text, nothing needs escaping.
    elements = [_element(span) for span in parse(markdown, Layout())]
    block = {"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": elements}]}
    await api.call("views.publish", user_id=user_id, view={"type": "home", "blocks": [block]})


def _element(span: Span) -> Json:
    style = {
        "bold": BOLD in span.styles,
        "italic": ITALIC in span.styles,
        "strike": STRIKE in span.styles,
        "code": span.is_code,
    }
    return {"type": "text", "text": span.text, "style": style}
