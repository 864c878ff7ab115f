"""Finds the question in an edit that adds a forgotten mention of the bot."""

import time
from dataclasses import replace

from adapters.messages import Chat, Message
from agent_core.archive import messages, tombstones
from agent_core.archive.database import Database
from gateway.queues.items import Incoming, message_key
from gateway.queues.mailboxes import Mailboxes

MAX_AGE = 3600  # seconds; whoever corrects an older message is no longer waiting for an answer


async def find_question(
    archive: Database, mailboxes: Mailboxes, edited: Message
) -> Incoming | None:
    """Return an edited message as a question, unless it was one before. Commands are never run."""
    is_recent = time.time() - edited.sent_at <= MAX_AGE
    if edited.chat.direct or edited.command or not (edited.calls_bot and is_recent):
        return None
    if edited.sender.is_bot:
        return None

    key = message_key(edited.chat, edited.id)
    # The inbox is looked at first, since a message goes from there to the archive.
    conversation = await mailboxes.conversation_of(key)
    if conversation:
        waiting = await mailboxes.waiting()
        if any(item.key == key and item.kind == "ask" for item in waiting):
            return None
    if await archive.read(messages.began_turn, key):
        return None
    if await archive.read(tombstones.messages_among, [key]):
        return None
    if location := await archive.read(messages.locate, key):
        conversation = location.conversation
    if conversation is None:
        return Incoming(edited)  # if the inbox has had it as a question, it drops this one

    # It was overheard. The edit is applied in that conversation, so the question goes behind it.
    chat = replace(edited.chat, thread=Chat.from_conversation(conversation).thread)
    return Incoming(replace(edited, chat=chat, opens_thread=False), was_overheard=True)
