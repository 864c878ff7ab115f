"""Decides which of a space's chats are open, and takes back what one that closes has shared.

Each function here is one write transaction. None of them moves a message.
"""

from collections.abc import Iterable, Mapping, Sequence

from adapters.messages import Chat
from adapters.readers import Channel
from agent_core.archive import chats, sessions
from agent_core.archive.chats import CLOSED, ByHand, KnownChat
from agent_core.archive.transaction import Tx
from agent_core.audience import Place
from agent_core.deletion import sharing
from agent_core.deletion.transaction import Deletion
from gateway.access import blocking, places
from gateway.access.scopes import Scope
from gateway.communities.spaces import Space
from gateway.config.schema import Config

# These restrictions are the gateway's own. The others come from the adapters.
GONE = "gone"  # the platform no longer lists it
POOLED_WITH_CLOSED = "pooled_with_closed"
UNLISTED = "unlisted"  # it is known from an export alone, so only an admin can open it

# No admin can open these, and they read nothing of their community.
NEVER_OPEN = ("outsiders", GONE)


def record_survey(
    deletion: Deletion, space: Space, community: Place, channels: Sequence[Channel], config: Config
) -> None:
    """Bring a space's chats in line with the channels that its platform lists now."""
    before = _chats_of(deletion.tx, space)
    after = {place: _as_gone(known) for place, known in before.items()}
    for channel in channels:
        place = places.channel_place(channel.chat)
        after[place] = as_surveyed(space, channel, before.get(place))
    _settle(deletion, before, after, community, config)
    blocking.extend_to(deletion, space.name, Scope.of_community(community, config))


def record_imported(tx: Tx, channels: Iterable[Chat]) -> None:
    """Make an export's channels known, and closed, so that an admin can name them."""
    for chat in channels:
        place = places.channel_place(chat)
        if chats.get(tx, place) is None:
            known = KnownChat(
                place=place,
                space=Space.of(chat).name,
                workspace=chat.workspace,
                channels=(chat.id,),
                title=chat.title or chat.id,
                restriction=UNLISTED,
                takes_posts=False,
            )
            chats.save(tx, known)


def set_by_hand(
    deletion: Deletion, chat: KnownChat, choice: ByHand, community: Place, config: Config
) -> None:
    """Record that an admin has opened or closed one channel."""
    before = _chats_of(deletion.tx, Space.parse(chat.space))
    known = before[chat.place]
    is_the_default = choice == "open" and not known.restriction
    chosen = known._replace(by_hand="" if is_the_default else choice)
    _settle(deletion, before, {**before, chat.place: chosen}, community, config)


def close_space(deletion: Deletion, space: Space) -> None:
    """Close every chat of a space that has left its community. One closed by hand stays so."""
    for known in _chats_of(deletion.tx, space).values():
        by_hand: ByHand = "closed" if known.by_hand == "closed" else ""
        _save(deletion, known, known._replace(by_hand=by_hand, open_to=CLOSED))


def would_be_open(known: KnownChat) -> bool:
    """Say whether a channel is open, once its space is in a community."""
    if known.restriction in NEVER_OPEN or known.by_hand == "closed":
        return False
    return known.by_hand == "open" or not known.restriction


def as_surveyed(space: Space, channel: Channel, old: KnownChat | None) -> KnownChat:
    """Return a channel as the archive keeps it, with an admin's choice if that still holds."""
    chat = channel.chat
    new = KnownChat(
        place=places.channel_place(chat),
        space=space.name,
        workspace=chat.workspace,
        channels=(chat.id,),
        title=chat.title,
        restriction=channel.restriction,
        grants=tuple(sorted(channel.grants)),
        bars=tuple(sorted(channel.bars)),
        takes_posts=channel.takes_posts,
    )
    if old is None:
        return new
    if old.restriction == UNLISTED:  # an admin may have opened its past, but not what is said now
        return new._replace(by_hand="closed" if old.by_hand == "closed" else "")
    needs_no_opening = not new.restriction
    must_close = new.restriction in NEVER_OPEN or _has_narrowed(old, new)
    has_lapsed = old.by_hand == "open" and (needs_no_opening or must_close)
    return new._replace(by_hand="" if has_lapsed else old.by_hand, announced=old.announced)


def _chats_of(tx: Tx, space: Space) -> dict[Place, KnownChat]:
    return {known.place: known for known in chats.in_spaces(tx, [space.name])}


def _as_gone(known: KnownChat) -> KnownChat:
    if known.restriction == UNLISTED:
        return known
    by_hand: ByHand = "closed" if known.by_hand == "closed" else ""
    return known._replace(restriction=GONE, by_hand=by_hand, takes_posts=False)


def _has_narrowed(old: KnownChat, new: KnownChat) -> bool:
    lost_grants = set(old.grants) - set(new.grants)
    new_bars = set(new.bars) - set(old.bars)
    return bool(lost_grants or new_bars)


def _settle(
    deletion: Deletion,
    before: Mapping[Place, KnownChat],
    after: Mapping[Place, KnownChat],
    community: Place,
    config: Config,
) -> None:
    """Work out whom each chat is open to, and store those that have changed."""
    channels = [known for known in after.values() if not known.is_pool]
    pools = {known.place: known for known in _pools_of(deletion.tx, channels, config)}
    pools |= {known.place: known for known in _former_places_of(deletion.tx, channels)}
    for place, known in {**after, **pools}.items():
        open_to = community if would_be_open(known) else CLOSED
        _save(deletion, before.get(place), known._replace(open_to=open_to))


def _former_places_of(tx: Tx, channels: Sequence[KnownChat]) -> list[KnownChat]:
    """What a chat stored under an earlier id is like a pool of one: open whenever the chat is."""
    found = []
    for known in channels:
        if former := places.former_place(tx, known.place):
            restriction = "" if would_be_open(known) else POOLED_WITH_CLOSED
            found.append(
                known._replace(place=former, restriction=restriction, by_hand="", takes_posts=False)
            )
    return found


def _pools_of(tx: Tx, channels: Sequence[KnownChat], config: Config) -> list[KnownChat]:
    """A pool is open only if every channel is that writes to it, or has ever done so."""
    by_id = {known.channels[0]: known for known in channels}
    members: dict[Place, list[KnownChat]] = {}
    for known in channels:
        chat = Chat(known.platform, known.channels[0], direct=False, workspace=known.workspace)
        if not known.restriction and (place := places.pool_place(chat, config)):
            members.setdefault(place, []).append(known)

    pools = []
    for place, pooled in members.items():
        ids = {known.channels[0] for known in pooled}
        ids.update(Chat.from_conversation(used).id for used in sessions.conversations_in(tx, place))
        all_open = all(id in by_id and would_be_open(by_id[id]) for id in ids)
        pool = KnownChat(
            place=place,
            space=pooled[0].space,
            workspace=pooled[0].workspace,
            channels=tuple(sorted(ids)),
            title=", ".join(sorted(known.title for known in pooled)),
            restriction="" if all_open else POOLED_WITH_CLOSED,
            takes_posts=False,
        )
        pools.append(pool)
    return pools


def _save(deletion: Deletion, old: KnownChat | None, new: KnownChat) -> None:
    if not new.takes_posts:
        new = new._replace(announced=new.open_to)  # there is no way to tell it
    if new == old:
        return
    chats.save(deletion.tx, new)
    if old and old.is_open and old.open_to != new.open_to:
        sharing.stop(deletion, old.open_to, old.place)
