"""Lets different speakers' turns use one window at the same time.

The stored window is a log, in which the steps of such turns are interleaved. A turn is shown the
history, which is the finished exchanges in the order in which they ended, and then its own steps.

Each step notes which history it followed. If others ended first, it lands after a different one,
and so loses its thinking.
"""

import asyncio
import secrets
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import replace
from typing import NamedTuple, Protocol

from agent_core.archive.epochs import Stale
from agent_core.turn.window import Window, WindowEntry
from common.ids import AccountId, SessionId, TurnId


class WindowStore(Protocol):
    """Where a conversation's logs are kept. A write fails once its lease is another worker's.

    Attributes:
        lock: Is held from reading a log until writing it back.
        rebuilds: How often each log has been started afresh, which voids its turns under way.
    """

    lock: asyncio.Lock
    rebuilds: Counter[SessionId]

    async def load(self, session: SessionId) -> Window | None: ...

    async def save(self, log: Window) -> None: ...

    async def append(self, session: SessionId, *entries: WindowEntry) -> None:
        """Add entries at the end, or raise Stale if the log has been dropped."""


class Arranged(NamedTuple):
    """A log, sorted out."""

    history: Window
    unfinished: dict[TurnId, list[WindowEntry]]


def arrange(log: Window) -> Arranged:
    """Return a log's finished exchanges, and the steps of each turn that has not ended."""
    history = Window(log.head, [])
    unfinished: dict[TurnId, list[WindowEntry]] = {}
    for entry in log.entries:
        if not entry.follows:
            history.entries.append(entry)
            continue
        unfinished.setdefault(entry.turn, []).append(entry)
        if entry.final:
            _add_exchange(history, unfinished.pop(entry.turn))
    return Arranged(history, unfinished)


class SharedWindow:
    """One turn's access to its session's log. What it returns is the turn's own to change.

    Hold the store's lock from `load` until `start_afresh` or `save_while_locked`.

    Attributes:
        needs_saving: Loading has changed the history.
    """

    def __init__(
        self, store: WindowStore, session: SessionId, turn: TurnId, speaker: AccountId
    ) -> None:
        self.needs_saving = False
        self._store = store
        self._session = session
        self._turn = turn
        self._speaker = speaker
        self._rebuilds = store.rebuilds[session]
        self._revision = ""
        self._history_length = 0

    async def load(
        self, unanswered: Callable[[], Collection[str]], taken_over: Collection[TurnId] = ()
    ) -> Window | None:
        """Return the history with this turn's steps after it, or None if it must be rebuilt.

        Args:
            unanswered: Gives the keys of the conversation's messages that are still being handled.
            taken_over: The turns that may have begun with some of this one's messages.
        """
        log = await self._store.load(self._session)
        if log is None:
            return None
        if _ends_in_unmarked_turn(log) and log.last_turn in unanswered():
            await self._mark_last_turn_unfinished(log)
        window, unfinished = arrange(log)
        self._follow(window)
        if any(entry.final for entry in window.of_turn(self._turn)):  # a crash came after its end
            while window.last_turn != self._turn:
                window.entries.pop()
            return window

        own = self._take_own_out_of(window) + unfinished.pop(self._turn, [])
        for turn in taken_over:
            if unfinished.pop(turn, None):
                self.needs_saving = True
        # A speaker's turns run in order, so any other of theirs has been stopped.
        for stopped in filter(self._is_speakers, unfinished.values()):
            _add_exchange(window, stopped)
            self.needs_saving = True
        _drop_unbound_thinking(window, own)
        window.entries += own
        return window

    async def start_afresh(self, window: Window) -> None:
        """Replace the log by a rebuilt window. The other turns under way then start over."""
        self._store.rebuilds[self._session] += 1
        self._rebuilds = self._store.rebuilds[self._session]
        window.head.revision = _new_revision()
        self._follow(window)
        await self._store.save(window)

    async def append(self, window: Window, *steps: WindowEntry) -> None:
        """Store some steps of this turn, and add them to its window."""
        self._stamp(list(steps))
        async with self._store.lock:
            self.require_same_log()
            await self._store.append(self._session, *steps)
        window.entries += steps

    async def save(self, window: Window) -> None:
        """Store a window that this turn has changed, with all that the others have added."""
        async with self._store.lock:
            await self.save_while_locked(window)

    async def save_while_locked(self, window: Window) -> None:
        self.require_same_log()
        log = await self._store.load(self._session)
        if log is None:
            raise Stale
        history, unfinished = arrange(log)
        # If another turn has changed the history first, this one's changes stay its own.
        if log.head.revision == self._revision:
            history = self._rewrite(window, history.entries[self._history_length :])

        own = window.of_turn(self._turn)
        self._stamp(own)
        entries = [replace(entry, follows="") for entry in history.entries]
        for turn, steps in unfinished.items():
            if turn != self._turn and not self._is_speakers(steps):
                entries += steps
        await self._store.save(Window(history.head, entries + own))

    def require_same_log(self) -> None:
        """Raise Stale if another turn has rebuilt the window since this one read it."""
        if self._rebuilds != self._store.rebuilds[self._session]:
            raise Stale

    async def _mark_last_turn_unfinished(self, log: Window) -> None:
        steps = log.turns()[-1]
        for step in steps:
            step.follows = _mark(log.head.revision, len(log.entries) - len(steps))
        await self._store.save(log)

    def _rewrite(self, window: Window, finished_since: list[WindowEntry]) -> Window:
        """Return this turn's history as a new revision, with what has ended meanwhile."""
        window.head.revision = _new_revision()
        earlier = [entry for entry in window.entries if entry.turn != self._turn]
        self._follow(Window(window.head, earlier))
        for entry in finished_since:
            entry.drop_thinking()
        return Window(window.head, earlier + finished_since)

    def _take_own_out_of(self, history: Window) -> list[WindowEntry]:
        """Return the steps to go on from. /retry or a rebuild can leave some there."""
        own = history.of_turn(self._turn)
        if not own:
            return []
        was_last = history.last_turn == self._turn
        history.entries = [entry for entry in history.entries if entry.turn != self._turn]
        self.needs_saving = True
        if was_last and not own[0].is_rebuilt:
            return own
        history.drop_thinking()
        return []

    def _follow(self, history: Window) -> None:
        self._revision = history.head.revision
        self._history_length = len(history.entries)

    def _stamp(self, steps: list[WindowEntry]) -> None:
        for step in steps:
            step.speaker = self._speaker
            step.follows = _mark(self._revision, self._history_length)

    def _is_speakers(self, steps: list[WindowEntry]) -> bool:
        return steps[0].speaker == self._speaker


def _ends_in_unmarked_turn(log: Window) -> bool:
    """Say whether a log was cut off in a release that ran one turn at a time."""
    last = log.entries[-1] if log.entries else None
    return last is not None and not (last.final or last.speaker or last.is_rebuilt)


def _add_exchange(history: Window, steps: list[WindowEntry]) -> None:
    opening = steps[0]
    # Turns that ran side by side were given much the same, and one copy of that is enough.
    if opening.follows != _end_of(history) and not history.shown.isdisjoint(opening.shown):
        opening.drop_context()
        for step in steps:
            step.drop_thinking()
    _drop_unbound_thinking(history, steps)
    history.entries += steps


def _drop_unbound_thinking(history: Window, steps: list[WindowEntry]) -> None:
    for step in steps:
        if step.follows != _end_of(history):
            step.drop_thinking()


def _end_of(history: Window) -> str:
    return _mark(history.head.revision, len(history.entries))


def _mark(revision: str, length: int) -> str:
    return f"{revision}:{length}"


def _new_revision() -> str:
    return secrets.token_hex(4)
