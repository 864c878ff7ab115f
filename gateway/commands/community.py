"""/community."""

from agent_core.archive.chats import KnownChat
from common.i18n import compose, join, tr, tr_plural
from common.names import quote_name, quote_words
from gateway.access.errors import Refusal
from gateway.commands.backfill import backfill
from gateway.commands.context import CommandContext
from gateway.commands.layout import paragraphs, section
from gateway.communities.openness import POOLED_WITH_CLOSED, UNLISTED, would_be_open
from gateway.communities.spaces import Space
from gateway.services.communities import Overview, pool_of

_RESTRICTIONS = {
    "": tr("every member can read it"),
    "private": tr("it is private"),
    "age_restricted": tr("it is age-restricted"),
    "history_hidden": tr("its history is hidden"),
    "outsiders": tr(
        "guests or another organisation can read it, so I use no other chat's memory there"
    ),
    POOLED_WITH_CLOSED: tr("they share one memory with a closed chat"),
    UNLISTED: tr("I know it only from an export, and not who can read it"),
}
_WHAT_IS_SHARED = tr(
    "I recall an open chat, its past included, in every chat of its community and in each "
    "member's direct chat. A closed chat is recalled only in itself, and in the direct chats of "
    "those who can read it."
)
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
    return paragraphs(*map(_describe, overviews), _WHAT_IS_SHARED, _USAGE)


async def _join(context: CommandContext) -> str:
    communities = context.services.communities
    overview = await communities.join(context.actor, context.message.chat, context.rest)
    announced = tr("I'm telling each open chat. `/community off` undoes this.")
    hint = tr("I hear only what is addressed to me, until you send `/community listen on`.")
    return paragraphs(
        _describe(overview), _WHAT_IS_SHARED, announced, "" if overview.listening else hint
    )


async def _leave(context: CommandContext) -> str:
    left = await context.services.communities.leave(context.actor, context.message.chat)
    return tr(
        "These chats have left the community {name}. Each keeps its memory to itself.",
        name=quote_name(left.community_name),
    )


async def _set_by_hand(context: CommandContext) -> str:
    known, pool = await context.services.communities.set_by_hand(
        context.actor,
        context.message.chat,
        context.rest,
        "open" if context.subcommand == "open" else "closed",
    )
    return paragraphs(_describe_choice(known), _describe_pool(pool) if pool else "")


def _describe_pool(pool: KnownChat) -> str:
    shared = tr(
        "The config's `places` gives {chats} one memory, so they still read each other.",
        chats=quote_words(pool.title),
    )
    closed = tr(
        "While any of those chats is closed, that memory is closed to the rest of the community."
    )
    return join(" ", [shared, "" if pool.is_open else closed])


def _describe_choice(known: KnownChat) -> str:
    name = quote_name(known.title)
    if not known.is_open:
        return tr("{chat} is closed, until an admin opens it.", chat=name)
    opened = tr(
        "{chat} is open. Every member of the community can now have me recall it, its past "
        "included.",
        chat=name,
    )
    caveat = tr(
        "That includes members who cannot read it on the platform. It closes again if its readers "
        "are restricted further."
    )
    return join(" ", [opened, caveat if known.restriction else ""])


async def _set_listening(context: CommandContext) -> str:
    on = context.rest.lower() == "on"
    communities = context.services.communities
    count = await communities.set_listening(context.actor, context.message.chat, on)
    if on:
        return tr_plural(
            "I've started listening along in {count} open chat, and said so there.",
            "I've started listening along in {count} open chats, and said so in each.",
            count,
        )
    return tr_plural(
        "I've stopped listening along in {count} open chat.",
        "I've stopped listening along in {count} open chats.",
        count,
    )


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
    if space in overview.silent:
        return tr("`{space}` is not answering, so none of it is shared for now.", space=space.name)
    if any(known.space == space.name for known in overview.chats):
        return ""
    return tr("I can see no chat in `{space}`. Check its id, and that I'm in it.", space=space.name)


def _line(known: KnownChat, overview: Overview) -> str:
    reason = _RESTRICTIONS[known.restriction]
    if known.by_hand == "closed":
        reason = tr("an admin closed it")
    elif known.by_hand == "open":
        reason = tr("an admin opened it, though {reason}", reason=reason)
    elif known.is_pool and not known.restriction:
        reason = tr("they share one memory, and all are open")
    elif not known.workspace and known.restriction != UNLISTED:
        reason = tr("an admin joined it") if overview.community else tr("its whole history")
    heard = tr("I listen along") if known.place in overview.listening else ""
    pool = None if known.is_pool else pool_of(known, overview.chats)
    is_held_back = known.is_open and pool and not pool.is_open
    pooled = tr("but what it stores with a closed chat is not shared") if is_held_back else ""
    why = join("; ", [reason, pooled, heard])
    return compose("{chat}: {why}", chat=quote_name(known.title), why=why)
