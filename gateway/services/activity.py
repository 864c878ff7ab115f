"""Counts what the bot was asked, how soon and how well it answered, and what that cost."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta
from typing import NamedTuple

from adapters import registry
from agent_core.archive import turns, usage, votes
from agent_core.archive.database import Database
from agent_core.archive.transaction import Tx
from agent_core.archive.turns import AskedQuestion
from agent_core.archive.usage import DIRECT_CHATS
from agent_core.archive.votes import Thumb
from agent_core.audience import Audience, Place
from agent_core.durations import DAY
from common.i18n import tr
from gateway.access.actor import Actor
from gateway.access.errors import Refusal
from gateway.communities.directory import Directory
from gateway.config.live import LiveConfig

PERIODS = (7, 30, 90)  # in days
SLOW_SHARE = 0.9  # of the answers come within the slow reply time

ELSEWHERE = Place("elsewhere")  # stands for all the places that an admin may not see by name


class Figures(NamedTuple):
    """What happened in some chats on some days.

    Attributes:
        passed_on: Those of the questions that went to the moderators, since the bot did not know.
        median_seconds: The reply time. With no answers it is None, and so is `slow_seconds`.
    """

    questions: int
    passed_on: int
    median_seconds: float | None
    slow_seconds: float | None
    thumbs_up: int
    thumbs_down: int
    cost: float

    @property
    def is_empty(self) -> bool:
        return not (self.questions or self.thumbs_up or self.thumbs_down or self.cost)


class ChatActivity(NamedTuple):
    """The figures of a group, of `DIRECT_CHATS`, of `ELSEWHERE`, or of a community's own work.

    Attributes:
        title: Only a group has one, and a platform.
    """

    place: Place
    title: str
    platform: str
    figures: Figures


class Activity(NamedTuple):
    """The figures of a period that ends today (UTC).

    Attributes:
        by_day: Every day of it, oldest first.
        by_chat: The groups in which anything happened, busiest first, and then the totals.
        is_complete: No platform's silence keeps a chat from being shown.
        is_cut_by_retention: The messages of its first days have been deleted, with their votes.
    """

    total: Figures
    by_day: dict[date, Figures]
    by_chat: list[ChatActivity]
    is_complete: bool
    is_cut_by_retention: bool


@dataclass(frozen=True)
class ActivityService:
    """A moderator's figures cover the chats that they can read. An admin's cover the whole bot."""

    archive: Database
    live: LiveConfig
    directory: Directory

    async def over(self, actor: Actor, days: int, only: Place | None = None) -> Activity:
        """Return the figures of the last days. They are for the actor's eyes alone.

        Args:
            days: One of `PERIODS`.
            only: A place from `by_chat`. That then has it alone, even if nothing happened there.
        """
        audience = await self.directory.audience_moderated_by(actor)
        if days not in PERIODS:
            raise Refusal(tr("There are no figures for that period. Choose one on the Overview."))
        rows = _Rows(_named_by(audience), has_totals=actor.is_admin, only=only)
        if only and not rows.may_show(only):
            raise Refusal(tr("That is not a chat that you can see. Choose one on the Overview."))

        today = datetime.now(UTC).date()
        period = [today - timedelta(days=ago) for ago in reversed(range(days))]
        total, by_day, by_row = await self.archive.read_at_length(_count, period, rows)
        retention = self.live.current.memory.retention
        return Activity(
            total=total,
            by_day=by_day,
            by_chat=await self._with_titles(by_row),
            is_complete=await self.directory.has_all_answers_for(actor),
            is_cut_by_retention=retention is not None and retention < days * DAY,
        )

    async def _with_titles(self, by_row: Mapping[Place, Figures]) -> list[ChatActivity]:
        titles = await self.directory.titles_of([place for place in by_row if place.is_group])
        chats = [_chat_activity(place, titles, figures) for place, figures in by_row.items()]
        return sorted(chats, key=_busiest_group_first)


@dataclass(frozen=True)
class _Rows:
    """Decides in which row each place is counted, if in any.

    Attributes:
        named: The places that may be shown by name, each with its row.
        has_totals: The others are counted too, in `DIRECT_CHATS` and `ELSEWHERE`.
        only: The one row that is wanted.
    """

    named: Mapping[Place, Place]
    has_totals: bool
    only: Place | None

    def may_show(self, row: Place) -> bool:
        is_total = row in (DIRECT_CHATS, ELSEWHERE)
        return self.has_totals if is_total else row in self.named.values()

    def row_of(self, place: Place) -> Place | None:
        row = self.named.get(place)
        if row is None and self.has_totals:
            row = DIRECT_CHATS if place.is_direct else ELSEWHERE
        return row if self.only in (None, row) else None


def _named_by(audience: Audience) -> dict[Place, Place]:
    named = {place: place for place in (*audience.shared, *audience.communities)}
    if not audience.is_direct:  # what a group stored under an earlier name is still its own
        named |= dict.fromkeys(audience.own_places, audience.place)
    return named


@dataclass
class _Tally:
    questions: int = 0
    passed_on: int = 0
    reply_seconds: list[float] = field(default_factory=list)
    thumbs: Counter[Thumb] = field(default_factory=Counter)
    cost: float = 0

    def add_question(self, question: AskedQuestion) -> None:
        self.questions += 1
        self.passed_on += question.is_passed_on
        if question.reply_seconds is not None:
            self.reply_seconds.append(question.reply_seconds)

    def figures(self) -> Figures:
        ranked = sorted(self.reply_seconds)
        return Figures(
            questions=self.questions,
            passed_on=self.passed_on,
            median_seconds=_percentile(ranked, 0.5),
            slow_seconds=_percentile(ranked, SLOW_SHARE),
            thumbs_up=self.thumbs["up"],
            thumbs_down=self.thumbs["down"],
            cost=self.cost,
        )


def _count(
    tx: Tx, period: Sequence[date], rows: _Rows
) -> tuple[Figures, dict[date, Figures], dict[Place, Figures]]:
    """Return a period's figures in all, by day and by row."""
    since = datetime.combine(period[0], time.min, UTC).timestamp()
    total = _Tally()
    by_day = {day: _Tally() for day in period}
    by_row: dict[Place, _Tally] = defaultdict(_Tally, {rows.only: _Tally()} if rows.only else {})

    def tallies_of(place: Place, day: date) -> tuple[_Tally, ...]:
        row = rows.row_of(place)
        return (total, by_day[day], by_row[row]) if row and day in by_day else ()

    for question in turns.questions_since(tx, since, lambda place: bool(rows.row_of(place))):
        for tally in tallies_of(question.place, _day_of(question.at)):
            tally.add_question(question)
    for vote in tx.paced(votes.counted_everywhere(tx, since)):
        for tally in tallies_of(vote.place, _day_of(vote.at)):
            tally.thumbs[vote.thumb] += 1
    for spend in tx.paced(usage.by_day_and_chat(tx, since)):
        for tally in tallies_of(spend.place, date.fromisoformat(spend.day)):
            tally.cost += spend.cost

    return (
        total.figures(),
        {day: tally.figures() for day, tally in tx.paced(by_day.items())},
        {row: tally.figures() for row, tally in tx.paced(by_row.items())},
    )


def _day_of(at: float) -> date:
    return datetime.fromtimestamp(at, UTC).date()


def _percentile(ranked: Sequence[float], share: float) -> float | None:
    """It goes by nearest rank, so it is always a time that somebody has waited."""
    return ranked[math.ceil(share * len(ranked)) - 1] if ranked else None


def _chat_activity(place: Place, titles: Mapping[Place, str], figures: Figures) -> ChatActivity:
    if not place.is_group:
        return ChatActivity(place, title="", platform="", figures=figures)
    _, platform, *ids = place.split(":")
    title = titles.get(place) or ids[-1]
    return ChatActivity(place, title, registry.describe(platform).title, figures)


def _busiest_group_first(chat: ChatActivity) -> tuple[bool, int, float, str]:
    return not chat.place.is_group, -chat.figures.questions, -chat.figures.cost, chat.place
