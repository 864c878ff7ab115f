"""Honcho's dialectic: slow reasoning about the speaker, done by Honcho's own model.

Rapport's model can ask it a question, and it also runs in the background for later turns.
"""

import time
from typing import NamedTuple

from agent_core.archive import honcho_dialectics, honcho_questions, usage
from agent_core.archive.transaction import Tx
from agent_core.audience import Place
from agent_core.honcho.api import mapping
from agent_core.honcho.api.errors import HonchoUnavailable
from agent_core.honcho.ledger.viewpoints import Revisions, Viewpoint
from agent_core.honcho.reading.reader import HonchoReader
from agent_core.honcho.recollection import Answer
from agent_core.settings import DialecticSettings, Level
from common.i18n import tr
from common.ids import SessionId

# A speaker's first run in a session starts cold. Later ones start from what they last wrote.
COLD_PROMPT = "Who is this person? Give their preferences, their goals and their way of working."
WARM_PROMPT = "What about this person matters most for the conversation under way? They last wrote:"
AUDIT_PROMPT = (
    "Audit this assessment of the person. What lacks evidence, is out of date or is missing?"
)
RECONCILE_PROMPT = (
    "Reconcile this assessment of the person with its audit, and give the corrected one."
)
_BE_BRIEF = "Answer in at most 120 words, and only from evidence."

_DEFAULT_LEVEL: Level = "low"
_MAX_QUOTED_CHARACTERS = 4000  # two answers and a question must fit in Honcho's 10,000


class Insight(NamedTuple):
    """What a background run concluded about a speaker."""

    text: str
    revisions: Revisions  # of the viewpoints that it was drawn from

    @property
    def places(self) -> list[Place]:
        return [viewpoint.place for viewpoint in self.revisions]

    def is_valid_at(self, readable: Revisions) -> bool:
        """Say whether all that it was drawn from is still readable, and has lost nothing."""
        return self.revisions.items() <= readable.items()


async def ask(reader: HonchoReader, settings: DialecticSettings, question: str) -> Answer:
    """Put a question to each viewpoint that may be read now. The answer is empty if there is none.

    Raises:
        HonchoUnavailable: Honcho failed, or today's questions are used up.
    """
    before = await reader.readable()
    if not before:
        return Answer("")
    allowed = await reader.archive.write(_spend_questions, len(before), settings.daily_cap)
    if not allowed:
        raise HonchoUnavailable(
            tr("Today's questions to Honcho are used up. honcho.dialectic.daily_cap sets how many.")
        )

    level = _level_for_pass(settings, 0)
    answers = {viewpoint: await reader.chat(viewpoint, question, level) for viewpoint in before}
    after = await reader.readable()
    still_valid = {
        viewpoint: answer
        for viewpoint, answer in answers.items()
        if answer and after.get(viewpoint) == before[viewpoint]
    }
    return Answer(
        text=await reader.name_peers("\n\n".join(still_valid.values())),
        places=tuple(dict.fromkeys(viewpoint.place for viewpoint in still_valid)),
    )


async def reason_if_due(
    reader: HonchoReader, settings: DialecticSettings, *, session: SessionId, text: str, turn: int
) -> Insight | None:
    """Reason about the speaker, if the cadence and the daily cap allow a run at this turn.

    Args:
        text: What the speaker last wrote.
        turn: The number of this turn in the session.
    """
    revisions = await reader.readable()
    speaker = mapping.person_peer(reader.audience.account)
    last_turn = await reader.archive.read(honcho_dialectics.last_turn, session, speaker)
    ran_recently = last_turn is not None and 0 <= turn - last_turn < settings.every_turns
    if not revisions or ran_recently:
        return None
    claimed = await reader.archive.write(
        _claim_run,
        session=session,
        speaker=speaker,
        turn=turn,
        questions=len(revisions) * settings.depth,
        daily_cap=settings.daily_cap,
    )
    if not claimed:
        return None

    if last_turn is None:
        opening = COLD_PROMPT
    else:
        opening = f"{WARM_PROMPT}\n{text[:_MAX_QUOTED_CHARACTERS]}"
    assessments = [await _assess(reader, settings, viewpoint, opening) for viewpoint in revisions]
    conclusion = await reader.name_peers(mapping.one_line(" ".join(assessments)))
    if not conclusion:
        return None
    return Insight(f"From earlier reasoning: {conclusion}", revisions)


async def _assess(
    reader: HonchoReader, settings: DialecticSettings, viewpoint: Viewpoint, opening: str
) -> str:
    """Assess the speaker, then audit and reconcile the assessment, as far as the depth allows."""

    async def run_pass(index: int, question: str) -> str:
        level = _level_for_pass(settings, index)
        answer = await reader.chat(viewpoint, f"{_BE_BRIEF} {question}", level)
        return answer[:_MAX_QUOTED_CHARACTERS]

    assessment = await run_pass(0, opening)
    if settings.depth == 1 or not assessment:
        return assessment

    audit = await run_pass(1, f"{AUDIT_PROMPT}\nAssessment: {assessment}")
    if not audit:
        return assessment
    if settings.depth == 2:
        return f"{assessment} On review: {audit}"

    reconciled = await run_pass(2, f"{RECONCILE_PROMPT}\nAssessment: {assessment}\nAudit: {audit}")
    return reconciled or assessment


def _level_for_pass(settings: DialecticSettings, index: int) -> Level:
    """Return a pass's reasoning level. The last configured one serves for all later passes."""
    levels = settings.levels or [_DEFAULT_LEVEL]
    return levels[min(index, len(levels) - 1)]


def _claim_run(
    tx: Tx, *, session: SessionId, speaker: str, turn: int, questions: int, daily_cap: int
) -> bool:
    """Reserve a turn's run and its questions. Return False if it is taken or over the cap."""
    if honcho_dialectics.last_turn(tx, session, speaker) == turn:
        return False
    if not _spend_questions(tx, questions, daily_cap):
        return False
    honcho_dialectics.set_last_turn(tx, session, speaker, turn)
    return True


def _spend_questions(tx: Tx, questions: int, daily_cap: int) -> bool:
    """Count questions against the cap that all workers share. Return False if they exceed it."""
    today = usage.day_of(time.time())
    total = honcho_questions.count_on(tx, today) + questions
    if total > daily_cap:
        return False
    honcho_questions.set_count(tx, today, total)
    return True
