"""Lists people by name, with their roles and what they cost.

An admin is given everybody, as by `/usage all` and /grant. A moderator is given only what the
chats that they can read show of people. Nobody is given which accounts are linked.
"""

import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

from adapters.messages import Chat, Sender
from agent_core.archive import attendance, chats, moderators, people, usage
from agent_core.archive.database import Database
from agent_core.archive.people import Account
from agent_core.archive.transaction import Tx
from agent_core.archive.usage import Costs
from agent_core.audience import Audience, Place
from agent_core.durations import DAY
from common.ids import AccountId
from gateway.access import roles
from gateway.access.actor import Actor, Role
from gateway.access.places import channel_place, settings_of
from gateway.access.scopes import Scope
from gateway.communities.directory import Directory
from gateway.communities.spaces import communities_in
from gateway.config.live import LiveConfig
from gateway.config.schema import Config
from gateway.services.blocks import Blocked, blocked_for
from gateway.services.lookup import ListPage, Lookup

# A moderator's list has the people who wrote in this time. It covers all of any month's costs,
# and bounds the messages that are read.
ACTIVE_DAYS = 31

Selection = Literal["all", "team", "waiting", "blocked"]

_NEWEST_WAITING = 5
_NO_COSTS = Costs(today=0, month=0)


class NamedScope(NamedTuple):
    """A community or a group, with the best name that the bot has for it."""

    place: Place
    name: str


class RosterEntry(NamedTuple):
    """One account. The fields after `blocked` are filled in for admins alone.

    Attributes:
        costs: For a moderator, an estimate of what it cost in the chats that they can read.
        blocked_in: Where a block that is not bot-wide holds.
        was_appointed: Its role was given to it by name, and not by the config.
        waiting_since: When the bot met it, if it is waiting to be let in.
        may_be_in_crowd: It was not let in by name, but a server, a role or a group may let it in.
            Only a message of its own would tell.
    """

    account: AccountId
    name: str
    role: Role
    costs: Costs
    blocked: Sequence[Blocked] = ()
    blocked_in: Sequence[NamedScope] = ()
    moderates: Sequence[NamedScope] = ()
    was_appointed: bool = False
    waiting_since: float | None = None
    may_be_in_crowd: bool = False

    @property
    def is_blocked_bot_wide(self) -> bool:
        return any(not block.areas for block in self.blocked)

    def is_among(self, selection: Selection) -> bool:
        match selection:
            case "all":
                return True
            case "team":
                return self.role >= Role.MODERATOR
            case "waiting":
                return self.waiting_since is not None
            case "blocked":
                return bool(self.blocked)


class Roster(NamedTuple):
    """The people whom the actor may know of.

    Attributes:
        found: Those who were asked for. The dearest come first or, of those waiting, the newest.
        counts: How many each selection has, whatever name was looked for.
        here: The community or group of the actor's chat, unless that is a direct one.
        scopes: Those that an admin can appoint a moderator of.
        names: Of all the people on any page, for saying who made a block.
    """

    found: ListPage[RosterEntry]
    counts: dict[Selection, int]
    newest_waiting: list[RosterEntry]
    here: NamedScope | None
    scopes: list[NamedScope]
    names: dict[str, str]


@dataclass(frozen=True)
class RosterService:
    """Only reads. The services of members, blocks and grants make the changes."""

    archive: Database
    live: LiveConfig
    directory: Directory

    async def list_all(
        self, actor: Actor, chat: Chat, selection: Selection, lookup: Lookup
    ) -> Roster:
        """Return one page of people. It is for the actor's eyes alone."""
        actor.require(Role.MODERATOR)
        config = self.live.current
        audience = None if actor.is_admin else await self.directory.audience_moderated_by(actor)

        def read(tx: Tx) -> Roster:
            blocked: dict[AccountId, list[Blocked]] = defaultdict(list)
            for block in blocked_for(tx, actor, chat, config):
                blocked[block.account].append(block)
            if audience is None:
                entries = _everybody(tx, chat, config, blocked)
            else:
                entries = _seen_by(tx, audience, chat, config, blocked)
            here, scopes = _scopes_at(tx, actor, chat, config)
            return _arrange(entries, selection, lookup, here, scopes)

        return await self.archive.read_at_length(read)

    async def name_of(self, actor: Actor, account: AccountId) -> str:
        """Return the name by which the actor may know an account, or nothing."""
        actor.require(Role.MODERATOR)
        if actor.is_admin:
            record = await self.archive.read(people.get, account)
            return record.name if record else ""
        audience = await self.directory.audience_moderated_by(actor)
        return await self.archive.read(attendance.name_of, audience, account)


def _arrange(
    entries: list[RosterEntry],
    selection: Selection,
    lookup: Lookup,
    here: NamedScope | None,
    scopes: list[NamedScope],
) -> Roster:
    entries.sort(key=lambda one: (-one.costs.month, not one.name, one.name.casefold(), one.account))
    selected = {
        name: [one for one in entries if one.is_among(name)] for name in get_args(Selection)
    }
    selected["waiting"].sort(key=lambda one: one.waiting_since or 0, reverse=True)
    found = [one for one in selected[selection] if lookup.matches(one.name, one.account)]
    return Roster(
        found=lookup.page_of(found),
        counts={name: len(listed) for name, listed in selected.items()},
        newest_waiting=selected["waiting"][:_NEWEST_WAITING],
        here=here,
        scopes=scopes,
        names={one.account: one.name for one in entries},
    )


def _scopes_at(
    tx: Tx, actor: Actor, chat: Chat, config: Config
) -> tuple[NamedScope | None, list[NamedScope]]:
    """Return the scope of the actor's chat, and those that they can appoint a moderator of."""
    own = [] if chat.direct else [Scope.of_chat(chat, config).place]
    here = _name_scope(tx, own[0], chat) if own else None
    places = dict.fromkeys([*own, *communities_in(config)]) if actor.is_admin else {}
    return here, [_name_scope(tx, place, chat) for place in places]


def _name_scope(tx: Tx, place: Place, asked_in: Chat) -> NamedScope:
    if place.is_community:
        return NamedScope(place, place.community_name)
    if place == channel_place(asked_in) and asked_in.title:
        return NamedScope(place, asked_in.title)
    return NamedScope(place, chats.titles(tx, [place]).get(place) or place)


# What an admin is given


def _everybody(
    tx: Tx, chat: Chat, config: Config, blocked: dict[AccountId, list[Blocked]]
) -> list[RosterEntry]:
    now = time.time()
    today = dict(usage.by_account(tx, now))
    month = dict(usage.by_account(tx, usage.month_start(now)))
    moderated: dict[AccountId, list[NamedScope]] = defaultdict(list)
    for account, scope in moderators.everybody(tx):
        moderated[account].append(_name_scope(tx, scope, chat))

    entries = []
    records = people.everybody(tx)
    for record in tx.paced(records):
        account = record.account
        entry = _as_entry(tx, record, config, moderated.get(account, []))
        entry = entry._replace(costs=Costs(today.get(account, 0), month.get(account, 0)))
        if (blocks := blocked.get(account)) and entry.role != Role.ADMIN:
            areas = [area for block in blocks for area in block.areas]
            scopes = [_name_scope(tx, scope, chat) for scope in _scopes_over(areas, config)]
            entry = entry._replace(role=Role.BLOCKED, blocked=blocks, blocked_in=scopes)
        entries.append(entry)
    return entries + _admins_not_met(tx, config, records)


def _as_entry(tx: Tx, record: Account, config: Config, moderates: list[NamedScope]) -> RosterEntry:
    sender = Sender.from_account(record.account)
    settings = settings_of(sender.platform, config)
    role = roles.role_of(tx, sender, Chat(sender.platform, "", direct=True), config, record)
    is_waiting = role == Role.STRANGER and record.standing == "waiting"
    has_crowds = bool(settings.allow_chats or roles.allowed_roles(sender.platform, config))
    if moderates and role in (Role.STRANGER, Role.MEMBER):
        role = Role.MODERATOR
    return RosterEntry(
        account=record.account,
        name=record.name,
        role=role,
        costs=_NO_COSTS,
        moderates=moderates,
        was_appointed=record.standing in ("allowed", "admin") and sender.id not in settings.admins,
        waiting_since=record.created_at if is_waiting else None,
        may_be_in_crowd=role == Role.STRANGER and has_crowds and not is_waiting,
    )


def _scopes_over(areas: Sequence[Place], config: Config) -> list[Place]:
    """Return the community that each area is in or, if it is in none, the area itself."""
    joined = [Scope.of_community(community, config) for community in communities_in(config)]
    scopes = [next((one.place for one in joined if one.includes(area)), area) for area in areas]
    return list(dict.fromkeys(scopes))


def _admins_not_met(tx: Tx, config: Config, records: Sequence[Account]) -> list[RosterEntry]:
    """The config names its admins without their workspaces, so ids alone are compared."""
    senders = [Sender.from_account(record.account) for record in records]
    met = {(sender.platform, sender.id) for sender in senders}
    return [
        RosterEntry(admin.account, "", Role.ADMIN, _NO_COSTS)
        for admin in roles.admins(tx, config)
        if (admin.platform, admin.id) not in met
    ]


# What a moderator is given


def _seen_by(
    tx: Tx, audience: Audience, chat: Chat, config: Config, blocked: dict[AccountId, list[Blocked]]
) -> list[RosterEntry]:
    """Return who has written in the audience's chats of late, and who is blocked in them.

    An account's own role, name and spend would give away a link or a direct chat, so they are
    not used. Whoever is blocked bot-wide is left out, as their words are.
    """
    now = time.time()
    today = _estimate_costs(tx, audience, since=now - now % DAY)
    month = _estimate_costs(tx, audience, since=usage.month_start(now))
    names = attendance.names_since(tx, audience, now - ACTIVE_DAYS * DAY)
    for record in people.with_standing(tx, "blocked"):
        names.pop(record.account, None)
    for account in blocked.keys() - names.keys():
        names[account] = attendance.name_of(tx, audience, account)

    scope = Scope.of_chat(chat, config)
    team = {account for account, granted in moderators.everybody(tx) if scope.includes(granted)}
    admins = {(admin.platform, admin.id) for admin in roles.admins(tx, config)}

    def costs_of(account: AccountId) -> Costs:
        """The two are shared out apart, so the month's could come out below today's."""
        cost_today = today.get(account, 0)
        return Costs(cost_today, max(cost_today, month.get(account, 0)))

    def role_of(account: AccountId) -> Role:
        sender = Sender.from_account(account)
        if (sender.platform, sender.id) in admins:
            return Role.ADMIN
        if account in blocked:
            return Role.BLOCKED
        return Role.MODERATOR if account in team else Role.MEMBER

    return [
        RosterEntry(
            account=account,
            name=name,
            role=role_of(account),
            costs=costs_of(account),
            blocked=blocked.get(account, ()),
        )
        for account, name in tx.paced(names.items())
    ]


def _estimate_costs(tx: Tx, audience: Audience, since: float) -> dict[AccountId, float]:
    """Share out each chat's cost by the answers that people got there.

    What one person cost in one chat is not recorded: see `archive/usage.py`.
    """
    chat_costs: dict[Place, float] = defaultdict(float)
    for day in usage.by_day_and_chat(tx, since):
        chat_costs[day.place] += day.cost

    answered = attendance.answers_since(tx, audience, since)
    chat_totals: Counter[Place] = Counter()
    for answers in answered:
        chat_totals[answers.place] += answers.total

    costs: dict[AccountId, float] = defaultdict(float)
    for answers in answered:
        share = answers.total / chat_totals[answers.place]
        costs[answers.account] += share * chat_costs[answers.place]
    return costs
