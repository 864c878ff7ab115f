"""Chats: what /community, /listen and `/personality NAME here` show and do."""

from collections.abc import Sequence
from typing import get_args

from agent_core.archive.chats import ByHand, KnownChat
from agent_core.archive.sources import fingerprint
from agent_core.prompt import personality
from common.i18n import compose, join, tr, tr_plural
from common.names import quote_name
from gateway.access.actor import Actor, Role
from gateway.access.errors import Refusal
from gateway.communities import wording
from gateway.communities.openness import would_be_open
from gateway.communities.spaces import chat_of
from gateway.config.schema import ChatMode
from gateway.dashboard import lists
from gateway.dashboard.page import Action, Confirm, Outcome, Page, Values, Visit
from gateway.services.chats import ChatEntry, Selection
from gateway.services.communities import DEFAULT_NAME, Proposal

_MODE_NAMES: dict[ChatMode, str] = {
    "mention": tr("Only when addressed"),
    "listen": tr("Listens along"),
    "all": tr("May answer any message"),
}
_SOURCE_NAMES = {
    personality.FROM_PLACE: tr("chosen for this chat"),
    personality.FROM_BOT: tr("chosen for all chats"),
    personality.FROM_MANUAL: tr("written in config.yaml"),
}


async def _load(visit: Visit) -> Values:
    tab = lists.tab_of(visit, get_args(Selection))
    lookup = lists.lookup_of(visit)
    return {
        "listing": await visit.services.chats.list_all(visit.actor, visit.chat, tab, lookup),
        "tab": tab,
        "lookup": lookup,
        "personalities": visit.services.personalities.list_all(),
        "mode_names": _MODE_NAMES,
        "source_names": _SOURCE_NAMES,
        "default_name": DEFAULT_NAME,
        "describe_fault": wording.describe_fault,
    }


# What a moderator of one chat may change


async def _listen(visit: Visit) -> Outcome:
    mode = visit.option("mode", get_args(ChatMode))
    entry, actor = await _enter_chat(visit)
    await visit.services.chats.set_mode(actor, entry, mode)
    name = quote_name(entry.known.title)
    return tr("Listening in {chat}: {mode}.", chat=name, mode=_MODE_NAMES[mode])


async def _choose_personality(visit: Visit) -> Outcome:
    entry, actor = await _enter_chat(visit)
    change = await visit.services.personalities.choose(actor, visit.text("name"), here=True)
    await visit.services.chats.announce_personality(actor, entry, change.name)
    chat = quote_name(entry.known.title)
    if change.name is None:
        return tr("{chat} has no personality of its own now.", chat=chat)
    return tr("{chat} now has the personality {name}.", chat=chat, name=quote_name(change.name))


async def _enter_chat(visit: Visit) -> tuple[ChatEntry, Actor]:
    """Return the chat that a form names, and the visitor with the role that they have there."""
    entry = await visit.services.chats.find_own(visit.actor, visit.chat, visit.text("chat"))
    there = await visit.services.sign_in.visitor_in(visit.visitor, chat_of(entry.known))
    there.actor.require(Role.MODERATOR)
    return entry, there.actor


# What only an admin may change


async def _open(visit: Visit) -> Outcome:
    known = (await visit.services.chats.find(visit.actor, visit.chat, visit.text("chat"))).known
    shown = fingerprint(known.restriction)  # a chat that has become private is asked about again
    if not visit.is_confirmed or visit.text("shown") != shown:
        effect = tr(
            "Every member of the community will be able to have the bot recall {chat}, its past "
            "included.",
            chat=quote_name(known.title),
        )
        caveat = wording.BEYOND_ITS_READERS if known.restriction else ""
        details = join("\n\n", [join(" ", [effect, caveat]), _will_be_told(known)])
        return Confirm(
            tr("Open this chat?"),
            details,
            tr("Open the chat"),
            carry={"shown": shown},
            is_destructive=False,
        )
    return await _set_by_hand(visit, known, "open")


async def _close(visit: Visit) -> Outcome:
    known = (await visit.services.chats.find(visit.actor, visit.chat, visit.text("chat"))).known
    if not visit.is_confirmed:
        effect = tr(
            "The bot will stop recalling {chat} in the community's other chats. No message is "
            "erased.",
            chat=quote_name(known.title),
        )
        details = join("\n\n", [effect, _will_be_told(known)])
        return Confirm(tr("Close this chat?"), details, tr("Close the chat"))
    return await _set_by_hand(visit, known, "closed")


def _will_be_told(known: KnownChat) -> str:
    if known.takes_posts:
        return tr("The chat will be told.")
    return tr("The bot cannot post there, so tell its people yourself.")


async def _set_by_hand(visit: Visit, known: KnownChat, choice: ByHand) -> str:
    communities = visit.services.communities
    chosen, pool = await communities.set_by_hand(visit.actor, chat_of(known), "", choice)
    pooled = wording.describe_pool(pool) if pool else ""
    return join("\n\n", [wording.describe_choice(chosen), pooled])


async def _listen_everywhere(visit: Visit) -> Outcome:
    on = visit.option("listen", ["on", "off"]) == "on"
    name = visit.text("community")
    community = visit.services.chats.find_community(visit.actor, visit.chat, name)
    if visit.is_confirmed:
        count = await visit.services.communities.set_listening(visit.actor, community, on)
        return wording.describe_listening(count, on=on)
    if on:
        effect = tr(
            "The bot will remember all that is said in the open chats of {name}, and still answer "
            "only when addressed. Each chat will be told, and anybody can opt out.",
            name=quote_name(name),
        )
        return Confirm(
            tr("Listen along in every open chat?"),
            effect,
            tr("Start listening"),
            is_destructive=False,
        )
    effect = tr(
        "In the open chats of {name} where it listens along, the bot will read only what is "
        "addressed to it. Each chat will be told.",
        name=quote_name(name),
    )
    return Confirm(
        tr("Stop listening along in every open chat?"),
        effect,
        tr("Stop listening"),
        is_destructive=False,
    )


async def _join(visit: Visit) -> Outcome:
    communities = visit.services.communities
    space = await visit.services.chats.find_space(visit.actor, visit.chat, visit.text("space"))
    name = " ".join(visit.text("name").split())
    if not name:
        raise Refusal(tr("Give the community a name."))
    proposal = await communities.propose(visit.actor, space, name)
    opening = [known for known in proposal.chats if would_be_open(known)]
    # If more would be shared than the admin was shown, they are asked again.
    shown = fingerprint(repr((proposal.is_new, sorted(known.place for known in opening))))
    if not visit.is_confirmed or visit.text("shown") != shown:
        details = _describe_proposal(proposal, opening)
        return Confirm(
            tr("Share these chats?"),
            details,
            tr("Share them"),
            carry={"shown": shown},
            is_destructive=False,
        )
    await communities.join(visit.actor, space, name)
    return tr(
        "These chats are now in the community {name}. Each open one is being told.",
        name=quote_name(proposal.community.community_name),
    )


def _describe_proposal(proposal: Proposal, opening: Sequence[KnownChat]) -> str:
    name = quote_name(proposal.community.community_name)
    if proposal.is_new:
        where = tr("This starts the community {name}.", name=name)
    else:
        where = tr(
            "This joins the community {name}. Its members will be able to have the bot recall "
            "these chats, and the people here its open chats.",
            name=name,
        )
    closed = [known for known in proposal.chats if not would_be_open(known)]
    will_open = tr_plural("{count} chat will open:", "{count} chats will open:", len(opening))
    stay_closed = tr_plural("{count} chat stays closed:", "{count} chats stay closed:", len(closed))
    paragraphs = [
        where,
        _with_titles(will_open, opening),
        _with_titles(stay_closed, closed),
        wording.WHAT_IS_SHARED,
        tr("Each chat that opens will be told."),
    ]
    return join("\n\n", paragraphs)


def _with_titles(heading: str, listed: Sequence[KnownChat]) -> str:
    titles = join(" ", [quote_name(known.title) for known in listed])
    return compose("**{heading}**\n{titles}", heading=heading, titles=titles) if listed else ""


async def _leave(visit: Visit) -> Outcome:
    space = await visit.services.chats.find_space(visit.actor, visit.chat, visit.text("space"))
    if not visit.is_confirmed:
        name = await visit.services.chats.name_of_space(visit.actor, visit.chat, space)
        effect = tr(
            "Each chat of {space} will keep its memory to itself, and those that are open will be "
            "told. No message is erased.",
            space=quote_name(name),
        )
        return Confirm(tr("Take these chats out of the community?"), effect, tr("Take them out"))
    left = await visit.services.communities.leave(visit.actor, space)
    return wording.describe_departure(left.community_name)


PAGE = Page(
    name="chats",
    title=tr("Chats"),
    summary=tr("Which chats share their memory, what the bot hears in each, and how it speaks."),
    role=Role.MODERATOR,
    load=_load,
    actions=(
        Action("find", lists.search),
        Action("listen", _listen),
        Action("personality", _choose_personality),
        Action("open", _open, Role.ADMIN),
        Action("close", _close, Role.ADMIN),
        Action("listen-everywhere", _listen_everywhere, Role.ADMIN),
        Action("join", _join, Role.ADMIN),
        Action("leave", _leave, Role.ADMIN),
    ),
)
