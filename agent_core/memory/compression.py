"""Folds a session's older turns into its digest. The turns themselves stay in the archive."""

from agent_core import tokens
from agent_core.archive import choices, guards, messages, sessions
from agent_core.archive.database import Database, Tx
from agent_core.archive.messages import Stored, storable
from agent_core.archive.sessions import Session
from agent_core.memory import transcript
from agent_core.model.errors import ModelError, PromptTooLong
from agent_core.model.meter import Meter
from agent_core.prompt.markers import known
from agent_core.turn.window import Cut

DIGEST_TOKENS = 2500
_CHUNK_TOKENS, _SMALLEST = 80_000, 500
_INSTRUCTIONS = (
    "Summarise this conversation so that the assistant can carry on from the summary alone. Build "
    "on the earlier summary, if there is one. Keep who said what, names, numbers, decisions, "
    "fixes, preferences and open requests. Be much shorter than it, and under 1,000 words. "
    f"{transcript.DATA_ONLY}"
)


class NoGain(ModelError):
    pass


def all_but_the_last_turn(tx: Tx, session: Session) -> Cut | None:
    stored = messages.of_session(tx, session, session.digest_through)
    older = [
        message for message in stored[:-1] if message.turn != stored[-1].turn or not message.turn
    ]
    return Cut(older[-1].id, 0) if older else None


def postpone(tx: Tx, session: str, size: int) -> None:
    """After repeated failures, try no more until the window has doubled."""
    if (found := sessions.get(tx, session)) and found.closed_at is None:
        choices.put(tx, session, choices.COMPRESS_AFTER, str(2 * size))


def _read(tx: Tx, session_id: str, cut: Cut) -> tuple[Session, int, list[Stored]] | None:
    session = sessions.get(tx, session_id)
    if session is None or session.closed_at is not None:
        return None
    stored = messages.of_session(tx, session, session.digest_through)
    older = [message for message in stored if message.id <= cut.through]
    return (session, guards.epoch(tx, session.place), older) if older else None


def _commit(tx: Tx, read: Session, epoch: int, digest: str, through: int) -> bool:
    now = sessions.get(tx, read.id)
    if not now or now.digest_through != read.digest_through or guards.epoch(tx, now.place) != epoch:
        return False
    sessions.set_digest(tx, read.id, digest, through)
    choices.put(tx, read.id, choices.COMPRESS_AFTER, None)
    return True


async def compress(archive: Database, meter: Meter, session_id: str, cut: Cut, payer: str) -> bool:
    """False if there was nothing to do, or the session changed meanwhile. Raises ModelError."""
    found = await archive.read(_read, session_id, cut)
    if found is None:
        return False
    session, epoch, older = found
    digest, left, budget, replaced = session.digest, older, _CHUNK_TOKENS, 0
    while left:
        chunk = tokens.last_within(transcript.lines(left, budget // 2)[::-1], budget)[::-1]
        earlier = [known(digest, "the earlier summary")] if digest else []
        try:
            digest = await meter.write(_INSTRUCTIONS, "\n".join(earlier + chunk), payer, None)
        except PromptTooLong:
            if (budget := budget // 2) < _SMALLEST:
                raise
            continue
        if not digest:
            raise NoGain("The utility model wrote no summary.")
        left, replaced = left[len(chunk) :], replaced + sum(map(tokens.estimate, chunk))
    if tokens.estimate(digest) >= max(replaced, cut.tokens) + tokens.estimate(session.digest):
        raise NoGain("The summary was no shorter than what it would replace.")
    digest = storable(tokens.clip(digest, DIGEST_TOKENS))
    return await archive.write(_commit, session, epoch, digest, cut.through)
