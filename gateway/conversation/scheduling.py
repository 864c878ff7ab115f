"""Decides which of a conversation's inbox entries may be handled now.

Each entry is in a lane. A lane's entries are handled in order, and different lanes side by side.
In a group each speaker has a lane. A direct chat is one lane.
"""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from adapters.messages import Reaction, Revision
from common.languages import read_answer
from gateway.conversation import batching
from gateway.conversation.turn.running import MAX_RESTARTS
from gateway.queues.items import Attempt, Incoming
from gateway.queues.mailboxes import InboxEntry

MAX_TURNS = 32  # at once, in one conversation
MAX_BULK = 100  # overheard messages, or deletions, in one batch
PIECE_SECONDS = 1.5  # to wait for the next piece of an album or a split paste
GATHER_SECONDS = 0.5  # for the next of many forwards, once a turn has started over for one
MOMENT = 0.5  # seconds to wait for other people's earlier commands and chatter

_LOOK_AHEAD = 200  # entries, for the rest of a batch

_DIRECT = "direct"
_REVISIONS = "revisions"
_REACTIONS = "reactions"
_REMINDERS = "reminders"
_LISTEN = "listen"  # so that an opt-out waits for no turn


@dataclass(frozen=True)
class Batch:
    """Entries to handle together, and the attempt at them if there has been one."""

    entries: list[InboxEntry]
    attempt: Attempt | None = None

    @cached_property
    def is_turn(self) -> bool:
        return any(map(batching.starts_turn, self.entries))

    @property
    def is_new(self) -> bool:
        """Whether these entries have not been tried together."""
        return self.attempt is None or self.attempt.is_gathering

    @cached_property
    def is_chatter(self) -> bool:
        """Whether it is overheard messages, of any number of people, that are stored in bulk."""
        return self.attempt is None and batching.is_chatter(self.entries[0])


class Situation(NamedTuple):
    """All that decides what may start.

    Attributes:
        known_since: When each entry was first seen, by its id.
        room: How many more turns may run.
    """

    inbox: Sequence[InboxEntry]
    attempts: Mapping[str, Attempt]
    running: Collection[Batch]
    known_since: Mapping[str, float]
    now: float
    room: int = MAX_TURNS
    has_unsent: bool = False
    is_sending: bool = False


@dataclass
class Plan:
    """What to start now, and in how many seconds to look again.

    Attributes:
        look_in: Until a short wait ends, for which the conversation is kept.
        retry_in: Until a batch's next try, for which the conversation may be given back.
    """

    batches: list[Batch] = field(default_factory=list)
    look_in: float = math.inf
    retry_in: float = math.inf


def plan(situation: Situation) -> Plan:
    """Return the batches that may start now."""
    return _Planner(situation).run()


def lane_of(entry: InboxEntry, *, direct: bool) -> str:
    item = entry.item
    if direct:
        return _DIRECT
    if isinstance(item, Revision):
        return _REVISIONS
    if isinstance(item, Reaction):
        return _REACTIONS
    if item.kind == "reminder":
        return _REMINDERS
    return _LISTEN if batching.command_in(entry) == "listen" else item.message.sender.id


def is_direct(inbox: Collection[InboxEntry]) -> bool:
    """Say whether some entries are a direct chat's. Only a message is sure to know."""
    items = (entry.item for entry in inbox)
    return next((item.message.chat.direct for item in items if isinstance(item, Incoming)), False)


def waits_for_any(question: InboxEntry, earlier: Collection[InboxEntry]) -> bool:
    """Say whether a question is behind one of these in its lane, or replies to one of them."""
    assert isinstance(question.item, Incoming)
    asked = question.item.message
    quoted_id = asked.reply_to.id if asked.reply_to else None
    ahead = (entry.item.message for entry in earlier if isinstance(entry.item, Incoming))
    return any(one.sender.id == asked.sender.id or one.id == quoted_id for one in ahead)


def entries_of(attempt: Attempt, inbox: Collection[InboxEntry]) -> list[InboxEntry]:
    """Return those of an attempt's entries that are still in the inbox."""
    return [entry for entry in inbox if entry.id in attempt.entry_ids]


class _Planner:
    """Walks an inbox once, from its oldest entry, and keeps track of what it has passed."""

    def __init__(self, situation: Situation) -> None:
        self._situation = situation
        self._direct = is_direct(situation.inbox)
        self._plan = Plan()
        self._room = situation.room
        self._batch_of: dict[str, Batch] = {}  # by the id of each entry that is in one
        self._busy: set[str] = set()  # lanes in which nothing more may start
        self._parked: set[str] = set()  # lanes whose first batch waits for its next try
        self._chatter: list[InboxEntry] = []
        self._chatting: set[str] = set()  # the lanes of that chatter
        self._deletions: list[InboxEntry] = []

        # What lies before the entry at hand:
        self._message_ids: set[str] = set()
        self._being_answered: set[str] = set()  # ids of questions, and of their previews
        self._behind_listen = False
        self._behind_revision = False
        self._behind_quick_work = False
        self._behind_troubled_turn = False

    def run(self) -> Plan:
        if self._direct and self._situation.has_unsent:
            return self._plan
        for batch in self._situation.running:
            self._claim(batch)
        for position, entry in enumerate(self._situation.inbox):
            if entry.id not in self._batch_of:
                self._consider(position, entry)
            self._pass(entry)
        if self._chatter and not any(batch.is_chatter for batch in self._situation.running):
            self._plan.batches.append(Batch(self._chatter[:MAX_BULK]))
        return self._plan

    def _consider(self, position: int, entry: InboxEntry) -> None:
        lane = self._lane(entry)
        attempt = self._situation.attempts.get(entry.id)
        if self._joins_deletions(entry) or lane in self._busy:
            return
        # Commands go past a turn that waits for the model, since one of them may be the cure.
        if lane in self._parked and not batching.needs_no_model(entry):
            return
        if self._revises_unhandled(entry):
            return  # and those of other messages go past it

        if attempt and attempt.retry_at > self._situation.now:
            self._parked.add(lane)
            self._plan.retry_in = min(self._plan.retry_in, attempt.retry_at - self._situation.now)
        elif attempt is None and batching.is_chatter(entry) and not self._behind_listen:
            self._chatter.append(entry)
            self._chatting.add(lane)
            self._behind_quick_work = True
        else:
            batch = self._batch_from(position, entry, attempt)
            self._claim(batch)
            if lane not in self._chatting and self._may_start(batch):
                self._start(batch)

    def _batch_from(self, position: int, entry: InboxEntry, attempt: Attempt | None) -> Batch:
        later = self._situation.inbox[position + 1 : position + _LOOK_AHEAD]
        if attempt and not attempt.is_gathering:
            return Batch([entry, *entries_of(attempt, later)], attempt)
        return Batch(batching.gather(entry, later), attempt)

    def _may_start(self, batch: Batch) -> bool:
        first = batch.entries[0]
        is_incomplete = batch.is_new and batching.awaits_more(batch.entries)
        if is_incomplete and not self._has_waited(batch.entries[-1], PIECE_SECONDS):
            return False
        is_gathering = batch.attempt is not None and batch.attempt.is_gathering
        if is_gathering and not self._has_waited(batch.entries[-1], GATHER_SECONDS):
            return False
        if self._behind_listen and any(map(batching.is_unaddressed, batch.entries)):
            return False
        if self._behind_troubled_turn and batching.rewrites_history(first):
            return False  # it could make that turn start over again
        if self._situation.is_sending and _points_at_a_reply(first):
            return False  # it may be the one being sent, which is recorded only afterwards
        if self._situation.has_unsent and batching.is_scheduled(first):
            return False  # or many of them would fill the outbox ahead of the live replies
        if batch.is_turn and (self._room <= 0 or self._behind_revision or self._follows_up(batch)):
            return False
        has_no_hurry = not batching.is_deletion(first) and self._behind_quick_work
        return not has_no_hurry or self._has_waited(first, MOMENT)

    def _start(self, batch: Batch) -> None:
        self._plan.batches.append(batch)
        if batch.is_turn:
            self._room -= 1
        elif batch.attempt is None and not self._direct and batching.is_deletion(batch.entries[0]):
            self._deletions = batch.entries

    def _joins_deletions(self, entry: InboxEntry) -> bool:
        """Add a deletion to the batch of those just before it, so that a purge is one batch."""
        if not (self._deletions and isinstance(entry.item, Revision)):
            return False
        if not batching.is_deletion(entry) or len(self._deletions) == MAX_BULK:
            self._deletions = []
        elif not self._revises_unhandled(entry):
            self._deletions.append(entry)
            return True
        return False

    def _revises_unhandled(self, entry: InboxEntry) -> bool:
        return isinstance(entry.item, Revision) and entry.item.id in self._message_ids

    def _is_troubled(self, batch: Batch) -> bool:
        """Say whether a turn has been cut off by a crash, or has had to start over too often."""
        if not (batch.is_turn and batch.attempt):
            return False
        crashes = batch.attempt.starts - (batch in self._situation.running)
        return crashes > 0 or batch.attempt.restarts >= MAX_RESTARTS

    def _follows_up(self, batch: Batch) -> bool:
        """Say whether a batch replies to a message that is still being answered."""
        items = [entry.item for entry in batch.entries if isinstance(entry.item, Incoming)]
        quotes = [item.message.reply_to for item in items]
        return any(quote and quote.id in self._being_answered for quote in quotes)

    def _has_waited(self, entry: InboxEntry, seconds: float) -> bool:
        left = self._situation.known_since[entry.id] + seconds - self._situation.now
        if left > 0:
            self._plan.look_in = min(self._plan.look_in, left)
        return left <= 0

    def _claim(self, batch: Batch) -> None:
        for entry in batch.entries:
            self._batch_of[entry.id] = batch
            self._busy.add(self._lane(entry))

    def _pass(self, entry: InboxEntry) -> None:
        """Note what an entry means for those behind it."""
        item = entry.item
        if isinstance(item, Incoming):
            self._message_ids.add(item.message.id)
            if batching.starts_turn(entry):
                self._being_answered.add(item.message.id)
            if attempt := self._situation.attempts.get(entry.id):
                self._being_answered.add(attempt.preview)
            if self._lane(entry) == _LISTEN:
                self._behind_listen = True
                self._busy.add(item.message.sender.id)
        batch = self._batch_of.get(entry.id)
        if batch and self._is_troubled(batch):
            self._behind_troubled_turn = True
        if batch and isinstance(item, Revision):
            self._behind_revision = True
        if batch and (batch.is_chatter or isinstance(item, Revision) or _is_quick_command(entry)):
            self._behind_quick_work = True

    def _lane(self, entry: InboxEntry) -> str:
        return lane_of(entry, direct=self._direct)


def _is_quick_command(entry: InboxEntry) -> bool:
    return bool(batching.command_in(entry)) and not batching.starts_turn(entry)


def _points_at_a_reply(entry: InboxEntry) -> bool:
    """Say whether an entry may be about one of the bot's own messages."""
    item = entry.item
    if not isinstance(item, Incoming):
        return isinstance(item, Reaction)
    if item.message.command:
        quote = item.message.reply_to
        return quote is not None and quote.from_assistant
    return item.kind == "ask" and bool(read_answer(item.message.text))  # a yes to an offer
