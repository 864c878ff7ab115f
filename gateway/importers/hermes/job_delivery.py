"""Works out in which chat an imported cron job answers, and whose task it becomes."""

import re
from typing import NamedTuple

from adapters.messages import Chat, Sender
from common.i18n import tr
from gateway.importers.hermes.run import ImportRun
from gateway.importers.hermes.state_db import Transcript, sender_in
from gateway.importers.hermes.values import as_list, lookup, text_at
from gateway.queues.items import Origin

_TELEGRAM_CHAT_ID = re.compile(r"-?\d+")


class UnsupportedJob(Exception):
    """A job cannot become a task. The message is the reason that the report gives."""


class _Address(NamedTuple):
    """A chat as a job names it. Any part may be empty."""

    platform: str
    chat_id: str
    thread_id: str

    def is_in_same_chat(self, other: "_Address") -> bool:
        return self.platform == other.platform and self.chat_id == other.chat_id


def find_destination(run: ImportRun, job: object, transcripts: list[Transcript]) -> Origin:
    """Return the chat in which a job's task answers, and the person for whom it runs.

    Raises:
        UnsupportedJob: One of the two cannot be told.
    """
    address = _choose_address(run, job)
    located = _locate(address, transcripts)
    chat = located.chat
    if chat.direct:
        return located
    if user_id := text_at(job, "origin", "user_id"):
        return Origin(chat, sender_in(chat, user_id))
    if run.owner:
        owner = Sender.from_account(run.owner)
        if owner.platform == address.platform:
            return Origin(chat, owner)
    raise UnsupportedJob(tr("These have no owner. Name one on their platform with --owner"))


def _choose_address(run: ImportRun, job: object) -> _Address:
    """Pick one of a job's targets. A task reads its place's memory, so it must answer there."""
    made_in = _Address(
        platform=text_at(job, "origin", "platform"),
        chat_id=text_at(job, "origin", "chat_id"),
        thread_id=text_at(job, "origin", "thread_id"),
    )
    targets = as_list(lookup(job, "deliver")) or ["origin"]
    addresses = [_parse_target(run, target, made_in) for target in targets]
    chosen = made_in if made_in in addresses else addresses[0]
    if not chosen.chat_id:
        raise UnsupportedJob(tr("These deliver to no chat"))
    if made_in.chat_id and not chosen.is_in_same_chat(made_in):
        raise UnsupportedJob(
            tr("These deliver to another chat than they were made in. Ask for them there")
        )
    if len(addresses) > 1:
        run.notify(
            tr(
                "The job {job} now delivers to {chat} only.",
                job=text_at(job, "id"),
                chat=f"{chosen.platform}:{chosen.chat_id}",
            )
        )
    return chosen


def _parse_target(run: ImportRun, target: str, made_in: _Address) -> _Address:
    """Read `origin`, `all` or `PLATFORM[:CHAT[:THREAD]]`."""
    if target in ("origin", "all", made_in.platform):
        return made_in
    platform, _, rest = target.partition(":")
    chat_id, _, rest = rest.partition(":")
    thread_id, _, _ = rest.partition(":")
    home_channel = run.source.env.get(f"{platform.upper()}_HOME_CHANNEL", "")
    return _Address(platform=platform, chat_id=chat_id or home_channel, thread_id=thread_id)


def _locate(address: _Address, transcripts: list[Transcript]) -> Origin:
    """Return the chat at an address. If it is direct, the sender is the person in it."""
    platform, chat_id, thread_id = address
    # On Telegram the id says it all: a group's is negative, and a direct chat's is its user's.
    if platform == "telegram" and _TELEGRAM_CHAT_ID.fullmatch(chat_id):
        chat = Chat(platform, chat_id, direct=not chat_id.startswith("-"), thread=thread_id)
        return Origin(chat, Sender(platform, chat_id))

    # Elsewhere a job says too little of its chat, and the sessions held there have the rest.
    for transcript in reversed(transcripts):
        if transcript.origin is None or transcript.source != platform:
            continue
        known = transcript.origin.chat
        if platform == "slack" and known.id == chat_id:
            chat = Chat(
                platform, chat_id, direct=known.direct, thread=thread_id, workspace=known.workspace
            )
            return Origin(chat, transcript.origin.sender)
        if (known.thread or known.id) == (thread_id or chat_id):
            return transcript.origin
    raise UnsupportedJob(tr("These deliver to a chat that Rapport cannot place"))
