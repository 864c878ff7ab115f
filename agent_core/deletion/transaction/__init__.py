"""One deletion: what it removes, and what must be undone or redone because of that."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path

from agent_core.archive import (
    chats,
    community_representations,
    epochs,
    messages,
    people,
    removals,
    representations,
    sessions,
    tombstones,
    withdrawals,
)
from agent_core.archive.messages import ArchivedMessage
from agent_core.archive.removals import Removal
from agent_core.archive.sessions import Session
from agent_core.archive.transaction import Tx
from agent_core.archive.usage import BACKGROUND
from agent_core.attachments.store import SessionFiles
from agent_core.audience import Place, places_reading
from common.ids import AccountId, MessageKey, SessionId

MAX_REDONE = 20  # reflections that one removal may cost, in each place

# A small part of a removal. It is planned in a read, so it looks again at what it changes.
Step = Callable[["Deletion"], object]


class RedoBudget:
    """The sessions that one removal has reflected on again. The first to ask get their turn."""

    def __init__(self) -> None:
        self._granted: dict[Place, set[SessionId]] = defaultdict(set)

    def allows(self, session: Session) -> bool:
        granted = self._granted[session.place]
        if len(granted) < MAX_REDONE:
            granted.add(session.id)
        return session.id in granted


class Deletion:
    """Collects what one write transaction removes. `finish` then shuts out work that read it.

    Args:
        payer: Who pays for the summaries that must be written again.
        budget: That of the whole removal, if this is one of its many writes.

    Attributes:
        removals: The ids of the removals that it has begun, for the caller to carry out.
    """

    def __init__(
        self, tx: Tx, home: Path, payer: AccountId = BACKGROUND, budget: RedoBudget | None = None
    ) -> None:
        self.tx = tx
        self.home = home
        self.removals: list[int] = []
        self._payer = payer
        self._budget = budget or RedoBudget()
        self._spares_bystanders = False
        self._invalidated: set[Place] = set()
        self._changed: set[Place] = set()
        self._rewritten: set[SessionId] = set()
        self._stale: set[SessionId] = set()

    @property
    def is_empty(self) -> bool:
        """Whether nothing has been removed."""
        return not (self._invalidated or self._rewritten or self.removals)

    @property
    def changed_places(self) -> set[Place]:
        """The places that could read a message or a summary that has changed."""
        return set(self._changed)

    def spare_bystanders(self) -> None:
        """Disturb only the turns that read a changed item, and not all of its place's."""
        self._spares_bystanders = True

    def begin(self, removal: Removal, message_ids: Collection[int] = ()) -> None:
        """Hide any number of messages at once. `removal` does the rest, in short writes."""
        self.removals.append(removals.begin(self.tx, removal, message_ids))

    def delete(self, doomed: Sequence[ArchivedMessage], *, keep_files: bool = False) -> None:
        """Delete a few messages, with their files and all that was made from them."""
        self.undo_derived(doomed)
        self.delete_rows(doomed, keep_files=keep_files)

    def delete_rows(self, doomed: Sequence[ArchivedMessage], *, keep_files: bool = False) -> None:
        """Delete messages from which nothing is derived any more. No import brings them back."""
        importable = [old for old in doomed if old.author and old.place.is_group]
        moments = [tombstones.moment_key(old.account, old.at) for old in importable]
        tombstones.add_messages(self.tx, [old.key for old in importable] + moments)
        for message in doomed:
            if message.role == "user" and not keep_files:
                SessionFiles(self.home, message.place, message.session).drop([message.key])
        messages.delete(self.tx, doomed)

    def withdraw(self, exchanges: Sequence[ArchivedMessage]) -> None:
        """Delete whole exchanges. A turn that is still at work on one cannot store it again."""
        withdrawals.add(self.tx, unanswered_among(exchanges))
        self.delete(exchanges)

    def reword(self, message: ArchivedMessage, text: str) -> None:
        """Replace a message's text, and drop the summaries made from the old one."""
        self.undo_derived([message])
        messages.reword(self.tx, message, text)

    def undo_derived(
        self, changed: Sequence[ArchivedMessage], *, keep_summaries: bool = False
    ) -> None:
        """Drop what was made from some messages, while they are still stored."""
        oldest_ids: dict[SessionId, int] = {}
        for message in sorted(changed, reverse=True):  # so that the budget goes to the newest
            self._changed.update(places_reading(message.place, message.author))
            oldest_ids[message.session] = message.id
        if not keep_summaries:
            community_representations.discard_drawing_on_messages(self.tx, changed)
            turns = {(old.place, old.turn) for old in changed if old.author and old.turn}
            for place, turn in turns:
                representations.delete_corrected_in(self.tx, place, turn)
        # A window lists what it has overheard among its sources, but not its own exchanges.
        with_exchange = {message.session for message in changed if message.turn}
        for session_id, oldest_id in oldest_ids.items():
            was_compressed = sessions.drop_running_summary(self.tx, session_id, covering=oldest_id)
            if was_compressed or session_id in with_exchange:
                self.restart(session_id)
            self.mark_rewritten([session_id])
            if not keep_summaries:
                self.redo_reflection(session_id)

    def redo_reflection(self, session_id: SessionId) -> None:
        """Drop a session's summary and the representations that draw on it.

        They are written anew if the budget allows. Otherwise the session is left with no summary.
        """
        session = sessions.get(self.tx, session_id)
        assert session is not None
        self.mark_rewritten([session_id])
        if session.is_open or session.dormant:
            return
        representations.delete_drawing_on(self.tx, session)
        if self._budget.allows(session):
            sessions.drop_summary(self.tx, session_id, self._payer)
        else:
            sessions.blank_summary(self.tx, session_id)

    def restart(self, session_id: SessionId) -> None:
        """Have one session's window built again, and its turns start over."""
        sessions.advance_epoch(self.tx, session_id)
        self._stale.add(session_id)

    def mark_rewritten(self, session_ids: Iterable[SessionId]) -> None:
        """Record that Honcho may hold something of these sessions that is gone."""
        self._rewritten.update(session_ids)

    def invalidate(self, places: Iterable[Place]) -> None:
        """Record that these places may no longer read all that they could."""
        self._invalidated.update(places)

    def close_sessions(self, place: Place, at: float) -> None:
        """Close a place's open sessions."""
        for session in sessions.open_in(self.tx, place):
            sessions.close(self.tx, session, "new", at)
            self._stale.add(session)

    def finish(self) -> list[SessionId]:
        """Advance the epoch of each place that could read what was removed.

        Returns:
            The sessions whose windows may still hold it, for the caller to drop.
        """
        if self.removals:
            for session in sessions.open_with_removed_messages(self.tx):
                sessions.drop_running_summary(self.tx, session)
                self.restart(session)
        self._changed |= sessions.mark_all_rewritten(self.tx, list(self._rewritten))
        if self._spares_bystanders:
            epochs.revise(self.tx, self._with_their_readers(self._changed))
        else:
            self.invalidate(self._changed)
        places = self._with_their_readers(self._invalidated)
        epochs.advance(self.tx, places)
        still_open = [session for place in places for session in sessions.open_in(self.tx, place)]
        return [*self._stale, *still_open]

    def _with_their_readers(self, changed: set[Place]) -> set[Place]:
        places = set(changed)
        for place in changed:
            if place.is_direct:
                places.update(people.person_of(self.tx, place.owner).places)
            elif community := chats.community_reading(self.tx, place):
                places.add(community)
        return places


def unanswered_among(exchanges: Sequence[ArchivedMessage]) -> list[MessageKey]:
    """Return the keys of those messages whose turn has no answer among them."""
    answered = {message.turn for message in exchanges if message.role == "assistant"}
    return [message.key for message in exchanges if message.turn and message.turn not in answered]
