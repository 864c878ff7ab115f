"""What a tool call needs in order to write something lasting."""

from dataclasses import dataclass

from agent_core.archive import epochs, fences, sessions
from agent_core.archive.fences import Fence
from agent_core.archive.transaction import Tx
from common.ids import SessionId, TurnId


class WriteRefused(Exception):
    """A change to memory was not made. The message tells the model why, and what to do instead."""


@dataclass(frozen=True, slots=True)
class WritePermit:
    """Says on whose behalf a change is made, and what must still hold when it is stored.

    Attributes:
        call_id: The same when a turn resumes after a crash. Key every effect by it.
        incognito: Nothing lasting may be written.
        may_edit_place: The speaker may change this place's notes and skills.
        epoch: The session's epoch when the turn began.
        fence: The lease under which the turn runs.
    """

    call_id: str
    session: SessionId
    turn: TurnId
    incognito: bool = False
    may_edit_place: bool = True
    epoch: int | None = None
    fence: Fence | None = None

    def check(self, tx: Tx) -> None:
        """Refuse a write if, during the turn, its session ended or something was erased.

        Raises:
            WriteRefused: Nothing may be saved.
            Superseded: Another worker has taken the turn over.
        """
        if self.fence:
            fences.hold(tx, self.fence)
        if self.incognito:
            raise WriteRefused("This session is incognito, so nothing can be saved.")
        session = sessions.get(tx, self.session)
        if session is None or not session.is_open:
            raise WriteRefused("This session has ended, so nothing was saved.")
        if self.epoch not in (None, epochs.of_session(tx, session.id)):
            raise WriteRefused("Something was forgotten meanwhile, so nothing was saved.")

    def check_place_edit(self, tx: Tx) -> None:
        """Like `check`, for the notes and skills that a group's moderators can lock."""
        self.check(tx)
        if not self.may_edit_place:
            raise WriteRefused(
                "Only admins and moderators may change this group's notes and skills."
            )
