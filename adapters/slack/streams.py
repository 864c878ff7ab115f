"""Slack's streaming calls, which work only in threads and can only add to a message."""

import logging
from dataclasses import dataclass

from adapters.messages import Progress, Target
from adapters.pacing import Rate
from adapters.recent import Recent
from adapters.slack import buttons, formatting, tags
from adapters.slack.api import Allowance, WebApi
from adapters.slack.errors import Rejected
from adapters.slack.payloads import Json, ReplyTag
from common.i18n import Reader, render, tr

log = logging.getLogger(__name__)

START_LIMIT = Rate(20, 60)  # and the same for stopping
APPEND_LIMIT = Rate(20, 12)  # 100 a minute, spread out
REMEMBER_STREAM_SECONDS = 3600


@dataclass(frozen=True, slots=True)
class _StreamState:
    """What a stream shows so far."""

    text: str = ""
    activity: str = ""
    task_number: int = 0  # Slack shows each activity as a task with an id of its own

    def advanced_to(self, progress: Progress) -> "_StreamState":
        text = formatting.streamable(progress.text)
        default_activity = "" if text else render(tr("Working"), Reader(progress.language))
        activity = formatting.status_line(progress.activity or default_activity)
        starts_task = activity not in ("", self.activity)
        task_number = self.task_number + 1 if starts_task else self.task_number
        return _StreamState(text=text, activity=activity, task_number=task_number)


class Streams:
    """Starts, extends and stops the bot's streaming messages."""

    def __init__(self, api: WebApi) -> None:
        self._api = api
        self._start_allowance = Allowance(START_LIMIT)
        self._append_allowance = Allowance(APPEND_LIMIT)
        # The open streams, by channel and time.
        self._states: Recent[tuple[str, str], _StreamState] = Recent(REMEMBER_STREAM_SECONDS)

    async def start(self, target: Target, progress: Progress) -> str | None:
        """Start a stream and return its message's time, or None where there can be no stream."""
        chat = target.chat
        recipient = target.recipient
        if not chat.thread or not (recipient or chat.direct):
            return None
        if self._api.pause_left("chat.startStream") or not self._start_allowance.take():
            return None
        empty = _StreamState()
        state = empty.advanced_to(progress)
        chunks = _chunks_between(empty, state)
        if target.buttons:  # they go on top, since a stream grows at its end
            block = buttons.actions_block(target.buttons) | {"block_id": tags.stream_mark(target)}
            chunks.insert(0, {"type": "blocks", "blocks": [block]})
        try:
            answer = await self._api.call(
                "chat.startStream",
                channel=chat.id,
                thread_ts=chat.thread,
                recipient_user_id=recipient.id if recipient else None,
                recipient_team_id=(recipient.workspace or chat.workspace) if recipient else None,
                chunks=chunks,
            )
        except Rejected as error:
            log.info("No stream in channel %s: %s", chat.id, error)
            return None
        self._states[chat.id, answer["ts"]] = state
        return str(answer["ts"])

    async def extend(self, channel_id: str, ts: str, progress: Progress) -> bool:
        """Add what is new to a stream. Return False if the message has to be edited instead."""
        before = self._states.get((channel_id, ts))
        if before is None:
            return False
        after = before.advanced_to(progress)
        if not after.text.startswith(before.text):  # the model has started over
            return False
        chunks = _chunks_between(before, after)
        if chunks and self._append_allowance.take():
            try:
                await self._api.call("chat.appendStream", channel=channel_id, ts=ts, chunks=chunks)
            except Rejected as error:  # Slack ends a stream by itself after some minutes
                log.info("The stream %s has ended: %s", ts, error)
                self._states.discard((channel_id, ts))
                return False
            self._states[channel_id, ts] = after
        return True

    def is_open(self, channel_id: str, ts: str) -> bool:
        """Return whether this process started the stream, and has not seen it end."""
        return (channel_id, ts) in self._states

    async def stop(self, channel_id: str, ts: str, tag: ReplyTag) -> None:
        """End a stream, so that its message can be edited, and tag it."""
        try:
            await self._api.call("chat.stopStream", channel=channel_id, ts=ts, metadata=tag)
        except Rejected as error:
            log.info("The stream %s had ended: %s", ts, error)
        self._states.discard((channel_id, ts))


def _chunks_between(before: _StreamState, after: _StreamState) -> list[Json]:
    activity_changed = after.activity != before.activity
    chunks: list[Json] = []
    if activity_changed and before.activity:
        chunks.append(_task_chunk(before, status="complete"))
    if after.text != before.text:
        chunks.append({"type": "markdown_text", "text": after.text.removeprefix(before.text)})
    if activity_changed and after.activity:
        chunks.append(_task_chunk(after, status="in_progress"))
    return chunks


def _task_chunk(state: _StreamState, *, status: str) -> Json:
    return {
        "type": "task_update",
        "id": str(state.task_number),
        "title": state.activity,
        "status": status,
    }
