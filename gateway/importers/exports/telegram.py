"""Reads Telegram Desktop's JSON: the export of one chat, or of a whole account."""

import re
from array import array
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from typing import Annotated, Any, NamedTuple

from pydantic import Field, StringConstraints

from adapters.commands import typed_command
from adapters.messages import Chat, Message, Sender
from adapters.telegram import PLATFORM, SUPERGROUP_ID_BASE
from common.files import UnreadableFile
from common.i18n import tr
from gateway.history.screening import Reason, stand_in_id
from gateway.importers.exports import json_stream
from gateway.importers.exports.json_stream import END_OF_OBJECT, RECORD
from gateway.importers.exports.reader import LATEST_TIME, ExportReader, Omission, Record, Skipped
from gateway.importers.exports.source import ExportFile

_USUAL_NAME = "result.json"
# Where a chat's fields are: at the top in one chat's export, and in two lists in an account's.
_CHAT_PATHS = ("", "chats.list.item", "left_chats.list.item")
_MESSAGE_PATHS = {chat: f"{chat}.messages.item".lstrip(".") for chat in _CHAT_PATHS}

_BASIC_GROUP = "private_group"
_SUPERGROUPS = ("private_supergroup", "public_supergroup")
_CHANNELS = ("private_channel", "public_channel")

# Until 2021, an export added one of these to an id, to tell people from chats.
_OLD_USER_SHIFT = 1 << 32
_OLD_CHAT_SHIFT = 2 << 32

_BOT_NAME = re.compile(r"^@\w+[,:]?|(?<=\w)@\w+")  # as in `@bot /new` and `/new@bot`

_LOCAL_TIMES = tr(
    "This export is too old to say which time zone its times are in, so they were read in this "
    "machine's. To use another, set TZ for the first import, as in TZ=Europe/Berlin."
)


class _Header(Record):
    id: int
    type: str
    name: str = ""


class _Entity(Record):
    text: str = ""
    href: str = ""


class _Message(Record):
    id: Annotated[int, Field(gt=-(2**31), lt=2**31)]
    type: Annotated[str, StringConstraints(pattern=r"^[a-z_]+$")]
    date: Annotated[str, StringConstraints(max_length=40)] = ""
    date_unixtime: Annotated[int, Field(gt=0, lt=LATEST_TIME)] | None = None
    action: str = ""
    name: str = Field("", alias="from")
    from_id: Annotated[str, StringConstraints(pattern=r"^(user|chat|channel)?[0-9]{1,15}$")] = ""
    signature: str = Field("", alias="author")
    forwarded_from: str = ""
    reply_to_message_id: int = 0
    reply_to_peer_id: str = ""  # set if the reply is to another chat's message
    text: str | list[str | _Entity] = ""


class _ListedChat(NamedTuple):
    header: _Header
    entries: int


class _Topics:
    """Finds each message's topic. An export gives only what the message replies to.

    A message in a topic replies to the notice that created the topic, or to another message in it.
    """

    def __init__(self) -> None:
        # Two arrays, since a dict for a million messages would take ten times the memory.
        self._message_ids = array("i")
        self._topic_ids = array("i")

    def place(self, raw: _Message) -> int:
        """Note a message, and return its topic's id, or 0 for none. Give them in order."""
        if raw.action == "topic_created":
            topic = raw.id
        else:
            topic = 0 if raw.reply_to_peer_id else self._topic_of(raw.reply_to_message_id)
        if topic and (not self._message_ids or raw.id > self._message_ids[-1]):
            self._message_ids.append(raw.id)
            self._topic_ids.append(topic)
        return topic

    def _topic_of(self, message_id: int) -> int:
        index = bisect_left(self._message_ids, message_id)
        is_known = index < len(self._message_ids) and self._message_ids[index] == message_id
        return self._topic_ids[index] if is_known else 0


class _StandInIds:
    """Makes ids for the messages of a basic group, which each member's app numbers its own way."""

    def __init__(self) -> None:
        self._second = 0
        self._said: Counter[str] = Counter()

    def make(self, sender: Sender, sent_at: float) -> str:
        if int(sent_at) != self._second:
            self._second = int(sent_at)
            self._said.clear()
        self._said[sender.id] += 1
        return stand_in_id(sender, sent_at, self._said[sender.id])


class TelegramReader(ExportReader):
    """Reads the groups. Any other chat is only counted."""

    def _survey(self, files: list[ExportFile]) -> None:
        self._lists: list[tuple[ExportFile, str, list[_ListedChat]]] = []
        for file in _without_attachments(files):
            chats_by_path = _list_chats(file)
            self._lists += [(file, path, chats) for path, chats in chats_by_path.items()]
            if not chats_by_path:
                self.foreign_files.append(file)
        if not self._lists:
            raise UnreadableFile(
                tr(
                    "There is no chat from Telegram Desktop here. In the group's menu choose "
                    "Export chat history, with JSON as the format, and import its result.json."
                )
            )
        headers = [chat.header for _, _, chats in self._lists for chat in chats]
        self.direct_chats = sum(_why_not(header) == Reason.DIRECT for header in headers)

    def read(self) -> Iterator[Message | Skipped]:
        for file, path, chats in self._lists:
            # All the chats of a list have the same path, so only their lengths tell them apart.
            records = json_stream.records(file, _MESSAGE_PATHS[path])
            for header, entries in chats:
                own_records = islice(records, entries)
                if reason := _why_not(header):
                    yield Skipped(reason, sum(1 for _ in own_records))
                else:
                    yield from self._read_group(file, header, own_records)

    def _read_group(
        self, file: ExportFile, header: _Header, records: Iterator[Any]
    ) -> Iterator[Message | Skipped]:
        topics = _Topics()
        stand_ins = _StandInIds()
        for number, record in enumerate(records, 1):
            where = f"chat {header.id}, message {number}"
            raw = json_stream.validate(_Message, record, file, where)
            topic = topics.place(raw)
            if raw.type != "message":
                yield Skipped(Omission.NOTICE)
                continue
            try:
                sent_at = self._time_of(raw)
                sender = self._sender_of(raw)
            except ValueError as error:
                raise json_stream.damaged(file, f"{where}: {error}") from None

            # What a supergroup had while it was a basic group has ids below zero.
            has_shared_id = header.type in _SUPERGROUPS and raw.id > 0
            text = _readable_text(raw, is_forwarded="forwarded_from" in record)
            yield Message(
                chat=Chat(
                    platform=PLATFORM.name,
                    id=_group_id(header, is_old=raw.date_unixtime is None),
                    direct=False,
                    thread=str(topic or ""),
                    title=header.name,
                ),
                id=str(raw.id) if has_shared_id else stand_ins.make(sender, sent_at),
                sender=sender,
                text=text,
                sent_at=sent_at,
                addressed=False,
                command=typed_command(_BOT_NAME.sub("", text), self.options.menu, prefixes="/"),
            )

    def _time_of(self, raw: _Message) -> float:
        if raw.date_unixtime is not None:
            return float(raw.date_unixtime)
        date = datetime.fromisoformat(raw.date)
        if date.tzinfo is None:
            self.notify_once(_LOCAL_TIMES)
        if not 0 < date.timestamp() < LATEST_TIME:
            raise ValueError(f"`date` is in the year {date.year}")
        return date.timestamp()

    def _sender_of(self, raw: _Message) -> Sender:
        if not raw.from_id:
            raise ValueError("`from_id` is missing")
        id = str(_sender_id(raw.from_id))
        name = raw.signature or raw.name
        return Sender(PLATFORM.name, id, name, is_bot=id == self.options.bot_id)


def _without_attachments(files: list[ExportFile]) -> list[ExportFile]:
    """The folders beside a result.json hold the files that people sent, which may be JSON too."""
    roots = {file.path.parent for file in files if file.path.name.lower() == _USUAL_NAME}
    return [
        file
        for file in files
        if file.path.name.lower() == _USUAL_NAME or roots.isdisjoint(file.path.parent.parents)
    ]


def _list_chats(file: ExportFile) -> dict[str, list[_ListedChat]]:
    """Return a file's chats in order, by the path that they are at."""
    found: dict[str, list[_ListedChat]] = {}
    fields: dict[str, dict[str, object]] = {path: {} for path in _CHAT_PATHS}
    entries: Counter[str] = Counter()
    for path, value in json_stream.outline(file, set(_MESSAGE_PATHS.values())):
        parent, _, field = path.rpartition(".")
        if value is RECORD:
            entries[path] += 1
        elif value is END_OF_OBJECT and path in fields:
            own_fields = fields[path]
            own_entries = entries.pop(_MESSAGE_PATHS[path], 0)
            fields[path] = {}
            if path or "type" in own_fields:  # the top of an account's export is no chat
                header = json_stream.validate(_Header, own_fields, file, "a chat")
                found.setdefault(path, []).append(_ListedChat(header, own_entries))
        elif parent in fields and field in _Header.model_fields:
            fields[parent][field] = value
    return found


def _why_not(header: _Header) -> Omission | Reason | None:
    """Return why a chat is left out. One of an unknown type may be a direct chat."""
    if header.type == _BASIC_GROUP or header.type in _SUPERGROUPS:
        return None
    return Omission.BROADCAST if header.type in _CHANNELS else Reason.DIRECT


def _group_id(header: _Header, *, is_old: bool) -> str:
    """Return a group's id as the Bot API gives it."""
    if header.id < 0:
        return str(header.id)
    is_shifted = is_old and header.id >= _OLD_CHAT_SHIFT
    number = header.id - _OLD_CHAT_SHIFT if is_shifted else header.id
    return str(-number if header.type == _BASIC_GROUP else SUPERGROUP_ID_BASE - number)


def _sender_id(from_id: str) -> int:
    """Return the Bot API's id for a person, or for the chat that an anonymous admin speaks as."""
    kind = from_id.rstrip("0123456789")
    number = int(from_id.removeprefix(kind))
    if kind == "user":
        return number
    if kind == "chat":
        return -number
    if kind == "channel":
        return SUPERGROUP_ID_BASE - number
    if number >= _OLD_CHAT_SHIFT:
        return SUPERGROUP_ID_BASE - (number - _OLD_CHAT_SHIFT)
    return number % _OLD_USER_SHIFT


def _readable_text(raw: _Message, *, is_forwarded: bool) -> str:
    """Return the words with each link's hidden address, as the adapter does."""
    pieces = [raw.text] if isinstance(raw.text, str) else raw.text
    text = "".join(piece if isinstance(piece, str) else _spell_out(piece) for piece in pieces)
    text = text.strip()
    if text and is_forwarded:  # from a deleted account, it has no name
        return f"[Forwarded from {raw.forwarded_from or 'somebody'}]\n{text}"
    return text


def _spell_out(entity: _Entity) -> str:
    if entity.href and entity.href != entity.text:
        return f"{entity.text} ({entity.href})"
    return entity.text
