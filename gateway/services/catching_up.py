"""Tells somebody what they missed in the chats that they may read."""

import math
import time
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from adapters.messages import Chat, Message
from adapters.readers import Channel
from agent_core import tags
from agent_core.archive import messages, profiles, sessions
from agent_core.archive.catch_up_marks import Mark
from agent_core.archive.database import Database
from agent_core.archive.messages import ArchivedMessage
from agent_core.archive.usage import Payer
from agent_core.audience import Audience
from agent_core.memory.catch_up import chats, gaps, references, since
from agent_core.memory.catch_up.backlog import Backlog, Range
from agent_core.memory.catch_up.chats import ReadableChat
from agent_core.memory.catch_up.digest import Digest, Digester, stages_of
from agent_core.memory.catch_up.entries import Entry
from agent_core.memory.catch_up.view import ChatsView
from agent_core.memory.citations import Citation
from agent_core.memory.view import Memory
from agent_core.model.errors import ModelUnavailable
from agent_core.model.meter import Meter
from common.i18n import error_text, join, tr
from common.names import quote_name
from gateway.access import languages
from gateway.access.actor import Actor
from gateway.access.budgets import Budgets
from gateway.access.errors import Refusal
from gateway.communities.directory import Directory
from gateway.communities.naming import find_chat
from gateway.communities.openness import as_surveyed
from gateway.communities.spaces import Space
from gateway.config.live import LiveConfig

_LONGEST_TIME = 6  # words, as in `since 5 March 2027 at 9am`
_CLOCK_STEP = 1  # second; some platforms give a message's time no more exactly

NO_ANSWER = tr(
    "A platform isn't telling me which chats you can read just now, so some may be missing. "
    "Try again in a minute."
)
NO_CHATS = tr(
    "I know of no group or channel that you can read from here. Send /catchup in the group itself."
)
MODEL_DOWN = tr(
    "I can't reach my model just now, so I couldn't catch you up. Send that again later: "
    "it will start from the same point."
)


class Missed(NamedTuple):
    """What somebody has missed, read but not yet condensed.

    Attributes:
        never_heard: A sentence for each reason why it may lack something that was said.
    """

    backlog: Backlog
    never_heard: list[str]

    @property
    def is_long(self) -> bool:
        """Whether it takes more than one request to the model."""
        return len(stages_of(self.backlog.entries(), self.backlog.zone)) > 1


class CatchUp(NamedTuple):
    """A finished catch-up.

    Attributes:
        citations: The messages that the digest refers to, by their numbers.
        marks: To be stored once the person has been sent it.
    """

    digest: Digest
    citations: dict[int, Citation]
    left_out: list[str]
    marks: tuple[Mark, ...]


@dataclass(frozen=True)
class CatchUpService:
    """What it returns is for the actor's eyes alone."""

    archive: Database
    live: LiveConfig
    directory: Directory
    memory: Memory
    meter: Meter
    budgets: Budgets

    async def read(self, actor: Actor, message: Message, typed: str) -> Missed:
        """Read what the actor has missed, given the chat and the time that they have typed."""
        now = time.time()
        chat = message.chat
        memory = self.memory.view(await self._reach_of(actor))
        listed = await memory.chats.list_all()
        by_default = listed
        if not chat.direct:
            here = await self._chat_asked_in(actor, chat)
            listed = [here, *(other for other in listed if other.place != here.place)]
            by_default = [here]

        caveats: list[str] = (
            [] if await self.directory.has_all_answers(actor.person) else [NO_ANSWER]
        )
        try:
            named, start = _parse(typed, listed, now, await memory.reminders.time_zone())
        except Refusal as refusal:
            raise Refusal(join(" ", [error_text(refusal), *caveats])) from None
        wanted = [named] if named else by_default
        if not wanted:
            raise Refusal(NO_ANSWER if caveats else NO_CHATS)

        # Asking in a chat proves that they could read it then, and not what is said there later.
        until = math.inf if chat.direct else message.sent_at + _CLOCK_STEP
        backlog = await memory.chats.read(wanted, Range(now, start, until))
        if any(part.items for part in backlog.chats):
            await self.budgets.check(actor)
        expired_before = now - (self.live.current.memory.retention or math.inf)
        never_heard = await memory.chats.never_heard(backlog, expired_before)
        if chat.direct and not named:
            never_heard += caveats
        return Missed(backlog, never_heard)

    async def condense(self, actor: Actor, message: Message, backlog: Backlog) -> CatchUp:
        """Have the model write up a backlog, at the actor's cost."""

        async def refresh(stages: list[list[Entry]]) -> list[list[Entry]]:
            view = await self._view_for(actor)  # they may have lost a chat meanwhile
            return await view.refresh(stages)

        label = tags.speaker_label(message.sender.name, actor.account)
        preference = await self.archive.read(languages.preference_of, actor.person)
        digester = Digester(
            meter=self.meter,
            payer=Payer.of(actor.audience),
            may_spend=partial(self.budgets.allows, actor),
            reader=list(dict.fromkeys([label, *backlog.reader])),
            zone=backlog.zone,
            profile=await self.archive.read(profiles.of_account, actor.account),
            language=preference.chosen,
        )
        try:
            digest = await digester.write(backlog.entries(), refresh)
        except ModelUnavailable:
            raise Refusal(MODEL_DOWN) from None
        await self._mark_declined(digest)

        numbers = references.numbers_in(digest.text)
        view = await self._view_for(actor)
        return CatchUp(
            digest=digest,
            citations=await view.cite([entry for entry in digest.read if entry.number in numbers]),
            left_out=gaps.left_out(backlog, digest),
            marks=await self._marks_after(actor, message.chat, backlog, digest),
        )

    async def _mark_declined(self, digest: Digest) -> None:
        """So that the next person to catch up does not pay for finding them again."""
        items = [entry.item for entry in digest.proven_declined]
        if declined := [item for item in items if isinstance(item, ArchivedMessage)]:
            await self.archive.write(messages.mark_refused_unless_edited, declined)

    async def _reach_of(self, actor: Actor) -> Audience:
        audience = await self.directory.audience_in_private(actor)
        if actor.place.is_direct:
            return audience
        return replace(audience, shared=(*audience.shared, *actor.audience.own_places))

    async def _view_for(self, actor: Actor) -> ChatsView:
        return self.memory.view(await self._reach_of(actor)).chats

    async def _chat_asked_in(self, actor: Actor, chat: Chat) -> ReadableChat:
        here = await self.archive.read(chats.here, actor.audience, chat.conversation)
        if here.known or chat.private_thread:
            return here
        # Outside a community only the message knows the chat's title, by which it may be named.
        known = as_surveyed(Space.of(chat), Channel(chat), old=None)
        return here._replace(title=chat.title, known=known)

    async def _marks_after(
        self, actor: Actor, chat: Chat, backlog: Backlog, digest: Digest
    ) -> tuple[Mark, ...]:
        """A chat's mark stays where it is if another try could get further."""
        session = await self.archive.read(sessions.current, chat.conversation)
        if session and session.incognito:
            return ()
        unfinished = {entry.chat.place for entry in digest.unaffordable + digest.failed}
        return tuple(mark for mark in backlog.marks(actor.account) if mark.place not in unfinished)


def _parse(
    typed: str, listed: list[ReadableChat], now: float, zone: str | None
) -> tuple[ReadableChat | None, float | None]:
    """Split `[CHAT] [SINCE]`. Both may have spaces, so the longest name that fits wins."""
    by_known = {chat.known: chat for chat in listed if chat.known}
    words = typed.split()
    for cut in range(len(words), max(len(words) - _LONGEST_TIME, 0) - 1, -1):
        name = " ".join(words[:cut])
        rest = " ".join(words[cut:])
        start = since.parse(rest, now, zone) if rest else None
        if rest and start is None:
            continue
        if name and not any(known.is_named(name) for known in by_known):
            continue
        if start is not None and start > now:
            raise Refusal(tr("That time is in the future. Give an earlier one."))
        return by_known[find_chat(list(by_known), name)] if name else None, start
    raise Refusal(
        tr(
            "{typed} is not a chat that you can read, or a time that I understand. Write it like "
            "`/catchup #dev 2h`. A time can also be `3 days`, `yesterday`, `monday` or a date.",
            typed=quote_name(typed),
        )
    )
