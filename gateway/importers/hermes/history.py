"""Each message into the place where it was said, under its own author."""

import functools
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator

from rich.console import Console
from rich.progress import track

from adapters.messages import Chat, Sender
from agent_core.archive import messages, people, sessions
from agent_core.archive.messages import NewMessage
from agent_core.archive.transaction import Tx
from agent_core.audience import Place
from common.ids import AccountId, MessageKey, SessionId, TurnId
from gateway.access.places import place_of
from gateway.config.reading import load_config
from gateway.importers.hermes import words
from gateway.importers.hermes.move import Move, digest, remember
from gateway.importers.hermes.source import PLATFORMS
from gateway.importers.hermes.state import State, Transcript

# Keeps each write short beside a running bot, and a later summary of one session cheap.
SESSION_MESSAGES = 200
_NO_AUTHOR = "Hermes did not record whose they are, so their author could not erase them"

Members = dict[str, set[Sender]]  # of one channel, by display name
Cursor = dict[str, float]  # by role, the time of the newest message brought so far


async def bring(move: Move, state: State, transcripts: list[Transcript]) -> None:
    config = load_config(move.home)
    members: dict[tuple[str, str], Members] = defaultdict(lambda: defaultdict(set))
    for _, _, chat, sender, _ in transcripts:
        if chat and sender:
            members[chat.platform, chat.id][sender.name].add(sender)
    left: Counter[tuple[str, str]] = Counter()
    console = Console(stderr=True)
    quiet = not sys.stderr.isatty()
    for transcript in track(transcripts, "Conversations", console=console, disable=quiet):
        _, source, chat, sender, _ = transcript
        if not chat or not sender:
            reason = "Hermes did not record which chat they were in"
            other = "These are not chats on a platform that Rapport has"
            left[f"{source} sessions", reason if source in PLATFORMS else other] += 1
            continue
        key = f"session {transcript.ids[0]}"
        times = (await move.recall(key) or "0 0").split()
        cursor = {"user": float(times[0]), "assistant": float(times[1])}
        every = list(_said(state, transcript, sender, members[chat.platform, chat.id]))
        left["messages in shared threads", _NO_AUTHOR] += sum(not said.account for said in every)
        fresh = [said for said in every if said.account and said.at > cursor[said.role]]
        place = place_of(chat, sender.account, config)
        for batch in _batches(fresh):
            for said in batch:
                cursor[said.role] = max(said.at, cursor[said.role])
            await move.write(functools.partial(_store, place, chat, batch, key, cursor))
            move.imported["messages"] += len(batch)
    for (things, reason), count in (+left).items():
        move.leave(f"{things} ({count:,})", reason)


def _said(
    state: State, transcript: Transcript, starter: Sender, members: Members
) -> Iterator[NewMessage]:
    """The account is empty where the speaker is unknown."""
    speaker, turn, seen = None if transcript.shared else starter, "", set()
    for row in state.messages(transcript):
        role, at = row["role"], row.get("timestamp")
        if role == "user":
            said = words.of_user(row.get("content"), transcript.shared)
            if transcript.shared and said.text:
                speaker = _speaker(said, starter, members)
        else:
            said = words.of_assistant(row.get("content"))
        # Compression stores the messages that it keeps a second time, with their old times.
        key = "hermes:" + digest(transcript.ids[0], role, at, said)
        if role == "user" and said.text:
            turn = "" if row.get("observed") else key
        if said.text and isinstance(at, int | float) and key not in seen:
            seen.add(key)
            account, name = (speaker.account, speaker.name) if speaker else ("", "")
            yield NewMessage(
                MessageKey(key),
                role,
                AccountId(account),
                name if role == "user" else "",
                said.text,
                at,
                TurnId(turn),
            )


def _speaker(said: words.Words, starter: Sender, members: Members) -> Sender | None:
    if said.id:
        return Sender(starter.platform, said.id, said.name, starter.workspace)
    namesakes = members.get(said.name, ()) if said.name else ()
    return next(iter(namesakes)) if len(namesakes) == 1 else None


def _batches(every: list[NewMessage]) -> Iterator[list[NewMessage]]:
    """Cut before a question, and never within a second, which the cursor could not tell apart."""
    batch: list[NewMessage] = []
    for said in every:
        full = len(batch) >= SESSION_MESSAGES and said.role == "user"
        if full and said.at > max(earlier.at for earlier in batch):
            yield batch
            batch = []
        batch.append(said)
    if batch:
        yield batch


def _store(
    place: Place, chat: Chat, batch: list[NewMessage], key: str, cursor: Cursor, tx: Tx
) -> None:
    id, times = digest(batch[0].key), [said.at for said in batch]
    session = sessions.add_imported(
        tx, SessionId(id), place, chat.conversation, opened_at=min(times), closed_at=max(times)
    )
    for account, name in {(said.account, said.name) for said in batch}:
        known = people.get(tx, account)
        people.register(tx, account, "" if known and known.name else name)
    for said in batch:
        messages.add(tx, session, said)
    remember(tx, key, f"{cursor['user']!r} {cursor['assistant']!r}")
