"""Stores past messages as if the bot had overheard them, beside a bot that is answering.

    outcome = await store_history(archive, config, page, fence=lease.fence)
    outcome.stored, outcome.left_out[Reason.OPTED_OUT]

Pass messages as the adapter makes them, of any chats and threads and in any order. They then get
the keys, places and accounts that they would have got live. `chat.public` decides whether a
channel's messages go to its pool, so set it only on the platform's word.

A call can be repeated, or cancelled at any point: nothing is stored twice, and nothing that was
erased comes back. `screening` has all the rules. No session spans two calls, so pass a hundred
messages or more at a time where there are that many, and a chat's older ones first if you can.

The sessions are dormant: no model reads them and Honcho is not sent them. No chat is opened.
"""

import asyncio
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from adapters.messages import Chat, Message
from agent_core.archive import messages, people, sessions
from agent_core.archive.database import Database
from agent_core.archive.fences import Fence
from agent_core.archive.messages import NewMessage, PreparedMessage
from agent_core.archive.transaction import Tx
from agent_core.audience import NOBODY, Place
from common.ids import ConversationId
from gateway.access.places import place_of
from gateway.config.schema import Config
from gateway.history.screening import Reason, key_of, screen

# A session ends when it is this large, or after this long a silence.
SESSION_MESSAGES = 200
SESSION_CHARACTERS = 60_000
SESSION_SILENCE_SECONDS = 24 * 3600

# One write takes whole sessions, up to this much.
_WRITE_MESSAGES = 400
_WRITE_CHARACTERS = 60_000
_POSTGRES_WRITE_MESSAGES = 100  # its search index takes several times as long to write
# After a write, the archive is left alone for this share of the time that the write took. SQLite
# keeps no queue of writers: one that waits gets its turn only if it looks during such a pause.
_PAUSE_SHARE = 0.5


@dataclass
class Outcome:
    """What became of some messages. In a dry run, what would have.

    Attributes:
        sessions: How many sessions the stored messages make.
        characters: The length of their texts.
    """

    stored: int = 0
    sessions: int = 0
    characters: int = 0
    left_out: Counter[Reason] = field(default_factory=Counter)

    def add(self, other: "Outcome") -> None:
        self.stored += other.stored
        self.sessions += other.sessions
        self.characters += other.characters
        self.left_out.update(other.left_out)


class _Destination(NamedTuple):
    conversation: ConversationId
    place: Place


class _Stretch(NamedTuple):
    """The messages of one session, oldest first."""

    destination: _Destination
    messages: list[Message]


async def store_history(
    archive: Database,
    config: Config,
    past: Iterable[Message],
    *,
    fence: Fence | None = None,
    dry_run: bool = False,
) -> Outcome:
    """Store those of the messages that may be stored, in short writes with pauses between them.

    Args:
        fence: That of the lease under which a background job runs.
        dry_run: Count, and write nothing.

    Raises:
        ArchiveUnavailable: Some of the messages may be stored. Call again with the same ones.
        Superseded: Another worker has taken over the lease.
    """
    outcome = Outcome()
    wanted = await archive.read(_screen_all, list(past), config, outcome.left_out)
    stretches = await asyncio.to_thread(_cut_into_sessions, wanted, config)
    if dry_run:
        outcome.add(_measure(stretches))
        return outcome

    pause = 0.0
    at_most = _POSTGRES_WRITE_MESSAGES if archive.dialect == "postgres" else _WRITE_MESSAGES
    for group in _group_into_writes(stretches, at_most):
        prepared, _ = await asyncio.gather(asyncio.to_thread(_prepare, group), asyncio.sleep(pause))
        started_at = time.monotonic()
        outcome.add(await archive.write_fenced(fence, _write, group, prepared, config))
        pause = (time.monotonic() - started_at) * _PAUSE_SHARE
    await asyncio.sleep(pause)
    return outcome


def _screen_all(
    tx: Tx, past: Sequence[Message], config: Config, left_out: Counter[Reason]
) -> list[Message]:
    """Return the messages that may be stored, once each, and count the others."""
    unique = list({key_of(message): message for message in past}.values())
    left_out.update([Reason.STORED] * (len(past) - len(unique)))
    wanted = []
    for start in range(0, len(unique), _WRITE_MESSAGES):
        batch = unique[start : start + _WRITE_MESSAGES]
        for message, reason in zip(batch, screen(tx, batch, config), strict=True):
            if reason:
                left_out[reason] += 1
            else:
                wanted.append(message)
    return wanted


def _cut_into_sessions(wanted: list[Message], config: Config) -> list[_Stretch]:
    """Return the sessions that the messages make, oldest first."""
    by_chat: dict[Chat, list[Message]] = defaultdict(list)
    for message in wanted:
        by_chat[message.chat].append(message)
    by_destination: dict[_Destination, list[Message]] = defaultdict(list)
    for chat, said in by_chat.items():
        by_destination[_Destination(chat.conversation, place_of(chat, NOBODY, config))] += said

    stretches = []
    for destination, said in by_destination.items():
        # The sort is stable, so Telegram's messages of the same second stay in the order given.
        said.sort(key=lambda message: message.sent_at)
        stretches += [_Stretch(destination, run) for run in _split_conversation(said)]
    return sorted(stretches, key=lambda stretch: stretch.messages[0].sent_at)


def _split_conversation(said: Iterable[Message]) -> Iterator[list[Message]]:
    run: list[Message] = []
    characters = 0
    for message in said:
        is_full = len(run) == SESSION_MESSAGES or characters >= SESSION_CHARACTERS
        if run and (is_full or message.sent_at - run[-1].sent_at > SESSION_SILENCE_SECONDS):
            yield run
            run = []
            characters = 0
        run.append(message)
        characters += len(message.text)
    yield run


def _group_into_writes(stretches: list[_Stretch], at_most: int) -> Iterator[list[_Stretch]]:
    group: list[_Stretch] = []
    size = Outcome()
    for stretch in stretches:
        size.add(_measure([stretch]))
        if group and (size.stored > at_most or size.characters > _WRITE_CHARACTERS):
            yield group
            group = []
            size = _measure([stretch])
        group.append(stretch)
    if group:
        yield group


def _measure(stretches: Sequence[_Stretch]) -> Outcome:
    lengths = [len(message.text) for stretch in stretches for message in stretch.messages]
    return Outcome(stored=len(lengths), sessions=len(stretches), characters=sum(lengths))


def _prepare(group: list[_Stretch]) -> dict[str, PreparedMessage]:
    """Work out the messages' index entries before the write, which would take twice as long."""
    prepared: dict[str, PreparedMessage] = {}
    for stretch in group:
        for message in stretch.messages:
            new = NewMessage(
                key=key_of(message),
                role="user",
                account=message.sender.account,
                name=message.sender.name,
                text=message.text,
                at=message.sent_at,
            )
            prepared[new.key] = messages.prepare(stretch.destination.place, new)
    return prepared


def _write(
    tx: Tx, group: list[_Stretch], prepared: dict[str, PreparedMessage], config: Config
) -> Outcome:
    # Screened again, since somebody may have been erased or have opted out since the first time.
    outcome = Outcome()
    everything = [message for stretch in group for message in stretch.messages]
    wanted = _screen_all(tx, everything, config, outcome.left_out)
    wanted_keys = set(map(key_of, wanted))

    rows = []
    for destination, said in group:
        kept = [message for message in said if key_of(message) in wanted_keys]
        if not kept:
            continue
        session = sessions.add_dormant(
            tx,
            destination.place,
            destination.conversation,
            opened_at=kept[0].sent_at,
            closed_at=kept[-1].sent_at,
        )
        rows += [(session, prepared[key_of(message)]) for message in kept]
        outcome.add(_measure([_Stretch(destination, kept)]))
    messages.add_prepared(tx, rows)
    people.register_past(tx, {message.sender.account: message.sender.name for message in wanted})
    return outcome
