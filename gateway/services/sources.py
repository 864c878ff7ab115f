"""Shows somebody what an answer was given, as far as they may read it now."""

from dataclasses import dataclass, field
from pathlib import Path

from adapters.messages import Message
from agent_core.archive import (
    chats,
    community_representations,
    deliveries,
    messages,
    passages,
    profiles,
    representations,
    sessions,
    sources,
)
from agent_core.archive.database import Database
from agent_core.archive.messages import ArchivedMessage
from agent_core.archive.sources import Source, fingerprint
from agent_core.archive.transaction import Tx
from agent_core.audience import Audience, Place
from agent_core.memory import provenance
from agent_core.memory.citations import Citation, cite
from agent_core.memory.knowledge import Reference, reference_to
from agent_core.notes.store import Notes
from common.i18n import tr
from common.ids import SessionId
from gateway.access.actor import Actor
from gateway.access.errors import Refusal
from gateway.communities.directory import Directory
from gateway.queues.items import message_key


@dataclass
class Explanation:
    """What one answer was given, beside its own conversation.

    Attributes:
        earlier_messages: Those fetched for an earlier turn of the session, and still in view.
        unavailable: How many things have since been changed or removed, or may not be read now.
        about_others: How many were about another person, and so are theirs alone to see.
    """

    answer: Citation
    messages: list[Citation] = field(default_factory=list)
    earlier_messages: list[Citation] = field(default_factory=list)
    knowledge: list[Reference] = field(default_factory=list)
    summaries: list[tuple[str, str]] = field(default_factory=list)  # a chat's title, and the text
    notes: list[str] = field(default_factory=list)
    representations: list[str] = field(default_factory=list)
    profile: str = ""
    used_honcho: bool = False
    unavailable: int = 0
    about_others: int = 0


@dataclass(frozen=True)
class SourceService:
    """Explains answers. What it returns is for the actor's eyes alone."""

    home: Path
    archive: Database
    directory: Directory

    async def explain(self, actor: Actor, message: Message) -> Explanation:
        """Explain the answer that a message replies to, or else the last one in its chat."""
        audience = await self.directory.audience_in(actor, message.chat)

        def read(tx: Tx) -> Explanation:
            answer = _find_answer(tx, actor.audience, message)
            return _Explainer(tx, self, audience).explain(answer)

        return await self.archive.read(read)


def _find_answer(tx: Tx, audience: Audience, message: Message) -> ArchivedMessage:
    session = sessions.current(tx, message.chat.conversation)
    if session and session.incognito:
        raise Refusal(
            tr("This session is incognito, so I keep no record of what my answers were based on.")
        )
    if message.reply_to and message.reply_to.from_assistant:
        key = message_key(message.chat, message.reply_to.id)
        answer = deliveries.answer_sent_as(tx, audience, key)
        if answer is None:
            raise Refusal(tr("I have no record of what that message was based on."))
        return answer
    answer = messages.last_answer(tx, audience, message.chat.conversation)
    if answer is None:
        raise Refusal(tr("I haven't answered anything here yet."))
    return answer


@dataclass(frozen=True)
class _Explainer:
    """Looks up each of an answer's sources, as one audience may read it now."""

    tx: Tx
    service: SourceService
    audience: Audience

    def explain(self, answer: ArchivedMessage) -> Explanation:
        own = sources.of_answer(self.tx, answer)
        in_view = next((source for source in own if source.kind == "session"), None)
        if in_view is None:
            raise Refusal(
                tr("That answer is from before I kept a record of what my answers were based on.")
            )
        before = sources.before_answer(self.tx, answer, after=int(in_view.version))
        earlier = [
            source
            for source in dict.fromkeys(before)
            if source not in own and source.kind != "notes"
        ]

        explanation = Explanation(self._cite([answer])[0])
        explanation.messages = self._messages_among(own, explanation)
        explanation.earlier_messages = self._messages_among(earlier, explanation)
        for source in own + earlier:
            if self._is_about_another(source):
                explanation.about_others += 1
            elif not self._add(source, explanation):
                explanation.unavailable += 1
        return explanation

    def _messages_among(self, given: list[Source], explanation: Explanation) -> list[Citation]:
        wanted = {source for source in given if source.kind == "message"}
        found = messages.by_ids(self.tx, self.audience, sorted(int(one.item) for one in wanted))
        unchanged = [message for message in found if Source.of_message(message) in wanted]
        explanation.unavailable += len(wanted) - len(unchanged)
        return self._cite(unchanged)

    def _cite(self, found: list[ArchivedMessage]) -> list[Citation]:
        return cite(self.tx, self.audience, found, self.service.directory.link_to)

    def _is_about_another(self, source: Source) -> bool:
        if source.kind == "representation":
            found = representations.by_id(self.tx, self.audience, int(source.item))
            subjects = (representations.AI, *self.audience.accounts)
            return found is not None and found.account not in subjects
        is_personal = source.kind in ("profile", "community_representation", "honcho")
        return is_personal and source.item not in self.audience.accounts

    def _add(self, source: Source, explanation: Explanation) -> bool:
        """Add a source's words to the explanation. Return False if they are not to be had."""
        match source.kind:
            case "passage":
                references = self._passages(source)
                explanation.knowledge += references
                return bool(references)
            case "summary":
                found = self._summaries(source)
                explanation.summaries += found
                return bool(found)
            case "representation" | "community_representation":
                texts = self._representations(source)
                explanation.representations += texts
                return bool(texts)
            case "notes":
                explanation.notes = self._notes(source)
                return len(explanation.notes) == len(source.version.split())
            case "profile":
                text = profiles.of_account(self.tx, self.audience.account)
                is_unchanged = fingerprint(text) == source.version
                explanation.profile = text if is_unchanged else ""
                return is_unchanged
            case "honcho":
                explanation.used_honcho = True
        return True

    def _passages(self, source: Source) -> list[Reference]:
        return [
            reference_to(document, passage)
            for document in provenance.current_passages(self.tx, self.audience, [source]).values()
            for passage in passages.by_ids(self.tx, [int(source.item)])
        ]

    def _summaries(self, source: Source) -> list[tuple[str, str]]:
        found = sessions.recallable_among(self.tx, self.audience, [SessionId(source.item)])
        titles = chats.titles(self.tx, [Place(source.place)])
        return [
            (titles.get(session.place, ""), session.summary or "")
            for session in found
            if Source.of_summary(session) == source
        ]

    def _representations(self, source: Source) -> list[str]:
        if source.kind == "representation":
            version = representations.by_id(self.tx, self.audience, int(source.item))
            return [version.text] if version else []
        return [
            text
            for found in community_representations.readable(self.tx, self.audience)
            if Source.of_community_representation(found) == source
            for text in found.texts
        ]

    def _notes(self, source: Source) -> list[str]:
        by_file = Notes(self.service.home).read(self.audience)
        entries = [*by_file["memory"], *by_file["user"]]
        return [entry for entry in entries if fingerprint(entry) in source.version.split()]
