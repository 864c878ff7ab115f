"""The table of all chat commands. /help and each platform's menu are made from it."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import NamedTuple

from adapters import registry as platforms
from adapters.messages import MenuItem, Parameter
from common.i18n import compose, join, tr, with_default
from gateway.access.actor import Role
from gateway.commands import (
    admin,
    answers,
    blocking,
    budget,
    catch_up,
    community,
    dashboard,
    grants,
    groups,
    language,
    linking,
    personality,
    portrait,
    privacy,
    profile,
    questions,
    reminders,
    retract,
    sessions,
    skills,
    status,
    usage,
    why,
)
from gateway.commands.context import CommandContext
from gateway.commands.layout import bullets, paragraphs
from gateway.conversation.batch.dependencies import CommandOutcome


class CommandSpec(NamedTuple):
    """One command.

    Attributes:
        run: Returns the reply. It raises `Refusal` to say no.
        arguments: A hint for /help and the menus.
        role: The least that it takes. `BLOCKED` opens it to all whom the bot has met.
        private: Nobody but its sender may see its reply, however it was given.
        public: It concerns the whole chat, which sees its reply even if it was given unseen.
        public_with: The words that make it so. This and the rest are as in `MenuItem`.
    """

    name: str
    description: str
    run: Callable[[CommandContext], Awaitable[str | CommandOutcome]]
    arguments: str = ""
    role: Role = Role.MEMBER
    private: bool = False
    aliases: tuple[str, ...] = ()
    public: bool = False
    public_with: tuple[str, ...] = ()
    choices: tuple[str, ...] = ()
    parameters: tuple[Parameter, ...] = ()
    message_action: str = ""


_PERSON = Parameter("person", tr("Which person"), "person")
_HERE = Parameter("here", tr("Only here, and not for the whole bot"), "flag")
_CHANNEL = Parameter("channel", tr("Which channel"), "channel")
_GRANTEE = (
    _PERSON,
    Parameter("role", tr("Which role"), "role"),
    _CHANNEL,
    Parameter("community", tr("For a moderator: of which community"), "text"),
)


async def _help(context: CommandContext) -> str:
    platform = platforms.describe(context.message.chat.platform)
    lines = [
        compose(
            "{slash}{usage}: {description}",
            slash=platform.command_prefix,
            usage=f"{spec.name} {spec.arguments}".strip(),
            description=spec.description,
        )
        for spec in COMMANDS
        if spec.role <= context.actor.role
    ]
    return paragraphs(
        tr("Just write to me; in a group, mention me or reply to me."),
        bullets(lines),
        join(" ", [platform.help_hint, platform.reply_hint]),
    )


COMMANDS = (
    CommandSpec("help", tr("List the commands"), _help, aliases=("start",)),
    CommandSpec("new", tr("Start a fresh session"), sessions.new, aliases=("reset",), public=True),
    CommandSpec("stop", tr("Stop the reply that I am writing"), sessions.stop),
    CommandSpec("retry", tr("Answer your last message again"), sessions.retry, public=True),
    CommandSpec("undo", tr("Take back your last message and my answer"), sessions.undo),
    CommandSpec(
        "compress", tr("Shorten this session to a summary"), sessions.compress, public=True
    ),
    CommandSpec("status", tr("Show this session and the bot's health"), status.status),
    CommandSpec(
        "incognito",
        tr("Start a session that leaves no memory"),
        sessions.incognito,
        arguments="[off]",
        choices=("off",),
    ),
    CommandSpec(
        "personality",
        tr("List or choose a personality"),
        personality.personality,
        arguments="[NAME] [here]",
        public_with=("here",),
        parameters=(_HERE,),
    ),
    CommandSpec(
        "profile",
        tr("Tell me how to answer you, in every chat"),
        profile.profile,
        arguments="[TEXT | off]",
        private=True,
    ),
    CommandSpec(
        "language",
        tr("Choose the language of my messages"),
        language.language,
        arguments="[NAME | auto]",
    ),
    CommandSpec(
        "catchup",
        tr("See what you missed"),
        catch_up.catch_up,
        arguments="[CHAT] [SINCE]",
        parameters=(replace(_CHANNEL, leads=True),),
        private=True,
    ),
    CommandSpec(
        "why",
        tr("See what an answer was based on"),
        why.why,
        private=True,
        message_action=tr("Why this answer"),
    ),
    CommandSpec(
        "me",
        tr("See or correct what I know of you"),
        portrait.me,
        arguments="[correct OLD -> NEW]",
        role=Role.BLOCKED,
        private=True,
        aliases=("whoami",),
    ),
    CommandSpec(
        "export",
        tr("Get all that I hold on you as a file"),
        privacy.export,
        role=Role.BLOCKED,
        private=True,
    ),
    CommandSpec(
        "forget",
        tr("Erase memories"),
        privacy.forget,
        arguments="WORDS | all",
        role=Role.BLOCKED,
        private=True,
    ),
    CommandSpec(
        "link",
        tr("Link your accounts, so that they share one memory"),
        linking.link,
        arguments="[CODE | yes | no | off]",
        aliases=("unlink",),
    ),
    CommandSpec(
        "skills",
        tr("List, offer or delete skills"),
        skills.skills,
        arguments="[offer | delete NAME]",
    ),
    CommandSpec(
        "reminders",
        tr("List or cancel reminders"),
        reminders.reminders,
        arguments="[cancel ID]",
        private=True,
    ),
    CommandSpec(
        "dashboard",
        tr("Get a link to your web pages"),
        dashboard.dashboard,
        arguments="[off]",
        private=True,
        choices=("off",),
    ),
    CommandSpec(
        "usage",
        tr("Show tokens and cost"),
        usage.usage,
        arguments="[all]",
        private=True,
        choices=("all",),
    ),
    CommandSpec(
        "listen",
        tr("Choose what I hear in a group"),
        groups.listen,
        arguments="[out|in|on|all|off]",
        choices=("out", "in", "on", "all", "off"),
        public_with=("on", "all", "off"),
        role=Role.BLOCKED,
    ),
    CommandSpec(
        "memory",
        tr("See or reset a group's memory"),
        groups.memory,
        arguments="[reset | lock | unlock]",
        choices=("reset", "reset yes", "lock", "unlock"),
        public_with=("yes", "lock", "unlock"),
    ),
    CommandSpec(
        "answer",
        tr("Teach me an answer, or list them"),
        answers.answer,
        arguments="[QUESTION? TEXT | edit ID TEXT | delete ID]",
        role=Role.MODERATOR,
    ),
    CommandSpec(
        "questions",
        tr("For moderators: what I could not answer"),
        questions.questions,
        arguments="[PAGE | answer ID TEXT | dismiss ID | show ID | save ID]",
    ),
    CommandSpec(
        "retract",
        tr("Take a wrong answer out of memory"),
        retract.retract,
        role=Role.MODERATOR,
        public=True,
        message_action=tr("Retract this answer"),
    ),
    CommandSpec(
        "community",
        tr("Share memory between chats"),
        community.community,
        arguments="[on NAME | off | open | close | listen | backfill]",
        parameters=(_CHANNEL,),
        role=Role.ADMIN,
        private=True,
    ),
    CommandSpec(
        "allow",
        tr("Let somebody in"),
        admin.allow,
        arguments="[ID]",
        parameters=(_PERSON,),
        role=Role.ADMIN,
        private=True,
    ),
    CommandSpec(
        "block",
        tr("Block somebody"),
        blocking.block,
        arguments="ID [here]",
        parameters=(replace(_PERSON, leads=True), _HERE),
        role=Role.MODERATOR,
        private=True,
    ),
    CommandSpec(
        "unblock",
        tr("List or lift blocks"),
        blocking.unblock,
        arguments="[ID] [here]",
        parameters=(replace(_PERSON, leads=True), _HERE),
        role=Role.MODERATOR,
        private=True,
    ),
    CommandSpec(
        "tasks",
        tr("List or cancel what is scheduled for these chats"),
        reminders.tasks,
        arguments="[cancel ID]",
        role=Role.MODERATOR,
        private=True,
    ),
    CommandSpec(
        "grant",
        tr("List or give roles and access"),
        grants.grant,
        arguments="[admin ID | moderator ID | server | role ID | group]",
        parameters=_GRANTEE,
        role=Role.ADMIN,
        private=True,
    ),
    CommandSpec(
        "revoke",
        tr("Take back a role or access"),
        grants.revoke,
        arguments="admin ID | moderator ID | member ID | server | role ID | group",
        parameters=_GRANTEE,
        role=Role.ADMIN,
        private=True,
    ),
    CommandSpec(
        "budget",
        tr("Show or change the limits on spending"),
        budget.budget,
        arguments="[monthly | daily | person] [AMOUNT | none]",
        role=Role.ADMIN,
        private=True,
    ),
    CommandSpec(
        "model", tr("Show or switch the model"), admin.model, arguments="[NAME]", role=Role.ADMIN
    ),
)

MENU = tuple(
    MenuItem(
        name=spec.name,
        description=spec.description,
        arguments=spec.arguments,
        aliases=spec.aliases,
        admin_only=spec.role >= Role.MODERATOR,
        for_moderators=spec.role == Role.MODERATOR,
        ephemeral=not spec.public,
        public_with=spec.public_with,
        choices=spec.choices,
        parameters=spec.parameters,
        message_action=spec.message_action,
    )
    for spec in COMMANDS
)

_BY_NAME = {name: spec for spec in COMMANDS for name in (spec.name, *spec.aliases)}


def menu_in(default_language: str) -> list[MenuItem]:
    """Return the menu as it is for an app whose own language has no translation."""
    return [
        replace(item, description=with_default(item.description, default_language)) for item in MENU
    ]


def find(name: str) -> CommandSpec | None:
    """Return the command with this name or alias."""
    return _BY_NAME.get(name)
