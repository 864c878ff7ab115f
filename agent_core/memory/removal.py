"""The one way to take something out of memory, with all that was made from it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from agent_core.archive import choices, guards, messages, people, sessions
from agent_core.archive.database import Tx
from agent_core.archive.messages import Stored
from agent_core.archive.representations import AI
from agent_core.audience import direct_place, is_direct, owner
from agent_core.turn.attachments import Attachments


@dataclass
class Removal:
    """Collects what a transaction takes out. `seal` then shuts out work that read it before."""

    tx: Tx
    home: Path
    places: set[str] = field(default_factory=set)
    keep_files_of: str = ""  # a session, for a question that will be asked again in it
    _sessions: set[str] = field(default_factory=set)

    def delete(self, doomed: Sequence[Stored], *, keep_reflections: bool = False) -> None:
        self._unmake(doomed, keep_reflections)
        for message in doomed:
            if message.role == "user" and message.session != self.keep_files_of:
                Attachments(self.home, message.place, message.session).drop([message.key])
        messages.delete(self.tx, doomed)

    def withdraw(self, doomed: Sequence[Stored]) -> None:
        """Delete whole exchanges. A turn that is still at work on one cannot store it again."""
        answered = {message.turn for message in doomed if message.role == "assistant"}
        for message in doomed:
            if message.turn and message.turn not in answered:
                choices.put(self.tx, message.key, choices.WITHDRAWN, "yes")
        self.delete(doomed)

    def reword(self, message: Stored, text: str) -> None:
        self._unmake([message], keep_reflections=False)
        messages.reword(self.tx, message, text)

    def redo(self, session_id: str) -> None:
        """Drop a session's summary and the representations that draw on it, to be written anew."""
        tx, session = self.tx, sessions.get(self.tx, session_id)
        assert session is not None
        self.touch([session_id])
        if session.closed_at is not None:
            tx.run("UPDATE sessions SET summary = NULL WHERE id = ?", session_id)
            spoke = "SELECT account FROM messages WHERE session = ?"
            everybody = "TRUE" if is_direct(session.place) else "FALSE"
            tx.run(
                "DELETE FROM representations WHERE place = ? AND through >= ?"
                f" AND ({everybody} OR account = ? OR session = ? OR account IN ({spoke}))",
                *(session.place, session.closed_at, AI, session_id, session_id),
            )

    def touch(self, session_ids: Iterable[str]) -> None:
        """Honcho may hold something of these sessions that is gone."""
        self._sessions.update(session_ids)

    def seal(self) -> list[str]:
        """Returns the open sessions whose windows may hold what was removed."""
        tx = self.tx
        for session_id in self._sessions:
            if session := sessions.get(tx, session_id):
                sessions.changed(tx, session_id, rewritten=True)
                self.places.add(session.place)
        for place in [place for place in self.places if is_direct(place)]:
            self.places.update(map(direct_place, people.linked(tx, owner(place))))
        guards.advance(tx, self.places)
        return [session for place in self.places for session in sessions.open_in(tx, place)]

    def _unmake(self, changed: Sequence[Stored], keep_reflections: bool) -> None:
        oldest: dict[str, int] = {}
        for message in changed:
            oldest[message.session] = min(message.id, oldest.get(message.session, message.id))
            if message.role == "user":  # their own direct chat may have recalled it
                self.places.add(direct_place(message.account))
        for session_id, first in oldest.items():
            self.tx.run(
                "UPDATE sessions SET digest = '', digest_through = 0"
                " WHERE id = ? AND digest_through >= ?",
                *(session_id, first),
            )
            self.touch([session_id])
            if not keep_reflections:
                self.redo(session_id)


def stored(tx: Tx, condition: str, *parameters: object) -> list[Stored]:
    """Messages on their way out. What this returns is never shown to anybody."""
    sql = f"SELECT {messages.COLUMNS} FROM messages WHERE {condition} ORDER BY id"
    return [Stored(*row) for row in tx.all(sql, *parameters)]


def reflected_since(tx: Tx, place: str, at: float) -> list[str]:
    """Each reflection builds on the one before, so these may all hold what was known by then."""
    return tx.column("SELECT id FROM sessions WHERE place = ? AND closed_at >= ?", place, at)


def exchanges(tx: Tx, found: Sequence[Stored]) -> list[Stored]:
    """These messages with the rest of their turns, since an answer repeats its question."""
    whole = {message.id: message for message in found}
    for session, turn in {(message.session, message.turn) for message in found if message.turn}:
        whole |= {each.id: each for each in stored(tx, "session = ? AND turn = ?", session, turn)}
    return list(whole.values())
