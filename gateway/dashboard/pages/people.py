"""People: what /allow, /block, /unblock, /grant, /revoke and `/usage all` show and do."""

from typing import get_args

from common.i18n import join, tr
from common.ids import AccountId
from common.names import quote_name
from gateway.access.actor import Role
from gateway.dashboard import lists
from gateway.dashboard.page import Action, Confirm, Outcome, Page, Values, Visit
from gateway.services.admissions import Crowd
from gateway.services.members import CheckedAccount
from gateway.services.roster import ACTIVE_DAYS, Selection

_OTHERS_HOLD = tr("Anybody who was also let in another way keeps their access.")
_BLOCK = tr("Block")
_TAKE_BACK_ROLE = tr("Take back this role?")
_TAKE_BACK = tr("Take back the role")


async def _load(visit: Visit) -> Values:
    actor = visit.actor
    admissions = visit.services.admissions
    tab = lists.tab_of(visit, get_args(Selection))
    lookup = lists.lookup_of(visit)
    return {
        "roster": await visit.services.roster.list_all(actor, visit.chat, tab, lookup),
        "tab": tab,
        "lookup": lookup,
        "active_days": ACTIVE_DAYS,
        "admissions": admissions.list_all(actor) if actor.is_admin else [],
        "open_platforms": admissions.list_open_platforms(actor) if actor.is_admin else [],
    }


# Letting in and blocking


async def _allow(visit: Visit) -> Outcome:
    named = await _checked_account(visit)
    await visit.services.members.let_in(visit.actor, named, expected=visit.text("expected"))
    done = tr("{person} can now talk to the bot.", person=await _name(visit, named.account))
    return join(" ", [done, named.doubt])


async def _remove_member(visit: Visit) -> Outcome:
    account = await _account(visit)
    if not visit.is_confirmed:
        effect = tr("They will no longer be let in by name.")
        return Confirm(
            question=tr("Take back this person's access?"),
            details=await _about(visit, account, join(" ", [effect, _OTHERS_HOLD])),
            button=tr("Take back access"),
        )
    await visit.services.grants.remove_member(visit.actor, account)
    return tr("{person} is no longer let in by name.", person=await _name(visit, account))


async def _block_here(visit: Visit) -> Outcome:
    account = (await _checked_account(visit)).account
    if not visit.is_confirmed:
        effect = tr(
            "In this community or group, the bot will not answer them, hear them or recall their "
            "words. They are not told. You can undo this."
        )
        return Confirm(tr("Block this person here?"), await _about(visit, account, effect), _BLOCK)
    await visit.services.blocks.block(visit.actor, visit.chat, account)
    return tr("{person} is blocked here.", person=await _name(visit, account))


async def _block_everywhere(visit: Visit) -> Outcome:
    account = (await _checked_account(visit)).account
    if not visit.is_confirmed:
        effect = tr(
            "The bot will not answer them, hear them or recall their words, in any chat. They are "
            "not told. You can undo this."
        )
        details = await _about(visit, account, effect)
        return Confirm(tr("Block this person everywhere?"), details, _BLOCK)
    members = visit.services.members
    await members.set_standing(visit.actor, account, "blocked", expected=visit.text("expected"))
    return tr("{person} is blocked everywhere.", person=await _name(visit, account))


async def _unblock_here(visit: Visit) -> Outcome:
    account = await _account(visit)
    await visit.services.blocks.unblock(visit.actor, visit.chat, account)
    return tr("{person} is no longer blocked here.", person=await _name(visit, account))


async def _unblock_everywhere(visit: Visit) -> Outcome:
    account = await _account(visit)
    await visit.services.blocks.unblock_everywhere(visit.actor, account)
    return tr(
        "{person} is no longer blocked anywhere. If nothing else lets them in, an admin must.",
        person=await _name(visit, account),
    )


# Roles


async def _make_moderator(visit: Visit) -> Outcome:
    account = await _account(visit)
    grants = visit.services.grants
    await grants.make_moderator(visit.actor, visit.chat, account, visit.text("community"))
    return tr("{person} is now a moderator.", person=await _name(visit, account))


async def _remove_moderator(visit: Visit) -> Outcome:
    account = await _account(visit)
    if not visit.is_confirmed:
        effect = tr("They will no longer be able to moderate there.")
        return Confirm(_TAKE_BACK_ROLE, await _about(visit, account, effect), _TAKE_BACK)
    grants = visit.services.grants
    await grants.remove_moderator(visit.actor, visit.chat, account, visit.text("scope"))
    return tr("{person} is no longer a moderator there.", person=await _name(visit, account))


async def _make_admin(visit: Visit) -> Outcome:
    account = await _account(visit)
    if not visit.is_confirmed:
        effect = tr(
            "An admin can change the whole bot: who may use it, what it shares, what it may "
            "spend, and who else is an admin. They and the other admins are told."
        )
        details = await _about(visit, account, effect)
        return Confirm(
            tr("Make this person an admin?"), details, tr("Make admin"), is_destructive=False
        )
    await visit.services.grants.make_admin(visit.actor, account)
    return tr("{person} is now an admin.", person=await _name(visit, account))


async def _remove_admin(visit: Visit) -> Outcome:
    account = await _account(visit)
    if not visit.is_confirmed:
        effect = tr("They stay a member. They and the other admins are told.")
        if account == visit.actor.account:
            effect = tr("That is your own account. You could not make yourself an admin again.")
        return Confirm(_TAKE_BACK_ROLE, await _about(visit, account, effect), _TAKE_BACK)
    await visit.services.grants.remove_admin(visit.actor, account, is_sure=True)
    return tr("{person} is no longer an admin.", person=await _name(visit, account))


# Servers, roles and groups


async def _admit(visit: Visit) -> Outcome:
    admissions = visit.services.admissions
    crowd, typed = _crowd(visit)
    if not visit.is_confirmed:
        proposed = admissions.propose(visit.actor, visit.chat, crowd, typed)
        effect = tr("The bot will talk with {crowd}.", crowd=proposed.description)
        return Confirm(
            tr("Let all these people in?"), effect, tr("Let them in"), is_destructive=False
        )
    admission = await admissions.admit(visit.actor, visit.chat, crowd, typed)
    return tr("I now talk with {crowd}.", crowd=admission.description)


async def _withdraw(visit: Visit) -> Outcome:
    admissions = visit.services.admissions
    crowd, typed = _crowd(visit)
    if not visit.is_confirmed:
        proposed = admissions.propose(visit.actor, visit.chat, crowd, typed)
        effect = tr("The bot will no longer let in {crowd}.", crowd=proposed.description)
        details = join(" ", [effect, _OTHERS_HOLD])
        return Confirm(tr("Take back these people's access?"), details, tr("Take back access"))
    admission = await admissions.withdraw(visit.actor, visit.chat, crowd, typed)
    return tr("I no longer let in {crowd}.", crowd=admission.description)


# Reading a form, and naming whom it is about


def _crowd(visit: Visit) -> tuple[Crowd, str]:
    return visit.option("crowd", get_args(Crowd)), visit.text("id").strip()


async def _account(visit: Visit) -> AccountId:
    return await visit.services.members.resolve(visit.actor, visit.text("account"))


async def _checked_account(visit: Visit) -> CheckedAccount:
    return await visit.services.members.check(visit.actor, await _account(visit))


async def _name(visit: Visit, account: AccountId) -> str:
    return quote_name(await visit.services.roster.name_of(visit.actor, account) or account)


async def _about(visit: Visit, account: AccountId, effect: str) -> str:
    """The id is always given, since a stranger can take anybody's name."""
    if name := await visit.services.roster.name_of(visit.actor, account):
        who = tr("{name} has the id `{account}`.", name=quote_name(name), account=account)
    else:
        who = tr("There is no name to show for `{account}`. Check the id.", account=account)
    return join("\n\n", [who, effect])


PAGE = Page(
    name="people",
    title=tr("People"),
    summary=tr("Who uses the bot, with their roles and what they cost."),
    role=Role.MODERATOR,
    load=_load,
    actions=(
        Action("find", lists.search),
        Action("block-here", _block_here),
        Action("unblock-here", _unblock_here),
        Action("allow", _allow, Role.ADMIN),
        Action("remove-member", _remove_member, Role.ADMIN),
        Action("block", _block_everywhere, Role.ADMIN),
        Action("unblock", _unblock_everywhere, Role.ADMIN),
        Action("make-moderator", _make_moderator, Role.ADMIN),
        Action("remove-moderator", _remove_moderator, Role.ADMIN),
        Action("make-admin", _make_admin, Role.ADMIN),
        Action("remove-admin", _remove_admin, Role.ADMIN),
        Action("admit", _admit, Role.ADMIN),
        Action("withdraw", _withdraw, Role.ADMIN),
    ),
)
