"""All that a turn or a tool can see of memory: a view bound to one audience."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from agent_core.archive.database import Database
from agent_core.attachments.store import KeptFile, SessionFiles, find_kept
from agent_core.audience import Audience
from agent_core.memory.catch_up.gaps import ModeReader, only_mentions
from agent_core.memory.catch_up.view import ChatsView
from agent_core.memory.citations import Linker, no_links
from agent_core.memory.corrections import CorrectionsView
from agent_core.memory.history import HistoryView
from agent_core.memory.knowledge import KnowledgeView
from agent_core.memory.profile import ProfileView
from agent_core.memory.provenance import SourceLog
from agent_core.memory.questions.view import QuestionsView
from agent_core.memory.recall import RecallView
from agent_core.notes.store import Notes
from agent_core.notes.view import NotesView
from agent_core.reminders.view import RemindersView
from agent_core.search.search import Search
from agent_core.skills.library import Skills
from agent_core.skills.view import SkillsView
from common.ids import MessageKey, SessionId

if TYPE_CHECKING:
    from agent_core.honcho.memory import HonchoMemory


@dataclass(frozen=True, slots=True)
class MemoryView:
    """Memory as one audience may read and change it.

    No method of a view or its parts takes an audience, a place or an account. So the code that
    holds one has no way to ask for anybody else's.
    """

    audience: Audience
    history: HistoryView
    recall: RecallView
    knowledge: KnowledgeView
    chats: ChatsView
    notes: NotesView
    skills: SkillsView
    reminders: RemindersView
    profile: ProfileView
    corrections: CorrectionsView
    questions: QuestionsView
    given: SourceLog  # what its parts have handed out
    _home: Path

    def files(self, session: SessionId) -> SessionFiles:
        """Return the attachments of one of this place's sessions."""
        return SessionFiles(self._home, self.audience.place, session)

    def kept_files(self, key: MessageKey) -> list[KeptFile]:
        """Return the attachments that this place keeps for a message. It blocks."""
        return find_kept(self._home, self.audience.place, key)


@dataclass(frozen=True, slots=True)
class Memory:
    """The whole bot's memory. The gateway holds it, and hands each turn a view."""

    home: Path
    archive: Database
    search: Search
    honcho: "HonchoMemory | None" = None
    linker: Linker = no_links
    mode_of: ModeReader = only_mentions

    def view(self, audience: Audience) -> MemoryView:
        """Return memory as this audience may see it."""
        given = SourceLog()
        return MemoryView(
            audience=audience,
            history=HistoryView(self.archive, audience),
            recall=RecallView(self.archive, self.search, self.honcho, self.linker, audience, given),
            knowledge=KnowledgeView(self.archive, self.search.embedder, audience, given),
            chats=ChatsView(self.archive, self.linker, self.mode_of, audience, given),
            notes=NotesView(self.archive, Notes(self.home), audience),
            skills=SkillsView(self.archive, Skills(self.home), audience),
            reminders=RemindersView(self.archive, audience),
            profile=ProfileView(self.archive, audience),
            corrections=CorrectionsView(self.archive, self.honcho, audience),
            questions=QuestionsView(self.archive, audience),
            given=given,
            _home=self.home,
        )
