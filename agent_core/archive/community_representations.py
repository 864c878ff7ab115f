"""The `community_representations` table: who a person is to a community, and how to treat them.

Each is made from the person's own messages in the community's open chats, and from nothing else.
So it depends on nobody else's words, and can be thrown away and made again.
"""

import secrets
from collections.abc import Sequence
from typing import NamedTuple

from agent_core.archive import filters
from agent_core.archive.messages import ArchivedMessage
from agent_core.archive.transaction import Tx, placeholders
from agent_core.audience import Audience, Person, Place
from common.ids import AccountId

_EDITION_BYTES = 6


class CommunityRepresentation(NamedTuple):
    """The user and AI representations of one account in one community.

    Attributes:
        places: The open chats that it draws on.
        through: The id of the newest message that it draws on.
        corrected_at: The id of the person's newest message when they last corrected it.
        edition: Is new whenever something is taken out, and the same after a plain revision.
        due: How often a revision has been asked for since the last one.
    """

    community: Place
    account: AccountId
    who: str = ""
    behaviour: str = ""
    places: tuple[Place, ...] = ()
    through: int = 0
    corrected_at: int = 0
    edition: str = ""
    due: int = 0

    @property
    def texts(self) -> list[str]:
        return [text for text in (self.who, self.behaviour) if text]


_COLUMNS = ", ".join(CommunityRepresentation._fields)


def _select(tx: Tx, condition: str, *parameters: object) -> list[CommunityRepresentation]:
    found = []
    sql = f"SELECT {_COLUMNS} FROM community_representations WHERE {condition}"
    for community, account, who, behaviour, lines, *rest in tx.all(sql, *parameters):
        places = tuple(map(Place, lines.splitlines()))
        found.append(
            CommunityRepresentation(Place(community), account, who, behaviour, places, *rest)
        )
    return found


# Reading


def get(
    tx: Tx, audience: Audience, community: Place, account: AccountId
) -> CommunityRepresentation | None:
    """Return an account's representation, if the audience may read all that it draws on."""
    found = _select(tx, "account = ? AND community = ?", account, community)
    if not found or community not in audience.communities:
        return None
    return found[0] if set(found[0].places) <= set(audience.readable_places) else None


def readable(tx: Tx, audience: Audience) -> list[CommunityRepresentation]:
    """Return the speaker's, in each of the audience's communities."""
    found = [
        get(tx, audience, community, account)
        for community in audience.communities
        for account in audience.accounts
    ]
    return [representation for representation in found if representation]


def of_person(tx: Tx, person: Person) -> list[CommunityRepresentation]:
    """Return all of a person's. They come from their own words, so they may always see them."""
    theirs = filters.one_of("account", person.accounts)
    return _select(tx, f"{theirs.sql} ORDER BY community, account", *theirs.parameters)


def next_due(tx: Tx, audience: Audience) -> CommunityRepresentation | None:
    """Return one that awaits a revision, in the community that is the audience's place."""
    found = _select(tx, "community = ? AND due > 0 LIMIT 1", audience.place)
    return found[0] if found else None


def communities_due(tx: Tx) -> list[Place]:
    """Return the communities in which a representation awaits a revision."""
    names = tx.column("SELECT DISTINCT community FROM community_representations WHERE due > 0")
    return [Place(name) for name in names]


# Writing


def save(tx: Tx, representation: CommunityRepresentation) -> None:
    """Store a representation in place of the earlier one."""
    stored = representation._asdict() | {"places": "\n".join(representation.places)}
    tx.run(
        "DELETE FROM community_representations WHERE account = ? AND community = ?",
        representation.account,
        representation.community,
    )
    sql = f"INSERT INTO community_representations ({_COLUMNS}) VALUES ({placeholders(stored)})"
    tx.run(sql, *stored.values())


def save_as_new_edition(tx: Tx, representation: CommunityRepresentation) -> None:
    """Store a representation that lacks something, so that all who read the old one notice."""
    save(tx, representation._replace(edition=secrets.token_hex(_EDITION_BYTES)))


def ask_for_revision(tx: Tx, community: Place, account: AccountId) -> None:
    """Have an account's representation brought up to date with their messages."""
    sql = "UPDATE community_representations SET due = due + 1 WHERE account = ? AND community = ?"
    if not tx.run(sql, account, community):
        save_as_new_edition(tx, CommunityRepresentation(community, account, due=1))


def discard_drawing_on_messages(tx: Tx, changed: Sequence[ArchivedMessage]) -> None:
    """Empty each representation that may hold one of these messages, to be made again."""
    oldest_ids: dict[tuple[AccountId, Place], int] = {}
    for message in sorted(changed):
        if message.author and message.place.is_group:
            oldest_ids.setdefault((message.author, message.place), message.id)
    for (account, place), oldest_id in oldest_ids.items():
        for found in _select(tx, "account = ?", account):
            if place in found.places and oldest_id <= max(found.through, found.corrected_at):
                _discard(tx, found)


def discard_drawing_on_place(tx: Tx, community: Place, place: Place) -> None:
    """Empty each of a community's representations that draws on a chat, to be made again."""
    for found in _select(tx, "community = ?", community):
        if place in found.places:
            _discard(tx, found)


def _discard(tx: Tx, old: CommunityRepresentation) -> None:
    save_as_new_edition(tx, CommunityRepresentation(old.community, old.account, due=1))


def erase_account(tx: Tx, account: AccountId) -> None:
    """Delete an account's representations, in every community."""
    tx.run("DELETE FROM community_representations WHERE account = ?", account)
