"""/export and /forget."""

import asyncio
import base64
import io
import zipfile

from adapters.messages import Command
from agent_core.deletion.stores.base import Match
from common.i18n import compose, tr
from gateway.access.errors import Refusal
from gateway.commands.context import CommandContext
from gateway.commands.layout import paragraphs, section
from gateway.conversation.batch.dependencies import CommandReply
from gateway.queues.buttons import CANCEL, ButtonSet, Choice
from gateway.queues.items import MAX_FILE_BYTES, File
from gateway.services import privacy_wording as wording
from gateway.services.privacy import EXPORT_NAME, Forgetting

_MATCHES_SHOWN = 8  # of each kind

_ERASE = Choice(tr("Erase everything"), Command("forget", "all yes"), "danger")
_FORGET = Choice(tr("Forget these"), Command("forget", "yes"), "danger")
_KEEP = Choice(tr("Keep them"), Command("forget", "no"))


async def export(context: CommandContext) -> CommandReply:
    """Send somebody all their data as a file, zipped if it would be too big."""
    content = await context.services.privacy.export(context.actor)
    name = f"{EXPORT_NAME}.json"
    media_type = "application/json"
    if len(content) > MAX_FILE_BYTES:
        content = await asyncio.to_thread(_zip, name, content)
        name = f"{EXPORT_NAME}.zip"
        media_type = "application/zip"
    if len(content) > MAX_FILE_BYTES:
        raise Refusal(
            tr(
                "That is too large to send in a chat. Ask whoever runs me to use `rapport people "
                "export`."
            )
        )
    file = File(name, media_type, base64.b64encode(content).decode())
    return CommandReply(tr("Here is all that I hold on you."), private=True, files=(file,))


def _zip(name: str, content: bytes) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return buffer.getvalue()


async def forget(context: CommandContext) -> str | CommandReply:
    """Show what would be removed, for some words or for "all", and remove it on a yes."""
    privacy = context.services.privacy
    actor = context.actor
    typed = context.arguments.lower()
    if not typed:
        raise Refusal(tr("Send `/forget` with a few words to look for, or `/forget all`."))
    if typed == "all":
        offer_id = await privacy.begin_offer(actor)
        warning = paragraphs(
            wording.warn_of_erasure(actor.person),
            wording.BEYOND_REACH,
            tr("To go ahead, send `/forget all yes`."),
        )
        return CommandReply(
            warning, private=True, buttons=ButtonSet((_ERASE, CANCEL), subject=offer_id)
        )
    if typed == "all yes":
        await privacy.erase(actor, command_id=context.entry_id, offer_id=context.subject)
        done = wording.confirm_erasure(has_honcho=privacy.honcho is not None)
        return paragraphs(done, wording.BEYOND_REACH)
    if typed == "no" and context.subject:  # when it is typed, it is a word to look for
        await privacy.cancel_forgetting(actor, context.subject)
        return tr("I've removed nothing.")

    looked_for = await privacy.words_to_confirm(actor)
    if typed == "yes" or (looked_for and typed == f"{looked_for.lower()} yes"):
        return _confirm_forgetting(await privacy.forget(actor, context.subject))
    findings = await privacy.find(actor, context.arguments)
    unreachable = wording.HONCHO_NOT_SEARCHED if findings.honcho_is_unreachable else ""
    text = paragraphs(_list_matches(findings.matches), unreachable)
    buttons = ButtonSet((_FORGET, _KEEP), subject=findings.offer_id) if findings.matches else None
    return CommandReply(text, private=True, buttons=buttons)


def _confirm_forgetting(outcome: Forgetting) -> str:
    if outcome.in_unreadable_notes:
        done = wording.NOTES_NOT_REACHED
    else:
        done = tr("That's forgotten. /me shows what I still know.")
    unreachable = tr(
        "Honcho, my memory service, can't be reached. Its copy of the messages will be erased when "
        "it is back. To erase what it has concluded, send the same /forget again later."
    )
    return paragraphs(done, unreachable if outcome.in_honcho else "")


def _list_matches(matches: list[Match]) -> str:
    if not matches:
        return wording.NOTHING_FOUND
    parts = [
        section(compose("{title} ({count})", title=kind.title, count=kind.total), kind.excerpts)
        for kind in wording.sort_matches(matches, shown=_MATCHES_SHOWN)
    ]
    how = tr("To remove all these, send `/forget yes` within ten minutes.")
    return paragraphs(*parts, wording.describe_withheld(matches), how)
