"""Reads a channel's past, newest first, with the threads of each page before the next page."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from adapters.commands import typed_command
from adapters.messages import Chat, MenuItem, Message
from adapters.pacing import Rate
from adapters.past import HistoryPage
from adapters.slack import content
from adapters.slack.access import AccessLookup
from adapters.slack.api import PAGE_SIZE, BotIdentity, WebApi, next_cursor
from adapters.slack.errors import Rejected
from adapters.slack.events import EventReader
from adapters.slack.payloads import RawMessage
from common.stored_json import JsonFormat

# Slack allows an internal app 50, 50 and 100 a minute. The rest is for catching up and for replies.
# It allows an app that is distributed outside its Marketplace one page a minute, and says so with
# a 429. So a page makes only one such request, or a pause would undo those before it.
PACES = {
    "conversations.history": Rate(1, 3),
    "conversations.replies": Rate(1, 3),
    "users.info": Rate(1, 1.5),
}


@dataclass(frozen=True, slots=True)
class _Position:
    """How far a channel has been read.

    Attributes:
        before: The time of the oldest message so far, which unlike a cursor never expires. It is
            None once the channel's first has been read.
        threads: Those whose replies come next.
        cursor: Slack's, in the first of those.
    """

    before: str | None = ""
    threads: tuple[str, ...] = ()
    cursor: str = ""

    @property
    def is_end(self) -> bool:
        return self.before is None and not self.threads


_POSITION_FORMAT: JsonFormat[_Position] = JsonFormat(_Position)


class Backfill:
    """Reads the past of one workspace's channels."""

    def __init__(self, api: WebApi, bot: BotIdentity, access: AccessLookup) -> None:
        self._api = api.paced(PACES)
        self._bot = bot
        self._reader = EventReader(self._api, bot, access)

    async def read(self, chat: Chat, position: str, menu: Sequence[MenuItem]) -> HistoryPage:
        """Return the page at a position, which is of the channel or of one of its threads."""
        here = _POSITION_FORMAT.decode(position) if position else _Position()
        fetch = self._fetch_replies if here.threads else self._fetch_top_level
        found, following = await fetch(chat.id, here)
        spoken = [raw for raw in found if content.is_spoken(raw) and not self._bot.wrote(raw)]
        messages = [await self._to_message(raw, chat, menu) for raw in spoken]
        next_position = "" if following.is_end else _POSITION_FORMAT.encode(following)
        return HistoryPage(tuple(messages), next_position)

    async def _fetch_top_level(
        self, channel_id: str, here: _Position
    ) -> tuple[list[RawMessage], _Position]:
        answer = await self._api.call(
            "conversations.history", channel=channel_id, limit=PAGE_SIZE, latest=here.before or None
        )
        found: list[RawMessage] = answer["messages"]
        has_more = found and (answer.get("has_more") or next_cursor(answer))
        following = _Position(
            before=min(raw["ts"] for raw in found) if has_more else None,
            threads=tuple(raw["ts"] for raw in found if raw.get("latest_reply")),
        )
        # A reply that was also sent to the channel is read with its thread.
        return [raw for raw in found if not content.thread_of(raw)], following

    async def _fetch_replies(
        self, channel_id: str, here: _Position
    ) -> tuple[list[RawMessage], _Position]:
        next_thread = replace(here, threads=here.threads[1:], cursor="")
        try:
            answer = await self._api.call(
                "conversations.replies",
                channel=channel_id,
                ts=here.threads[0],
                limit=PAGE_SIZE,
                cursor=here.cursor or None,
            )
        except Rejected as error:
            if error.code == "thread_not_found":  # it was deleted after it was listed
                return [], next_thread
            if error.code == "invalid_cursor" and here.cursor:  # it has expired
                return [], replace(here, cursor="")
            raise
        replies = [raw for raw in answer["messages"] if content.thread_of(raw)]
        cursor = next_cursor(answer)
        return replies, replace(here, cursor=cursor) if cursor else next_thread

    async def _to_message(self, raw: RawMessage, chat: Chat, menu: Sequence[MenuItem]) -> Message:
        """Unlike a live message, one from a former guest says nothing of who reads it now."""
        markup = content.markup_of(raw)
        bot_id = self._bot.user_id
        return Message(
            chat=replace(chat, thread=content.thread_of(raw)),
            id=raw["ts"],
            sender=await self._reader.read_sender(raw),
            text=await self._reader.read_words(raw),
            sent_at=float(raw["ts"]),
            addressed=False,
            command=typed_command(content.text_with_ids(markup, without=bot_id), menu),
        )
