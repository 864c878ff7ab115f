"""Carries out the removals that a deletion has begun: planned in reads, applied in short writes.

A removal's messages are hidden already. First it is traced: all that was made from them is dropped
or struck. Only then are they deleted, so after a crash it can start again from them. Two workers
may do so at once, since each step looks again at what it changes.
"""

import math
import time
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

from agent_core.archive import removals, representations, sessions, sources, unscoped
from agent_core.archive.database import Database
from agent_core.archive.messages import ArchivedMessage
from agent_core.archive.removals import Removal
from agent_core.archive.transaction import Tx
from agent_core.audience import NOBODY, Place
from agent_core.batches import in_batches
from agent_core.deletion import answers
from agent_core.deletion.stores.base import Phrase
from agent_core.deletion.stores.registry import all_stores
from agent_core.deletion.transaction import Deletion, RedoBudget, Step
from agent_core.deletion.transaction.echoes import EchoSearch, has_any
from agent_core.tags import account_mark
from agent_core.words import terms_in_order
from common.ids import SessionId

_WRITE_SECONDS = 0.04  # after which a write takes no further step
_MESSAGES_PER_STEP = 50
_MESSAGES_PER_READ = 500


async def trace(archive: Database, home: Path, removal_ids: Sequence[int]) -> None:
    """Drop or strike all that was made from some removals' messages."""
    for removal_id in removal_ids:
        removal = await archive.read(removals.get, removal_id)
        if removal and not removal.is_traced:
            await _Tracing(archive, home, removal).run()


async def delete_messages(archive: Database, home: Path, removal_ids: Sequence[int]) -> None:
    """Delete the messages of removals that have been traced."""

    def write(tx: Tx, steps: deque[Step]) -> None:
        _take_some(Deletion(tx, home), steps)

    for removal_id in removal_ids:
        if removal := await archive.read(removals.get, removal_id):
            ids = await archive.read_at_length(removals.message_ids, removal)
            batches = in_batches(ids, _MESSAGES_PER_STEP)
            steps = deque[Step](partial(_delete, removal, batch) for batch in batches)
            while steps:
                await archive.write_behind(write, steps)


class _Tracing:
    """Takes one removal out of all that was made from its messages."""

    def __init__(self, archive: Database, home: Path, removal: Removal) -> None:
        self._archive = archive
        self._home = home
        self._removal = removal
        self._account = removal.account or NOBODY
        self._stores = all_stores(home)
        self._budget = RedoBudget()
        self._echoes: EchoSearch | None = None
        self._disturbed: set[Place] = set()

    async def run(self) -> None:
        """The quickest plans come first, so that what they drop stops being read soonest."""
        plans = {
            "words": [self._plan_sessions, self._plan_words, self._plan_echoes],
            "account": [self._plan_sessions, self._plan_pictures, self._plan_echoes],
            "chat": [self._plan_sessions, self._plan_echoes],
            "expiry": [self._plan_sessions],
            "block": [self._plan_block],
            "place": [],  # all that was made there went when it began
        }
        for plan in plans[self._removal.kind]:
            await self._apply(await self._archive.read_at_length(plan))
        await self._apply([self._conclude])

    async def _apply(self, planned: Iterable[Step]) -> None:
        steps = deque(planned)
        while steps:
            await self._archive.write_behind(self._write, steps)

    def _write(self, tx: Tx, steps: deque[Step]) -> None:
        now = removals.get(tx, self._removal.id)
        if now is None or now.is_traced:  # another worker was quicker
            steps.clear()
            return
        deletion = Deletion(tx, self._home, budget=self._budget)
        deletion.spare_bystanders()  # or their turns would start over after each write
        _take_some(deletion, steps)
        deletion.finish()
        self._disturbed |= deletion.changed_places

    # The plans

    def _plan_sessions(self, tx: Tx) -> list[Step]:
        """Drop what was made of each session that loses a message.

        The oldest goes first, since it takes all the later representations along. Dropped from the
        newest down, each would be recalled in its turn, and make a reply start over.
        """
        by_session: dict[SessionId, list[int]] = defaultdict(list)
        for message in self._read_messages(tx):
            by_session[message.session].append(message.id)
        for session_id in reversed(by_session):  # but the budget goes to the newest
            session = sessions.get(tx, session_id)
            if session and not (session.is_open or session.dormant):
                self._budget.allows(session)
        return [
            partial(self._undo, batch)
            for ids in by_session.values()
            for batch in in_batches(ids, _MESSAGES_PER_STEP)
        ]

    def _plan_pictures(self, tx: Tx) -> list[Step]:
        """A session whose messages have expired is known by the representations that it wrote."""
        pictured_in = representations.sessions_picturing(tx, self._account)
        return [partial(Deletion.redo_reflection, session_id=session) for session in pictured_in]

    def _plan_words(self, tx: Tx) -> list[Step]:
        matches = Phrase(self._removal.words).is_in
        return [
            step
            for store in self._stores
            for place in self._removal.places
            for step in store.plan_striking(tx, place, matches, since=0)
        ]

    def _plan_echoes(self, tx: Tx) -> list[Step]:
        self._echoes = EchoSearch(tx)
        if self._removal.kind == "words":
            self._echoes.follow_everywhere(self._read_messages(tx))
            return self._echoes.steps

        first_seen: dict[Place, float] = {}

        def noting_times() -> Iterator[ArchivedMessage]:
            for message in self._read_messages(tx):
                first_seen[message.place] = min(message.at, first_seen.get(message.place, math.inf))
                yield message

        self._echoes.follow_everywhere(noting_times())
        steps = self._echoes.steps
        # Each reflection builds on the one before, so later ones may have them at second hand.
        mark = terms_in_order(account_mark(self._account)) if self._removal.account else []
        for place, since in first_seen.items():
            matches = partial(has_any, {*self._echoes.telltales[place], *mark})
            for store in self._stores:
                steps += store.plan_striking(tx, place, matches, since=since)
        return steps

    def _plan_block(self, tx: Tx) -> list[Step]:
        return [step for store in self._stores for step in store.plan_block(tx, self._account)]

    def _read_messages(self, tx: Tx) -> Iterator[ArchivedMessage]:
        ids = removals.message_ids(tx, self._removal)
        for batch in in_batches(ids, _MESSAGES_PER_READ):
            for message in unscoped.removed_messages(tx, batch):
                # An erased account's direct chat has gone as a whole, with all that was made there.
                if self._removal.kind != "account" or message.place.is_group:
                    yield message

    # The steps

    def _undo(self, ids: Sequence[int], deletion: Deletion) -> None:
        gone = unscoped.removed_messages(deletion.tx, ids)
        deletion.undo_derived(gone, keep_summaries=self._removal.kind == "expiry")

    def _conclude(self, deletion: Deletion) -> None:
        if self._echoes:
            self._echoes.catch_up(deletion)
            answers.follow_originals(deletion)
        if self._removal.kind == "account":  # these showed where to look, until now
            sources.erase_account(deletion.tx, self._account)
            representations.erase_account(deletion.tx, self._account)
        if self._removal.kind != "expiry":  # a window may quote the platform's copy of an item
            deletion.invalidate(self._disturbed | deletion.changed_places)
        removals.mark_traced(deletion.tx, self._removal)


def _take_some(deletion: Deletion, steps: deque[Step]) -> None:
    """Take the next steps, for as long as one write may last."""
    deadline = time.monotonic() + _WRITE_SECONDS
    steps.popleft()(deletion)
    while steps and time.monotonic() < deadline:
        steps.popleft()(deletion)


def _delete(removal: Removal, ids: Sequence[int], deletion: Deletion) -> None:
    deletion.delete_rows(unscoped.removed_messages(deletion.tx, ids))
    removals.mark_deleted(deletion.tx, removal, ids)
