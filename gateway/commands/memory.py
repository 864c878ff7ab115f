"""/me, /export and /forget: a person's hold on what the bot knows of them."""

import asyncio
import base64
import io
import zipfile
from itertools import product

from agent_core import tokens
from agent_core.archive import choices, people, representations
from agent_core.archive.database import Tx
from agent_core.memory import forgetting, portrait
from agent_core.memory.notes import FILES
from agent_core.search.words import split
from common.files import UnreadableFile
from gateway.access import erasing
from gateway.commands.context import Context, Refusal, Reply, paragraphs, section
from gateway.queues.items import MAX_FILE_BYTES, File
from gateway.queues.shared import SCRUB_LATER, SCRUB_SOON

CONFIRM_SECONDS = 600
_SHOWN, _SHOWN_TOKENS, _MAX_WORDS = 8, 50, 300
BEYOND_REACH = (
    "I cannot erase: the messages on the chat platform itself, what other people repeated, my "
    "notes for them, what I told them in other words than yours, skills of yours that an admin "
    "accepted for everybody, the operator's backups and logs (ids, never words), and what the "
    "model's provider retains. I keep your account id, whether it is allowed in, when its sessions "
    "were, and today's cost."
)


async def _derived(context: Context) -> list[str]:
    honcho, person = context.bot.honcho, context.caller.person
    return await honcho.everything(person) if honcho else []


async def me(context: Context) -> str:
    bot, person, derived = context.bot, context.caller.person, await _derived(context)

    def read(tx: Tx) -> str:
        written, notes = representations.readable(tx, person), bot.notes.read(person)
        readable, scope = person.message_filter()
        count = tx.value(f"SELECT COUNT(*) FROM messages WHERE {readable}", *scope)
        zone = people.zone_of(tx, person.account)
        voice = choices.get(tx, person.place, choices.PERSONALITY)
        settings = [f"Accounts: {', '.join(f'`{each}`' for each in person.accounts)}"]
        settings += [f"Time zone: {zone}"] if zone else []
        settings += [f"Personality: {voice}"] if voice else []
        here = portrait.in_groups(tx, [context.caller.audience])
        others = len(portrait.groups(tx, person)) - len(here)
        elsewhere = f"Groups with their own picture of you: {others}. Send /me in one to see it."
        learned = paragraphs(
            section("Who you are, as I see it", [each.text for each in written if each.account]),
            section("How I've adapted to you", [e.text for e in written if not e.account]),
            section("My notes", [*notes["user"], *notes["memory"]]),
            section("What Honcho has concluded", derived[:30]),
            section("In the group where you asked, and used only there", [e.text for e in here]),
            elsewhere if others else "",
        )
        return paragraphs(
            learned or "I haven't formed a picture of you yet. I do that when a session ends.",
            section("On record", [*settings, f"Messages: {count:,}"]),
            "Tell me if something is wrong. /export sends you all of it, and /forget erases.",
        )

    return await bot.archive.read(read)


async def export(context: Context) -> Reply:
    bot, person = context.bot, context.caller.person
    derived, here = await _derived(context), [context.caller.audience]
    whole = await bot.archive.read(portrait.export, bot.home.path, person, derived, here)
    name, media_type = "rapport-export.json", "application/json"
    if len(whole) > MAX_FILE_BYTES:
        whole = await asyncio.to_thread(_zip, name, whole)
        name, media_type = "rapport-export.zip", "application/zip"
    if len(whole) > MAX_FILE_BYTES:
        raise Refusal("That is too much for a chat. The operator has `rapport people export`.")
    sent = File(name, media_type, base64.b64encode(whole).decode())
    return Reply("Here is all that I hold on you.", personal=True, files=(sent,))


def _zip(name: str, content: bytes) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return buffer.getvalue()


async def forget(context: Context) -> str:
    bot, words = context.bot, " ".join(context.arguments.split())
    account, lowered = context.caller.person.account, words.lower()
    if lowered == "all":
        await bot.shared.forget(f"forget:{account}")  # a bare yes must not confirm something else
        linked = " on all your linked accounts" if context.caller.person.linked else ""
        return paragraphs(
            f"This erases your messages, in groups too, and my notes, summaries, skills and "
            f"reminders for you{linked}. It cannot be undone.",
            BEYOND_REACH,
            "To go ahead, send `/forget all yes`.",
        )
    if lowered == "all yes":
        await erasing.erase_person(bot.archive, bot.shared, bot.home, account, context.visit.batch)
        honcho = " Honcho's copy follows as soon as it can be reached." if bot.honcho else ""
        return paragraphs(f"I've erased you from my memory.{honcho}", BEYOND_REACH)
    shown = await bot.shared.recall(f"forget:{account}")
    if shown and lowered in ("yes", f"{shown.lower()} yes"):
        return await _remove(context, shown)
    if lowered == "yes":
        raise Refusal("There is nothing to confirm. Start with `/forget WORDS`.")
    if len(words) > _MAX_WORDS or not any(split(words)):
        raise Refusal("Send `/forget` with a few words to look for, or `/forget all`.")
    return await _show(context, words)


async def _show(context: Context, words: str) -> str:
    bot, person = context.bot, context.caller.person
    found = await bot.archive.read(forgetting.find, bot.home.path, person, words)
    if not any(found):
        await bot.shared.forget(f"forget:{person.account}")
        await bot.shared.chores.poke("scrub", SCRUB_LATER)  # asking has put them in Redis's log
        return "Nothing that I remember of you has all those words."
    await bot.shared.remember(f"forget:{person.account}", words, CONFIRM_SECONDS)

    def some(title: str, texts: list[str]) -> str:
        shown = [tokens.clip(text, _SHOWN_TOKENS) for text in texts[-_SHOWN:]]
        return section(f"{title} ({len(texts)})", shown)

    in_groups = f"Groups where my answers or notes on you have it: {found.groups}."
    return paragraphs(
        some("Messages, each with the rest of its exchange", [m.text for m in found.messages]),
        some("Notes", found.notes),
        some("Skills", found.skills),
        some("Reminders", found.reminders),
        some("Summaries, to be written again without it", found.summaries),
        in_groups if found.groups else "",
        "To remove all these, send `/forget yes` within ten minutes.",
    )


async def _remove(context: Context, words: str) -> str:
    bot, person = context.bot, context.caller.person
    stale = await context.write(lambda tx: forgetting.forget(tx, bot.home.path, person, words))
    await bot.shared.removed(stale, SCRUB_SOON)
    await bot.shared.forget(f"forget:{person.account}")  # last, so that a crash repeats it all
    try:
        for place, target in product(person.places, FILES):
            await asyncio.to_thread(bot.notes.load, place, target)
    except UnreadableFile:  # the log names it
        return "That's forgotten, except in a notes file that I cannot read. Ask the operator."
    return "That's forgotten. /me shows what I still know."
