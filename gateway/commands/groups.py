"""/listen and /memory."""

from adapters.messages import Command
from common.i18n import join, tr
from common.names import quote_name
from gateway.access.actor import Role
from gateway.access.errors import Refusal, require_same_offer
from gateway.commands import portrait
from gateway.commands.context import CommandContext
from gateway.commands.layout import paragraphs, section
from gateway.communities import modes
from gateway.config.schema import ChatMode
from gateway.conversation.batch.dependencies import CommandReply
from gateway.queues.buttons import CANCEL, ButtonSet, Choice
from gateway.services.groups import GroupMemory

_RESET = Choice(tr("Erase everything"), Command("memory", "reset yes"), "danger")
_MODES: dict[str, ChatMode] = {"off": "mention", "on": "listen", "all": "all"}
_MODE_DESCRIPTIONS: dict[ChatMode, str] = {
    "mention": tr("In this chat I read only what is addressed to me."),
    "listen": modes.NOTICES["listen"],
    "all": modes.NOTICES["all"],
}


async def listen(context: CommandContext) -> str:
    """Opt oneself out or in, or show or set what the bot hears in this channel."""
    groups = context.services.groups
    actor = context.actor
    choice = context.subcommand
    if choice == "out":
        await groups.set_opted_out(actor, True)
        return tr(
            "In every group, I now keep only what you address to me. /forget erases what I heard "
            "before."
        )
    if choice == "in":
        await groups.set_opted_out(actor, False)
        return tr("I now hear you again in the groups where I listen along.")

    chat = context.message.chat
    if choice == "all" and await groups.rejoin_thread(actor, chat):
        return tr("I'm taking part in this thread again.")
    if choice == "off" and await groups.leave_thread(actor, context.message):
        if actor.role >= Role.MODERATOR:
            await groups.set_mode(actor, chat, "mention")
        left = tr("I've stepped back from this thread. `/listen all` here brings me back.")
        return paragraphs(left, _MODE_DESCRIPTIONS[await groups.mode(actor, chat)])

    if choice in _MODES:
        await groups.set_mode(actor, chat, _MODES[choice])
    elif choice:
        raise Refusal(
            tr(
                "For yourself, send `/listen out` or `/listen in`. For this chat, send `/listen "
                "on`, `/listen all` or `/listen off`."
            )
        )
    return _MODE_DESCRIPTIONS[await groups.mode(actor, chat)]


async def memory(context: CommandContext) -> str | CommandReply:
    """Show, erase, lock or unlock a group's memory. In a direct chat it is the same as /me."""
    groups = context.services.groups
    actor = context.actor
    match context.arguments.lower():
        case "" if actor.place.is_direct:
            return await portrait.me(context)
        case "":
            return _describe(await groups.memory(actor))
        case "reset":
            groups.require_moderator(actor)
            warning = tr(
                "This erases all that I remember of {group}. Confirm: `/memory reset yes`.",
                group=await name_of_place(context),
            )
            return CommandReply(warning, buttons=ButtonSet((_RESET, CANCEL), subject=actor.place))
        case "reset yes":
            require_same_offer(context.subject, actor.place)  # it may have joined a pool since
            await groups.reset_memory(actor)
            return tr(
                "I've erased {group} from my memory: messages, summaries, notes and skills.",
                group=await name_of_place(context),
            )
        case "lock":
            await groups.set_locked(actor, True)
            return tr(
                "Only admins and moderators can now have me change the notes and skills of "
                "{group}.",
                group=await name_of_place(context),
            )
        case "unlock":
            await groups.set_locked(actor, False)
            return tr(
                "All members can now have me change the notes and skills of {group}.",
                group=await name_of_place(context),
            )
    raise Refusal(tr("Use `/memory`, `/memory reset`, `/memory lock` or `/memory unlock`."))


async def name_of_place(context: CommandContext) -> str:
    """Return the words for all that a command on this group's memory touches."""
    chat = context.message.chat
    if pooled := await context.services.groups.pooled_channels(context.actor, chat):
        names = join(", ", map(quote_name, pooled))
        return tr("the channels that share one memory ({names})", names=names)
    if chat.private_thread:
        return tr("this group's private thread")
    return tr("this group and its threads") if chat.thread else tr("this group")


def _describe(memory: GroupMemory) -> str:
    if not any(memory):
        return tr("I have no notes or summaries of this group yet.")
    return paragraphs(
        section(tr("Notes"), memory.notes),
        section(tr("How I behave here"), memory.behaviour),
        section(tr("Latest sessions"), memory.summaries),
        section(tr("Skills"), memory.skills),
    )
