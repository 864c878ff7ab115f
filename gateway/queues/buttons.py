"""The buttons that a reply offers, and the record of what each stands for.

A button carries only an id. Its meaning is kept here, so nobody can make one say something else.
"""

import hashlib
import uuid
from dataclasses import dataclass, field, replace

from adapters.buttons import MAX_BUTTONS, MAX_LABEL
from adapters.messages import Button, ButtonStyle, Chat, Command, Sender
from common.i18n import Reader, render, tr
from common.stored_json import JsonFormat
from gateway.queues.cache import Cache

CONFIRM_SECONDS = 600
_ID_LENGTH = 32
_PREVIEW_MARK = "p"  # starts the id of a button on a preview; the others start with a hex digit


@dataclass(frozen=True, slots=True)
class Choice:
    """One button, and the command that it stands for. One with no command only cancels.

    The command is stored, so it must hold nobody's words.
    """

    label: str
    command: Command | None = None
    style: ButtonStyle = "plain"


CANCEL = Choice(tr("Cancel"))


@dataclass(frozen=True, slots=True)
class ButtonSet:
    """The buttons under one reply. Its recipient can press one of them, once.

    Attributes:
        subject: Names the very thing that is offered, so that its command can refuse a newer one.
        seconds: How long they work after they are sent.
        during: If they work only until a message is answered, that message's key.
        on_preview: The reply will take their message's place, and so remove them.
    """

    choices: tuple[Choice, ...]
    subject: str = ""
    seconds: float = CONFIRM_SECONDS
    during: str = ""
    on_preview: bool = False
    id: str = field(default_factory=lambda: uuid.uuid4().hex)

    def written_for(self, reader: Reader) -> "ButtonSet":
        """Return the set with its labels in the reader's language."""
        choices = [replace(one, label=render(one.label, reader)) for one in self.choices]
        return replace(self, choices=tuple(choices))

    def as_buttons(self, owner: Sender) -> tuple[Button, ...]:
        """Return the set as an adapter takes it. It works once it is in the `ButtonStore`."""
        record_id = _record_id(self, owner.account)
        return tuple(
            Button(f"{record_id}.{number}", _shorten(one.label), one.style)
            for number, one in enumerate(self.choices[:MAX_BUTTONS])
        )


@dataclass(frozen=True, slots=True)
class SentButtons:
    """A set of buttons that is in a chat, without its labels, and the account that it is for."""

    buttons: ButtonSet
    chat: Chat
    owner: str


_FORMAT: JsonFormat[SentButtons] = JsonFormat(SentButtons)


class ButtonStore:
    """Remembers the buttons that have been sent, until they are used or expire."""

    def __init__(self, cache: Cache) -> None:
        self._cache = cache

    async def add(self, buttons: ButtonSet, chat: Chat, owner: Sender) -> None:
        """Make a set of buttons work for one person. A press then counts as said in `chat`."""
        choices = buttons.choices[:MAX_BUTTONS]
        unlabelled = tuple(replace(one, label="") for one in choices)  # a label may name somebody
        sent = SentButtons(replace(buttons, choices=unlabelled), chat, owner.account)
        name = _name(_record_id(buttons, owner.account))
        await self._cache.set(name, _FORMAT.encode(sent), buttons.seconds)

    async def find(self, button_id: str) -> tuple[SentButtons, Choice] | None:
        """Return a button's set and its choice, or None if it is used, expired or not ours."""
        record_id, _, number = button_id.partition(".")
        stored = await self._cache.get(_name(record_id)) if record_id.isalnum() else None
        if stored is None:
            return None
        sent = _FORMAT.decode(stored)
        by_number = {str(index): one for index, one in enumerate(sent.buttons.choices)}
        return (sent, by_number[number]) if number in by_number else None

    async def remove(self, buttons: ButtonSet, owner: str) -> None:
        """Make an account's set of buttons stop working."""
        await self._cache.pop(_name(_record_id(buttons, owner)))


def is_on_preview(button_id: str) -> bool:
    """Return whether a button was put on a preview. This is known even after it has expired."""
    return button_id.startswith(_PREVIEW_MARK)


def _record_id(buttons: ButtonSet, owner: str) -> str:
    """One set can go to several people, such as all the admins. Each has their own record."""
    digest = hashlib.sha256(f"{buttons.id} {owner}".encode()).hexdigest()[:_ID_LENGTH]
    return _PREVIEW_MARK + digest if buttons.on_preview else digest


def _name(record_id: str) -> str:
    return f"buttons:{record_id}"


def _shorten(label: str) -> str:
    return label if len(label) <= MAX_LABEL else f"{label[: MAX_LABEL - 1]}…"
