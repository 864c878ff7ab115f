"""/questions."""

import math
import re
import time
from collections import Counter

from adapters.registry import with_reply_hint
from agent_core import tokens
from agent_core.durations import DAY
from common.i18n import compose, error_text, join, tr, tr_plural
from common.names import quote_name, quote_words
from gateway.access.actor import Role
from gateway.access.errors import Refusal
from gateway.commands.answers import describe_saved
from gateway.commands.context import CommandContext
from gateway.commands.layout import bullets, paragraphs, section
from gateway.conversation.batch.dependencies import CommandReply
from gateway.services.catching_up import NO_ANSWER
from gateway.services.questions import Asking, QuestionGroup
from gateway.services.replies import NeedsOwnWords

PAGE_SIZE = 10
_ASKINGS_SHOWN = 30  # of one group
_LISTED_TOKENS = 85  # of each question on a page
_VOTE_DAYS = 30

_NUMBER = re.compile(r"#?(\d{1,15})[.:]?")
_USAGE = tr(
    "`/questions answer ID TEXT` sends your answer, under your name, to all who asked. "
    "`/questions dismiss ID` drops a question, and `/questions show ID` lists each time that it "
    "was asked."
)


async def questions(context: CommandContext) -> str | CommandReply:
    """Run the moderators' list, or take an asker's yes or no to being on it."""
    match context.subcommand:
        case "yes":
            return await _accept_offer(context)
        case "no":
            await context.services.questions.decline_offer(context.actor, context.subject)
            return tr("I won't pass it on.")
    context.actor.require(Role.MODERATOR)
    # The moderator may read chats that others here cannot, and a refusal can be about those too.
    try:
        reply = await _moderate(context)
    except Refusal as refusal:
        reply = error_text(refusal)
    return CommandReply(reply, private=True)


async def _accept_offer(context: CommandContext) -> str:
    community = await context.services.questions.accept_offer(
        context.actor,
        said_at=context.conversation.arrived_at,
        community_name=context.rest,
        offer_id=context.subject,
    )
    return tr(
        "I've passed it on to the moderators of {community}. Any answer will come here.",
        community=quote_name(community.community_name),
    )


async def _moderate(context: CommandContext) -> str:
    service = context.services.questions
    actor = context.actor
    match context.command.arguments.split(maxsplit=2):
        case []:
            return await _list(context, page=1)
        case [page]:
            return await _list(context, _number(page))
        case [_, id, text] if context.subcommand == "answer":
            return await _answer(context, _number(id), text)
        case [_, id, *wording] if context.subcommand == "save":
            return await _save(context, _number(id), "".join(wording))
        case [_, id] if context.subcommand == "show":
            return _describe_in_full(await service.get(actor, _number(id)))
        case [_, id] if context.subcommand == "dismiss":
            count = await service.dismiss(actor, _number(id))
            return tr_plural(
                "I've dropped {count} question.", "I've dropped {count} questions.", count
            )
        case [_, id] if context.subcommand == "split":
            await service.set_apart(actor, _number(id))
            return tr("Question {id} is now listed by itself.", id=_number(id))
    raise Refusal(_USAGE)


def _number(typed: str) -> int:
    found = _NUMBER.fullmatch(typed)
    if found is None:
        raise Refusal(_USAGE)
    return int(found[1])


async def _answer(context: CommandContext, id: int, text: str) -> str:
    name = context.message.sender.name
    group = await context.services.questions.get(context.actor, id)
    count = await context.services.questions.answer(context.actor, id, text, name=name)
    sent = tr_plural(
        "I'm sending your answer to the {count} person who asked.",
        "I'm sending your answer to the {count} people who asked.",
        count,
    )
    how_to_save = tr(
        "To have me give it myself from now on, send `/questions save {id}`. You can add the "
        "question in your own words.",
        id=id,
    )
    still_recalled = tr(
        "I still recall my own answer, which got a 👎. If it was wrong, reply to it with /retract."
    )
    in_groups = [asking for asking in group.askings if asking.thumbs_down and not asking.is_direct]
    links = [asking.link for asking in in_groups[:_ASKINGS_SHOWN]]
    warning = with_reply_hint(join(" ", [still_recalled, *links]), context.message.chat.platform)
    return paragraphs(sent, how_to_save, warning if in_groups else "")


async def _save(context: CommandContext, id: int, wording: str) -> str:
    try:
        saved = await context.services.questions.save(context.actor, id, wording)
    except NeedsOwnWords as refusal:
        how = tr("Send `/questions save {id} QUESTION`.", id=id)
        return paragraphs(error_text(refusal), how)
    return await describe_saved(context, saved)


async def _list(context: CommandContext, page: int) -> str:
    groups = await context.services.questions.list_waiting(context.actor)
    if not groups:
        none = tr("No question is waiting.")
        return paragraphs(none, await _say_what_is_missing(context), await _count_votes(context))
    pages = math.ceil(len(groups) / PAGE_SIZE)
    page = min(max(page, 1), pages)
    shown = groups[(page - 1) * PAGE_SIZE : page * PAGE_SIZE]
    title = tr("Questions, most asked first (page {page} of {pages})", page=page, pages=pages)
    return paragraphs(
        section(title, map(_describe, shown)),
        tr("`/questions {page}` shows the next page.", page=page + 1) if page < pages else "",
        await _say_what_is_missing(context),
        _USAGE,
        "" if context.actor.place.is_direct else tr("Send these in the group that you moderate."),
        await _count_votes(context),
    )


async def _say_what_is_missing(context: CommandContext) -> str:
    is_complete = await context.services.questions.is_list_complete(context.actor)
    elsewhere = tr("For a group that is in no community, send /questions there.")
    return paragraphs(
        "" if is_complete else NO_ANSWER, elsewhere if context.actor.place.is_direct else ""
    )


async def _count_votes(context: CommandContext) -> str:
    since = time.time() - _VOTE_DAYS * DAY
    cast = await context.services.questions.list_votes(context.actor, since)
    if not cast:
        return ""
    thumbs = Counter(vote.thumb for vote in cast)
    return tr(
        "Votes on my answers in the last {days} days: {up} 👍, {down} 👎.",
        days=_VOTE_DAYS,
        up=thumbs["up"],
        down=thumbs["down"],
    )


def _describe(group: QuestionGroup) -> str:
    first = group.askings[0]
    counts = [
        tr_plural("{count} person", "{count} people", group.people),
        tr("{count} wordings", count=group.wordings) if group.wordings > 1 else "",
        compose("{count} 👎", count=group.thumbs_down) if group.thumbs_down else "",
    ]
    return _describe_asking(first._replace(text=tokens.clip(first.text, _LISTED_TOKENS)), *counts)


def _describe_in_full(group: QuestionGroup) -> str:
    lines = [_describe_asking(asking) for asking in group.askings[:_ASKINGS_SHOWN]]
    if more := len(group.askings) - len(lines):
        lines.append(tr("{count} more", count=more))
    hint = tr("If one is a different question, `/questions split ID` lists it by itself.")
    return paragraphs(bullets(lines), hint if len(lines) > 1 else "")


def _describe_asking(asking: Asking, *counts: str) -> str:
    chat = quote_name(asking.chat) if asking.chat else ""
    where = tr("a direct chat") if asking.is_direct else chat
    details = join(", ", [*counts, where])
    line = compose("**#{id}** {words}", id=asking.id, words=quote_words(asking.text))
    return join(
        " ", [line, compose("({details})", details=details) if details else "", asking.link]
    )
