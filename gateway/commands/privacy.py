"""/export and /forget."""

import asyncio
import base64
import io
import zipfile

from adapters.messages import Command
from agent_core import tokens
from agent_core.deletion.stores.base import Match, MatchKind
from common.i18n import compose, tr
from gateway.access.errors import Refusal
from gateway.commands.context import CommandContext
from gateway.commands.layout import paragraphs, section
from gateway.conversation.batch.dependencies import CommandReply
from gateway.queues.buttons import CANCEL, ButtonSet, Choice
from gateway.queues.items import MAX_FILE_BYTES, File
from gateway.services.privacy import Forgetting

_MATCHES_SHOWN = 8  # of each kind
_MATCH_TOKENS = 70
_EXPORT_NAME = "rapport-export"

_ERASE = Choice(tr("Erase everything"), Command("forget", "all yes"), "danger")
_FORGET = Choice(tr("Forget these"), Command("forget", "yes"), "danger")
_KEEP = Choice(tr("Keep them"), Command("forget", "no"))

_MATCH_TITLES: dict[MatchKind, str] = {
    "message": tr("Messages, each with the rest of its exchange"),
    "note": tr("Notes"),
    "old_note": tr("Earlier notes, kept in their history"),
    "skill": tr("Skills"),
    "reminder": tr("Reminders"),
    "vetted_answer": tr("Vetted answers"),
    "question": tr("Questions for the moderators, and your answers as a moderator"),
    "summary": tr("Summaries and pictures of you (only the matching part is removed)"),
    "profile": tr("Your profile"),
    "conclusion": tr("What Honcho has concluded"),
    "setting": tr("Settings"),
}
BEYOND_REACH = tr(
    "I cannot erase: the messages on the chat platform itself, what other people repeated, my "
    "notes for them, what I told them in other words than yours, skills of yours that an admin "
    "accepted for everybody, the operator's backups and logs (ids, never words), and what the "
    "model's provider retains. I keep your account id, whether it is allowed in, when its sessions "
    "were, and today's cost."
)


async def export(context: CommandContext) -> CommandReply:
    """Send somebody all their data as a file, zipped if it would be too big."""
    content = await context.services.privacy.export(context.actor)
    name = f"{_EXPORT_NAME}.json"
    media_type = "application/json"
    if len(content) > MAX_FILE_BYTES:
        content = await asyncio.to_thread(_zip, name, content)
        name = f"{_EXPORT_NAME}.zip"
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
    if typed == "all":
        offer_id = await privacy.begin_offer(actor)
        warning = _warn_of_erasure(has_links=bool(actor.person.linked))
        return CommandReply(
            warning, private=True, buttons=ButtonSet((_ERASE, CANCEL), subject=offer_id)
        )
    if typed == "all yes":
        await privacy.erase(actor, command_id=context.entry_id, offer_id=context.subject)
        return _confirm_erasure(has_honcho=privacy.honcho is not None)
    if typed == "no" and context.subject:  # when it is typed, it is a word to look for
        await privacy.cancel_forgetting(actor, context.subject)
        return tr("I've removed nothing.")

    looked_for = await privacy.words_to_confirm(actor)
    if typed == "yes" or (looked_for and typed == f"{looked_for.lower()} yes"):
        return _confirm_forgetting(await privacy.forget(actor, context.subject))
    findings = await privacy.find(actor, context.arguments)
    unreachable = tr(
        "Honcho, my memory service, can't be reached, so I haven't searched what it has concluded."
    )
    text = paragraphs(
        _list_matches(findings.matches), unreachable if findings.honcho_is_unreachable else ""
    )
    buttons = ButtonSet((_FORGET, _KEEP), subject=findings.offer_id) if findings.matches else None
    return CommandReply(text, private=True, buttons=buttons)


def _confirm_forgetting(outcome: Forgetting) -> str:
    if outcome.in_unreadable_notes:
        done = tr("That's forgotten, except in a notes file that I cannot read. Ask the operator.")
    else:
        done = tr("That's forgotten. /me shows what I still know.")
    unreachable = tr(
        "Honcho, my memory service, can't be reached. Its copy of the messages will be erased when "
        "it is back. To erase what it has concluded, send the same /forget again later."
    )
    return paragraphs(done, unreachable if outcome.in_honcho else "")


def _warn_of_erasure(*, has_links: bool) -> str:
    if has_links:
        warning = tr(
            "This erases your messages, in groups too, and my notes, summaries, skills and "
            "reminders for you on all your linked accounts. It cannot be undone."
        )
    else:
        warning = tr(
            "This erases your messages, in groups too, and my notes, summaries, skills and "
            "reminders for you. It cannot be undone."
        )
    return paragraphs(warning, BEYOND_REACH, tr("To go ahead, send `/forget all yes`."))


def _confirm_erasure(*, has_honcho: bool) -> str:
    if has_honcho:
        done = tr(
            "I've erased you from my memory. Honcho's copy follows as soon as it can be reached."
        )
    else:
        done = tr("I've erased you from my memory.")
    return paragraphs(done, BEYOND_REACH)


def _list_matches(matches: list[Match]) -> str:
    if not matches:
        return tr("Nothing that I remember of you has all those words.")
    parts = []
    for kind, title in _MATCH_TITLES.items():
        texts = [match.text for match in matches if match.kind == kind and match.text]
        shown = [tokens.clip(text, _MATCH_TOKENS) for text in texts[-_MATCHES_SHOWN:]]
        parts.append(section(compose("{title} ({count})", title=title, count=len(texts)), shown))
    if groups := {match.group.place for match in matches if match.group and match.text is None}:
        parts.append(
            tr(
                "Groups where my answers, notes or skills have those words: {count}.",
                count=len(groups),
            )
        )
    return paragraphs(*parts, tr("To remove all these, send `/forget yes` within ten minutes."))
