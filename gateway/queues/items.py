"""What goes through the queues, and the JSON that each is stored as."""

import time
from dataclasses import dataclass, field
from typing import Any, Literal

from adapters.messages import Chat, Message, Reaction, Revision, Sender, Target
from agent_core.archive.catch_up_marks import Mark
from agent_core.turn.journal import FinishedCall
from common.ids import MessageKey
from common.stored_json import JsonFormat
from gateway.queues.buttons import ButtonSet

MAX_FILE_BYTES = 10_000_000  # the least that any platform takes

Kind = Literal[
    "ask",  # to be answered: a question or a command
    "overhear",  # to be remembered, and not answered
    "fragment",  # kept only in case the rest of its album or paste is addressed to the bot
    "flood",  # stands for the messages that were over the rate limit
    "reminder",
    "task",
    "edit",  # these two are made from a `Revision`, once its author is known
    "deletion",
    "vote",  # these two are made from a `Reaction`
    "unvote",
    "relay",  # a moderator's answer, on its way to somebody who asked
]


def message_key(chat: Chat, message_id: str) -> MessageKey:
    """Return the key by which the inbox and the archive know a platform's message."""
    series = f"{chat.series}/" if chat.series else ""
    return MessageKey(f"{chat.platform}:{chat.workspace}:{chat.id}:{series}{message_id}")


def message_id_in(chat: Chat, key: MessageKey) -> str:
    """Return the platform's id in a key, or nothing if the key is not one of this chat's."""
    prefix = message_key(chat, "")
    return key.removeprefix(prefix) if key.startswith(prefix) else ""


@dataclass(frozen=True, slots=True)
class Origin:
    """A chat and a speaker, kept with a reminder for sending there later."""

    chat: Chat
    sender: Sender

    def encode(self) -> str:
        return _ORIGIN_FORMAT.encode(self)

    @staticmethod
    def decode(text: str) -> "Origin":
        """Read what `encode` wrote, or raise UnreadableEntry."""
        return _ORIGIN_FORMAT.decode(text)


@dataclass(frozen=True, slots=True)
class Firing:
    """What it takes to put a reminder back, should its chat refuse it. See `Reminder`."""

    id: str
    origin: Origin
    place: str
    text: str
    is_task: bool
    due_at: int
    repeats: bool
    zone: str
    destination: str


@dataclass(frozen=True, slots=True)
class Pressed:
    """What the button that gave a command was for. See `ButtonSet`."""

    subject: str = ""
    during: str = ""


@dataclass(frozen=True, slots=True)
class Incoming:
    """A message in an inbox, and what is to be done with it.

    Attributes:
        reminder: If it is a reminder's firing, that reminder's id.
        is_post: The reminder was set in another chat, so only its owner hears of any trouble.
        is_deferred: It is a command that has been acknowledged, and now runs apart from its chat.
        question: If it is a relay, the id of the question that was answered.
        was_overheard: It has been in the inbox before, and an edit has made it a question.
        pressed: Is set if it is a command that a button stands for.
    """

    message: Message
    kind: Kind = "ask"
    reminder: str = ""
    is_post: bool = False
    is_deferred: bool = False
    question: int = 0
    was_overheard: bool = False
    firing: Firing | None = None
    pressed: Pressed | None = None

    @property
    def key(self) -> MessageKey:
        suffix = ":deferred" if self.is_deferred else ""
        return message_key(self.message.chat, self.message.id + suffix)

    @property
    def is_scheduled(self) -> bool:
        return self.kind in ("reminder", "task")

    def reply_target(self) -> Target:
        """Return where the answer to this message goes."""
        message = self.message
        return Target(
            chat=message.chat,
            key=self.key,
            answers="" if self.is_scheduled or self.is_deferred or self.pressed else message.id,
            recipient=message.sender,
            opens_thread=message.opens_thread,
            reply_token=message.reply_token,
            ephemeral=message.ephemeral,
            for_home_tab=message.for_home_tab,
            pings=self.kind == "reminder" and not message.chat.direct,
        )

    def aside_target(self, purpose: str) -> Target:
        """Return where to send something other than the answer, such as an announcement."""
        message = self.message
        return Target(
            chat=message.chat,
            key=f"{self.key}:{purpose}",
            recipient=message.sender,
            opens_thread=message.opens_thread,
        )


InboxItem = Incoming | Revision | Reaction


@dataclass(frozen=True, slots=True)
class File:
    """A file to send with a reply."""

    name: str
    media_type: str
    base64: str
    fallback: str = ""  # Markdown to send in its place, in a chat that takes no files


@dataclass(frozen=True, slots=True)
class Outgoing:
    """A reply or a notice in an outbox.

    Attributes:
        person: If set, the text goes to their direct chat, and `target` is told only that.
        preview: The handle of a message in the making, which this one replaces.
        may_have_preview: A crash may have come between a preview and the record of its handle.
        turn: If it is a turn's answer, that turn.
        marks: If it is a catch-up, how far its reader has come once it is delivered.
        offer: If it offers to pass a question on to the moderators, that question's id.
        language: Of the bot's own words in it. If it is empty, the outbox looks the reader's up.
        firing: The reminder or task that it delivers.
        buttons: They go under its last part. Its text must also say what to type in their place.
    """

    key: str
    text: str
    target: Target | None = None
    person: Sender | None = None
    files: tuple[File, ...] = ()
    preview: str = ""
    turn: str = ""
    marks: tuple[Mark, ...] = ()
    offer: int = 0
    may_have_preview: bool = False
    language: str = ""
    firing: Firing | None = None
    buttons: ButtonSet | None = None

    @classmethod
    def to(cls, target: Target, text: str) -> "Outgoing":
        return cls(target.key, text, target)


@dataclass
class Attempt:
    """How far the handling of one batch of inbox entries has come. It survives a crash."""

    entry_ids: list[str]
    starts: int = 0  # that a crash cut short, plus the one under way
    failures: int = 0
    waits: int = 0  # for the model or the platform
    restarts: int = 0  # because something that the turn had read was removed
    told: bool = False  # that the model is out of reach
    fresh: bool = True  # this is the first try
    retry_at: float = 0
    preview: str = ""
    questions: int = 0  # put to the speaker, after each of which the reply starts afresh
    answers: str = ""  # the id of their latest yes or no
    finished_calls: list[FinishedCall] = field(default_factory=list)
    transcripts: dict[str, str] = field(default_factory=dict)  # of quoted voice notes
    answered: int = 0  # of those questions; one that a crash cut off is put again
    postponed_at: float = 0  # if that is yet to come, the clock has been set back
    start_overs: int = 0  # because more of the question came
    is_gathering: bool = False  # the next try takes in the entries that have come since

    def retry_after(self, seconds: float) -> None:
        """Set the time of the next try."""
        self.postponed_at = time.time()
        self.retry_at = self.postponed_at + seconds


@dataclass(frozen=True, slots=True)
class SendProgress:
    """How much of an outbox entry has been delivered."""

    parts_sent: int = 0
    next_may_have_arrived: bool = False


def _admit_reactions(item: Any) -> Any:
    """Upgrade version 1 of an inbox item. Version 2 only adds reactions and relays."""
    return item


def _rename_letters(attempt: Any) -> Any:
    """Upgrade version 1 of an attempt, which called its entries letters."""
    return {**attempt, "entry_ids": attempt["letters"]}


def _name_progress_fields(pair: Any) -> Any:
    """Upgrade version 1 of a reply's progress, which was a bare pair."""
    return {"parts_sent": pair[0], "next_may_have_arrived": pair[1]}


INBOX_FORMAT: JsonFormat[InboxItem] = JsonFormat(InboxItem, upgrades=[_admit_reactions])
OUTBOX_FORMAT: JsonFormat[Outgoing] = JsonFormat(Outgoing)
ATTEMPT_FORMAT: JsonFormat[Attempt] = JsonFormat(Attempt, upgrades=[_rename_letters])
SEND_PROGRESS_FORMAT: JsonFormat[SendProgress] = JsonFormat(
    SendProgress, upgrades=[_name_progress_fields]
)
_ORIGIN_FORMAT: JsonFormat[Origin] = JsonFormat(Origin)
