"""Works out what a vetted answer says and whose words those are, and checks its size."""

import re
import time

from adapters.messages import Message, Quote
from agent_core.archive import deliveries, messages, people
from agent_core.archive.transaction import Tx
from agent_core.archive.vetted_answers import Wording
from agent_core.audience import NOBODY
from agent_core.memory.knowledge import without_sources
from agent_core.text import strip_unstorable
from common.i18n import tr
from common.ids import MessageKey
from gateway.access.actor import Actor
from gateway.access.errors import Refusal
from gateway.queues.items import message_key

MAX_QUESTION = 500  # characters, as is the next
MAX_TEXT = 6000

_QUESTION_AND_ANSWER = re.compile(r"([^\n]+?(?:[?؟](?=\s)|？))\s*(\S.*)", re.DOTALL)


def from_chat(tx: Tx, actor: Actor, message: Message, typed: str) -> Wording:
    """Return what a moderator has typed, or the message that they reply to, or both."""
    if message.reply_to is not None:
        return _from_reply(tx, actor, message, message.reply_to, typed)
    question, text = split_question(typed)
    wording = written_by(actor, message.sender.name, question=question, text=text)
    return _with_threads_question(tx, actor, message, wording)


def split_question(typed: str) -> tuple[str, str]:
    """Return a question and its answer. The question is empty unless the first line has one."""
    found = _QUESTION_AND_ANSWER.fullmatch(typed.strip())
    if found is None or len(found[1]) > MAX_QUESTION:
        return "", typed
    return found[1], found[2]


def written_by(actor: Actor, name: str, *, question: str, text: str) -> Wording:
    name = strip_unstorable(name or (actor.record.name if actor.record else ""))
    return Wording(
        question=question,
        text=text,
        asker=actor.account,
        author=actor.account,
        author_name=name,
        moderator=actor.account,
        moderator_name=name,
        at=time.time(),
    )


def _with_threads_question(tx: Tx, actor: Actor, message: Message, wording: Wording) -> Wording:
    """On Slack one replies by writing in a thread, so its first message may be the question."""
    if wording.question or not message.chat.thread:
        return wording
    first = messages.by_key(tx, actor.audience, message_key(message.chat, message.chat.thread))
    if first is None or first.author is None:
        return wording
    return wording._replace(question=first.text, asker=first.author)


def _from_reply(tx: Tx, actor: Actor, message: Message, quote: Quote, typed: str) -> Wording:
    """With no text, the message replied to is the answer. With some, it is the question."""
    own = written_by(actor, message.sender.name, question="", text=typed)
    if quote.from_assistant:
        stored = deliveries.answer_sent_as(tx, actor.audience, message_key(message.chat, quote.id))
        if stored is None or (stored.is_retracted and not typed):
            raise Refusal(tr("I have no record of that answer. Type it: `/answer QUESTION? TEXT`."))
        asked = messages.by_key(tx, actor.audience, MessageKey(stored.turn))
        own = own._replace(question=asked.text if asked else "", asker=stored.account)
        if typed:
            return own
        text = without_sources(stored.text)
        return own._replace(text=text, author=NOBODY, author_name="", copied_from=stored.id)

    if not quote.sender.id:
        raise Refusal(tr("I can't tell who wrote that. Type it: `/answer QUESTION? TEXT`."))
    writer = quote.sender.account
    if people.opted_out(tx, writer) and writer != actor.account:
        raise Refusal(
            tr("They asked me not to keep their words. Use your own: `/answer QUESTION? TEXT`.")
        )
    people.register(tx, writer, quote.sender.name)  # so that they can export and erase it
    if typed:
        return own._replace(question=quote.text, asker=writer)
    return own._replace(text=quote.text, author=writer, author_name=quote.sender.name)


def checked(wording: Wording) -> Wording:
    text = strip_unstorable(wording.text).strip()
    if not text:
        raise Refusal(tr("An answer needs some text. Write what I should say."))
    if len(text) > MAX_TEXT:
        raise Refusal(
            tr("An answer can have up to {limit:,} characters. Split it in two.", limit=MAX_TEXT)
        )
    question = " ".join(strip_unstorable(wording.question).split())[:MAX_QUESTION]
    author_name = strip_unstorable(wording.author_name)
    return wording._replace(question=question, text=text, author_name=author_name)


def revised(old: Wording, new: Wording) -> Wording:
    """Return a new wording, in which a part that has not changed is still its writer's."""
    if new.question == old.question:
        new = new._replace(asker=old.asker)
    if new.text == old.text:
        new = new._replace(
            author=old.author, author_name=old.author_name, at=old.at, copied_from=old.copied_from
        )
    return new
