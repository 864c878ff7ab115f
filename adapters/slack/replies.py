"""Writes to Slack: a draft that streams or is edited, the final parts once each, and files."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Iterator
from dataclasses import replace

from adapters.errors import Refused, TryAgain
from adapters.messages import WATCHED_SECONDS, Chat, Progress, Target, Upload
from adapters.pacing import Pacer, Rate
from adapters.recent import Recent
from adapters.slack import buttons, formatting, slash, tags
from adapters.slack.api import POST_MESSAGE, Allowance, BotIdentity, WebApi
from adapters.slack.errors import Rejected, Throttled, translate_errors
from adapters.slack.payloads import Json, RawMessage, ReplyTag
from adapters.slack.streams import Streams
from common.i18n import tr

log = logging.getLogger(__name__)

UPDATE_MESSAGE = "chat.update"
POST_EPHEMERAL = "chat.postEphemeral"
PER_CHANNEL = Rate(5, 5)  # one a second, with short bursts
OVERALL = Rate(300, 60)  # Slack says "several hundred"
# A workspace may update 50 messages a minute. Half is for finishing drafts, half for editing them.
DRAFT_LIMIT = Rate(50, 60)
EDIT_LIMIT = Rate(10, 12)
STREAM_INTERVAL = 1.2
EDIT_INTERVAL = 2.4
FRESH_SECONDS = 5  # no other process can have begun to answer a question younger than this
REMEMBER_TEXT_SECONDS = 600
REMEMBER_DRAFT_SECONDS = 3600

_BAD_MARKUP_CODES = {
    "invalid_blocks",
    "invalid_blocks_format",
    "msg_blocks_too_long",
    "msg_blocks_too_many",
    "msg_too_long",
    "no_text",
}
_NO_THREAD_CODES = {
    "cannot_reply_to_message",
    "invalid_thread_ts",
    "restricted_action_non_threadable_channel",
    "restricted_action_thread_locked",
    "thread_not_found",
}


class Replies:
    """Sends one bot's replies. A draft's handle is its message's time, or "" if there is none."""

    def __init__(self, api: WebApi, bot: BotIdentity) -> None:
        self._api = api
        self._bot = bot
        self._created_at = time.time()
        self._pacer = Pacer(per_chat=lambda chat: [PER_CHANNEL], overall=OVERALL)
        self._streams = Streams(api)
        self._draft_allowance = Allowance(DRAFT_LIMIT)
        self._edit_allowance = Allowance(EDIT_LIMIT)
        # These two go by `Target.key`.
        self._draft_texts: Recent[str, str] = Recent(REMEMBER_TEXT_SECONDS)
        self._draft_requested: Recent[str, bool] = Recent(REMEMBER_DRAFT_SECONDS)

    async def pace(self, chat: Chat) -> None:
        """Wait until the rate limits allow one more message to this chat."""
        await self._pacer.wait(chat)

    def has_room(self, chat: Chat) -> bool:
        """Return whether a scheduled message would hold up no answer."""
        return self._pacer.has_room(chat)

    def time_to_send(self, chat: Chat, count: int) -> float:
        """Return the seconds until the last of `count` more messages could go."""
        return self._pacer.time_to_send(chat, count)

    async def send(self, target: Target, index: int, part: str, *, draft: str, again: bool) -> str:
        """Deliver one part of a reply, in place of its draft, unless it has arrived before.

        Returns:
            The time of the message that holds it.
        """
        self._pacer.stop_expecting(target.chat, target.key)
        target = self._without_dead_buttons(target)
        tag = tags.tag_for(target, index)
        with self._writing_to(target.chat):
            if target.ephemeral:  # it is in no history, so it cannot be looked for
                recipient = slash.ephemeral_recipient(target)
                return await self._post(target, markdown=part, tag=tag, only_for=recipient)
            handle_was_lost = index == 0 and not draft and target.key in self._draft_requested
            if (again or handle_was_lost) and (posted := await self._find_posted(target, index)):
                if posted.get("metadata") == tag:
                    return posted["ts"]
                draft = posted["ts"]
            if draft:
                if await self._edit(target, draft, markdown=part, tag=tag):
                    return draft
                await self._delete(target.chat, draft)
            return await self._post(target, markdown=part, tag=tag)

    async def show(self, target: Target, progress: Progress, draft: str) -> str:
        """Show an unfinished reply, and return its draft's handle."""
        self._pacer.expect(target.chat, target.key)
        target = self._without_dead_buttons(target)
        if self._pacer.held(target.chat):
            return draft
        # `_writing_to` has noted the wait, and a later call shows what this one could not.
        with contextlib.suppress(Throttled), self._writing_to(target.chat):
            if not draft:
                return await self._start_draft(target, progress)
            if not await self._streams.extend(target.chat.id, draft, progress):
                await self._edit_draft(target, progress, draft)
        return draft

    async def clear(self, target: Target, draft: str) -> None:
        """Delete a draft."""
        self._pacer.stop_expecting(target.chat, target.key)
        with self._writing_to(target.chat):
            if self._streams.is_open(target.chat.id, draft):
                await self._streams.stop(target.chat.id, draft, _draft_tag(target))
            await self._delete(target.chat, draft)

    async def upload(self, target: Target, upload: Upload) -> None:
        """Send a file."""
        if not upload.content:
            raise Refused(tr("Slack takes no empty file"))
        if target.ephemeral:
            raise Refused(tr("Slack shows a file to everybody in its channel"))
        with self._writing_to(target.chat), translate_errors():
            await self._api.client.files_upload_v2(
                file=upload.content,
                filename=upload.name,
                channel=target.chat.id,
                thread_ts=target.chat.thread or None,
            )

    @contextlib.contextmanager
    def _writing_to(self, chat: Chat) -> Iterator[None]:
        """Hold back the chat's later messages if Slack asks for a pause."""
        try:
            yield
        except Throttled as error:
            self._pacer.hold(chat, error.seconds)
            raise

    def _without_dead_buttons(self, target: Target) -> Target:
        return target if self._bot.is_interactive else replace(target, buttons=())

    async def _start_draft(self, target: Target, progress: Progress) -> str:
        if target.silent and _is_late(target):  # Slack has no silent messages
            return ""
        if not self._take_slot_for_draft(target.chat):
            return ""
        if self._may_have_lost_draft(target):
            try:
                if posted := await self._find_posted(target, index=0):
                    return posted["ts"]
            except TryAgain as error:
                log.info("An earlier draft could not be looked for: %s", error)
        self._draft_requested[target.key] = True
        if stream := await self._streams.start(target, progress):
            return stream
        text = await asyncio.to_thread(formatting.preview, progress)
        self._draft_texts[target.key] = text
        return await self._post(target, markdown=text, tag=_draft_tag(target))

    def _take_slot_for_draft(self, chat: Chat) -> bool:
        if self._api.pause_left(UPDATE_MESSAGE):  # the draft could not be finished
            return False
        return self._pacer.try_now(chat) and self._draft_allowance.take()

    def _may_have_lost_draft(self, target: Target) -> bool:
        """Return whether a draft may exist whose handle was lost, in a crash or on the way."""
        if target.key in self._draft_requested:
            return True
        asked_at = tags.question_time(target)
        if asked_at is None:
            return False
        return float(asked_at) < max(self._created_at, time.time() - FRESH_SECONDS)

    async def _edit_draft(self, target: Target, progress: Progress, draft: str) -> None:
        text = await asyncio.to_thread(formatting.preview, progress)
        if self._draft_texts.get(target.key) != text and self._edit_allowance.take():
            await self._edit(target, draft, markdown=text, tag=_draft_tag(target))
            self._draft_texts[target.key] = text

    async def _find_posted(self, target: Target, index: int) -> RawMessage | None:
        return await tags.find_posted(self._api, self._bot, target=target, index=index)

    async def _post(
        self, target: Target, *, markdown: str, tag: ReplyTag, only_for: str = ""
    ) -> str:
        """Post a message and return its time. With `only_for`, that user alone sees it.

        If Slack refuses the thread it goes to the channel, and if the markup, as plain text.
        """
        chat = target.chat
        thread_ts = chat.thread or None
        options: Json = {"metadata": tag, "unfurl_links": False, "unfurl_media": False}
        if only_for:
            options = {"user": only_for}
        body = buttons.message_body(markdown, target.buttons)
        plain: Json = {"text": formatting.plain(markdown), "mrkdwn": False}
        while True:
            try:
                answer = await self._api.call(
                    POST_EPHEMERAL if only_for else POST_MESSAGE,
                    channel=chat.id,
                    thread_ts=thread_ts,
                    **options,
                    **body,
                )
            except Rejected as error:
                if error.code in _NO_THREAD_CODES and thread_ts:
                    thread_ts = None
                elif error.code in _BAD_MARKUP_CODES and body is not plain:
                    body = plain
                else:
                    raise
                log.warning("Posting again in channel %s in a simpler way: %s", chat.id, error)
            else:
                return str(answer["message_ts" if only_for else "ts"])

    async def _edit(self, target: Target, ts: str, *, markdown: str, tag: ReplyTag) -> bool:
        """Change a message. Return False if it was deleted, say, or the markup is refused."""
        chat = target.chat
        body = buttons.message_body(markdown, target.buttons)
        is_streaming = self._streams.is_open(chat.id, ts)
        while True:
            if is_streaming:
                await self._streams.stop(chat.id, ts, tags.as_draft(tag))
            try:
                await self._api.call(UPDATE_MESSAGE, channel=chat.id, ts=ts, metadata=tag, **body)
            except Rejected as error:
                if is_streaming or error.code != "streaming_state_conflict":
                    log.info("Message %s could not be edited: %s", ts, error)
                    return False
                is_streaming = True  # it has been since before a crash
            else:
                return True

    async def _delete(self, chat: Chat, ts: str) -> None:
        try:
            await self._api.call("chat.delete", channel=chat.id, ts=ts)
        except Rejected as error:
            log.info("The draft %s could not be removed: %s", ts, error)


def _is_late(target: Target) -> bool:
    """Return whether the asker may have left, and so would get a draft as a push notification."""
    asked_at = tags.question_time(target)
    return asked_at is not None and time.time() > float(asked_at) + WATCHED_SECONDS


def _draft_tag(target: Target) -> ReplyTag:
    return tags.as_draft(tags.tag_for(target, index=0))
