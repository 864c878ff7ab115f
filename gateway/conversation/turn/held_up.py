"""Tells each person whose message waits for the model, once however many messages they send."""

from adapters import registry
from agent_core.durations import DAY
from agent_core.model.errors import ModelUnavailable
from common.i18n import error_text, join, tr
from gateway.access import roles
from gateway.access.actor import Role
from gateway.conversation.batch.context import BatchContext
from gateway.queues.items import Outgoing

HELD_UP = tr(
    "I can't reach my model just now. Your message is kept, and I'll answer when it's back."
)


async def tell_sender(batch: BatchContext, error: ModelUnavailable) -> None:
    """Tell the sender of a batch that has been tried. Save its attempt afterwards."""
    batch.attempt.told = True
    if registry.describe(batch.adapter.platform).is_operator:
        # The terminal waits for the reply itself, and its user can mend the cause.
        text = join(" ", [HELD_UP, error_text(error)])
        notice = Outgoing.to(batch.main_item.reply_target(), text)
        await batch.mailbox.queue_reply(notice)
        await _is_news_to_sender(batch)
    elif await _is_news_to_sender(batch):
        await batch.say_aside(HELD_UP, "held")


async def tell_next_in_line(batch: BatchContext) -> None:
    """Tell the sender of a question that waits behind another."""
    if not await _is_news_to_sender(batch):
        return
    # The batch has passed no check yet, and somebody who is not let in gets no word.
    deps = batch.deps
    actor = await deps.archive.read(roles.identify, batch.main_item.message, deps.config)
    if actor.role >= Role.MEMBER:
        await batch.say_aside(HELD_UP, "held")


async def end_wait(batch: BatchContext) -> None:
    """Have the sender of a batch that is settled told again in the next outage."""
    await batch.deps.state.cache.pop(_flag_of(batch))


async def _is_news_to_sender(batch: BatchContext) -> bool:
    return await batch.deps.state.cache.set_if_absent(_flag_of(batch), DAY)


def _flag_of(batch: BatchContext) -> str:
    return f"held-up:{batch.main_item.message.sender.account}"
