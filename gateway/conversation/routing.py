"""What becomes of a batch: access first, then a command, a turn, or only a place in the archive."""

import logging
import time
from dataclasses import replace

from adapters.messages import Revision
from agent_core.archive import choices
from agent_core.archive.database import Tx
from agent_core.memory import forgetting
from agent_core.turn.question import Words
from gateway.access import budgets, pairing, roles
from gateway.access.roles import Caller, Role
from gateway.commands import personality, registry
from gateway.commands.context import Again
from gateway.commands.groups import ANNOUNCEMENT
from gateway.conversation import turns
from gateway.conversation.visit import Visit
from gateway.queues.items import Incoming, Outgoing, message_key
from gateway.queues.shared import SCRUB_LATER, SCRUB_SOON

log = logging.getLogger(__name__)

SLOW_DOWN = "That's more than {} messages in a minute, so I'm skipping the rest. Try again shortly."
NOW_ADMIN = "You are now this bot's admin. /help lists what you can do."
TASK_SKIPPED = "I skipped a scheduled task."
WITHDRAWN = "That message was taken back, so I've left it unanswered."
NOT_ALLOWED = "You don't have access to this bot."


async def handle(visit: Visit) -> list[Outgoing]:
    bot = visit.bot
    await bot.refresh_config()
    if isinstance(revision := visit.batch[0].item, Revision):
        await _revise(visit, revision)
        return []
    if withdrawn := await bot.archive.read(choices.withdrawn, [i.key for i in visit.items]):
        return await _drop(visit, withdrawn)
    item, message = visit.item, visit.item.message
    caller = await bot.archive.read(roles.identify, message, bot.config)
    if item.kind in ("overhear", "fragment"):
        return await _overhear(visit, caller)
    if item.kind == "ask" and await pairing.claim(bot, message):
        return [visit.reply(NOW_ADMIN)]
    if caller.role < Role.MEMBER and not registry.open_to(caller, message.command):
        return await _turn_away(visit, caller)

    if item.kind == "flood":
        limit, account = bot.config.limits.messages_per_minute, message.sender.account
        news = f"`{account}` has passed `limits.messages_per_minute`."
        await bot.alert(f"flood:{account}", news, budgets.DAY)
        return [visit.reply(SLOW_DOWN.format(limit))]
    if item.kind == "reminder":
        return [visit.reply(message.text)]
    await personality.end_forbidden_choice(bot, caller)
    again = None
    if message.command:
        outcome = await registry.run(visit, caller, message.command)
        if not isinstance(outcome, Again):
            person = message.sender if outcome.personal else None
            return [visit.reply(outcome.text, person=person, files=outcome.files)]
        again = outcome
    elif refusal := await budgets.check(bot, caller):
        return [visit.reply(f"{TASK_SKIPPED} {refusal}" if item.kind == "task" else refusal)]
    if item.kind == "ask" and not caller.rights.may_write:
        sender = replace(message.sender, moderator=await visit.adapter.moderates(message))
        caller = await bot.archive.read(roles.identify, replace(message, sender=sender), bot.config)
    return await turns.take(visit, caller, again)


async def _drop(visit: Visit, keys: list[str]) -> list[Outgoing]:
    """The rest of the batch stays in the inbox."""
    visit.batch = [
        each for each in visit.batch if isinstance(each.item, Incoming) and each.item.key in keys
    ]
    await visit.bot.shared.removed([], SCRUB_SOON)
    awaited = visit.attempt.preview or visit.item.message.reply_token
    return [visit.reply(WITHDRAWN)] if awaited else []


async def _turn_away(visit: Visit, caller: Caller) -> list[Outgoing]:
    message, new = visit.item.message, not (caller.known and caller.known.standing)
    log.info("Turned away %s, who is %s.", message.sender.account, caller.role.name.lower())
    if new and message.chat.direct and visit.item.kind == "ask":
        return [visit.reply(await pairing.greet(visit.bot, message.sender))]
    return [visit.reply(NOT_ALLOWED)] if message.reply_token else []


async def _overhear(visit: Visit, caller: Caller) -> list[Outgoing]:
    bot, chat = visit.bot, visit.item.message.chat
    heard = [item for item in visit.items if item.kind == "overhear" and item.message.text.strip()]
    if not heard or caller.role == Role.BLOCKED:
        return []
    # What is said in a thread, the rest of its channel does not see.
    channel = roles.channel_scope(chat)
    scope = chat.conversation if chat.thread else channel
    if not await bot.archive.read(_announced, {scope, channel}):
        await visit.say(ANNOUNCEMENT, ":announce")
        await bot.archive.write(choices.put, scope, choices.ANNOUNCED, "yes")
    for item in heard:
        words = Words(item.key, item.message.text, item.message.sent_at)
        session = await bot.agent.overhear(visit.speaker(caller), words)
        await bot.shared.windows.active({session: time.time()})
    return []


def _announced(tx: Tx, scopes: set[str]) -> bool:
    return any(choices.get(tx, scope, choices.ANNOUNCED) for scope in scopes)


async def _revise(visit: Visit, revision: Revision) -> None:
    bot, key = visit.bot, message_key(revision.chat, revision.id)
    stale = await visit.write(lambda tx: forgetting.revise(tx, bot.home.path, key, revision.text))
    if stale is not None:
        await bot.shared.removed(stale, SCRUB_LATER)
