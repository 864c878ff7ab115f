"""All the services of a running bot, as one thing to hand around."""

from dataclasses import dataclass

from gateway.services.activity import ActivityService
from gateway.services.admissions import AdmissionService
from gateway.services.answers import AnswerService
from gateway.services.backfill import BackfillService
from gateway.services.blocks import BlockService
from gateway.services.catching_up import CatchUpService
from gateway.services.chats import ChatService
from gateway.services.communities import CommunityService
from gateway.services.corrections import CorrectionService
from gateway.services.documents import DocumentService
from gateway.services.grants import GrantService
from gateway.services.groups import GroupService
from gateway.services.languages import LanguageService
from gateway.services.linking import LinkService
from gateway.services.members import MemberService
from gateway.services.models import ModelService
from gateway.services.personalities import PersonalityService
from gateway.services.portraits import PortraitService
from gateway.services.privacy import PrivacyService
from gateway.services.profiles import ProfileService
from gateway.services.questions import QuestionService
from gateway.services.reminders import ReminderService
from gateway.services.retractions import RetractionService
from gateway.services.roster import RosterService
from gateway.services.sessions import SessionService
from gateway.services.sign_in import SignInService
from gateway.services.skills import SkillService
from gateway.services.sources import SourceService
from gateway.services.status import StatusService
from gateway.services.tasks import TaskService
from gateway.services.uploads import UploadService
from gateway.services.usage import UsageService
from gateway.services.voices import VoiceService


@dataclass(frozen=True)
class Services:
    """One of each service. `gateway.bot` builds them."""

    activity: ActivityService
    answers: AnswerService
    admissions: AdmissionService
    backfill: BackfillService
    blocks: BlockService
    catching_up: CatchUpService
    chats: ChatService
    communities: CommunityService
    corrections: CorrectionService
    documents: DocumentService
    grants: GrantService
    groups: GroupService
    languages: LanguageService
    links: LinkService
    members: MemberService
    models: ModelService
    personalities: PersonalityService
    portraits: PortraitService
    privacy: PrivacyService
    profiles: ProfileService
    questions: QuestionService
    reminders: ReminderService
    retractions: RetractionService
    roster: RosterService
    sessions: SessionService
    sign_in: SignInService
    skills: SkillService
    sources: SourceService
    status: StatusService
    tasks: TaskService
    uploads: UploadService
    usage: UsageService
    voices: VoiceService
