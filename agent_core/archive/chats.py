"""The `chats` table: the groups and channels of each community, and which of them are open.

It holds the platform's last answer, and is no licence to read. An audience is made from it only
while that answer is fresh.
"""

import re
import time
from collections.abc import Sequence
from typing import Literal, NamedTuple

from agent_core.archive import filters
from agent_core.archive.transaction import Row, Tx, placeholders
from agent_core.audience import Audience, Place
from agent_core.text import strip_unstorable
from common.ids import ConversationId

CLOSED = Place("")  # what a closed chat is open to

_MENTION = re.compile(r"<#([^|>]+)(?:\|[^>]*)?>")  # as Discord and Slack write one

ByHand = Literal["", "open", "closed"]


class KnownChat(NamedTuple):
    """A row of `chats`: a group, a channel, or a pool of channels.

    Attributes:
        channels: The platform's id for it or, for a pool, their ids.
        restriction: Why not every member can read it, or nothing if they can.
        by_hand: What an admin has decided, if anything.
        open_to: The community that may read it, or `CLOSED`.
        announced: The value of `open_to` that the chat was last told of.
    """

    place: Place
    space: str
    workspace: str
    channels: tuple[str, ...]
    title: str
    restriction: str = ""
    grants: tuple[str, ...] = ()
    bars: tuple[str, ...] = ()
    takes_posts: bool = True
    by_hand: ByHand = ""
    open_to: Place = CLOSED
    announced: Place = CLOSED

    @property
    def platform(self) -> str:
        return self.space.partition(":")[0]

    @property
    def is_open(self) -> bool:
        return self.open_to != CLOSED

    @property
    def is_pool(self) -> bool:
        return self.place != Place.group(self.platform, self.workspace, self.channels[0])

    def is_named(self, typed: str) -> bool:
        """Say whether a text is this channel's title, its id, or a mention of it."""
        mention = _MENTION.fullmatch(typed.strip())
        name = mention[1] if mention else typed
        return not self.is_pool and _fold(name) in (_fold(self.title), _fold(self.channels[0]))


def _fold(name: str) -> str:
    return name.strip().removeprefix("#").casefold()


_COLUMNS = ", ".join(KnownChat._fields)


def _select(tx: Tx, condition: str, *parameters: object) -> list[KnownChat]:
    sql = f"SELECT {_COLUMNS} FROM chats WHERE {condition} ORDER BY space, title, place"
    return [_from_row(row) for row in tx.all(sql, *parameters)]


def _from_row(row: Row) -> KnownChat:
    stored = dict(zip(KnownChat._fields, row, strict=True))
    for name in ("place", "open_to", "announced"):
        stored[name] = Place(stored[name])
    for name in ("channels", "grants", "bars"):
        stored[name] = tuple(stored[name].split())
    stored["takes_posts"] = bool(stored["takes_posts"])
    return KnownChat(**stored)


def get(tx: Tx, place: Place) -> KnownChat | None:
    """Return a chat, or None if it is in no community."""
    found = _select(tx, "place = ?", place)
    return found[0] if found else None


def in_spaces(tx: Tx, spaces: Sequence[str]) -> list[KnownChat]:
    """Return the chats of these spaces, by space and title."""
    wanted = filters.one_of("space", spaces)
    return _select(tx, wanted.sql, *wanted.parameters)


def readable(tx: Tx, audience: Audience) -> list[KnownChat]:
    """Return the chats that an audience may read, by space and title."""
    wanted = filters.readable_places(audience)
    return _select(tx, wanted.sql, *wanted.parameters)


def open_spaces(tx: Tx) -> dict[str, Place]:
    """Return each space that has an open chat, with the community that it is open to."""
    rows = tx.all("SELECT DISTINCT space, open_to FROM chats WHERE open_to <> ''")
    return {space: Place(community) for space, community in rows}


def titles(tx: Tx, places: Sequence[Place]) -> dict[Place, str]:
    """Return the titles of those of the places that are known."""
    wanted = filters.one_of("place", places)
    rows = tx.all(f"SELECT place, title FROM chats WHERE {wanted.sql}", *wanted.parameters)
    return {Place(place): title for place, title in rows}


def open_places(tx: Tx, community: Place) -> list[Place]:
    """Return the places of a community's open chats."""
    names = tx.column("SELECT place FROM chats WHERE open_to = ? ORDER BY place", community)
    return [Place(name) for name in names]


def community_reading(tx: Tx, place: Place) -> Place | None:
    """Return the community that a place is open to, or None if it is not an open chat."""
    community = tx.value("SELECT open_to FROM chats WHERE place = ?", place)
    return Place(community) if community else None


def heard_in(tx: Tx) -> list[ConversationId]:
    """Return one conversation of each group that has had a session, the last used first.

    That is the only record of the groups that are in no community.
    """
    return tx.column(
        "SELECT (SELECT conversation FROM sessions WHERE place = used.place LIMIT 1) FROM"
        " (SELECT place, MAX(COALESCE(closed_at, ?)) AS used_at FROM sessions"
        " WHERE place LIKE ? GROUP BY place) AS used ORDER BY used_at DESC, place",
        time.time(),
        f"{Place.group()}%",
    )


def unannounced(tx: Tx) -> list[KnownChat]:
    """Return the chats that have opened or closed, and have not been told."""
    return _select(tx, "announced <> open_to")


def save(tx: Tx, chat: KnownChat) -> None:
    """Store a chat. If that closes it, call `sharing.stop` in the same transaction."""
    stored = chat._asdict()
    for name in ("channels", "grants", "bars"):
        stored[name] = " ".join(stored[name])
    stored["title"] = strip_unstorable(chat.title)
    stored["takes_posts"] = int(chat.takes_posts)
    tx.run("DELETE FROM chats WHERE place = ?", chat.place)
    tx.run(f"INSERT INTO chats ({_COLUMNS}) VALUES ({placeholders(stored)})", *stored.values())


def mark_announced(tx: Tx, chat: KnownChat) -> None:
    """Record that a chat has been told whom it is open to."""
    tx.run("UPDATE chats SET announced = ? WHERE place = ?", chat.open_to, chat.place)
