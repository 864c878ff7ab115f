"""Acts on a message that has passed the checks: answers it, sends it, or only remembers it."""

import time
from dataclasses import replace

from adapters import visible
from adapters.messages import Command
from agent_core.archive import choices, reminders
from agent_core.memory import history, profile
from agent_core.memory.history import Overheard, UserInput
from agent_core.memory.questions import asking
from common.i18n import in_language, tr
from common.ids import ConversationId
from common.languages import read_answer
from gateway.access import languages, listening
from gateway.conversation.batch.context import Request
from gateway.conversation.batch.dependencies import Defer, RetryTurn
from gateway.conversation.turn.inputs import file_labels
from gateway.conversation.turn.running import run_turn
from gateway.platforms import pauses
from gateway.queues import home_tabs
from gateway.queues.items import Incoming, Outgoing

_WHICH_OFFER = tr("I asked you two things. Send `/profile yes`, `/questions yes`, or both.")
_HOME_TAB_EMPTIED = tr("Open this tab again to see what I know of you.")


async def answer(request: Request) -> list[Outgoing]:
    """Run the message's command if it is one, and otherwise a turn."""
    pressed = request.batch.main_item.pressed
    if pressed and pressed.during:
        return []  # it was for a turn that ended just then, whose reply says what happened
    await _end_forbidden_personality(request)
    await _resume_what_was_paused(request)
    message = request.message
    if message.for_home_tab and home_tabs.seconds_left(message) <= 0:
        return [request.batch.reply(_HOME_TAB_EMPTIED)]
    meant = [message.command] if message.command else await _as_accepted_offers(request)
    if not meant:
        return await run_turn(request)
    if len(meant) > 1:  # each would share something, so the bot does not guess
        return [request.batch.reply(_WHICH_OFFER)]
    outcome = await request.deps.commands.run(request, meant[0])
    if isinstance(outcome, RetryTurn):
        return await run_turn(request, retry=outcome)
    if isinstance(outcome, Defer):
        await _defer(request)
        return [request.batch.reply(outcome.text)]
    if not (outcome.text or outcome.files):
        return []
    only_to = message.sender if outcome.private else None
    reply = request.batch.reply(outcome.text, only_to=only_to, files=outcome.files)
    return [replace(reply, marks=outcome.marks, buttons=outcome.buttons)]


async def carry_out(request: Request) -> list[Outgoing]:
    """Run a task, and record that it has run, so that the next run can go on from there."""
    replies = await answer(request)
    if reminder := request.batch.main_item.reminder:
        await request.deps.archive.write(reminders.record_run, reminder, request.message.sent_at)
    return replies


async def send_reminder(request: Request) -> list[Outgoing]:
    """Send a reminder's text as it is."""
    return [request.batch.reply(request.message.text)]


async def remember(request: Request) -> list[Outgoing]:
    """Store what was overheard."""
    await remember_all([request])
    return []


async def remember_all(requests: list[Request]) -> None:
    """Store what was overheard in one conversation. The first time, say that the bot listens."""
    heard = [
        Overheard(request.actor.audience, request.speaker, _words_of(item))
        for request in requests
        for item in request.batch.items
        if item.kind == "overhear" and (item.message.text.strip() or item.message.attachments)
    ]
    if not heard:
        return
    first = requests[0]
    deps = first.deps
    chat = first.message.chat
    if await deps.archive.read(listening.must_announce, chat, deps.config):
        for_everybody = in_language(listening.ANNOUNCEMENT, languages.default(deps.config))
        await first.batch.say_aside(for_everybody, "announce")
        await deps.archive.write(listening.mark_announced, chat)

    rules = deps.agent.session_rules()
    fence = first.batch.lease.fence
    entered = await deps.archive.write_fenced(fence, history.add_overheard, heard, rules)
    for closed in filter(None, (one.closed for one in entered)):
        await deps.cleanup.after_close(closed)
    await deps.state.windows.mark_active({one.session.id: time.time() for one in entered})


def _words_of(item: Incoming) -> UserInput:
    """An overheard file is not fetched. Its name tells the model that there is one to ask for."""
    message = item.message
    if not message.attachments:
        return UserInput(item.key, message.text, message.sent_at)
    text = visible.lines(message.text, file_labels(message.attachments))
    return UserInput(item.key, text, message.sent_at)


async def _defer(request: Request) -> None:
    """Queue a command in an inbox of its sender's own, where it takes all the steps again."""
    message = replace(request.message, reply_token="")  # the first reply uses that up
    inbox = ConversationId(f"{message.chat.platform}:deferred:{message.sender.id}")
    await request.batch.mailboxes.receive(inbox, Incoming(message, is_deferred=True))


async def _as_accepted_offers(request: Request) -> list[Command]:
    """Take a bare yes as the command that accepts what the bot has just offered its sender here."""
    batch = request.batch
    if request.kind != "ask" or not read_answer(batch.items[0].message.text):
        return []

    def was_seen(conversation: ConversationId, shown_at: float) -> bool:
        return conversation == batch.conversation and shown_at <= batch.arrived_at

    archive = request.deps.archive
    accepted = []
    offer = await archive.read(profile.waiting_offer, request.actor.person)
    if offer and was_seen(offer.conversation, offer.at):
        accepted.append(Command("profile", "yes"))
    question = await archive.read(asking.waiting_offer, request.actor.account)
    if question and was_seen(question.conversation, question.shown_at):
        accepted.append(Command("questions", "yes"))
    if accepted:
        batch.narrow(batch.entries[:1])  # what they wrote next gets a turn of its own
    return accepted


async def _resume_what_was_paused(request: Request) -> None:
    """Somebody who writes to the bot in a chat shows that it may take messages again."""
    if not request.actor.has_paused_reminders:
        return
    if request.kind != "ask" or request.message.command:  # which may be to list or cancel them
        return
    chat = request.message.chat
    if request.message.opens_thread:
        chat = replace(chat, thread="")
    await request.deps.archive.write(pauses.resume_for, request.actor.account, chat)


async def _end_forbidden_personality(request: Request) -> None:
    """Turning personal choices of personality off also ends those that were made before."""
    actor = request.actor
    archive = request.deps.archive
    if request.deps.config.display.personal_choice or actor.is_admin or not actor.place.is_direct:
        return
    if await archive.read(choices.get, actor.place, choices.PERSONALITY):
        await archive.write(choices.put, actor.place, choices.PERSONALITY, None)
