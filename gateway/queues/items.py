"""What goes through the queues, and its form as JSON."""

import json
from dataclasses import dataclass
from typing import Any, Literal

from adapters.messages import Attachment, Chat, Command, Message, Quote, Revision, Sender, Target

MAX_FILE_BYTES = 10_000_000  # the least that any platform takes

Kind = Literal[
    "ask",
    "overhear",
    "fragment",  # kept only in case the rest of its album or paste is addressed to the bot
    "flood",  # stands for the messages that were over the limit
    "reminder",
    "task",
]


@dataclass(frozen=True, slots=True)
class Origin:
    """A chat and a speaker, kept with a reminder for sending there later."""

    chat: Chat
    sender: Sender

    def encode(self) -> str:
        return json.dumps(self, default=_fields)

    @classmethod
    def decode(cls, text: str) -> "Origin":
        fields = json.loads(text)
        return cls(Chat(**fields["chat"]), _sender(fields["sender"]))


@dataclass(frozen=True, slots=True)
class Incoming:
    message: Message
    kind: Kind = "ask"

    @property
    def key(self) -> str:
        return message_key(self.message.chat, self.message.id)


@dataclass(frozen=True, slots=True)
class File:
    name: str
    media_type: str
    base64: str


@dataclass(frozen=True, slots=True)
class Outgoing:
    """An outbox entry. With `person` it goes to their direct chat, and `target` hears only that."""

    key: str
    text: str
    target: Target | None = None
    person: Sender | None = None
    files: tuple[File, ...] = ()
    preview: str = ""


Item = Incoming | Revision


def message_key(chat: Chat, message_id: str) -> str:
    return f"{chat.platform}:{chat.workspace}:{chat.id}:{message_id}"


def target_of(item: Incoming, purpose: str = "") -> Target:
    message, key = item.message, item.key + purpose
    answers = "" if purpose or item.kind in ("reminder", "task") else message.id
    token = "" if purpose else message.reply_token
    return Target(message.chat, key, answers, message.sender, message.opens_thread, token)


def reply_to(item: Incoming, text: str, purpose: str = "", **more: Any) -> Outgoing:
    """With a `purpose`, it is an aside and not the answer."""
    target = target_of(item, purpose)
    return Outgoing(target.key, text, target, **more)


def encode(item: Item | Outgoing) -> str:
    return json.dumps(item, default=_fields)


def decode_item(text: str) -> Item:
    fields = json.loads(text)
    if "message" not in fields:
        return Revision(**fields | {"chat": Chat(**fields["chat"])})
    message, quote = fields["message"], fields["message"]["reply_to"]
    message |= {
        "chat": Chat(**message["chat"]),
        "sender": _sender(message["sender"]),
        "command": message["command"] and Command(**message["command"]),
        "reply_to": quote and Quote(**quote | {"sender": _sender(quote["sender"])}),
        "attachments": tuple(Attachment(**each) for each in message["attachments"]),
    }
    return Incoming(**fields | {"message": Message(**message)})


def decode_outgoing(text: str) -> Outgoing:
    fields = json.loads(text)
    if target := fields["target"]:
        recipient = target["recipient"] and _sender(target["recipient"])
        fields["target"] = Target(
            **target | {"chat": Chat(**target["chat"]), "recipient": recipient}
        )
    fields["person"] = fields["person"] and _sender(fields["person"])
    return Outgoing(**fields | {"files": tuple(File(**each) for each in fields["files"])})


def _fields(value: Any) -> dict[str, Any]:
    return {name: getattr(value, name) for name in value.__slots__}


def _sender(fields: dict[str, Any]) -> Sender:
    fields["roles"] = tuple(fields["roles"])
    return Sender(**fields)
