"""/answer."""

import re

from adapters.registry import with_reply_hint
from agent_core import tokens
from agent_core.archive.vetted_answers import VettedAnswer
from agent_core.audience import EVERYBODY
from agent_core.memory.knowledge import credit_for
from common.i18n import compose, join, tr
from common.names import code_block, quote_name, quote_words
from gateway.commands.context import CommandContext
from gateway.commands.layout import paragraphs, section
from gateway.conversation.batch.dependencies import CommandReply
from gateway.services.answer_wording import split_question

_TOKENS_SHOWN = 42  # of a question and of its answer, in the list

# Only these exact forms are subcommands, since an answer may well begin with "delete" or "edit".
_LIST = re.compile(r"list(?:\s+(\d{1,6}))?", re.IGNORECASE)
_ON_ONE = re.compile(r"(show|delete)\s+#?(\d{1,9})|(edit)\s+#?(\d{1,9})(\s.*|)", re.I | re.DOTALL)
# Saved as an answer, a slip of the keyboard would be trusted over the documents.
_MISTYPED = re.compile(
    r"(?:show|view|delete|del|remove|rm|edit|change|update|list|help)(?:\s+(?:all|#?\d.*))?|#?\d+",
    re.IGNORECASE | re.DOTALL,
)

_HOW_TO_SAVE = tr(
    "To save one, send `/answer QUESTION? TEXT`. Or reply to a good answer with `/answer`, or to "
    "a question with `/answer TEXT`."
)
_HOW_TO_CHANGE = tr("`/answer show ID`, `/answer edit ID TEXT` and `/answer delete ID` act on one.")


async def answer(context: CommandContext) -> str | CommandReply:
    """Save a vetted answer, or list, show, change or delete them."""
    typed = context.command.arguments.strip()  # with its line breaks
    if listing := _LIST.fullmatch(typed):
        return CommandReply(await _list_page(context, int(listing[1] or 1)), private=True)
    if not typed and context.message.reply_to is None:
        return CommandReply(await _list_page(context, 1), private=True)
    if on_one := _ON_ONE.fullmatch(typed):
        verb = (on_one[1] or on_one[3]).lower()
        return await _act_on(context, verb, int(on_one[2] or on_one[4]), on_one[5] or "")
    if _MISTYPED.fullmatch(typed):
        return paragraphs(tr("I saved nothing."), _how_to_save(context), _HOW_TO_CHANGE)

    saved = await context.services.answers.add_from_chat(context.actor, context.message, typed)
    return await describe_saved(context, saved)


async def describe_saved(context: CommandContext, saved: VettedAnswer) -> str:
    """Confirm a new answer, and say where it will be used."""
    return join(" ", [tr("Saved as answer {id}.", id=saved.id), await _reach(context, saved)])


async def _act_on(context: CommandContext, verb: str, answer_id: int, typed: str) -> CommandReply:
    service = context.services.answers
    actor = context.actor
    chat = context.message.chat
    if verb == "edit":
        question, text = split_question(typed)
        name = context.message.sender.name
        await service.change(
            actor, answer_id, question=question or None, text=text, name=name, chat=chat
        )
        if question:
            return CommandReply(tr("Changed. Its question is now {new}", new=quote_words(question)))
        return CommandReply(tr("Changed."))
    if verb == "delete":
        await service.delete(actor, answer_id, chat=chat)
        return CommandReply(tr("Deleted."))
    found = await service.get(actor, answer_id, chat=chat)
    wording = found.wording
    shown = paragraphs(
        credit_for(found.id, wording.author_name, wording.moderator_name),
        quote_words(wording.question) if wording.question else "",
        code_block(wording.text),
    )
    return CommandReply(shown, private=True)


async def _reach(context: CommandContext, saved: VettedAnswer) -> str:
    if saved.place == EVERYBODY:
        return tr("I will use it in every chat, with everybody.")
    if community := await context.services.answers.community_reading(saved):
        return tr(
            "I will use it in every chat of {name}.", name=quote_name(community.community_name)
        )
    return tr(
        "Its chat is not open to a community, so I will use it only for people who can read that "
        "chat."
    )


async def _list_page(context: CommandContext, number: int) -> str:
    page = await context.services.answers.list_page(
        context.actor, number, chat=context.message.chat
    )
    if not page.items:
        return paragraphs(tr("There are no vetted answers here yet."), _how_to_save(context))
    lines = [_describe(listed.answer) for listed in page.items]
    older = tr("`/answer list {next}` shows older ones.", next=page.number + 1)
    more = older if page.number < page.last else ""
    return paragraphs(section(tr("Vetted answers"), lines), more, _HOW_TO_CHANGE)


def _describe(found: VettedAnswer) -> str:
    parts = [found.wording.question, found.wording.text]
    words = [quote_words(tokens.clip(part, _TOKENS_SHOWN)) for part in parts if part]
    return compose("{id}: {words}", id=found.id, words=join(" → ", words))


def _how_to_save(context: CommandContext) -> str:
    return with_reply_hint(_HOW_TO_SAVE, context.message.chat.platform)
