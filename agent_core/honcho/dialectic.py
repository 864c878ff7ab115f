"""Honcho's slow reasoning: asked by the model, or run in the background for later turns."""

import time
from typing import NamedTuple

from agent_core.archive import usage
from agent_core.archive.transaction import Tx
from agent_core.honcho import HonchoUnavailable, mapping
from agent_core.honcho.reading import Reader
from agent_core.settings import DialecticSettings

_BRIEFLY = "Answer in at most 120 words, and only from evidence."
COLD = "Who is this person? Give their preferences, their goals and their way of working."
WARM = "What about this person matters most for the conversation under way? They last wrote:"
AUDIT = "Audit this assessment of the person. What lacks evidence, is out of date or is missing?"
RECONCILE = "Reconcile this assessment of the person with its audit, and give the corrected one."
_QUOTED = 4000  # characters; two answers and a question must fit Honcho's 10,000


class Insight(NamedTuple):
    text: str
    epochs: dict[str, int]  # of the places that it was drawn from


async def ask(reader: Reader, settings: DialecticSettings, question: str) -> str:
    """Empty if Honcho has nothing that may be read now."""
    before = await reader.places()
    if before and not await reader.archive.write(_spend, len(before), settings.daily_cap):
        raise HonchoUnavailable(
            "Today's questions to Honcho are used up. honcho.dialectic.daily_cap sets how many."
        )
    level = (settings.levels or ["low"])[0]
    answers = {place: await reader.chat(place, question, level) for place in before}
    now = await reader.places()
    kept = [text for place, text in answers.items() if text and now.get(place) == before[place]]
    return await reader.archive.read(reader.named, "\n\n".join(kept))


async def reason(
    reader: Reader, settings: DialecticSettings, session: str, text: str, turn: int
) -> Insight | None:
    """None unless the cadence and the daily cap allow a run now."""
    before = await reader.places()
    speaker = mapping.person(reader.audience.account)
    last = await reader.archive.read(_last_run, session, speaker)
    if not before or (last is not None and 0 <= turn - last < settings.every_turns):
        return None
    calls = len(before) * settings.depth
    if not await reader.archive.write(_claim, session, speaker, turn, calls, settings.daily_cap):
        return None
    opening = COLD if last is None else f"{WARM}\n{text[:_QUOTED]}"
    answers = [await _passes(reader, settings, place, opening) for place in before]
    named = await reader.archive.read(reader.named, mapping.line(" ".join(answers)))
    return Insight(f"From earlier reasoning: {named}", before) if named else None


async def _passes(reader: Reader, settings: DialecticSettings, place: str, opening: str) -> str:
    levels = settings.levels or ["low"]

    async def put(number: int, question: str) -> str:
        level = levels[min(number, len(levels) - 1)]
        return (await reader.chat(place, f"{_BRIEFLY} {question}", level))[:_QUOTED]

    assessment = await put(0, opening)
    if settings.depth == 1 or not assessment:
        return assessment
    audit = await put(1, f"{AUDIT}\nAssessment: {assessment}")
    if settings.depth == 2 or not audit:
        return f"{assessment} On review: {audit}" if audit else assessment
    return await put(2, f"{RECONCILE}\nAssessment: {assessment}\nAudit: {audit}") or assessment


def _last_run(tx: Tx, session: str, peer: str) -> int | None:
    sql = "SELECT turn FROM honcho_dialectics WHERE session = ? AND peer = ?"
    turn: int | None = tx.value(sql, session, peer)
    return turn


def _claim(tx: Tx, session: str, peer: str, turn: int, calls: int, cap: int) -> bool:
    if _last_run(tx, session, peer) == turn or not _spend(tx, calls, cap):
        return False
    tx.run(
        "INSERT INTO honcho_dialectics VALUES (?, ?, ?)"
        " ON CONFLICT (session, peer) DO UPDATE SET turn = excluded.turn",
        *(session, peer, turn),
    )
    return True


def _spend(tx: Tx, calls: int, cap: int) -> bool:
    """Counted in the archive, so that all workers share one cap."""
    day = usage.day_of(time.time())
    asked = tx.value("SELECT asked FROM honcho_questions WHERE day = ?", day) or 0
    if asked + calls > cap:
        return False
    tx.run("DELETE FROM honcho_questions")
    tx.run("INSERT INTO honcho_questions VALUES (?, ?)", day, asked + calls)
    return True
