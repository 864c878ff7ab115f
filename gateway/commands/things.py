"""/skills and /reminders: the things that the bot has made for somebody."""

import asyncio

from agent_core.reminders import store
from gateway.access.pairing import plain
from gateway.access.roles import Role
from gateway.commands.context import Context, Refusal, Reply, paragraphs, section
from gateway.queues.shared import SCRUB_LATER

_HOW = (
    "`/skills offer NAME` offers one of this chat's to everybody; `/skills delete NAME` deletes it."
)
_REVIEW = "`/skills show ID` to read one, then `/skills accept ID` or `/skills decline ID`."


async def skills(context: Context) -> Reply:
    bot, audience, admin = context.bot, context.caller.audience, context.is_admin
    library, (verb, name) = bot.skills, context.verb
    match verb:
        case "" | "list":
            return Reply(await asyncio.to_thread(_listing, context))
        case "offer":
            offer = await context.write(lambda tx: library.offer(tx, audience, name, admin=admin))
            news = f"`{audience.account}` offers the skill {plain(name)}, id `{offer}`. {_REVIEW}"
            await bot.alert(f"offer:{audience.account}:{name.lower()}", news, 3600)
            return Reply("Offered. It becomes everybody's, as it is now, if an admin accepts it.")
        case "delete":
            if not context.caller.rights.may_write:
                context.require(Role.MODERATOR)
            await context.write(lambda tx: library.delete(tx, audience, name, admin=admin))
            await bot.shared.removed([], SCRUB_LATER)
            return Reply("Deleted.")
        case "offers" | "show" | "accept" | "decline":
            context.require(Role.ADMIN)
            return Reply(await _review(context, verb, name), personal=True)
    raise Refusal(_HOW)


def _listing(context: Context) -> str:
    library = context.bot.skills
    shelves = {
        "Everybody's": library.shared(),
        "This chat's": library.local(context.caller.audience),
    }
    listed = (
        section(title, [f"`{skill.name}`: {skill.description[:150]}" for skill in found])
        for title, found in shelves.items()
    )
    waiting = "`/skills offers` lists those that wait for an admin." if context.is_admin else ""
    return paragraphs(paragraphs(*listed) or "There are no skills yet.", _HOW, waiting)


async def _review(context: Context, verb: str, offer: str) -> str:
    library, archive = context.bot.skills, context.bot.archive
    if verb == "offers":
        waiting = await archive.read(library.offers)
        lines = [f"`{each.id}`: `{each.name}` from `{each.account}`" for each in waiting]
        return paragraphs(section("Offers", lines), _REVIEW) if lines else "No offer is waiting."
    if verb == "show":
        # As code, so that no link or comment can hide a part of it from the reviewer.
        text = await archive.read(library.offered_text, offer)
        return "\n".join(["The offer:\n", *(f"    {line}" for line in text.splitlines())])
    settle = library.accept if verb == "accept" else library.decline
    await context.write(lambda tx: settle(tx, offer))
    return "Accepted. New sessions list it." if verb == "accept" else "Declined."


async def reminders(context: Context) -> str:
    person, (verb, reminder) = context.caller.person, context.verb
    if verb == "cancel":
        if await context.write(lambda tx: store.cancel(tx, person, reminder)):
            return "Cancelled."
        raise Refusal("You have no reminder with that id. /reminders lists them.")
    found = await context.bot.archive.read(store.readable, person)
    if not found:
        return "You have no reminders. Just ask me for one."
    listing = section("Your reminders", [store.describe(each) for each in found])
    return paragraphs(listing, "`/reminders cancel ID` cancels one.")
