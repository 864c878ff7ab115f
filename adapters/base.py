"""`Adapter`, which each platform implements, and `Intake`, to which it hands its events."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, Protocol

from adapters.buttons import Press, PressOutcome
from adapters.errors import Refused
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
from adapters.past import HistoryPage
from adapters.readers import Channel, Membership
from common.i18n import tr

EVERYWHERE_ELSE = "*"  # the bookmark of every channel that has none of its own; never evicted


class Intake(Protocol):
    """The gateway, as a listening adapter sees it."""

    @property
    def menu(self) -> Sequence[MenuItem]:
        """Return the commands that people can use."""

    def completions(self, command: str) -> Sequence[str]:
        """Return the values to suggest for a command's argument."""

    async def accept(self, event: Event) -> None:
        """Store an event. Acknowledge it to the platform only once this returns.

        This waits while the store is down, and drops an event that it already has. Pass each
        chat's events in the order in which they happened.
        """

    async def accept_all(self, events: Sequence[Event]) -> None:
        """Like `accept` for each, but quicker, for a platform that hands over many at once."""

    async def previews_changed(self, chat: Chat, previews: Quote) -> None:
        """Report link previews that the platform has added to a message, or removed, by itself.

        The quote has that message's id and sender, and the text of all its previews.
        """

    async def language_of(self, person: Sender) -> str:
        """Return the language for words that the adapter itself shows to somebody."""

    async def press(self, press: Press) -> PressOutcome:
        """Store the press of a button if it counts, and return what to show for it.

        Like `accept`, this waits while the store is down.
        """

    async def bookmarks(self) -> dict[str, str]:
        """Return what `bookmark` saved, newest first, for catching up after a restart."""

    async def bookmark(self, name: str, position: str) -> None:
        """Save how far a chat has been read, under a name that the adapter chooses."""

    async def readers_changed(self, space: str, person: Sender | None = None) -> None:
        """Report that `Adapter.channels` or `Adapter.membership` may now answer differently.

        Give `person` if only their membership has changed. Call this before passing on any later
        event of the space.
        """

    async def chat_moved(self, old: Chat, new: Chat) -> None:
        """Report that a group or channel has a new id. Call this before passing on its events."""

    async def chat_deleted(self, chat: Chat) -> None:
        """Report that a channel or a thread has been deleted for everybody. It is then erased."""

    async def chat_closed(self, chat: Chat, owner: Sender | None = None) -> None:
        """Report that a chat takes no messages: it is archived, or the bot is removed or blocked.

        `owner` is the person whose direct chat it is.
        """

    async def chat_reopened(self, chat: Chat) -> None:
        """Report that a chat or a topic may take the bot's messages again."""

    def connected(self, advice: str = "") -> None:
        """Report that events are flowing. `advice` names a limiting setting, and its fix."""


class Adapter(ABC):
    """Connects the gateway to one platform.

    Its methods raise only the errors in `adapters.errors`, and the gateway does the retrying.
    Every worker opens an adapter and sends through it. Only one at a time listens.
    """

    platform: ClassVar[str]

    @abstractmethod
    async def open(self) -> str:
        """Check the token, get ready to send, and return the bot's name. It may be called again."""

    async def check(self) -> str:
        """Try any token that `open` did not, and return the operator's next step in set-up."""
        return ""

    @abstractmethod
    async def close(self) -> None:
        """Release the adapter's connections."""

    @abstractmethod
    async def listen(self, intake: Intake) -> None:
        """Publish the menu, catch up, and pass on events until cancelled or disconnected.

        The bot's own messages are never passed on. This may be called again.
        """

    @abstractmethod
    def render(self, markdown: str) -> list[str]:
        """Return the parts that a reply is sent in. The same text always gives the same parts.

        For a long text the gateway calls this in a thread.
        """

    def mention(self, person: Sender) -> str:
        """Return the markup that notifies a person in a group, or nothing if there is none."""
        return ""

    async def pace(self, chat: Chat) -> None:  # noqa: B027  not every platform needs it
        """Wait until the rate limits allow one more `send` or `upload` to this chat."""

    def has_room(self, chat: Chat) -> bool:
        """Return whether the rate limits have room for a message that nobody is waiting for."""
        return True

    def time_to_send(self, chat: Chat, count: int) -> float:
        """Return the seconds until the rate limits let the last of `count` more messages go."""
        return 0

    @abstractmethod
    async def send(
        self, target: Target, index: int, part: str, *, preview: str = "", again: bool = False
    ) -> str | None:
        """Deliver one part. It takes the place of `preview`, which may date from before a crash.

        `again` says that an earlier attempt may have arrived.

        Returns:
            The id that `Quote.id` will have in a reply to the part, if that is known.
        """

    @abstractmethod
    async def show(self, target: Target, progress: Progress, preview: str = "") -> str:
        """Show an unfinished reply, and return the handle of any message that this leaves behind.

        It is called with the last handle when the reply changes, and every `preview_interval`.
        It skips an update that the rate limits have no room for, and never waits for them.
        """

    async def clear(self, target: Target, preview: str) -> None:
        """Remove the message that `show` has left behind. If that fails, a reply may replace it."""
        raise Refused(tr("This platform cannot remove a preview"))

    async def show_home_tab(self, person: Sender, markdown: str) -> None:
        """Replace all on the page that only this person sees. See `Message.for_home_tab`.

        `person.language` is the language of the page, for any words that the adapter adds.
        """
        raise Refused(tr("This platform has no home tab"))

    @abstractmethod
    def preview_interval(self, chat: Chat) -> float:
        """Return the least number of seconds between two calls of `show`."""

    @abstractmethod
    async def upload(self, target: Target, upload: Upload) -> None:
        """Send a file."""

    @abstractmethod
    async def download(self, attachment: Attachment, limit: int) -> bytes:
        """Fetch a file. Raises Refused if it is over `limit` bytes."""

    @abstractmethod
    async def direct_chat(self, person: Sender) -> Chat:
        """Return the chat that only this person reads, exactly as their own messages name it."""

    async def find_person(self, user_id: str) -> Sender | None:
        """Return who has a user id, with their own workspace, or None if nobody has it.

        Raises Refused if the platform does not say.
        """
        raise Refused(tr("This platform does not say whose an id is"))

    async def moderates(self, message: Message) -> bool:
        """Return whether the sender moderates the message's group.

        Override this where the platform must be asked, so that only commands set
        `Sender.moderator`.
        """
        return message.sender.moderator

    async def moderates_space(self, person: Sender, space: str) -> bool:
        """Return what `Sender.moderator` would be if the person wrote in this space now."""
        return False

    async def current_roles(self, person: Sender, chat: Chat) -> tuple[str, ...]:
        """Return what `Sender.roles` would be if the person wrote in this chat now.

        It is empty if they have left, or if the platform refuses to say. Like `is_public`, this
        must work on a worker that is not listening, and reuse an answer for minutes at most.
        """
        return ()

    async def is_public(self, chat: Chat) -> bool:
        """Return what `Chat.public` would be now, or False if the platform refuses to say."""
        return False

    async def channels(self, space: str) -> list[Channel]:
        """Return the groups or channels of a space that the bot can read, as they are now.

        The list is empty if the bot is not in the space. Like `membership`, this must work on a
        worker that is not listening. The gateway caches both, so reuse an answer only where
        rate limits leave no choice, and then for a few minutes at most.
        """
        return []

    async def space_title(self, space: str) -> str:
        """Return a server's or a workspace's name, or nothing if the bot is not in it."""
        return ""

    async def membership(self, person: Sender, space: str) -> Membership:
        """Return what a person may do in a space now."""
        return Membership()

    def id_series(self, chat: Chat) -> str:
        """Return the bot's id if another bot would reuse this chat's message ids, or nothing."""
        return ""

    def message_link(self, chat: Chat, message_id: str) -> str:
        """Return the address of a message in a group, or nothing if it has none.

        Of `chat`, only `id`, `workspace` and `thread` are set. This makes no request.
        """
        return ""

    async def history(self, chat: Chat, position: str, menu: Sequence[MenuItem]) -> HistoryPage:
        """Return a page of a channel's past, with that of the threads that all its readers see.

        `position` is empty at first, and then the last page's `next_position`. `menu` is for
        setting `Message.command`. This must work on a worker that is not listening, and waits as
        needed to leave most of the rate limits to replies.
        """
        return HistoryPage()

    async def earlier(self, message: Message, limit: int) -> list[Quote]:
        """Return up to `limit` messages before this one in its thread, oldest first.

        The list is empty on a platform that does not let a bot read them.
        """
        return []
