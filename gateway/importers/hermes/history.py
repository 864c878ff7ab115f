"""Imports each message into the place where it was said, under its own author."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from adapters.messages import Chat, Sender
from agent_core.archive import messages, people, sessions
from agent_core.archive.messages import NO_TURN, NewMessage
from agent_core.archive.transaction import Tx
from agent_core.audience import Place
from common.i18n import compose, tr
from common.ids import MessageKey, TurnId
from gateway.access.places import place_of
from gateway.config.reading import load_config
from gateway.importers.hermes import ledger, message_text
from gateway.importers.hermes.message_text import MessageText
from gateway.importers.hermes.run import ImportRun
from gateway.importers.hermes.source import PLATFORMS
from gateway.importers.hermes.state_db import (
    StateDatabase,
    StoredMessage,
    Transcript,
    list_origins,
    sender_in,
)
from gateway.importers.report import MESSAGES
from gateway.queues.items import Origin

# Keeps each write short beside a running bot, and a later summary of one session cheap.
SESSION_MESSAGES = 200

_UNKNOWN_AUTHOR = tr("Hermes did not record whose they are, so their author could not erase them")
_UNKNOWN_CHAT = tr("Hermes did not record which chat they were in")
_OTHER_PLATFORM = tr("These are not chats on a platform that Rapport has")


class _Cursor(NamedTuple):
    """The times of the newest messages imported from a transcript. It is kept in the ledger."""

    user: float = 0.0
    assistant: float = 0.0

    @classmethod
    def decode(cls, note: str | None) -> "_Cursor":
        if not note:
            return cls()
        user, assistant = note.split()
        return cls(float(user), float(assistant))

    def encode(self) -> str:
        return f"{self.user!r} {self.assistant!r}"

    def is_before(self, message: NewMessage) -> bool:
        newest = self.user if message.role == "user" else self.assistant
        return message.at > newest

    def advanced_past(self, batch: list[NewMessage]) -> "_Cursor":
        asked = [message.at for message in batch if message.role == "user"]
        answered = [message.at for message in batch if message.role == "assistant"]
        return _Cursor(max([*asked, self.user]), max([*answered, self.assistant]))


class _Omission(NamedTuple):
    """A kind of item that is left behind, which the report counts instead of listing."""

    items: str
    reason: str


class _NameInChannel(NamedTuple):
    """A display name, as used in one channel or any of its threads."""

    platform: str
    channel: str
    name: str

    @classmethod
    def of(cls, chat: Chat, name: str) -> "_NameInChannel":
        return cls(chat.platform, chat.id, name)


class HistoryImporter:
    """Imports the messages of one state.db."""

    def __init__(
        self, run: ImportRun, database: StateDatabase, transcripts: list[Transcript]
    ) -> None:
        """Learn from all the transcripts who goes by which name in each channel."""
        self._run = run
        self._database = database
        self._config = load_config(run.home)
        self._omissions: Counter[_Omission] = Counter()
        self._members: dict[_NameInChannel, set[Sender]] = defaultdict(set)
        for origin in list_origins(transcripts):
            if origin.sender.name:
                self._members[_NameInChannel.of(origin.chat, origin.sender.name)].add(origin.sender)

    async def import_transcripts(self, transcripts: Iterable[Transcript]) -> None:
        """Import the messages that no earlier run has, and report those that cannot be."""
        for transcript in transcripts:
            if transcript.origin:
                await self._import_transcript(transcript, transcript.origin)
            else:
                items = tr("{platform} sessions", platform=transcript.source)
                reason = _UNKNOWN_CHAT if transcript.source in PLATFORMS else _OTHER_PLATFORM
                self._omissions[_Omission(items, reason)] += 1

        for omission, count in self._omissions.items():
            counted = compose("{items} ({count:,})", items=omission.items, count=count)
            self._run.skip(counted, omission.reason)

    async def _import_transcript(self, transcript: Transcript, origin: Origin) -> None:
        key = ledger.transcript_key(transcript.session_ids[0])
        cursor = _Cursor.decode(await self._run.archive.read(ledger.get_note, key))
        attributed = self._read_attributed(transcript, origin)
        new_messages = [message for message in attributed if cursor.is_before(message)]
        place = place_of(origin.chat, origin.sender.account, self._config)

        def store(tx: Tx, batch: list[NewMessage], reached: _Cursor) -> None:
            _store_as_session(tx, batch, place=place, chat=origin.chat)
            ledger.record(tx, key, note=reached.encode())

        for batch in _split_into_batches(new_messages):
            cursor = cursor.advanced_past(batch)
            await self._run.write(store, batch, cursor)
            self._run.count(MESSAGES, len(batch))

    def _read_attributed(self, transcript: Transcript, origin: Origin) -> Iterator[NewMessage]:
        """Yield each message whose author is certain once, and count the others as left behind."""
        # An answer belongs to the speaker and the turn of the last message from a person.
        speaker = None if transcript.is_shared else origin.sender
        turn = NO_TURN
        seen: set[MessageKey] = set()
        for stored in self._database.read_messages(transcript):
            content = _parse(stored, transcript)
            if not content.text:
                continue
            at = stored.timestamp
            key = ledger.message_key(
                transcript.session_ids[0], role=stored.role, at=at, content=content
            )
            if stored.role == "user":
                turn = NO_TURN if stored.is_overheard else TurnId(key)
                if transcript.is_shared:
                    speaker = self._identify_speaker(content, origin.chat)

            # Compression stores the messages that it keeps a second time, with their old times.
            if key in seen or not isinstance(at, int | float):
                continue
            seen.add(key)
            if speaker is None:
                self._omissions[_Omission(tr("messages in shared threads"), _UNKNOWN_AUTHOR)] += 1
                continue
            yield NewMessage(
                key=key,
                role=stored.role,
                account=speaker.account,
                name=speaker.name if stored.role == "user" else "",
                text=content.text,
                at=at,
                turn=turn,
            )

    def _identify_speaker(self, content: MessageText, chat: Chat) -> Sender | None:
        """Return who wrote a message in a shared session, or None if that is not certain."""
        if content.speaker_id:
            return sender_in(chat, content.speaker_id, content.speaker_name)
        namesakes = self._members.get(_NameInChannel.of(chat, content.speaker_name), set())
        return next(iter(namesakes)) if len(namesakes) == 1 else None


def _parse(stored: StoredMessage, transcript: Transcript) -> MessageText:
    if stored.role == "user":
        return message_text.parse_user_message(stored.content, shared=transcript.is_shared)
    return message_text.parse_assistant_message(stored.content)


def _split_into_batches(new_messages: list[NewMessage]) -> Iterator[list[NewMessage]]:
    """Cut before a question, and never between equal times, which the cursor cannot tell apart."""
    batch: list[NewMessage] = []
    for message in new_messages:
        may_cut = len(batch) >= SESSION_MESSAGES and message.role == "user"
        if may_cut and message.at > max(earlier.at for earlier in batch):
            yield batch
            batch = []
        batch.append(message)
    if batch:
        yield batch


def _store_as_session(tx: Tx, batch: list[NewMessage], *, place: Place, chat: Chat) -> None:
    times = [message.at for message in batch]
    session = sessions.add_imported(
        tx,
        session=ledger.batch_session_id(batch[0].key),
        place=place,
        conversation=chat.conversation,
        opened_at=min(times),
        closed_at=max(times),
    )
    for account, name in {(message.account, message.name) for message in batch}:
        known = people.get(tx, account)
        if known is None or not known.name:  # a name that Rapport has is newer than Hermes's
            people.register(tx, account, name)
    for message in batch:
        messages.add(tx, session, message)
