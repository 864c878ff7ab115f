"""Discord's buttons, and the answer to a press of one."""

import logging
from collections.abc import Mapping, Sequence
from typing import cast

import discord

from adapters.buttons import Press, PressOutcome
from adapters.discord.rest import translate_errors
from adapters.discord.slash import ReplyToken
from adapters.errors import PlatformError
from adapters.messages import Button, ButtonStyle, Sender

log = logging.getLogger(__name__)

_STYLES: dict[ButtonStyle, discord.ButtonStyle] = {
    "plain": discord.ButtonStyle.secondary,
    "primary": discord.ButtonStyle.primary,
    "danger": discord.ButtonStyle.danger,
}


def view_of(buttons: Sequence[Button]) -> discord.ui.View | None:
    """Return buttons as a message's components. An edit with None removes the old ones."""
    if not buttons:
        return None
    view = discord.ui.View(timeout=None)
    for one in buttons:
        view.add_item(
            discord.ui.Button(label=one.label, custom_id=one.id, style=_STYLES[one.style])
        )
    view.stop()  # or the library would keep it, to hand it the presses itself
    return view


def read_press(interaction: discord.Interaction, sender: Sender) -> Press:
    """Return the press in an interaction. An ephemeral question is replaced by its answer."""
    component = cast(Mapping[str, object], interaction.data or {})
    button_id = str(component.get("custom_id", ""))
    if interaction.message and interaction.message.flags.ephemeral:
        token = ReplyToken(str(interaction.channel_id), interaction.token)
        return Press(button_id, sender, reply_token=str(token))
    return Press(button_id, sender)


async def follow_up(interaction: discord.Interaction, outcome: PressOutcome) -> None:
    """Show any remark to the presser alone, and remove used buttons."""
    try:
        async with translate_errors():
            if outcome.remove_buttons:
                await interaction.edit_original_response(view=None)
            if outcome.remark:
                await interaction.followup.send(outcome.remark, ephemeral=True)
    except PlatformError as error:
        log.info("A press was not acknowledged in full: %s", error)
