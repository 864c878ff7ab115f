"""Answers a question: opens the session, brings its window up to date, and runs the loop."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from agent_core.archive import messages
from agent_core.archive.database import Database, Tx
from agent_core.archive.sessions import Session
from agent_core.memory.notes import Notes
from agent_core.memory.recall import Cue, Recall
from agent_core.model.meter import Meter
from agent_core.prompt import layers, personality
from agent_core.prompt.markers import label
from agent_core.settings import CoreSettings
from agent_core.skills.library import Skills
from agent_core.tools.base import Call, Json, Tool
from agent_core.turn import hosted, opening, record
from agent_core.turn.attachments import Attachments
from agent_core.turn.loop import NOTHING, Loop, words_of
from agent_core.turn.question import Answer, Question, Speaker, Words
from agent_core.turn.record import Opened
from agent_core.turn.window import Head, Window, WindowStore

_REBUILT_MESSAGES = 2000


@dataclass
class Agent:
    home: Path
    archive: Database
    meter: Meter
    recall: Recall
    settings: Callable[[], CoreSettings]
    personality: Callable[[], str]  # the bot-wide choice
    tools: Callable[[], Awaitable[list[Tool]]]
    on_closed: Callable[[Session], Awaitable[None]]

    async def answer(self, question: Question, store: WindowStore) -> Answer:
        """Safe to call again after any failure: it goes on from its last stored step."""
        settings = self.settings()
        opened = await self.archive.write(
            record.begin, question, time.time(), settings.session.max_age, self.soul
        )
        if opened.closed:
            await self.on_closed(opened.closed)
        session = opened.session
        attachments = Attachments(self.home, session.place, session.id)
        tools = {tool.name: tool for tool in await self.tools()}
        window = await store.load(session.id)
        if window and window.head.epoch != opened.epoch:
            window = None
        if not (window and window.entries and window.entries[-1].turn == question.turn):
            if opened.reply is not None:
                return Answer(session.id, opened.reply)
            window = await self._open(question, opened, window, store, attachments, tools)

        calls = partial(_call, question, opened)
        loop = Loop(question, window, store, attachments, self.meter, settings, tools, calls)
        steps = await loop.run()
        content = [block for step in steps if step.role == "assistant" for block in step.content]
        text = "\n\n".join(filter(None, (words_of(steps), hosted.sources(content))))
        await self.archive.write(record.finish, question, opened, text, time.time())

        overgrown = (
            not session.incognito
            and window.cut(settings.session.compress_at_tokens) is not None
            and window.tokens >= opened.compress_after
        )
        files = hosted.file_ids(content)
        told = "\n\n".join(filter(None, (text, steps[-1].notice)))
        return Answer(session.id, told or ("" if files else NOTHING), files, overgrown)

    async def overhear(self, speaker: Speaker, words: Words) -> str:
        """Store a message that needs no answer. Returns its session."""

        def store(tx: Tx) -> tuple[Session, Session | None]:
            max_age = self.settings().session.max_age
            session, closed = record.enter(tx, speaker, time.time(), max_age, self.soul)
            messages.add(tx, session, record.said(speaker, words))
            return session, closed

        session, closed = await self.archive.write(store)
        if closed:
            await self.on_closed(closed)
        return session.id

    def soul(self) -> str:
        return layers.soul_digest(self.home)

    async def _open(
        self,
        question: Question,
        opened: Opened,
        window: Window | None,
        store: WindowStore,
        attachments: Attachments,
        tools: dict[str, Tool],
    ) -> Window:
        settings, session = self.settings(), opened.session
        rewritten = window is None
        seen = max((entry.last for entry in window.entries), default=0) if window else 0
        window = window or await self._rebuild(question, opened, attachments, tools)
        head = window.head
        rewritten |= window.close_abandoned()
        rewritten |= hosted.drop_unfinished(window)
        if head.digest_through != session.digest_through:
            window.take_digest(session.digest, session.digest_through)
            rewritten = True
        overlay = personality.choose(settings.agent, opened.personality, self.personality()).text
        if (head.overlay, head.model) != (overlay, settings.model.name):
            head.overlay, head.model, rewritten = overlay, settings.model.name, True
            window.drop_thinking()
        limit = settings.session.compress_at_tokens
        # With nothing in the archive to summarise, an incognito session just lets go of its past.
        while session.incognito and window.tokens > limit and window.drop_oldest():
            window.drop_thinking()
            rewritten = True

        speaker, shown = label(question.speaker.name, question.speaker.account), window.shown
        asked = "\n".join(words.text for words in question.words)
        turns = len(window.turns())
        cue = Cue(opened.audience, session, speaker, asked, opened.zone, turns, head.after, shown)
        recalled = await self.recall.gather(cue, settings.memory.recall_tokens)
        overheard = []
        if not opened.audience.direct:
            since = max(seen, head.after)
            recent = await self.archive.read(messages.ending, session, since, opening.MAX_OVERHEARD)
            overheard = [message for message in recent if not message.turn]
        files = await _kept(question, attachments)

        entry = opening.opening(question, opened, recalled, overheard, files, shown)
        window.entries.append(entry)
        await (store.save(window) if rewritten else store.append(session.id, entry))
        return window

    async def _rebuild(
        self, question: Question, opened: Opened, attachments: Attachments, tools: dict[str, Tool]
    ) -> Window:
        settings, session = self.settings(), opened.session
        offered = [tool.definition() for tool in tools.values()]
        if self.meter.model.is_anthropic:
            offered += hosted.definitions(settings.tools)

        def build(tx: Tx) -> Window:
            skills, notes = Skills(self.home), Notes(self.home)
            system = [
                layers.joined(layers.shared(self.home, settings.agent, skills)),
                layers.joined(layers.local(self.home, skills, notes, opened.audience)),
            ]
            through = session.digest_through
            head = Head(session.id, opened.epoch, system, offered)
            head.digest, head.digest_through, head.after = session.digest, through, through
            stored = messages.ending(tx, session, through, _REBUILT_MESSAGES)
            earlier = [message for message in stored if message.turn not in ("", question.turn)]
            budget = 2 * settings.session.compress_at_tokens
            entries = opening.rebuilt(earlier, attachments, opened.zone, budget)
            if left_out := earlier[: len(earlier) - len(entries)]:
                head.after = left_out[-1].id
            return Window(head, entries)

        return await self.archive.read(build)


async def _kept(question: Question, attachments: Attachments) -> list[Json]:
    def keep() -> list[Json]:
        for words in question.words:
            if words.files:
                attachments.keep(words.key, words.files)
        return [each for words in question.words for each in attachments.references(words.key)]

    has_files = question.again or any(words.files for words in question.words)
    return await asyncio.to_thread(keep) if has_files else []


def _call(question: Question, opened: Opened, use: Json, resumed: bool) -> Call:
    return Call(
        id=f"{opened.session.id}:{use['id']}",
        arguments=use["input"],
        audience=opened.audience,
        rights=question.rights,
        session=opened.session.id,
        turn=question.turn,
        incognito=bool(opened.session.incognito),
        resumed=resumed,
        origin=question.origin,
        approve=question.approve,
        scheduled=question.scheduled,
        epoch=opened.epoch,
        fence=question.speaker.fence,
    )
