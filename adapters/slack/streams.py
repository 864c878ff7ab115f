"""Slack's streaming calls, which work in threads and can only add to a message."""

import logging
from dataclasses import dataclass

from adapters.messages import Progress, Target
from adapters.pacing import Rate
from adapters.recent import Recent
from adapters.slack import formatting
from adapters.slack.api import Allowance, Api, Json, Rejected

log = logging.getLogger(__name__)

START_LIMIT = Rate(20, 60)  # and the same for stopping
APPEND_LIMIT = Rate(20, 12)  # 100 a minute, spread out


@dataclass(frozen=True, slots=True)
class _Shown:
    text: str = ""
    activity: str = ""
    step: int = 0


class Streams:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._starts, self._appends = Allowance(START_LIMIT), Allowance(APPEND_LIMIT)
        self._open: Recent[tuple[str, str], _Shown | None] = Recent(3600)

    async def start(self, target: Target, progress: Progress) -> str:
        """The new message's time, or nothing where a stream cannot be had."""
        chat, person = target.chat, target.recipient
        if not (chat.thread and (person or chat.direct)) or self._api.held("chat.startStream"):
            return ""
        if not self._starts.take():
            return ""
        shown, chunks = _news(_Shown(), progress)
        try:
            answer = await self._api.call(
                "chat.startStream",
                channel=chat.id,
                thread_ts=chat.thread,
                recipient_user_id=person and person.id,
                recipient_team_id=person and (person.workspace or chat.workspace),
                chunks=chunks,
            )
        except Rejected as error:
            log.info("No stream in channel %s: %s", chat.id, error)
            return ""
        self._open[chat.id, answer["ts"]] = shown
        return str(answer["ts"])

    async def extend(self, channel: str, ts: str, progress: Progress) -> bool:
        """False if the message has to be edited instead."""
        before = self._open.get((channel, ts))
        if before is None or not _streamed(progress.text).startswith(before.text):
            return False
        shown, chunks = _news(before, progress)
        if chunks and self._appends.take():
            try:
                await self._api.call("chat.appendStream", channel=channel, ts=ts, chunks=chunks)
            except Rejected as error:  # Slack ends a stream by itself after some minutes
                log.info("The stream %s has ended: %s", ts, error)
                self._open[channel, ts] = None
                return False
            self._open[channel, ts] = shown
        return True

    def is_open(self, channel: str, ts: str) -> bool:
        return self._open.get((channel, ts)) is not None

    async def stop(self, channel: str, ts: str, metadata: Json) -> None:
        try:
            await self._api.call("chat.stopStream", channel=channel, ts=ts, metadata=metadata)
        except Rejected as error:
            log.info("The stream %s had ended: %s", ts, error)
        self._open[channel, ts] = None


def _streamed(markdown: str) -> str:
    """Slack draws half-written Markdown itself. Ours would change behind what was sent."""
    return formatting.defused(markdown[: formatting.PREVIEW_LENGTH].rstrip("<"))


def _news(before: _Shown, progress: Progress) -> tuple[_Shown, list[Json]]:
    text = _streamed(progress.text)
    activity = formatting.status(progress.activity or ("" if text else "Working"))
    chunks: list[Json] = []
    step = before.step
    if activity != before.activity and before.activity:
        chunks.append(_task(step, before.activity, "complete"))
    if text != before.text:
        chunks.append({"type": "markdown_text", "text": text[len(before.text) :]})
    if activity != before.activity and activity:
        step += 1
        chunks.append(_task(step, activity, "in_progress"))
    return _Shown(text, activity, step), chunks


def _task(step: int, title: str, status: str) -> Json:
    return {"type": "task_update", "id": str(step), "title": title, "status": status}
