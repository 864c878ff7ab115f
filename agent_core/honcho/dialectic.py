"""Honcho's dialectic: slow reasoning about the speaker, done by Honcho's own model.

Rapport's model can ask it a question, and it also runs in the background for later turns.
"""

import contextlib
import time
from typing import NamedTuple

from agent_core.archive import honcho_dialectics, honcho_questions, usage
from agent_core.archive.honcho_dialectics import LastRun
from agent_core.archive.transaction import Tx
from agent_core.audience import Place
from agent_core.honcho.api import mapping
from agent_core.honcho.api.errors import HonchoUnavailable
from agent_core.honcho.ledger.viewpoints import Revisions, Viewpoint
from agent_core.honcho.reading.reader import HonchoReader, SpeakerUnknown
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
_BACKGROUND_SHARE_OF_CAP = 0.75  # the rest is kept for questions that a person is waiting on


class Insight(NamedTuple):
    """What a background run concluded about a speaker."""

    text: str
    revisions: Revisions  # of the viewpoints that it was drawn from

    @property
    def places(self) -> tuple[Place, ...]:
        return tuple(viewpoint.place for viewpoint in self.revisions)

    def is_valid_at(self, readable: Revisions) -> bool:
        """Say whether all that it was drawn from is still readable, and has lost nothing."""
        return self.revisions.items() <= readable.items()


class _Claim(NamedTuple):
    """One worker's right to a background run, and to the questions that it needs."""

    session: SessionId
    speaker: str
    run: LastRun
    questions: int


async def ask(reader: HonchoReader, settings: DialecticSettings, question: str) -> Answer:
    """Put a question to each viewpoint that may be read now. The answer is empty if there is none.

    Raises:
        HonchoUnavailable: Honcho failed, or today's questions are used up.
    """
    before = await reader.readable()
    asked = before.for_dialectic
    if not asked:
        return Answer("")
    allowed = await reader.archive.write(_spend_questions, len(asked), settings.daily_cap)
    if not allowed:
        raise HonchoUnavailable(
            tr("Today's questions to Honcho are used up. honcho.dialectic.daily_cap sets how many.")
        )

    level = _level_for_pass(settings, 0)
    answers = {}
    for viewpoint in asked:
        with contextlib.suppress(SpeakerUnknown):
            answers[viewpoint] = await reader.chat(viewpoint, question, level)
    after = await reader.readable()
    still_valid = {
        viewpoint: answer
        for viewpoint, answer in answers.items()
        if answer and after.revisions.get(viewpoint) == before.revisions[viewpoint]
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
    archive = reader.archive
    readable = await reader.readable()
    asked = readable.for_dialectic
    speaker = mapping.person_peer(reader.audience.account)
    last_run = await archive.read(honcho_dialectics.last_run, session, speaker)
    ran_recently = last_run is not None and 0 <= turn - last_run.turn < settings.every_turns
    if not asked or ran_recently:
        return None

    is_warm = last_run is not None and last_run.answered
    claim = _Claim(session, speaker, LastRun(turn, is_warm), questions=len(asked) * settings.depth)
    if not await archive.write(_claim_run, claim, settings.daily_cap):
        return None

    opening = f"{WARM_PROMPT}\n{text[:_MAX_QUOTED_CHARACTERS]}" if is_warm else COLD_PROMPT
    assessments = {}
    for viewpoint in asked:
        with contextlib.suppress(SpeakerUnknown):
            assessments[viewpoint] = await _assess(reader, settings, viewpoint, opening)
    if not assessments:
        await archive.write(_release_run, claim, last_run)
        return None

    conclusion = await reader.name_peers(mapping.one_line(" ".join(assessments.values())))
    if not conclusion:
        return None
    await archive.write(honcho_dialectics.set_last_run, session, speaker, LastRun(turn, True))
    revisions = {viewpoint: readable.revisions[viewpoint] for viewpoint in assessments}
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


def _claim_run(tx: Tx, claim: _Claim, daily_cap: int) -> bool:
    """Reserve a turn's run and its questions. Return False if it is taken or over the cap."""
    last_run = honcho_dialectics.last_run(tx, claim.session, claim.speaker)
    if last_run is not None and last_run.turn == claim.run.turn:
        return False
    if not _spend_questions(tx, claim.questions, int(daily_cap * _BACKGROUND_SHARE_OF_CAP)):
        return False
    honcho_dialectics.set_last_run(tx, claim.session, claim.speaker, claim.run)
    return True


def _release_run(tx: Tx, claim: _Claim, last_run: LastRun | None) -> None:
    """Give back a run that cost nothing, so that the speaker's next turn has it."""
    honcho_dialectics.set_last_run(tx, claim.session, claim.speaker, last_run)
    today = usage.day_of(time.time())
    spent = honcho_questions.count_on(tx, today)
    honcho_questions.set_count(tx, today, max(spent - claim.questions, 0))


def _spend_questions(tx: Tx, questions: int, daily_cap: int) -> bool:
    """Count questions against the cap that all workers share. Return False if they exceed it."""
    today = usage.day_of(time.time())
    total = honcho_questions.count_on(tx, today) + questions
    if total > daily_cap:
        return False
    honcho_questions.set_count(tx, today, total)
    return True
