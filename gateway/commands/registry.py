"""Every command, once. /help and each platform's menu are made from this list."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple

from adapters.messages import Command, MenuItem
from agent_core.skills.library import SkillError
from gateway.access.pairing import NoSuchAccount
from gateway.access.roles import Caller, Role
from gateway.commands import admin, groups, linking, memory, personality, session, things
from gateway.commands.context import Again, Context, Refusal, Reply
from gateway.config.errors import ConfigError
from gateway.conversation.visit import Visit


class Spec(NamedTuple):
    name: str
    description: str
    run: Callable[[Context], Awaitable[str | Reply | Again]]
    arguments: str = ""
    role: Role = Role.MEMBER
    personal: bool = False  # whatever it says goes to the caller's direct chat
    aliases: tuple[str, ...] = ()


async def _help(context: Context) -> str:
    shown = [spec for spec in COMMANDS if spec.role <= context.caller.role]
    lines = [f"- /{f'{spec.name} {spec.arguments}'.strip()}: {spec.description}" for spec in shown]
    if context.message.chat.platform == "slack":
        lines.append("\nOn Slack, type `!new` or `/rapport new` for /new, and so on.")
    return "\n".join(["Just write to me; in a group, mention me or reply to me.\n", *lines])


COMMANDS = (
    Spec("help", "List the commands", _help, aliases=("start",)),
    Spec("new", "Start a fresh session", session.new, aliases=("reset",)),
    Spec("stop", "Stop the reply under way", session.stop),
    Spec("retry", "Answer your last message again", session.retry),
    Spec("undo", "Take back your last exchange", session.undo),
    Spec("compress", "Shorten this session to a summary", session.compress),
    Spec("status", "Show this session and the bot's health", session.status),
    Spec("incognito", "Start a session that leaves no memory", session.incognito, "[off]"),
    Spec("personality", "List or choose a voice", personality.choose, "[NAME] [here]"),
    Spec("me", "See what I know of you", memory.me, "", Role.BLOCKED, True, ("whoami",)),
    Spec("export", "Get all that as a file", memory.export, "", Role.BLOCKED, personal=True),
    Spec("forget", "Erase memories", memory.forget, "WORDS | all", Role.BLOCKED, personal=True),
    Spec("link", "Join your accounts", linking.link, "[CODE | yes | off]", aliases=("unlink",)),
    Spec("skills", "List, offer or delete skills", things.skills, "[offer | delete NAME]"),
    Spec("reminders", "List or cancel reminders", things.reminders, "[cancel ID]", personal=True),
    Spec("usage", "Show tokens and cost", admin.spending, personal=True),
    Spec("listen", "What I hear in a group", groups.listen, "[out|in|on|all|off]", Role.BLOCKED),
    Spec("memory", "See or reset a group's memory", groups.memory, "[reset | lock | unlock]"),
    Spec("allow", "Let somebody in", admin.allow, "[ID]", Role.ADMIN, personal=True),
    Spec("block", "Shut somebody out", admin.block, "ID", Role.ADMIN, personal=True),
    Spec("model", "Show or switch the model", admin.model, "[NAME]", Role.ADMIN),
)
MENU = tuple(
    MenuItem(spec.name, spec.description, spec.arguments, spec.aliases, spec.role == Role.ADMIN)
    for spec in COMMANDS
)
_BY_NAME = {name: spec for spec in COMMANDS for name in (spec.name, *spec.aliases)}


def open_to(outsider: Caller, command: Command | None) -> bool:
    """Whoever the bot has heard owns that, and anybody may ask not to be heard."""
    spec = _BY_NAME.get(command.name) if command else None
    return bool(spec and spec.role == Role.BLOCKED and (outsider.known or spec.name == "listen"))


async def run(visit: Visit, caller: Caller, command: Command) -> Reply | Again:
    spec, context = _BY_NAME.get(command.name), Context(visit, caller, command.arguments.strip())
    if spec is None:
        return Reply(f"I don't know `/{command.name}`. /help lists the commands.")
    try:
        context.require(spec.role)
        outcome = await spec.run(context)
    except (Refusal, SkillError, NoSuchAccount) as refusal:
        return Reply(str(refusal), spec.personal and caller.role >= spec.role)
    except ConfigError as error:
        return Reply(f"I couldn't change the config. {error}", personal=True)
    return Reply(outcome, spec.personal) if isinstance(outcome, str) else outcome
