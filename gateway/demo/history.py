"""Makes up the sample community's past, and stores it as the bot would have."""

import itertools
import random
from collections.abc import Iterator
from datetime import UTC, datetime

from agent_core.archive import deliveries, messages, questions, sessions, usage, votes
from agent_core.archive.messages import ArchivedMessage, NewMessage
from agent_core.archive.questions import NewQuestion
from agent_core.archive.sessions import Session
from agent_core.archive.transaction import Tx
from agent_core.archive.usage import Payer, Spend
from agent_core.archive.votes import Thumb, Vote
from agent_core.durations import DAY, MINUTE
from common.ids import MessageKey, TurnId
from gateway.demo.sample import DIRECT, Event, Sample
from gateway.queues.items import message_key

DAYS = 90  # the longest period that the Overview shows

_SEED = 1
_HOUR = 60 * MINUTE
_SESSION_SECONDS = 2 * MINUTE
_FIRST_DAYS_SHARE = 0.25  # of today's questions, since the community has grown
_WEEKEND_FACTOR = 1.4
_SATURDAY = 5
# The chance that an everyday answer gets each thumb.
_THUMBS_UP = 0.3
_THUMBS_DOWN = 0.03
_EMOJI: dict[Thumb, str] = {"up": "👍", "down": "👎"}


class History:
    """The days that lead up to `now`. It is seeded, so it depends on nothing else."""

    def __init__(self, sample: Sample, now: float) -> None:
        self._sample = sample
        self._now = now
        self._random = random.Random(_SEED)

    def store(self, tx: Tx) -> None:
        """Store the scripted events among the everyday ones, oldest first."""
        events = list(self._sample.events)
        for chat in self._sample.everyday:
            events += self._everyday_events(chat)
        events.sort(key=lambda event: event.hours_ago, reverse=True)
        for number, event in enumerate(events, 1):
            self._store_event(tx, event, number)

    def _everyday_events(self, chat: str) -> Iterator[Event]:
        sample = self._sample
        everyday = sample.everyday[chat]
        names = [name for name in sample.people if sample.can_read(name, chat)]
        activity = [sample.people[name].activity for name in names]
        exchanges = itertools.cycle(everyday.exchanges)
        for hours_ago in self._moments(everyday.per_day):
            exchange = next(exchanges)
            (asker,) = self._random.choices(names, activity)
            luck = self._random.random()
            is_voted_down = luck < _THUMBS_DOWN
            yield Event(
                question=exchange.question,
                answer=exchange.answer,
                by=asker,
                chat=chat,
                hours_ago=hours_ago,
                thumbs_up=[asker] if luck > 1 - _THUMBS_UP else [],
                thumbs_down=[asker] if is_voted_down else [],
                listed="thumbs_down" if is_voted_down and chat != DIRECT else None,
                is_settled=True,
            )

    def _moments(self, per_day: float) -> Iterator[float]:
        """Yield how many hours ago each of a chat's questions came, the newest first."""
        days_ago = _SESSION_SECONDS / DAY  # so that even the newest session is over
        while True:
            rate = per_day * (1 - (1 - _FIRST_DAYS_SHARE) * days_ago / DAYS)
            if datetime.fromtimestamp(self._now - days_ago * DAY, UTC).weekday() >= _SATURDAY:
                rate *= _WEEKEND_FACTOR
            days_ago += self._random.expovariate(rate)
            if days_ago >= DAYS:
                return
            yield days_ago * 24

    def _store_event(self, tx: Tx, event: Event, number: int) -> None:
        """Store an exchange in a session of its own, which needs no model to summarise it."""
        sample = self._sample
        chat = sample.chat(event.chat, event.by)
        account = sample.sender(event.by).account
        asked_at = self._now - event.hours_ago * _HOUR
        answered_at = asked_at + self._random.lognormvariate(mu=1.4, sigma=0.45)
        key = message_key(chat, f"{number}0")
        turn = TurnId(key)

        session = sessions.start(
            tx, sample.place(event.chat, event.by), chat.conversation, asked_at
        )
        question = NewMessage(key, "user", account, event.by, event.question, asked_at, turn)
        answer = NewMessage(
            messages.reply_key(turn), "assistant", account, "", event.answer, answered_at, turn
        )
        asked = messages.add(tx, session, question)
        answered = messages.add(tx, session, answer)
        assert asked and answered
        sessions.close(tx, session.id, "idle", asked_at + _SESSION_SECONDS)
        sessions.set_summary(tx, session.id, event.summary)
        usage.record(tx, Payer(session.place, (account,)), self._spend(), answered_at)

        sent_as = message_key(chat, f"{number}1")
        deliveries.add(tx, turn, sent_as)
        self._store_votes(tx, event, answered, sent_as)
        _store_question(tx, event, asked, session)

    def _store_votes(
        self, tx: Tx, event: Event, answer: ArchivedMessage, sent_as: MessageKey
    ) -> None:
        voters: dict[Thumb, list[str]] = {"up": event.thumbs_up, "down": event.thumbs_down}
        for thumb, names in voters.items():
            for name in names:
                account = self._sample.sender(name).account
                votes.add(tx, Vote(answer.id, account, sent_as, _EMOJI[thumb], thumb, answer.at))

    def _spend(self) -> Spend:
        size = self._random.uniform(0.5, 1.5)
        return Spend(
            calls=2,
            input_tokens=round(3000 * size),
            cache_read_tokens=round(9000 * size),
            cache_write_tokens=round(2500 * size),
            output_tokens=round(550 * size),
            cost=0.035 * size,
        )


def _store_question(tx: Tx, event: Event, asked: ArchivedMessage, session: Session) -> None:
    if event.listed is None:
        return
    question = NewQuestion(
        message=asked.id,
        turn=asked.turn,
        account=asked.account,
        place=asked.place,
        conversation=session.conversation,
        listed_in=asked.place,
        text=asked.text,
        cause=event.listed,
        state="settled" if event.is_settled else "waiting",
        at=asked.at,
    )
    questions.add(tx, question)
