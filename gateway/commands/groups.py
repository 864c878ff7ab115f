"""/listen and /memory: what the bot hears in a group, and what it keeps there."""

from agent_core.archive import choices, people, representations, sessions
from agent_core.archive.database import Tx
from agent_core.memory import erasure
from gateway.access import roles
from gateway.access.roles import Role
from gateway.commands import memory as own_memory
from gateway.commands.context import Context, Refusal, Reply, paragraphs, section
from gateway.queues.shared import SCRUB_SOON

ANNOUNCEMENT = (
    "I listen along in this chat and remember what is said, so that you can ask me about it here. "
    "I answer only when addressed. Anybody can opt out with `/listen out`."
)
_MODES = {"off": "mention", "on": "listen", "all": "all"}
_DESCRIPTIONS = {
    "mention": "In this chat I read only what is addressed to me.",
    "listen": ANNOUNCEMENT,
    "all": "In this chat I answer, and remember, every message. `/listen out` opts you out.",
}


async def listen(context: Context) -> str:
    verb, chat, account = context.verb[0], context.message.chat, context.caller.person.account
    if verb in ("out", "in"):
        await context.write(lambda tx: people.set_overhear(tx, account, verb == "in"))
        if verb == "in":
            return "Where I listen along, I hear you again."
        return "In every group, I now keep only what you address to me. /forget erases the past."
    context.require_group()
    if verb in _MODES:
        context.require(Role.MODERATOR)

        def change(tx: Tx) -> None:
            scope = roles.channel_scope(chat)
            choices.put(tx, scope, choices.MODE, _MODES[verb])
            choices.put(tx, scope, choices.ANNOUNCED, "yes" if verb == "on" else None)

        await context.write(change)
    elif verb:
        raise Refusal("Use `/listen out` or `in` for yourself; `on`, `all` or `off` for the chat.")
    return _DESCRIPTIONS[await context.bot.archive.read(roles.mode_of, chat, context.bot.config)]


async def memory(context: Context) -> str | Reply:
    bot, place = context.bot, context.caller.audience.place
    words = " ".join(context.arguments.lower().split())
    if context.message.chat.direct and not words:
        return Reply(await own_memory.me(context))
    context.require_group()
    context.require(Role.MODERATOR)
    match words:
        case "":
            return await bot.archive.read(_overview, context)
        case "reset":
            return "This erases all that I remember of this group. Confirm: `/memory reset yes`."
        case "reset yes":
            stale = await context.write(lambda tx: erasure.erase_group(tx, bot.home.path, place))
            await bot.shared.removed(stale, SCRUB_SOON)
            return "I've erased this group's messages, summaries, notes and skills."
        case "lock" | "unlock":
            locked = "yes" if words == "lock" else None
            await context.write(lambda tx: choices.put(tx, place, choices.LOCKED, locked))
            who = "Only admins and moderators" if locked else "All members"
            return f"{who} can now have me change this group's notes and skills."
    raise Refusal("Use `/memory`, `/memory reset`, `/memory lock` or `/memory unlock`.")


def _overview(tx: Tx, context: Context) -> str:
    """Without the members' own representations, which are theirs to see with /me."""
    audience = context.caller.audience
    notes = context.bot.notes.read(audience)
    behaviour = [each.text for each in representations.readable(tx, audience) if not each.account]
    found = paragraphs(
        section("Notes", [*notes["memory"], *notes["user"]]),
        section("How I behave here", behaviour),
        section("Latest sessions", [s.summary or "" for s in sessions.summarised(tx, audience, 5)]),
        section("Skills", [skill.name for skill in context.bot.skills.local(audience)]),
    )
    return found or "I have no notes or summaries of this group yet."
