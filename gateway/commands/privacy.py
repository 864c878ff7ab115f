"""/me, /export and /forget."""

import asyncio
import base64
import io
import zipfile

from agent_core import tokens
from agent_core.deletion.stores.base import Match, MatchKind
from common.i18n import compose, tr
from gateway.access.errors import Refusal
from gateway.commands.context import CommandContext
from gateway.commands.layout import paragraphs, section
from gateway.conversation.batch.dependencies import CommandReply
from gateway.queues.items import MAX_FILE_BYTES, File
from gateway.services.privacy import Portrait

_CONCLUSIONS_SHOWN = 30
_MATCHES_SHOWN = 8  # of each kind
_MATCH_TOKENS = 50
_EXPORT_NAME = "rapport-export"

_MATCH_TITLES: dict[MatchKind, str] = {
    "message": tr("Messages, each with the rest of its exchange"),
    "note": tr("Notes"),
    "old_note": tr("Earlier notes, kept in their history"),
    "skill": tr("Skills"),
    "reminder": tr("Reminders"),
    "summary": tr("Summaries, to be written again without it"),
    "setting": tr("Settings"),
}
BEYOND_REACH = tr(
    "I cannot erase: the messages on the chat platform itself, what other people repeated, my "
    "notes for them, what I told them in other words than yours, skills of yours that an admin "
    "accepted for everybody, the operator's backups and logs (ids, never words), and what the "
    "model's provider retains. I keep your account id, whether it is allowed in, when its sessions "
    "were, and today's cost."
)


async def me(context: CommandContext) -> str:
    """Show what the bot knows of somebody."""
    portrait = await context.services.privacy.portrait(context.actor)
    nothing_yet = tr("I haven't formed a picture of you yet. I do that when a session ends.")
    return paragraphs(
        _learned(portrait) or nothing_yet,
        section(tr("On record"), _on_record(portrait)),
        tr("Tell me if something is wrong. /export sends you all of it, and /forget erases."),
    )


def _learned(portrait: Portrait) -> str:
    elsewhere = tr(
        "Groups with their own picture of you: {count}. Send /me in one to see it.",
        count=portrait.other_groups,
    )
    return paragraphs(
        section(tr("Who you are, as I see it"), portrait.who_they_are),
        section(tr("How I've adapted to you"), portrait.how_the_bot_adapts),
        section(tr("My notes"), portrait.notes),
        section(tr("What Honcho has concluded"), portrait.honcho_conclusions[:_CONCLUSIONS_SHOWN]),
        section(tr("In the group where you asked, and used only there"), portrait.in_this_group),
        elsewhere if portrait.other_groups else "",
    )


def _on_record(portrait: Portrait) -> list[str]:
    accounts = ", ".join(f"`{account}`" for account in portrait.accounts)
    lines: list[str] = [tr("Accounts: {accounts}", accounts=accounts)]
    if portrait.time_zone:
        lines.append(tr("Time zone: {zone}", zone=portrait.time_zone))
    if portrait.personality:
        lines.append(tr("Personality: {name}", name=portrait.personality))
    lines.append(tr("Messages: {count:,}", count=portrait.message_count))
    return lines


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
        raise Refusal(tr("That is too much for a chat. The operator has `rapport people export`."))
    file = File(name, media_type, base64.b64encode(content).decode())
    return CommandReply(tr("Here is all that I hold on you."), private=True, files=(file,))


def _zip(name: str, content: bytes) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return buffer.getvalue()


async def forget(context: CommandContext) -> str:
    """Show what would be removed, for some words or for "all", and remove it on a yes."""
    privacy = context.services.privacy
    actor = context.actor
    typed = context.arguments.lower()
    if typed == "all":
        await privacy.cancel_forgetting(actor)  # a bare yes must not now confirm something else
        return _warn_of_erasure(has_links=bool(actor.person.linked))
    if typed == "all yes":
        await privacy.erase(actor, command_id=context.entry_id)
        return _confirm_erasure(has_honcho=privacy.honcho is not None)

    looked_for = await privacy.words_to_confirm(actor)
    if typed == "yes" or (looked_for and typed == f"{looked_for.lower()} yes"):
        if await privacy.forget(actor):
            return tr("That's forgotten. /me shows what I still know.")
        return tr("That's forgotten, except in a notes file that I cannot read. Ask the operator.")
    return _list_matches(await privacy.find(actor, context.arguments))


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
            tr("Groups where my answers, notes or skills have it: {count}.", count=len(groups))
        )
    return paragraphs(*parts, tr("To remove all these, send `/forget yes` within ten minutes."))
