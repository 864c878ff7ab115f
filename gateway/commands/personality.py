"""/personality."""

from adapters.messages import Command
from agent_core.durations import DAY
from agent_core.prompt.layers import Layer
from agent_core.prompt.personality import FROM_BOT, FROM_MANUAL, FROM_PLACE
from common.i18n import compose, join, tr
from gateway.access.actor import Role
from gateway.commands.context import CommandContext
from gateway.commands.groups import name_of_place
from gateway.commands.layout import bullets, paragraphs
from gateway.conversation.batch.dependencies import CommandReply
from gateway.queues.buttons import ButtonSet, Choice
from gateway.services.personalities import PersonalityChange, Scope

_CHOOSE_SECONDS = DAY
_SCOPES: dict[Scope, str] = {
    "bot": tr("bot-wide"),
    "direct chat": tr("for this direct chat only"),
}


async def personality(context: CommandContext) -> str | CommandReply:
    """List the personalities, or choose one."""
    typed = context.arguments.lower()
    here = typed.endswith(" here")
    name = typed.removesuffix(" here").strip("\"'`")
    if not name:
        return CommandReply(await _list_all(context), buttons=_buttons_for(context))
    change = await context.services.personalities.choose(context.actor, name, here=here)
    if change.scope == "group":
        return _describe_change(change, tr("for {group} only", group=await name_of_place(context)))
    return _describe_change(change, _SCOPES[change.scope])


def describe_overlay(overlay: Layer) -> str:
    """Return an overlay's name, and where it comes from."""
    if not overlay.source:
        return overlay.name
    source = tr("this chat's choice") if overlay.source == FROM_PLACE else overlay.source
    return compose("{name} ({source})", name=overlay.name, source=source)


async def _list_all(context: CommandContext) -> str:
    personalities = context.services.personalities
    in_use = await personalities.in_use(context.actor)
    lines = [
        compose("{name}: {description}", name=name, description=description)
        for name, description in personalities.list_all().items()
    ]
    if context.actor.is_admin:
        how = tr(
            "`/personality NAME` is bot-wide; add `here` for this chat alone. `none` clears it."
        )
    else:
        how = tr("`/personality NAME` chooses one for your direct chat. `none` clears it.")
    return paragraphs(
        tr("In use: {overlay}.", overlay=describe_overlay(in_use)), bullets(lines), how
    )


def _buttons_for(context: CommandContext) -> ButtonSet | None:
    """Return a button for each personality, unless the asker cannot choose one in this chat."""
    actor = context.actor
    if actor.is_admin or actor.place.is_direct:
        scope = ""
    elif actor.role >= Role.MODERATOR:
        scope = " here"
    else:
        return None
    clear = Choice(tr("None"), Command("personality", f"none{scope}"))
    names = context.services.personalities.list_all()
    choices = [Choice(name, Command("personality", f"{name}{scope}")) for name in names]
    return ButtonSet((clear, *choices), seconds=_CHOOSE_SECONDS)


def _describe_change(change: PersonalityChange, scope: str) -> str:
    if change.name:
        sentences = [
            tr(
                "The personality is now {name}, {scope}, from the next message.",
                name=change.name,
                scope=scope,
            )
        ]
    else:
        sentences = [tr("The personality is cleared, {scope}.", scope=scope)]
        if change.fallback.source == FROM_MANUAL:
            sentences.append(tr("`agent.system_prompt` is set, and applies."))
        elif change.fallback.source == FROM_BOT:
            sentences.append(tr("The bot-wide one, {name}, applies.", name=change.fallback.name))
    if change.kept_here:
        sentences.append(
            tr(
                "This chat keeps its own choice, {name}, until `/personality none here`.",
                name=change.kept_here,
            )
        )
    return join(" ", sentences)
