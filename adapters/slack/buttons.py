"""Slack's buttons, and the answer to a press of one."""

import logging
from collections.abc import Sequence

from adapters.buttons import Press, PressOutcome
from adapters.errors import PlatformError
from adapters.messages import Button, Sender
from adapters.slack import formatting, slash
from adapters.slack.api import WebApi
from adapters.slack.errors import Rejected, translate_errors
from adapters.slack.payloads import Json

log = logging.getLogger(__name__)

ACTION_PREFIX = "button:"
NOTIFICATION_LENGTH = 750  # characters, which fit in the 4,000 that an edit takes, even escaped


def actions_block(buttons: Sequence[Button]) -> Json:
    """Return the block that holds some buttons."""
    return {"type": "actions", "elements": [_element(one) for one in buttons]}


def message_body(markdown: str, buttons: Sequence[Button]) -> Json:
    """Return the arguments that give a message its words and its buttons."""
    if not buttons:
        return {"markdown_text": markdown}
    # `markdown_text` cannot go with blocks. A phone's notification shows only `text`.
    return {
        "blocks": [{"type": "markdown", "text": markdown}, actions_block(buttons)],
        "text": formatting.plain(markdown[:NOTIFICATION_LENGTH]),
    }


def read_press(payload: Json, sender: Sender) -> Press:
    """Return the press in a `block_actions` payload."""
    button_id = str(payload["actions"][0]["action_id"]).removeprefix(ACTION_PREFIX)
    is_ephemeral = payload["container"].get("is_ephemeral")
    return Press(button_id, sender, reply_token=slash.new_reply_token() if is_ephemeral else "")


async def follow_up(api: WebApi, payload: Json, outcome: PressOutcome) -> None:
    """Show any remark to the presser alone, and remove used buttons."""
    channel_id = payload["container"]["channel_id"]
    message = payload.get("message", {})  # an ephemeral one is left out
    try:
        if outcome.remark:
            await api.call(
                "chat.postEphemeral",
                channel=channel_id,
                thread_ts=message.get("thread_ts") or payload["container"].get("thread_ts"),
                user=payload["user"]["id"],
                text=outcome.remark,
            )
        if outcome.remove_buttons and message:
            kept = [block for block in message["blocks"] if block["type"] != "actions"]
            await api.call(
                "chat.update",
                channel=channel_id,
                ts=message["ts"],
                text=message["text"],
                blocks=kept,
            )
        elif outcome.remove_buttons and "response_url" in payload:
            await _delete_ephemeral(api, payload["response_url"])
    except PlatformError as error:
        log.info("A press was not acknowledged in full: %s", error)


async def _delete_ephemeral(api: WebApi, response_url: str) -> None:
    """Delete the whole message. Slack does not hand back its words, so an edit would lose them."""
    with translate_errors():
        async with api.session.post(response_url, json={"delete_original": True}) as response:
            if not response.ok:
                raise Rejected(str(response.status))


def _element(button: Button) -> Json:
    element: Json = {
        "type": "button",
        "action_id": ACTION_PREFIX + button.id,
        "text": {"type": "plain_text", "text": button.label},
    }
    if button.style != "plain":
        element["style"] = button.style
    return element
