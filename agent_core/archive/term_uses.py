"""Which messages of a place have a term, by the search index and without reading the others."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from agent_core.archive import filters, search_keys
from agent_core.archive.filters import Filter
from agent_core.archive.full_text import IdRange
from agent_core.archive.search_index import BY_PLACE
from agent_core.archive.transaction import Tx
from agent_core.audience import Place
from agent_core.batches import in_batches
from common.ids import SessionId

_TERMS_PER_QUERY = 200


class Among(NamedTuple):
    """The messages of a place or of one of its sessions, less the removed and the ignored ones."""

    place: Place
    session: SessionId | None = None
    ignored: Collection[int] = ()


def unused(tx: Tx, first_used: Mapping[str, int], among: Among) -> dict[str, int]:
    """Return the terms that no person's message or name has, and that the bot had not used yet.

    Args:
        first_used: Each term, with the id from which the bot's uses of it do not count.
    """
    if not first_used:
        return {}
    check = _check_for(tx, among)
    check = check._replace(
        sql=f"(role = 'user' OR id < CAST(wanted.value AS BIGINT)) AND {check.sql}"
    )
    within = _id_range(tx, among.session) if among.session else None
    kept = dict(first_used)
    for as_term in (str, search_keys.speaker_term):
        for terms in in_batches(list(kept), _TERMS_PER_QUERY):
            by_key = dict(
                zip(search_keys.make_keys(among.place, map(as_term, terms)), terms, strict=True)
            )
            values = {key: kept[term] for key, term in by_key.items()}
            for key in BY_PLACE.keys_in_use(tx, values, check, within):
                del kept[by_key[key]]
    return kept


def messages_with_any(tx: Tx, place: Place, terms: Collection[str]) -> set[int]:
    """Return the ids of the messages that are read through a place and have any of the terms."""
    ids: set[int] = set()
    for batch in in_batches(terms, _TERMS_PER_QUERY):
        ids.update(BY_PLACE.all_with_any(tx, search_keys.make_keys(place, batch)))
    return ids


def _check_for(tx: Tx, among: Among) -> Filter:
    column = "session" if among.session else "place"
    ignored = filters.among(tx, among.ignored)
    return Filter(
        f"{column} = ? AND NOT ({ignored.sql}) AND {filters.NOT_REMOVED}",
        (among.session or among.place, *ignored.parameters),
    )


def _id_range(tx: Tx, session: SessionId) -> IdRange:
    # `+ 0` keeps PostgreSQL from walking everybody's messages by their ids.
    sql = "SELECT MIN(id + 0), MAX(id + 0) FROM messages WHERE session = ?"
    first, last = tx.all(sql, session)[0]
    return IdRange(first or 0, last or 0)
