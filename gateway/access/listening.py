"""Decides what the bot may do with a group's messages that are not addressed to it."""

from typing import Literal, cast, get_args

from adapters.messages import Chat, Message
from agent_core.archive import choices, people
from agent_core.archive.transaction import Tx
from common.i18n import tr
from gateway.access.places import settings_of
from gateway.config.schema import ChatMode, Config

ANNOUNCEMENT = tr(
    "I listen along in this chat and remember what is said, so that you can ask me about it. "
    "I answer only when addressed. Anybody can opt out with `/listen out`."
)


def kind_of_unaddressed(
    tx: Tx, message: Message, config: Config
) -> Literal["ask", "overhear"] | None:
    """Return whether to answer the message or only remember it, or None to ignore it."""
    in_own_thread = takes_part(tx, message)
    mode = "all" if in_own_thread else mode_of(tx, message.chat, config)
    if mode == "mention":
        return None
    is_for_bot = mode == "all" and not message.to_somebody_else
    if is_for_bot and in_own_thread:
        return "ask"  # to write in the bot's own thread is to address it, whatever one's opt-out
    if people.opted_out(tx, message.sender.account):
        return None
    return "ask" if is_for_bot else "overhear"


def takes_part(tx: Tx, message: Message) -> bool:
    """Say whether a message is in one of the bot's own threads, where it answers unasked."""
    is_own = message.only_by_thread or is_followed(tx, message.chat)
    return is_own and not is_muted(tx, message.chat)


def mode_of(tx: Tx, chat: Chat, config: Config) -> ChatMode:
    """Return a channel's mode. A choice made in the chat wins over the config."""
    chosen = choices.get(tx, _channel_scope(chat), choices.MODE)
    if chosen in get_args(ChatMode):
        return cast(ChatMode, chosen)
    return settings_of(chat.platform, config).chats.get(chat.id, "mention")


def set_mode(tx: Tx, chat: Chat, mode: ChatMode, *, announced: bool = True) -> None:
    """Choose a channel's mode. With `announced`, the caller tells the channel of it."""
    choices.put(tx, _channel_scope(chat), choices.MODE, mode)
    choices.switch(tx, _channel_scope(chat), choices.ANNOUNCED, on=announced and mode == "listen")


def follow(tx: Tx, thread: Chat) -> None:
    """Answer every message in a thread that the bot has started."""
    choices.switch(tx, thread.conversation, choices.FOLLOWED, on=True)


def is_followed(tx: Tx, thread: Chat) -> bool:
    return choices.is_on(tx, thread.conversation, choices.FOLLOWED)


def set_muted(tx: Tx, thread: Chat, muted: bool) -> None:
    """Treat one of the bot's own threads like any other, or as its own again."""
    choices.switch(tx, thread.conversation, choices.MUTED, on=muted)


def is_muted(tx: Tx, thread: Chat) -> bool:
    return choices.is_on(tx, thread.conversation, choices.MUTED)


def must_announce(tx: Tx, chat: Chat, config: Config) -> bool:
    """Say whether the bot listens along in a chat whose people have not been told."""
    return mode_of(tx, chat, config) == "listen" and not is_announced(tx, chat)


def is_announced(tx: Tx, chat: Chat) -> bool:
    """Say whether the people in a chat have been told that the bot listens along."""
    scopes = {_announcement_scope(chat), _channel_scope(chat)}
    return any(choices.is_on(tx, scope, choices.ANNOUNCED) for scope in scopes)


def mark_announced(tx: Tx, chat: Chat) -> None:
    choices.switch(tx, _announcement_scope(chat), choices.ANNOUNCED, on=True)


def copy_choices(tx: Tx, source: Chat, chat: Chat) -> None:
    """Give a channel the mode of another, as its people have been told."""
    choices.copy_scope(tx, _channel_scope(source), _channel_scope(chat))


def _announcement_scope(chat: Chat) -> str:
    """What is said in a thread, the rest of its channel does not see."""
    return chat.conversation if chat.thread else _channel_scope(chat)


def _channel_scope(chat: Chat) -> str:
    return f"channel:{chat.platform}:{chat.workspace}:{chat.id}"
