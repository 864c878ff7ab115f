"""/personality: for the whole bot, or for one chat."""

import asyncio
import textwrap

from agent_core.archive import choices
from agent_core.prompt import personality
from gateway.access.roles import Caller, Role
from gateway.bot import Bot
from gateway.commands.context import Context, Refusal
from gateway.config.editing import set_keys


async def choose(context: Context) -> str:
    bot, place = context.bot, context.caller.audience.place
    words = context.arguments.lower().split()
    here = len(words) > 1 and words[-1] == "here"
    name = " ".join(words[:-1] if here else words).strip("\"'`")
    known = personality.catalogue(bot.config.agent)
    if not name:
        return await _listing(context)
    if name not in (*known, *personality.NONE):
        return f"I have no such personality. Choose from: {', '.join(['none', *sorted(known)])}."
    name = "none" if name in personality.NONE else name

    if context.is_admin and not here:
        await asyncio.to_thread(set_keys, bot.home, {"display.personality": name})
        await bot.refresh_config()
        reply = _outcome(context, name, "bot-wide")
        if own := await bot.archive.read(choices.get, place, choices.PERSONALITY):
            reply += f" This chat keeps its own choice, {own}, until `/personality none here`."
        return reply
    if context.message.chat.direct:
        if not (context.is_admin or bot.config.display.personal_choice or name == "none"):
            raise Refusal("The operator has turned off personal choices of personality.")
        scope = "for this direct chat only"
    elif context.caller.role >= Role.MODERATOR and here:
        scope = "for this group only"
    else:
        raise Refusal(
            "Only an admin can change the personality bot-wide. For this group, an admin or "
            "moderator can use `/personality NAME here`; for yourself, ask in a direct chat."
        )
    choice = None if name == "none" else name
    await context.write(lambda tx: choices.put(tx, place, choices.PERSONALITY, choice))
    return _outcome(context, name, scope)


async def end_forbidden_choice(bot: Bot, caller: Caller) -> None:
    """Turning personal choices off also ends those that were made before."""
    place = caller.audience.place
    if (
        bot.config.display.personal_choice
        or caller.role == Role.ADMIN
        or not caller.audience.direct
    ):
        return
    if await bot.archive.read(choices.get, place, choices.PERSONALITY):
        await bot.archive.write(choices.put, place, choices.PERSONALITY, None)


def _outcome(context: Context, name: str, scope: str) -> str:
    if name != "none":
        return f"The personality is now {name}, {scope}, from the next message."
    config = context.bot.config
    fallback = personality.choose(config.agent, None, config.display.personality)
    if fallback.source == "agent.system_prompt":
        return f"The personality is cleared, {scope}. `agent.system_prompt` is set, and applies."
    if fallback.source:
        return f"The personality is cleared, {scope}. The bot-wide one, {fallback.name}, applies."
    return f"The personality is cleared, {scope}."


async def in_use(context: Context) -> str:
    """The overlay of this chat, and where it comes from."""
    config, place = context.bot.config, context.caller.audience.place
    choice = await context.bot.archive.read(choices.get, place, choices.PERSONALITY)
    overlay = personality.choose(config.agent, choice, config.display.personality)
    return f"{overlay.name} ({overlay.source})" if overlay.source else overlay.name


async def _listing(context: Context) -> str:
    lines = [f"In use: {await in_use(context)}.\n"]
    for name, voice in sorted(personality.catalogue(context.bot.config.agent).items()):
        about = getattr(voice, "description", "") or personality.render(voice).partition(". ")[0]
        lines.append(f"- {name}: {textwrap.shorten(about, 120, placeholder='…')}")
    how = "`/personality NAME` chooses one for your direct chat."
    if context.is_admin:
        how = "`/personality NAME` is bot-wide; add `here` for this chat alone."
    return "\n".join([*lines, f"\n{how} `none` clears it."])
