"""/link: one person's accounts read each other's memory. A code goes out, and a yes comes back."""

import re
import time

from adapters.messages import Sender
from agent_core.archive import people
from agent_core.archive.database import Tx
from agent_core.audience import direct_place
from agent_core.memory.removal import Removal
from gateway.access import roles
from gateway.access.pairing import plain
from gateway.commands.context import Context, Refusal
from gateway.queues.shared import SCRUB_LATER

CODE_SECONDS = 600
MAX_ACCOUNTS = 8


async def link(context: Context) -> str:
    shared, account = context.bot.shared, context.caller.person.account
    typed, command = context.arguments.upper(), context.message.command
    is_code = re.fullmatch(roles.CODE, typed)
    # Also in a group, since whoever has read it there must not be able to use it.
    first = await shared.forget(f"link-code:{typed}") if is_code else ""
    context.require_direct()
    if typed == "OFF" or (command and command.name == "unlink"):
        return await _unlink(context)
    if typed == "YES":
        return await _confirm(context)
    if not typed:
        await shared.remember(f"link-code:{(code := roles.new_code())}", account, CODE_SECONDS)
        return f"Within ten minutes, send me `/link {code}` directly from your other account."
    if not first or first == account:
        raise Refusal("That code is not valid here. Send `/link` from your first account for one.")
    await shared.remember(f"link-asked:{first}", account, CODE_SECONDS)
    who = f"{plain(context.message.sender.name)} (`{account}`)"
    question = f"{who} wants to read and share your memory. If that is you, send `/link yes`."
    await shared.mail.tell(Sender.from_account(first), f"link:{typed}", question)
    return "Nearly there: confirm with `/link yes` from your first account."


async def _confirm(context: Context) -> str:
    bot, account = context.bot, context.caller.person.account
    if not (second := await bot.shared.recall(f"link-asked:{account}")):
        raise Refusal("Nobody is waiting to be linked with you. Start with `/link`.")

    def join(tx: Tx) -> list[str]:
        everybody = {*people.accounts_of(tx, account), *people.accounts_of(tx, second)}
        if len(everybody) > MAX_ACCOUNTS:
            raise Refusal(f"One person can link at most {MAX_ACCOUNTS} accounts.")
        people.link(tx, account, second)
        return Removal(tx, bot.home.path, {direct_place(account)}).seal()

    await bot.shared.windows.drop(await context.write(join))
    await bot.shared.forget(f"link-asked:{account}")
    done = f"Your accounts `{account}` and `{second}` are linked. `/link off` parts them."
    await bot.shared.mail.tell(Sender.from_account(second), f"linked:{time.time_ns()}", done)
    return done


async def _unlink(context: Context) -> str:
    bot, person = context.bot, context.caller.person
    if not person.linked:
        return "This account is linked to no other."

    def part(tx: Tx) -> list[str]:
        stale = Removal(tx, bot.home.path, {person.place}).seal()
        people.unlink(tx, person.account)
        return stale

    await bot.shared.removed(await context.write(part), SCRUB_LATER)
    return "This account stands alone again. It keeps what was said here, and reads no other."
