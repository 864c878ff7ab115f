"""A session's note writes and summary, as conclusions that Honcho's reasoning can see.

What Honcho has is listed and made to match, so a repeat adds nothing.
"""

import logging
from collections import Counter
from datetime import UTC, datetime
from typing import NamedTuple

from agent_core import tokens
from agent_core.archive import note_writes
from agent_core.archive.transaction import Tx
from agent_core.audience import Place
from agent_core.honcho import HonchoUnavailable, mapping
from agent_core.honcho.client import REFUSED
from agent_core.honcho.writing.transcript import Transcript
from agent_core.honcho.writing.visit import Visit

log = logging.getLogger(__name__)

UNANSWERED, STALE = "unanswered", "stale"  # in place of a digest
_MAX_TOKENS = 2300  # about 8,000 bytes, so under Honcho's 8,192 tokens in any script


class Conclusion(NamedTuple):
    observer: str
    observed: str
    content: str


async def send(visit: Visit, transcript: Transcript) -> None:
    client, held = visit.client, transcript.held
    wanted, summary = await visit.archive.read(_wanted, visit.place, held.session)
    digest = mapping.digest(repr((wanted, summary))) if wanted else ""
    if digest == held.concluded:
        return
    if held.concluded == UNANSWERED:
        await transcript.doubt()
    await transcript.join(set())
    await transcript.note(concluded=UNANSWERED)
    with client.calling():
        await client.session(held.name).aio.set_metadata({"summary": summary} if summary else {})
    missing = Counter(wanted)
    ours = {"session_id": held.name, "content": {"contains": mapping.OURS}}
    for found in await client.conclusions(ours):
        conclusion = Conclusion(found.observer_id, found.observed_id, found.content)
        if missing[conclusion]:
            missing[conclusion] -= 1
        elif found.session_id == held.name and found.content.startswith(mapping.OURS):
            await client.delete(found)
    named = {peer for each in missing.elements() for peer in (each.observer, each.observed)}
    for peer in named - set(transcript.held.members.split()):
        with client.calling():
            await client.sdk.aio.peer(peer)
    for observer, observed, content in missing.elements():
        view = client.peer(observer).conclusions_of(observed)
        try:
            with client.calling():
                await view.aio.create([{"content": content, "session_id": held.name}])
        except HonchoUnavailable as error:
            if error.status not in REFUSED:
                raise
            log.warning("Honcho refused a note or summary of %s, so it is left out", held.name)
    await transcript.note(concluded=digest)


def _wanted(tx: Tx, place: str, session: str) -> tuple[list[Conclusion], str]:
    wanted = []
    sql = "SELECT call, at FROM note_writes WHERE session = ?"
    times: dict[str, float] = dict(tx.all(sql, session))
    for write in note_writes.in_session(tx, session):
        # Each half stays in the place whose notes it changed, so that a link can be undone.
        halves = (("removed", write.place, write.old), ("saved", write.destination, write.new))
        for verb, where, text in halves:
            if text:
                about = (_owner(where) or write.account) if write.target == "user" else None
                wanted.append(_conclusion(where, about, f"Note {verb}", times[write.call], text))
    row = tx.one(
        "SELECT summary, COALESCE(closed_at, active_at) FROM sessions WHERE id = ?", session
    )
    assert row
    summary = mapping.sendable(row[0] or "")
    if summary:
        wanted.append(_conclusion(place, _owner(place), "Session ended", row[1], summary))
    return wanted, summary


def _owner(place: str) -> str | None:
    return Place(place).owner or None


def _conclusion(place: str, about: str | None, kind: str, at: float, text: str) -> Conclusion:
    """Dated in its text, since Honcho dates a conclusion by its arrival."""
    assistant = mapping.assistant(place)
    when = f"{datetime.fromtimestamp(at, UTC):%Y-%m-%d %H:%M:%S}"
    content = tokens.clip(mapping.line(f"{mapping.OURS}{kind} {when}: {text}"), _MAX_TOKENS)
    return Conclusion(assistant, mapping.person(about) if about else assistant, content)
