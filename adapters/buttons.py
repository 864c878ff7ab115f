"""Buttons under a reply, and what passes between an adapter and the gateway when one is pressed."""

from dataclasses import dataclass

from adapters.messages import Sender

MAX_BUTTONS = 25  # under one message, on Discord and in one of Slack's blocks
MAX_LABEL = 36  # characters, which fit Slack's 75 even if each counts as two


@dataclass(frozen=True, slots=True)
class Press:
    """Somebody has pressed a button.

    Attributes:
        button: Its `Button.id`.
        reply_token: Is set only if the button is on an ephemeral message. The answer is then
            ephemeral too, and has this as its `Target.reply_token`.
    """

    button: str
    sender: Sender
    reply_token: str = ""


@dataclass(frozen=True, slots=True)
class PressOutcome:
    """What the adapter is to do about a press.

    Attributes:
        remark: Plain text to show to the presser alone, if any.
        remove_buttons: The message's buttons are used up, and should be taken off it.
    """

    remark: str = ""
    remove_buttons: bool = False
