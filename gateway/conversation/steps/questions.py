"""Counts the thumbs on the bot's answers, and brings a moderator's answer to whoever asked."""

from dataclasses import replace

from adapters.messages import Reaction, Target
from agent_core.archive import deliveries, questions
from agent_core.audience import Audience
from agent_core.memory.questions import voting
from common.i18n import tr
from common.ids import MessageKey
from common.names import quote_name, quote_words
from gateway.conversation.batch.context import Request
from gateway.conversation.turn import offers
from gateway.queues.items import Outgoing, message_id_in


async def apply_reaction(request: Request) -> list[Outgoing]:
    """Count a vote, or take it back. Only a thumbs down in a direct chat gets a reply."""
    batch = request.batch
    archive = request.deps.archive
    fence = request.actor.fence
    part = batch.main_item.key
    entry = batch.entries[0]
    reaction = entry.item
    assert isinstance(reaction, Reaction)
    if not (reaction.added and reaction.thumb):
        voter = reaction.sender.account if reaction.sender else None
        await archive.write_fenced(fence, voting.remove, part, voter=voter, emoji=reaction.emoji)
        return []

    audience = await _audience_of_voter(request)
    offer = await archive.write_fenced(
        fence, voting.add, audience, part, thumb=reaction.thumb, emoji=reaction.emoji
    )
    if offer is None:
        return []
    target = batch.main_item.aside_target(f"offer:{entry.id}")
    reply = Outgoing.to(target, offers.describe(offer, audience))
    return [replace(reply, offer=offer.id, buttons=offers.question_buttons(offer, audience))]


async def _audience_of_voter(request: Request) -> Audience:
    """The voter can see the answer, also if its channel has joined or left a pool since."""
    if request.actor.place.is_direct:
        return await request.deps.directory.audience_in_private(request.actor)
    answer = await request.deps.archive.read(deliveries.locate, request.batch.main_item.key)
    return Audience(answer.place if answer else request.actor.place, request.actor.account)


async def relay_answer(request: Request) -> list[Outgoing]:
    """Send a moderator's answer below its question, unless either has been erased meanwhile."""
    item = request.batch.main_item
    question = await request.deps.archive.read(questions.get, request.actor.account, item.question)
    if question is None or not question.answer:
        return []
    # It quotes this asker alone, since those who asked the like may have done so in closed chats.
    text = tr(
        "{moderator}, a moderator, has answered {question}\n\n{answer}",
        moderator=quote_name(question.moderator_name or question.moderator),
        question=quote_words(question.text),
        answer=question.answer,
    )
    chat = item.message.chat
    asked_as = message_id_in(chat, MessageKey(question.turn))
    target = Target(
        chat=chat,
        key=item.key,
        answers=asked_as,
        recipient=item.message.sender,
        opens_thread=bool(chat.thread) and chat.thread == asked_as,
    )
    return [Outgoing.to(target, text)]
