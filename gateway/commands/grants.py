"""/grant and /revoke."""

from adapters.messages import Command
from common.i18n import compose, error_text, join, tr
from common.ids import AccountId
from gateway.access.actor import Role
from gateway.access.errors import Refusal, Unconfirmed
from gateway.commands import admin
from gateway.commands.context import CommandContext
from gateway.commands.layout import paragraphs, section
from gateway.commands.naming import describe_person, describe_scope, named_account, split_last
from gateway.conversation.batch.dependencies import CommandReply
from gateway.queues.buttons import CANCEL, ButtonSet, Choice
from gateway.services.admissions import Crowd
from gateway.services.grants import Grant

_CROWDS: dict[str, Crowd] = {
    "server": "server",
    "workspace": "server",
    "role": "role",
    "group": "group",
    "channel": "group",
}
_MEMBERS_SHOWN = 30
_USAGE = tr(
    "`/grant admin ID`, `/grant moderator ID` and `/grant member ID` give one person a role. "
    "`/grant server`, `/grant role ID` and `/grant group` let many people in. /revoke, with the "
    "same words, takes a grant back."
)


async def grant(context: CommandContext) -> str:
    """Give somebody a role, let a crowd in or, with no arguments, list every grant."""
    services = context.services
    actor = context.actor
    chat = context.message.chat
    match context.subcommand:
        case "":
            return await _list(context)
        case "admin":
            account = await named_account(context, context.rest)
            await services.grants.make_admin(actor, account)
            return tr("`{account}` is now an admin of the whole bot.", account=account)
        case "moderator":
            account, community = await _account_and_scope(context)
            scope = await services.grants.make_moderator(actor, chat, account, community)
            where = describe_scope(scope, chat)
            return tr("`{account}` now moderates {scope}.", account=account, scope=where)
        case "member":
            return await admin.let_in(context, context.rest)
        case word if word in _CROWDS:
            admission = await services.admissions.admit(actor, chat, _CROWDS[word], context.rest)
            return tr("I now talk with {crowd}.", crowd=admission.description)
    raise Refusal(_USAGE)


async def revoke(context: CommandContext) -> str | CommandReply:
    """Take back what /grant or /allow has given."""
    services = context.services
    actor = context.actor
    chat = context.message.chat
    others_hold = tr("Anybody who was also let in another way keeps their access.")
    match context.subcommand:
        case "admin":
            return await _revoke_admin(context)
        case "moderator":
            account, where = await _account_and_scope(context)
            scopes = await services.grants.remove_moderator(actor, chat, account, where)
            named = join(", ", [describe_scope(scope, chat) for scope in scopes])
            return tr("`{account}` no longer moderates {scope}.", account=account, scope=named)
        case "member":
            account = await named_account(context, context.rest)
            await services.grants.remove_member(actor, account)
            return join(" ", [tr("`{account}` is off the list.", account=account), others_hold])
        case word if word in _CROWDS:
            admission = await services.admissions.withdraw(actor, chat, _CROWDS[word], context.rest)
            done = tr("I no longer let in {crowd}.", crowd=admission.description)
            return join(" ", [done, others_hold])
    raise Refusal(_USAGE)


async def _revoke_admin(context: CommandContext) -> str | CommandReply:
    typed, is_sure = split_last(context.rest, "yes")
    account = await named_account(context, typed)
    try:
        await context.services.grants.remove_admin(context.actor, account, is_sure=is_sure)
    except Unconfirmed as question:
        step_down = Choice(tr("Step down"), Command("revoke", f"admin {account} yes"), "danger")
        buttons = ButtonSet((step_down, CANCEL))
        return CommandReply(error_text(question), private=True, buttons=buttons)
    return tr("`{account}` is no longer an admin, and stays a member.", account=account)


async def _account_and_scope(context: CommandContext) -> tuple[AccountId, str]:
    typed, _, scope = context.rest.partition(" ")
    return await named_account(context, typed), scope


async def _list(context: CommandContext) -> str:
    admissions = context.services.admissions
    grants = await context.services.grants.list_all(context.actor)

    def lines(role: Role) -> list[str]:
        return [_line(context, one) for one in grants if one.role == role]

    members = lines(Role.MEMBER)
    crowds = [
        tr("everybody on {platform}, by config.yaml", platform=platform)
        for platform in admissions.list_open_platforms(context.actor)
    ]
    for admission in admissions.list_all(context.actor):
        undo = tr(
            "`/revoke {crowd} {platform}:{id}`",
            crowd=admission.crowd,
            platform=admission.platform,
            id=admission.id,
        )
        crowds.append(compose("{crowd}: {undo}", crowd=admission.description, undo=undo))
    return paragraphs(
        section(tr("Admins"), lines(Role.ADMIN)),
        section(tr("Moderators"), lines(Role.MODERATOR)),
        section(tr("Let in"), crowds),
        section(tr("Let in one by one ({count})", count=len(members)), members[-_MEMBERS_SHOWN:]),
        tr("`rapport people` lists them all.") if len(members) > _MEMBERS_SHOWN else "",
        _USAGE,
    )


def _line(context: CommandContext, one: Grant) -> str:
    person = describe_person(one.account, one.name)
    if one.is_in_config:
        return tr("{person}, by config.yaml", person=person)
    if one.scope:
        scope = describe_scope(one.scope, context.message.chat)
        return tr("{person}, of {scope}", person=person, scope=scope)
    return person
