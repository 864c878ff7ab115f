"""Summaries as personal data: those of whole sessions, and the running ones of long sessions."""

import time
from collections.abc import Iterable
from functools import partial

from agent_core.archive import sessions
from agent_core.archive.transaction import Tx
from agent_core.audience import Audience, Person, Place
from agent_core.deletion.stores.base import (
    ExportRequest,
    Footprint,
    Match,
    PersonalStore,
    Phrase,
    iso_time,
)
from agent_core.deletion.transaction import Deletion, Step
from agent_core.text import without_sentences
from agent_core.types import Json, TextMatcher
from common.ids import AccountId, SessionId


class SummaryStore(PersonalStore):
    """A summary whose session loses a message is written again from what is left.

    One that has some words, though none of its messages does, only loses those sentences. Written
    again from the same messages, it would say the same.
    """

    tables = ("sessions",)

    def find(self, tx: Tx, person: Person, phrase: Phrase) -> Iterable[Match]:
        texts = [session.summary for session in sessions.summarised(tx, person.audience)]
        texts += [session.running_summary for session in sessions.compressed(tx, person.audience)]
        return [Match("summary", text) for text in tx.paced(texts) if phrase.is_in(text)]

    def forget(self, deletion: Deletion, footprint: Footprint, phrase: Phrase) -> None:
        """Leave it to `plan_striking`."""

    def plan_striking(
        self, tx: Tx, place: Place, matches: TextMatcher, since: float
    ) -> Iterable[Step]:
        audience = Audience.of_place(place)
        written = sessions.compressed(tx, audience) + sessions.summarised(tx, audience, since=since)
        return [
            partial(_strike, audience, session.id, matches)
            for session in tx.paced(written)
            if matches(session.running_summary) or matches(session.summary or "")
        ]

    def erase_account(self, deletion: Deletion, account: AccountId) -> None:
        """Do nothing more, since the removal of their messages follows them to their sessions."""

    def erase_place(self, deletion: Deletion, place: Place) -> None:
        # The sessions stay as empty rows, by which the mirror knows what to delete.
        deletion.close_sessions(place, time.time())
        deletion.mark_rewritten(sessions.all_in(deletion.tx, place))
        sessions.blank_summaries(deletion.tx, place)

    def export(self, tx: Tx, request: ExportRequest) -> Json:
        audience = request.person.audience
        summaries = [
            {"place": session.place, "at": iso_time(session.active_at), "text": session.summary}
            for session in reversed(sessions.summarised(tx, audience))
        ]
        running_summaries = [
            {
                "place": session.place,
                "at": iso_time(session.active_at),
                "text": session.running_summary,
            }
            for session in sessions.compressed(tx, audience)
        ]
        return {"summaries": summaries, "running_summaries": running_summaries}


def _strike(
    audience: Audience, session_id: SessionId, matches: TextMatcher, deletion: Deletion
) -> None:
    session = sessions.with_summaries(deletion.tx, audience, session_id)
    assert session is not None
    if matches(session.running_summary):
        sessions.drop_running_summary(deletion.tx, session_id)
        deletion.restart(session_id)
    if session.summary and matches(session.summary):
        sessions.set_summary(deletion.tx, session_id, without_sentences(session.summary, matches))
    deletion.mark_rewritten([session_id])
