"""Looks terms up in the full-text index, for a search: the newest matches that are in scope.

Each key costs a seek, so hundreds of channels cannot be asked one by one. Where an audience reads
many channels of one space, the space's key is used, and each match's place is checked in its row.
Its other places keep their own keys, so that a small audience reads nobody else's entries.
"""

from collections import defaultdict
from collections.abc import Sequence

from agent_core.archive import filters, message_search, search_index, search_keys
from agent_core.archive.full_text import IdRange
from agent_core.archive.message_search import Scope
from agent_core.archive.search_index import BY_PLACE
from agent_core.archive.search_keys import make_keys
from agent_core.archive.transaction import Tx
from agent_core.audience import Place
from agent_core.batches import in_batches

MIN_CHANNELS_FOR_SPACE = 16
# If this many of a space's matches hold too few that may be read, the channels' own keys take over.
# That bounds what the talk in closed channels can cost.
MAX_SPACE_MATCHES = 2000
_PLACES_PER_QUERY = 24  # with many more keys, PostgreSQL reads the whole table

_Choices = Sequence[Sequence[str]]  # a message matches if it has all the terms of one


class Lookup:
    """The lookups of one search, in one transaction."""

    def __init__(self, tx: Tx, scope: Scope) -> None:
        self._tx = tx
        self._has_period = scope.period is not None
        self._ids = message_search.id_range(tx, scope.period)

        places = scope.audience.readable_places
        channels_by_space = _find_large_spaces(places)
        self._spaces = list(channels_by_space)
        self._channels = [place for channels in channels_by_space.values() for place in channels]
        self._other_places = list(set(places).difference(self._channels))
        self._backlog_end = search_index.backlog_end(tx) if self._spaces else 0

        checks = message_search.row_checks(tx, scope)
        self._place_check = filters.all_of(checks) if checks else None
        in_channels = filters.in_places(tx, self._channels)
        self._space_check = filters.all_of([in_channels, *checks])

    def newest(self, terms: Sequence[str], limit: int) -> list[int]:
        """Return the ids of the newest messages that have all the terms, newest first.

        Give the rarest term first. The scope's excluded tail and turn are not left out.
        """
        return self._match([terms], limit)

    def newest_within(self, terms: Sequence[str], limit: int, ids: IdRange) -> list[int]:
        """Like `newest`, among some ids alone."""
        return self._match([terms], limit, only=ids)

    def has_any(self, terms: Sequence[str]) -> bool:
        """Say whether some message has one of the terms."""
        return bool(self._match([[term] for term in terms], limit=1))

    def _match(self, choices: _Choices, limit: int, only: IdRange | None = None) -> list[int]:
        ids = only or self._ids
        if ids is None:
            return []
        within = ids if self._has_period or only else None
        if not self._spaces:
            return self._match_places(self._other_places, choices, limit, within)

        found = self._match_channels(choices, limit, ids)
        if self._other_places:
            elsewhere = self._match_places(self._other_places, choices, limit, within)
            found = sorted({*found, *elsewhere}, reverse=True)[:limit]
        return found

    def _match_places(
        self, places: Sequence[Place], choices: _Choices, limit: int, within: IdRange | None
    ) -> list[int]:
        found: set[int] = set()
        for some in in_batches(places, _PLACES_PER_QUERY):
            keys = [make_keys(place, terms) for place in some for terms in choices]
            found.update(
                BY_PLACE.match(self._tx, keys, limit=limit, within=within, check=self._place_check)
            )
        return sorted(found, reverse=True)[:limit]

    def _match_channels(self, choices: _Choices, limit: int, ids: IdRange) -> list[int]:
        """Match the large spaces' channels by space and, where that does not reach, by place."""
        tx = self._tx
        keys = [make_keys(space, terms) for space in self._spaces for terms in choices]
        matches = search_index.by_space(tx).match(tx, keys, limit=MAX_SPACE_MATCHES, within=ids)
        found = message_search.newest_among(tx, matches, self._space_check, limit)

        was_cut_short = len(matches) == MAX_SPACE_MATCHES
        last_unread = matches[-1] - 1 if was_cut_short else min(self._backlog_end, ids.last)
        if len(found) < limit and last_unread >= ids.first:
            older = IdRange(ids.first, last_unread)
            found += self._match_places(self._channels, choices, limit - len(found), older)
        return found


def _find_large_spaces(places: Sequence[Place]) -> dict[str, list[Place]]:
    """Return the spaces that have many of these places, each with those places."""
    by_space = defaultdict(list)
    for place in places:
        if place.is_group:
            by_space[search_keys.space_of(place)].append(place)
    return {
        space: channels
        for space, channels in by_space.items()
        if len(channels) >= MIN_CHANNELS_FOR_SPACE
    }
