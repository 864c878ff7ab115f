"""/community."""

from agent_core.archive.chats import KnownChat
from common.i18n import compose, join, tr
from common.names import quote_name
from gateway.access.errors import Refusal
from gateway.commands.backfill import backfill
from gateway.commands.context import CommandContext
from gateway.commands.layout import paragraphs, section
from gateway.communities import wording
from gateway.communities.openness import would_be_open
from gateway.communities.spaces import Space
from gateway.services.communities import Overview, pool_of, space_meant

_USAGE = tr(
    "`/community on NAME` joins this server, workspace or group, and `/community off` takes it "
    "out. `/community open CHAT` and `/community close CHAT` decide for one chat. "
    "`/community listen on` has me listen along in all the open chats, and "
    "`/community backfill` has me read their past."
)


async def community(context: CommandContext) -> str:
    """Show a community's chats, or change what it shares."""
    match context.subcommand:
        case "":
            return await _show(context)
        case "on":
            return await _join(context)
        case "off":
            return await _leave(context)
        case "open" | "close":
            return await _set_by_hand(context)
        case "listen" if context.rest.lower() in ("on", "off"):
            return await _set_listening(context)
        case "backfill":
            return await backfill(context)
    raise Refusal(_USAGE)


async def _show(context: CommandContext) -> str:
    overviews = await context.services.communities.overviews(context.actor, context.message.chat)
    if not overviews:
        return tr(
            "There is no community yet, so each chat keeps its memory to itself. Send /community "
            "in a server, workspace or group to see what joining it would share."
        )
    return paragraphs(*map(_describe, overviews), wording.WHAT_IS_SHARED, _USAGE)


async def _join(context: CommandContext) -> str:
    space = space_meant(context.actor, context.message.chat)
    overview = await context.services.communities.join(context.actor, space, context.rest)
    announced = tr("I'm telling each open chat. `/community off` undoes this.")
    hint = tr("I hear only what is addressed to me, until you send `/community listen on`.")
    return paragraphs(
        _describe(overview), wording.WHAT_IS_SHARED, announced, "" if overview.listening else hint
    )


async def _leave(context: CommandContext) -> str:
    space = space_meant(context.actor, context.message.chat)
    left = await context.services.communities.leave(context.actor, space)
    return wording.describe_departure(left.community_name)


async def _set_by_hand(context: CommandContext) -> str:
    known, pool = await context.services.communities.set_by_hand(
        context.actor,
        context.message.chat,
        context.rest,
        "open" if context.subcommand == "open" else "closed",
    )
    return paragraphs(wording.describe_choice(known), wording.describe_pool(pool) if pool else "")


async def _set_listening(context: CommandContext) -> str:
    on = context.rest.lower() == "on"
    communities = context.services.communities
    meant = communities.community_at(context.actor, context.message.chat)
    count = await communities.set_listening(context.actor, meant, on)
    return wording.describe_listening(count, on=on)


def _describe(overview: Overview) -> str:
    opened = [_line(known, overview) for known in overview.chats if would_be_open(known)]
    closed = [_line(known, overview) for known in overview.chats if not would_be_open(known)]
    if overview.community is None:
        return paragraphs(
            tr("These chats are in no community, so each keeps its memory to itself."),
            section(tr("Joining would open"), opened),
            section(tr("These would stay closed"), closed),
        )

    heading = tr(
        "The community {name} has {spaces}.",
        name=quote_name(overview.community.community_name),
        spaces=", ".join(f"`{space.name}`" for space in overview.spaces),
    )
    faults = [_fault_of(space, overview) for space in overview.spaces]
    return paragraphs(heading, section(tr("Open"), opened), section(tr("Closed"), closed), *faults)


def _fault_of(space: Space, overview: Overview) -> str:
    if any(known.space == space.name for known in overview.chats):
        return ""
    return wording.describe_fault(space, is_silent=space in overview.silent)


def _line(known: KnownChat, overview: Overview) -> str:
    reason = wording.reason_for(known, is_joined=overview.community is not None)
    heard = tr("I listen along") if known.place in overview.listening else ""
    pool = None if known.is_pool else pool_of(known, overview.chats)
    is_held_back = known.is_open and pool and not pool.is_open
    pooled = wording.HELD_BACK if is_held_back else ""
    why = join("; ", [reason, pooled, heard])
    return compose("{chat}: {why}", chat=quote_name(known.title), why=why)
