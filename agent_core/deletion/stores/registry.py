"""The one list of the stores that hold personal data."""

from pathlib import Path

from agent_core.deletion.stores.accounts import AccountStore, UsageStore
from agent_core.deletion.stores.attachments import AttachmentStore
from agent_core.deletion.stores.base import PersonalStore
from agent_core.deletion.stores.catch_up_marks import CatchUpMarkStore
from agent_core.deletion.stores.community_representations import CommunityRepresentationStore
from agent_core.deletion.stores.honcho import HonchoStore
from agent_core.deletion.stores.messages import MessageStore
from agent_core.deletion.stores.moderation import ModerationStore
from agent_core.deletion.stores.notes import NoteStore
from agent_core.deletion.stores.profiles import ProfileStore
from agent_core.deletion.stores.questions import QuestionStore, VoteStore
from agent_core.deletion.stores.reminders import ReminderStore
from agent_core.deletion.stores.representations import RepresentationStore
from agent_core.deletion.stores.skills import SkillStore
from agent_core.deletion.stores.summaries import SummaryStore
from agent_core.deletion.stores.vetted_answers import VettedAnswerStore

# In the order of removal.
STORES: tuple[type[PersonalStore], ...] = (
    SummaryStore,
    MessageStore,
    RepresentationStore,
    CommunityRepresentationStore,
    ProfileStore,
    AttachmentStore,
    NoteStore,
    SkillStore,
    ReminderStore,
    VettedAnswerStore,
    QuestionStore,
    VoteStore,
    CatchUpMarkStore,
    HonchoStore,
    UsageStore,
    ModerationStore,
    AccountStore,
)


def all_stores(home: Path) -> list[PersonalStore]:
    return [store(home) for store in STORES]
