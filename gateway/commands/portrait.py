"""/me."""

import re

from agent_core.audience import Place
from common.i18n import compose, tr, tr_plural
from common.names import quote_name
from gateway.access.errors import Refusal
from gateway.commands.context import CommandContext
from gateway.commands.layout import paragraphs, section
from gateway.services.portraits import Portrait

_CONCLUSIONS_SHOWN = 30  # for each place
_ARROW = re.compile(r"[-=\u2013\u2014]+>|→")

_ONLY_YOU = tr("only in our direct chat")
_HOW_TO_CHANGE = tr(
    "Tell me if something is wrong, or send `/me correct OLD -> NEW`. `/forget WORDS` erases "
    "anything here, and /export sends you all of it."
)


async def me(context: CommandContext) -> str:
    """Show what the bot knows of somebody and where it is used, or correct it."""
    if context.subcommand in ("correct", "remove"):
        return await _correct(context)
    if context.subcommand:
        raise Refusal(tr("Use `/me`, `/me correct OLD -> NEW` or `/me remove WORDS`."))

    portrait = await context.services.portraits.portrait(context.actor)
    nothing_yet = tr(
        "I haven't formed a picture of you yet. I do that after a conversation, when its session "
        "ends."
    )
    everywhere = tr("in every chat, public ones too")
    return paragraphs(
        section(_heading(tr("Your profile"), everywhere), portrait.profile.splitlines()),
        _learned(portrait, context.actor.place) or nothing_yet,
        section(tr("On record, and shown only to you"), _on_record(portrait)),
        _HOW_TO_CHANGE,
    )


async def _correct(context: CommandContext) -> str:
    wrong, *right = [side.strip(" \"'`“”") for side in _ARROW.split(context.rest, maxsplit=1)]
    if not wrong or (context.subcommand == "correct" and not right):
        raise Refusal(tr("Send `/me correct OLD -> NEW`, such as `/me correct nurse -> teacher`."))
    outcome = await context.services.portraits.correct(context.actor, wrong, "".join(right))
    in_profile = tr("I've changed your profile, which I read in every chat. /profile shows it.")
    if outcome.changed_profile and not outcome.found:
        reply = ""
    elif not outcome.found:
        reply = tr("Nothing that I have learned of you has those exact words. /me shows it all.")
    elif right:
        reply = tr(
            "Corrected. In chats that may not use what you say here, I only removed the wrong "
            "sentence."
        )
    else:
        reply = tr("Removed. To erase the messages that I learned it from, use /forget.")
    unreachable = tr(
        "Honcho, my memory service, can't be reached. Send that again later to correct what it has "
        "concluded too."
    )
    return paragraphs(
        reply,
        in_profile if outcome.changed_profile else "",
        unreachable if outcome.honcho_is_unreachable else "",
    )


def _learned(portrait: Portrait, here: Place) -> str:
    parts = [
        section(_heading(tr("Who you are, as I see it"), _ONLY_YOU), portrait.who_they_are),
        section(_heading(tr("How I've adapted to you"), _ONLY_YOU), portrait.how_the_bot_adapts),
        section(_heading(tr("My notes"), _ONLY_YOU), portrait.notes),
    ]
    for shared in portrait.in_communities:
        readers = _readers_of(shared.community, portrait, here)
        parts.append(section(_heading(tr("You in the community"), readers), shared.texts))
    for picture in portrait.in_groups:
        readers = _readers_of(picture.place, portrait, here)
        parts.append(section(_heading(tr("You in a group"), readers), [picture.text]))
    if portrait.other_groups:
        parts.append(
            tr(
                "Groups where I keep a separate picture of you: {count}. Send /me in a group to "
                "see it.",
                count=portrait.other_groups,
            )
        )
    return paragraphs(*parts, *_honcho_conclusions(portrait, here))


def _honcho_conclusions(portrait: Portrait, here: Place) -> list[str]:
    honcho = portrait.honcho
    if honcho.is_unreachable:
        return [tr("(Honcho could not be reached, so its conclusions are missing here.)")]
    parts = []
    for place, texts in honcho.texts_by_place().items():
        lines = texts[:_CONCLUSIONS_SHOWN]
        if more := len(texts) - len(lines):
            lines.append(tr("… and {count} more, which /export has", count=more))
        readers = _readers_of(place, portrait, here)
        parts.append(section(_heading(tr("What Honcho has concluded"), readers), lines))
    if withheld := {conclusion.place for conclusion in honcho.withheld}:
        parts.append(
            tr_plural(
                "Honcho also knows you in {count} group that I can't show from here.",
                "Honcho also knows you in {count} groups that I can't show from here.",
                len(withheld),
            )
        )
    return parts


def _heading(title: str, readers: str) -> str:
    return tr("{title} (used {readers})", title=title, readers=readers)


def _readers_of(place: Place, portrait: Portrait, here: Place) -> str:
    if place.is_direct:
        return _ONLY_YOU
    if place.is_community:
        name = quote_name(place.community_name)
        return tr("wherever you speak in {community}, and in our direct chat", community=name)
    if place == here:
        return tr("only in the group where you asked")
    if title := portrait.titles.get(place):
        return tr("only in {chat}", chat=quote_name(title))
    return tr("only in one of your groups")


def _on_record(portrait: Portrait) -> list[str]:
    accounts = ", ".join(f"`{account}`" for account in portrait.accounts)
    lines: list[str] = [tr("Accounts: {accounts}", accounts=accounts)]
    if portrait.time_zone:
        where = tr("a group knows it only if you gave it there, or in your profile")
        zone = tr("Time zone: {zone}", zone=portrait.time_zone)
        lines.append(compose("{zone} ({where})", zone=zone, where=where))
    if portrait.personality:
        lines.append(tr("Personality: {name}", name=portrait.personality))
    lines.append(tr("Messages: {count:,}", count=portrait.message_count))
    return lines
