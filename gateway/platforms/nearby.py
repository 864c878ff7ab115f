"""Holds what people can see in a chat, but the bot does not store, for the questions that follow.

That is other bots' posts, and link previews that came after their message. They are held in this
process's memory, so that no question waits for them, and a restart loses them. Whether the model
may see one is judged when the question is handled.
"""

from dataclasses import replace

from adapters import visible
from adapters.messages import Message, Quote, Revision
from adapters.recent import Recent
from agent_core.archive import messages
from agent_core.archive.database import Database
from agent_core.durations import HOUR
from common.ids import ConversationId, MessageKey
from gateway.queues.mailboxes import Mailboxes

MAX_QUOTES = 5  # in one conversation
MAX_CHARACTERS = 2000  # of each
_CUT = "(The rest is left out, unless somebody replies to it.)"


class Nearby:
    """One platform's newest such quotes, for an hour after a conversation's last."""

    def __init__(self) -> None:
        self._quotes: Recent[ConversationId, tuple[Quote, ...]] = Recent(HOUR)

    def add(self, conversation: ConversationId, quote: Quote) -> None:
        """Hold a quote's text in place of any with its id. One with no text only removes that."""
        quotes = [one for one in self._quotes.get(conversation) or () if one.id != quote.id]
        if quote.text:
            quotes.append(replace(quote, text=_shortened(quote.text), attachments=()))
        self._quotes[conversation] = tuple(quotes[-MAX_QUOTES:])

    def follow(self, event: Message | Revision) -> Message | Revision:
        """Take note of a bot's post or a change to one. Return a question with what is near it."""
        if isinstance(event, Revision):
            self._revise(event)
        elif event.sender.is_bot:
            self._add_post(event)
        elif event.addressed and not event.command:
            return self._with_quotes(event)
        return event

    def _add_post(self, post: Message) -> None:
        if post.chat.thread:  # a thread is read from the platform
            return
        files = [visible.label("Not opened", one.name) for one in post.attachments]
        text = visible.lines(post.text, *files)
        self.add(post.chat.conversation, Quote(post.id, post.sender, text, sent_at=post.sent_at))

    def _revise(self, revision: Revision) -> None:
        channel = replace(revision.chat, thread="").conversation
        for quote in self._quotes.get(channel) or ():
            if quote.id == revision.id and quote.sender.is_bot:
                self.add(channel, replace(quote, text=revision.text or ""))

    def _with_quotes(self, question: Message) -> Message:
        typed_in = replace(question.chat, thread="") if question.opens_thread else question.chat
        quotes = self._quotes.get(typed_in.conversation)
        return replace(question, nearby=quotes) if quotes else question


async def conversation_of(
    archive: Database, mailboxes: Mailboxes, key: MessageKey
) -> ConversationId | None:
    """Return the conversation of a message, or None if the bot does not have the message."""
    # The inbox is looked at first, since a message goes from there to the archive.
    if conversation := await mailboxes.conversation_of(key):
        return conversation
    location = await archive.read(messages.locate, key)
    return location.conversation if location else None


def _shortened(text: str) -> str:
    return text if len(text) <= MAX_CHARACTERS else f"{text[:MAX_CHARACTERS]}\n{_CUT}"
