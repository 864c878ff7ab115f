"""The values that pass between an adapter and the gateway. All of them can be stored as JSON."""

from dataclasses import dataclass, field
from typing import Literal

from adapters import registry
from common.ids import AccountId, ConversationId
from common.languages import ENGLISH


@dataclass(frozen=True, slots=True)
class Sender:
    """The person or bot who wrote a message."""

    platform: str
    id: str
    name: str = ""
    workspace: str = ""  # only where user ids belong to one (Slack)
    roles: tuple[str, ...] = ()
    moderator: bool = False  # of the server or group that the message is in
    is_bot: bool = False
    language: str = ""  # that their app is set to, such as `pt-BR`, if the platform says

    @property
    def account(self) -> AccountId:
        """Return the account's id, such as `telegram:101` or `slack:T01AB:U02CD`."""
        parts = (self.platform, self.workspace, self.id)
        return AccountId(":".join(part for part in parts if part))

    @classmethod
    def from_account(cls, account: str) -> "Sender":
        """Return the sender that an account id names. The user id may itself hold colons."""
        platform, _, user_id = account.partition(":")
        workspace = ""
        if ":" in user_id and registry.describe(platform).users_have_workspace:
            workspace, _, user_id = user_id.partition(":")
        return cls(platform, user_id, workspace=workspace)


@dataclass(frozen=True, slots=True)
class Chat:
    """A chat, thread or topic. For a thread, `id` is still its channel's."""

    platform: str
    id: str
    direct: bool  # one person and the bot; a group DM is not direct
    thread: str = ""
    workspace: str = ""  # Slack team or Discord server
    title: str = ""
    private_thread: bool = False  # fewer people can read it than its channel
    public: bool = False  # every member of the workspace can read it
    series: str = field(default="", compare=False)  # the gateway's note; see `Adapter.id_series`

    @property
    def conversation(self) -> ConversationId:
        """Return the id of this chat, thread or topic among those of all platforms."""
        return ConversationId(":".join((self.platform, self.workspace, self.id, self.thread)))

    def includes(self, other: "Chat") -> bool:
        """Return whether another chat is this one, or a thread in it."""
        ids = (self.platform, self.workspace, self.id)
        is_in_channel = ids == (other.platform, other.workspace, other.id)
        return is_in_channel and self.thread in ("", other.thread)

    @classmethod
    def from_conversation(cls, conversation: ConversationId) -> "Chat":
        """Return the group that a conversation is in, with its ids and nothing else."""
        platform, _, rest = conversation.partition(":")
        workspace, _, rest = rest.partition(":")
        chat_id, _, thread = rest.rpartition(":")
        return cls(platform, chat_id, direct=False, thread=thread, workspace=workspace)


@dataclass(frozen=True, slots=True)
class Attachment:
    """A file that is still on the platform. `Adapter.download` fetches it by `reference`."""

    kind: Literal["file", "voice", "unsupported"]
    name: str  # for an unsupported one, what it is: "video", "story"
    reference: str = ""  # never holds a token
    media_type: str = ""
    size: int = 0  # 0 when unknown
    seconds: float = 0
    is_still: bool = False  # it is a video, and what is fetched is the platform's picture of it


@dataclass(frozen=True, slots=True)
class Quote:
    """Another message, shown for context.

    Attributes:
        attachments: Its own. The gateway decides which of them to fetch.
        whole_text: All of its text, if `text` is only the part that a reply has picked out.
        reactions: In words, from `visible.reactions`.
        sent_at: Is 0 unless the model should be told when it was sent.
    """

    id: str
    sender: Sender
    text: str
    from_assistant: bool = False
    attachments: tuple[Attachment, ...] = ()
    whole_text: str = ""
    reactions: str = ""
    sent_at: float = 0


@dataclass(frozen=True, slots=True)
class Command:
    """A command such as `/personality pirate`, whether typed or chosen from a menu."""

    name: str  # lower case, without its prefix
    arguments: str = ""


@dataclass(frozen=True, slots=True)
class Message:
    """A message that somebody sent in a chat that the bot can read."""

    chat: Chat
    id: str  # unique in its channel, and the same when redelivered
    sender: Sender
    text: str  # without the mention of the bot
    sent_at: float
    addressed: bool  # a direct message, a mention, a reply to the bot, or in the bot's own thread
    command: Command | None = None
    reply_to: Quote | None = None
    attachments: tuple[Attachment, ...] = ()
    expects_more: bool = False  # in an album, or as long as the platform allows: a split paste
    album: str = ""
    opens_thread: bool = False  # `chat.thread` starts at this message, with the bot's reply
    reply_token: str = ""  # an interaction that shows "thinking" until it is answered
    only_by_thread: bool = False  # it is addressed only in that it is in the bot's own thread
    to_somebody_else: bool = False  # it starts with a mention of somebody other than the bot
    ephemeral: bool = False  # a command in a group that only its sender has seen
    for_home_tab: bool = False  # a command whose answer goes to `Adapter.show_home_tab`
    thread_title: Quote | None = None  # of its thread, post or topic, by whoever started that
    forwarded: bool = False
    may_be_cut: bool = False  # some apps split a paste at this length, but nothing waits for more
    nearby: tuple[Quote, ...] = ()  # the gateway's note: other bots' posts, and late link previews

    @property
    def calls_bot(self) -> bool:
        """Return whether it is plainly meant for the bot, as a mention or a command is."""
        return self.command is not None or (self.addressed and not self.only_by_thread)


@dataclass(frozen=True, slots=True)
class Revision:
    """An edit or, with `text` None, a deletion. Only `chat.id` need be right, not its thread.

    Attributes:
        message: The whole edited message, if it mentions the bot. The mention may be new.
    """

    chat: Chat
    id: str
    text: str | None
    message: Message | None = field(default=None, compare=False)


Thumb = Literal["up", "down"]

_THUMBS: dict[str, Thumb] = {"👍": "up", "👎": "down"}


def thumb_in(emoji: str) -> Thumb | None:
    """Return which way an emoji's thumb points, whatever its skin tone, or None if it has none."""
    return _THUMBS.get(emoji[:1])


@dataclass(frozen=True, slots=True)
class Reaction:
    """A thumb that was put on a message, or taken off. Only `chat.id` need be right, as above.

    Attributes:
        sender: Whose it is. None takes off everybody's, as a moderator can.
        thumb: Which way it points. None takes off both.
        emoji: The platform's own name for it, which tells one skin tone from another.
    """

    chat: Chat
    id: str
    sender: Sender | None
    thumb: Thumb | None
    emoji: str
    added: bool


Event = Message | Revision | Reaction


# After asking, somebody is taken to watch the chat for this long, and then to need a notification.
WATCHED_SECONDS = 10

ButtonStyle = Literal["plain", "primary", "danger"]


@dataclass(frozen=True, slots=True)
class Button:
    """A button under a reply. An adapter hands a press of it to `Intake.press`."""

    id: str  # at most 64 ASCII characters, and nobody's words
    label: str  # plain text
    style: ButtonStyle = "plain"


@dataclass(frozen=True, slots=True)
class Target:
    """Where one reply goes. `key` is the same at every attempt, also after a crash.

    Attributes:
        ephemeral: Only `recipient` may see it. An adapter that cannot ensure that raises Refused.
        for_home_tab: It is no message, but takes the place of all on `recipient`'s home tab.
    """

    chat: Chat
    key: str
    answers: str = ""  # id of the message that it answers
    recipient: Sender | None = None
    opens_thread: bool = False
    reply_token: str = ""
    ephemeral: bool = False
    for_home_tab: bool = False
    buttons: tuple[Button, ...] = ()  # for the part or the preview at hand; they may be left out
    pings: bool = False  # it starts with `Adapter.mention` of the recipient, which must notify them
    silent: bool = False  # it is a preview with none of the answer yet, and should notify nobody


@dataclass(frozen=True, slots=True)
class Progress:
    """A reply so far. With neither field set, it means "working"."""

    text: str = ""  # Markdown; it usually grows at its end, but starts over if the model does
    activity: str = ""  # such as "Searching memory"
    language: str = ENGLISH  # for any words that the adapter adds


@dataclass(frozen=True, slots=True)
class Upload:
    """A file that the bot sends."""

    name: str
    content: bytes
    media_type: str


@dataclass(frozen=True, slots=True)
class Parameter:
    """An argument that a platform may offer a field of its own for, such as a picker of people.

    Its value joins the typed arguments: an id as it is, and a flag that is set as its name.
    """

    name: str
    description: str
    kind: Literal["text", "person", "role", "channel", "flag"]
    leads: bool = False  # it goes before the typed arguments, and not after them


@dataclass(frozen=True, slots=True)
class MenuItem:
    """A command, as a platform's menu lists it.

    Attributes:
        admin_only: It is of no use to a member. With `for_moderators`, it is to a moderator.
        ephemeral: In a group, only its sender should see it and its answer.
        public_with: The words with which it concerns the whole chat, and so is not ephemeral.
        choices: All that its arguments can be, if that is a short list.
        message_action: Its label in the menu of a message, where it acts as a reply to that.
    """

    name: str
    description: str
    arguments: str = ""  # a hint such as "NAME [here]"; empty if it takes none
    aliases: tuple[str, ...] = ()  # understood when typed, but not shown
    admin_only: bool = False
    for_moderators: bool = False
    ephemeral: bool = False
    public_with: tuple[str, ...] = ()
    choices: tuple[str, ...] = ()
    parameters: tuple[Parameter, ...] = ()
    message_action: str = ""
