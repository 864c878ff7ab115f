"""Writes to Slack: a draft that streams or is edited, and the final parts, each just once."""

import asyncio
import contextlib
import hashlib
import logging
import re
import time
from collections.abc import Iterator

from adapters.errors import TryAgain
from adapters.messages import Chat, Progress, Target
from adapters.pacing import Pacer, Rate
from adapters.recent import Recent
from adapters.slack import formatting, history
from adapters.slack.api import POST, Allowance, Api, Identity, Json, Rejected, Throttled
from adapters.slack.streams import Streams

log = logging.getLogger(__name__)

UPDATE = "chat.update"
PER_CHANNEL = Rate(5, 5)  # one a second, with short bursts
OVERALL = Rate(300, 60)  # Slack says "several hundred"
# A workspace may update 50 messages a minute. Half is for finishing drafts, half for editing them.
DRAFT_LIMIT, EDIT_LIMIT = Rate(50, 60), Rate(10, 12)
STREAM_INTERVAL, EDIT_INTERVAL = 1.2, 2.4
FRESH_SECONDS = 5  # no other process can have begun to answer a question younger than this
SEARCH_SECONDS = 5

_TIMESTAMP = re.compile(r"\d{10}\.\d{6}")
_BAD_MARKUP = {"invalid_blocks", "msg_too_long", "msg_blocks_too_long", "msg_blocks_too_many"}
_BAD_MARKUP |= {"invalid_blocks_format", "no_text"}
_NO_THREAD = {"cannot_reply_to_message", "restricted_action_non_threadable_channel"}
_NO_THREAD |= {"restricted_action_thread_locked", "thread_not_found", "invalid_thread_ts"}


class Replies:
    def __init__(self, api: Api, me: Identity) -> None:
        self._api = api
        self._me = me
        self._opened_at = time.time()
        self._pacer = Pacer(lambda chat: [PER_CHANNEL], OVERALL)
        self._streams = Streams(api)
        self._drafts, self._edits = Allowance(DRAFT_LIMIT), Allowance(EDIT_LIMIT)
        self._shown: Recent[str, str] = Recent(600)
        self._drafted: Recent[str, bool] = Recent(3600)  # replies for which a draft was asked for

    async def pace(self, chat: Chat) -> None:
        await self._pacer.wait(chat)

    async def send(self, target: Target, index: int, part: str, draft: str, again: bool) -> None:
        with self.writing(target.chat):
            lost_draft = index == 0 and not draft and self._drafted.get(target.key)
            if (again or lost_draft) and (found := await self._find(target, index)):
                if found.get("metadata") == _tag(target, index):
                    return
                draft = found["ts"]
            tag = _tag(target, index)
            if draft and await self._replace(target.chat, draft, part, tag):
                return
            if draft:
                await self._delete(target.chat, draft)
            await self._post(target.chat, part, tag)

    async def show(self, target: Target, progress: Progress, draft: str) -> str:
        if self._pacer.held(target.chat):
            return draft
        # `writing` has noted the wait, and a later call shows what this one could not.
        with contextlib.suppress(Throttled), self.writing(target.chat):
            if not draft:
                return await self._begin(target, progress)
            if not await self._streams.extend(target.chat.id, draft, progress):
                text = await asyncio.to_thread(formatting.preview, progress)
                if self._shown.get(target.key) != text and self._edits.take():
                    await self._replace(target.chat, draft, text, _tag(target, 0, draft=True))
                    self._shown[target.key] = text
        return draft

    @contextlib.contextmanager
    def writing(self, chat: Chat) -> Iterator[None]:
        try:
            yield
        except Throttled as error:
            self._pacer.hold(chat, error.seconds)
            raise

    async def _begin(self, target: Target, progress: Progress) -> str:
        if self._api.held(UPDATE) or not self._pacer.try_now(target.chat):
            return ""
        if not self._drafts.take():
            return ""
        if self._may_have_draft(target):
            try:
                if found := await self._find(target, 0):
                    return str(found["ts"])
            except TryAgain as error:
                log.info("An earlier draft could not be looked for: %s", error)
        self._drafted[target.key] = True
        draft = await self._streams.start(target, progress)
        if not draft:
            text = self._shown[target.key] = await asyncio.to_thread(formatting.preview, progress)
            draft = await self._post(target.chat, text, _tag(target, 0, draft=True))
        return draft

    def _may_have_draft(self, target: Target) -> bool:
        """One whose handle was lost: in a crash, or with the answer to the request that made it."""
        asked = float(target.answers) if _TIMESTAMP.fullmatch(target.answers) else time.time()
        fresh = asked >= max(self._opened_at, time.time() - FRESH_SECONDS)
        return target.key in self._drafted or not fresh

    async def _find(self, target: Target, index: int) -> Json | None:
        """This part if it was posted, or else its draft."""
        chat = target.chat
        since = target.answers if _TIMESTAMP.fullmatch(target.answers) else history.horizon()
        try:
            async with asyncio.timeout(SEARCH_SECONDS):
                if chat.thread:
                    messages = await history.thread(self._api, chat.id, chat.thread, oldest=since)
                else:
                    messages = await history.newest(self._api, chat.id, since)
        except TimeoutError:
            raise TryAgain("Slack's history cannot be read just now") from None
        except Rejected as error:
            log.warning("A reply in %s cannot be looked for, and may repeat: %s", chat.id, error)
            return None
        own = [message for message in messages if self._me.wrote(message)]
        tags = _tag(target, index), _tag(target, index, draft=True)
        found = [message for tag in tags for message in own if message.get("metadata") == tag]
        if index == 0 and target.answers == since:  # a stream gets its tag only when it stops
            found += [m for m in own if m["ts"] > since and _is_untagged_stream(m)]
        return found[0] if found else None

    async def _post(self, chat: Chat, markdown: str, tag: Json) -> str:
        thread = chat.thread or None
        body: Json = {"markdown_text": markdown}
        while True:
            try:
                answer = await self._api.call(
                    POST,
                    channel=chat.id,
                    thread_ts=thread,
                    metadata=tag,
                    unfurl_links=False,
                    unfurl_media=False,
                    **body,
                )
            except Rejected as error:
                if error.code in _NO_THREAD and thread:
                    thread = None
                elif error.code in _BAD_MARKUP and "text" not in body:
                    body = {"text": formatting.plain(markdown), "mrkdwn": False}
                else:
                    raise
                log.warning("Posting again in channel %s in a simpler way: %s", chat.id, error)
            else:
                return str(answer["ts"])

    async def _replace(self, chat: Chat, ts: str, markdown: str, tag: Json) -> bool:
        """False if the message cannot be changed: it was deleted, say, or the markup refused."""
        as_draft = tag | {"event_payload": tag["event_payload"] | {"draft": True}}
        streaming = self._streams.is_open(chat.id, ts)
        while True:
            if streaming:
                await self._streams.stop(chat.id, ts, as_draft)
            try:
                await self._api.call(
                    UPDATE, channel=chat.id, ts=ts, metadata=tag, markdown_text=markdown
                )
            except Rejected as error:
                if streaming or error.code != "streaming_state_conflict":
                    log.info("Message %s could not be edited: %s", ts, error)
                    return False
                streaming = True  # since before a crash
            else:
                return True

    async def _delete(self, chat: Chat, ts: str) -> None:
        try:
            await self._api.call("chat.delete", channel=chat.id, ts=ts)
        except Rejected as error:
            log.info("The draft %s could not be removed: %s", ts, error)


def _is_untagged_stream(message: Json) -> bool:
    return message.get("streaming_state", "completed") != "completed" and "metadata" not in message


def _tag(target: Target, index: int, *, draft: bool = False) -> Json:
    """Slack has no idempotency key. Members can read this, so it holds only a digest."""
    key = hashlib.sha256(f"{index} {target.key}".encode()).hexdigest()[:32]
    payload: Json = {"key": key, "draft": True} if draft else {"key": key}
    return {"event_type": "rapport_reply", "event_payload": payload}
