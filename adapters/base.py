"""What a platform must provide, and what the gateway gives it in return."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, Protocol

from adapters.messages import (
    Attachment,
    Chat,
    Event,
    MenuItem,
    Message,
    Progress,
    Quote,
    Sender,
    Target,
    Upload,
)

EVERYWHERE_ELSE = "*"  # the bookmark of every channel that has none of its own; never evicted


class Intake(Protocol):
    """The gateway, as a listening adapter sees it."""

    @property
    def menu(self) -> Sequence[MenuItem]: ...

    def completions(self, command: str) -> Sequence[str]:
        """Values to suggest for a command's argument."""

    async def accept(self, event: Event) -> None:
        """Store an event; acknowledge it to the platform only once this returns.

        While the store is down this waits. A redelivery is dropped here. Call it in order.
        """

    async def bookmarks(self) -> dict[str, str]:
        """What `bookmark` saved, newest first, for catching up after a restart."""

    async def bookmark(self, name: str, position: str) -> None: ...

    def connected(self, advice: str = "") -> None:
        """Events are flowing. `advice` names a setting that limits the bot, and its fix."""


class Adapter(ABC):
    """One platform. Its methods raise only `adapters.errors`; the gateway does the retrying.

    Every worker opens an adapter and sends through it. Only one at a time listens.
    """

    platform: ClassVar[str]

    @abstractmethod
    async def open(self) -> str:
        """Check the token and get ready to send. Returns the bot's name. May be called again."""

    async def check(self) -> str:
        """For set-up, after `open`: try any other token. Returns what the operator does next."""
        return ""

    @abstractmethod
    async def close(self) -> None: ...

    @abstractmethod
    async def listen(self, intake: Intake) -> None:
        """Publish the menu, catch up, and pass on events until cancelled or the line fails.

        The bot's own messages are never passed on. May be called again.
        """

    @abstractmethod
    def render(self, markdown: str) -> list[str]:
        """The parts that a reply is sent in. The same text always gives the same parts.

        A long text is rendered in a thread.
        """

    async def pace(self, chat: Chat) -> None:  # noqa: B027  not every platform needs it
        """Wait until the rate limits allow one more `send` or `upload` to this chat."""

    @abstractmethod
    async def send(
        self, target: Target, index: int, part: str, *, preview: str = "", again: bool = False
    ) -> None:
        """Deliver one part. It takes the place of `preview`, which may date from before a crash.

        `again` says that an earlier attempt may have arrived.
        """

    @abstractmethod
    async def show(self, target: Target, progress: Progress, preview: str = "") -> str:
        """Show a reply in the making. Returns the handle of any message that this leaves behind.

        Called with the last handle whenever there is news, and every `preview_interval` anyway.
        It skips an update that the rate limits have no room for, and never waits for them.
        """

    @abstractmethod
    def preview_interval(self, chat: Chat) -> float:
        """The least number of seconds between two calls of `show`."""

    @abstractmethod
    async def upload(self, target: Target, upload: Upload) -> None: ...

    @abstractmethod
    async def download(self, attachment: Attachment, limit: int) -> bytes:
        """Fetch a file. Raises Refused if it is over `limit` bytes."""

    @abstractmethod
    async def direct_chat(self, person: Sender) -> Chat:
        """The chat that only this person reads, exactly as their own messages would name it."""

    async def moderates(self, message: Message) -> bool:
        """For a platform that must be asked, and so sets `Sender.moderator` only on commands."""
        return message.sender.moderator

    async def current_roles(self, person: Sender, chat: Chat) -> tuple[str, ...]:
        """Return what `Sender.roles` would be if the person wrote in this chat now.

        It is empty if they have left, or if the platform refuses to say. Like `is_public`, this
        must work on a worker that is not listening, and reuse an answer for a minute at most.
        """
        return ()

    async def is_public(self, chat: Chat) -> bool:
        """Return what `Chat.public` would be now, or False if the platform refuses to say."""
        return False

    async def earlier(self, message: Message, limit: int) -> list[Quote]:
        """Up to `limit` messages before this one in its thread, oldest first, where there is
        a way to read them."""
        return []
