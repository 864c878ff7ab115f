"""The composition root: builds each part of a running bot, and hands it what it depends on.

Only the entry points import this module. Every other part names its own dependencies.
"""

import asyncio
from collections.abc import Mapping
from functools import partial

from adapters.base import Adapter
from adapters.messages import Chat
from agent_core.archive import documents
from agent_core.archive.database import Database
from agent_core.archive.transaction import Tx
from agent_core.audience import Audience
from agent_core.knowledge.indexing import Indexer
from agent_core.mcp.servers import McpServers
from agent_core.memory.view import Memory
from agent_core.model.errors import ModelMisconfigured
from agent_core.model.meter import Meter
from agent_core.model.pricing import describe_unknown
from agent_core.search.search import Search
from agent_core.skills.library import Skills
from agent_core.tools.ask_memory import AskMemoryTool
from agent_core.tools.ask_moderators import AskModeratorsTool, OfferToAskModeratorsTool
from agent_core.tools.base import Tool
from agent_core.tools.correct_memory import CorrectMemoryTool
from agent_core.tools.knowledge import KnowledgeReadTool, KnowledgeSearchTool
from agent_core.tools.memory import MemoryTool
from agent_core.tools.profile import OfferProfileTool
from agent_core.tools.read_chat import ReadChatTool
from agent_core.tools.remind import PostingRemindTool, RemindTool
from agent_core.tools.session_search import SessionSearchTool
from agent_core.tools.skills import skill_tools
from agent_core.turn.agent import Agent
from agent_core.voice.transcriber import Transcriber
from common.i18n import error_text, tr
from common.ids import ConversationId
from gateway import outages
from gateway.access import languages, listening
from gateway.access.alerts import Alerts
from gateway.access.budgets import Budgets
from gateway.background.backfill import Backfills
from gateway.background.chores import Chores
from gateway.background.heartbeat import Heartbeat
from gateway.background.idle import IdleSessions
from gateway.background.indexing import Indexing
from gateway.background.mirroring import Mirroring
from gateway.background.model_watch import ModelWatch
from gateway.background.relays import Relays
from gateway.background.reminders import ReminderTimer
from gateway.background.spare import SpareRoom
from gateway.background.spending import SpendWatch
from gateway.background.summaries import Summaries
from gateway.cleanup import Cleanup
from gateway.commands.dispatch import CommandDispatcher
from gateway.commands.registry import MENU, menu_in
from gateway.communities.directory import Directory
from gateway.communities.surveys import Surveys
from gateway.config.errors import ConfigError
from gateway.config.live import LiveConfig
from gateway.config.reading import warnings_of
from gateway.config.schema import Config
from gateway.config.secrets import Secrets
from gateway.conversation.batch.dependencies import Dependencies
from gateway.conversation.runner import ConversationRunner
from gateway.conversation.turn.waiting import WaitingRoom
from gateway.dashboard.backend import Backend
from gateway.health.metrics import Metrics
from gateway.model import open_model
from gateway.platforms.intake import InboxIntake
from gateway.platforms.numbering import Numbering
from gateway.queues.state import RedisState
from gateway.services.activity import ActivityService
from gateway.services.admissions import AdmissionService
from gateway.services.answers import AnswerService
from gateway.services.backfill import BackfillService
from gateway.services.blocks import BlockService
from gateway.services.bundle import Services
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
from gateway.services.question_notices import QuestionNotices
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
from gateway.stores import create_honcho


class Bot:
    """The parts of one bot, wired together. `Runtime` sets them going."""

    def __init__(
        self,
        live: LiveConfig,
        secrets: Secrets,
        archive: Database,
        state: RedisState,
        adapters: Mapping[str, Adapter],
        metrics: Metrics,
    ) -> None:
        self.live = live
        self.archive = archive
        self.state = state
        self.adapters = adapters
        self.metrics = metrics
        self._home = live.home.path

        # The core's connections to the outside.
        self.model = open_model(lambda: self.config, secrets)
        try:
            self.model.connect()
        except ModelMisconfigured as error:  # only a restart brings an extra or a variable
            raise ConfigError(error_text(error)) from None
        self.meter = Meter(self.model, archive, lambda: self.config.model, metrics.record_spend)
        self.honcho = create_honcho(
            live.home, lambda: self.config, secrets, archive, metrics.record_honcho_read
        )
        self.search = Search(archive, self._home, lambda: self.config.memory)
        self.mcp = McpServers(self.config.mcp)
        self._mcp_started = asyncio.Event()

        # What the services, the conversations and the background jobs share.
        state.mailboxes.language_of = lambda reader: languages.look_up(archive, self.config, reader)
        self.alerts = Alerts(archive, state, live, secrets)
        self.budgets = Budgets(archive, live, self.alerts)
        self.cleanup = Cleanup(self._home, archive, state)
        self.surveys = Surveys(archive, state, live, self.cleanup)
        self.directory = Directory(archive, live, self.surveys)
        self.memory = Memory(
            home=self._home,
            archive=archive,
            search=self.search,
            honcho=self.honcho,
            linker=self.directory.link_to,
            mode_of=self._mode_of,
        )

        # Background work.
        self.mirroring = Mirroring(archive, state, self.honcho) if self.honcho else None
        self.summaries = Summaries(
            archive, state, live, self.meter, self.budgets, self.mirroring, self.alerts
        )
        self.idle_sessions = IdleSessions(archive, state, live, self.cleanup)
        self.reminder_timer = ReminderTimer(archive, state, live, self.alerts, self._spare_rooms())
        self.spend_watch = SpendWatch(self.budgets, self.meter, self.alerts)
        self.relays = Relays(archive, state)
        self.question_notices = QuestionNotices(archive, state, live, self.directory)
        self.chores = Chores(state, live, self.cleanup, self.model)
        self.indexing = Indexing(state.indexing, Indexer(self._home, archive, niceness=10))
        self.backfills = Backfills(archive, state, live, self.alerts, self.surveys, MENU)
        self.heartbeat = Heartbeat(archive, state, metrics, self.alerts, self._list_problems)
        self.model_watch = ModelWatch(self.model.outages, live, self.alerts, self._wake_waiting)

        # From a message to its reply.
        self.numbering = Numbering(archive)
        self.services = self._build_services()
        self.commands = CommandDispatcher(self.services)
        self.dashboard = Backend(self.services, live, state, self.alerts)
        dependencies = self._build_conversation_dependencies()
        self.runners = {
            platform: ConversationRunner(
                dependencies, adapter, WaitingRoom(state.mailboxes.queue(platform))
            )
            for platform, adapter in adapters.items()
        }

    @property
    def config(self) -> Config:
        return self.live.current

    def new_intake(self, platform: str) -> InboxIntake:
        """Return what a platform's adapter hands its events to, for one connection."""
        return InboxIntake(
            platform=platform,
            archive=self.archive,
            state=self.state,
            live=self.live,
            metrics=self.metrics,
            menu=menu_in(languages.default(self.config)),
            suggest=self.commands.suggest,
            alerts=self.alerts,
            mark_series=partial(self.numbering.mark, self.adapters[platform]),
        )

    async def start(self) -> None:
        """Load the search model and connect to the MCP servers. Turns wait for the servers."""
        self.search.start()
        await self.mcp.start()
        self._mcp_started.set()

    async def close(self) -> None:
        """Close every connection to the outside."""
        with outages.tolerated():  # so that the next start tries them at once
            await self._wake_waiting(everybody=True)
        await self.surveys.close()
        parts = [self.search, self.mcp, self.model, self.honcho, *self.adapters.values()]
        await asyncio.gather(*(part.close() for part in parts if part))

    async def _wake_waiting(self, *, everybody: bool = False) -> None:
        for runner in self.runners.values():
            await runner.waiting.wake(everybody=everybody)

    def _spare_rooms(self) -> dict[str, SpareRoom]:
        return {
            platform: SpareRoom(
                adapter,
                self.state.mailboxes,
                self.model.outages,
                lambda: self.config.limits.concurrent_turns,
            )
            for platform, adapter in self.adapters.items()
        }

    def _build_services(self) -> Services:
        home = self._home
        archive = self.archive
        state = self.state
        live = self.live
        cleanup = self.cleanup
        directory = self.directory
        answers = AnswerService(archive, cleanup, directory)
        questions = QuestionService(archive, live, directory, answers)
        retractions = RetractionService(cleanup, directory)
        sign_in = SignInService(archive, state.passes, live, self.surveys)
        return Services(
            activity=ActivityService(archive, live, directory),
            answers=answers,
            admissions=AdmissionService(live, self.alerts),
            backfill=BackfillService(archive, state, live, directory),
            blocks=BlockService(archive, live, cleanup, self.surveys),
            catching_up=CatchUpService(
                archive, live, directory, self.memory, self.meter, self.budgets
            ),
            chats=ChatService(archive, live, directory),
            communities=CommunityService(archive, state, live, self.alerts, cleanup, directory),
            corrections=CorrectionService(questions, retractions, sign_in),
            documents=DocumentService(archive, live, directory, self.memory),
            grants=GrantService(archive, state, live, self.alerts, cleanup),
            groups=GroupService(home, archive, live, cleanup, self.surveys),
            languages=LanguageService(archive, live),
            links=LinkService(state, cleanup),
            members=MemberService(archive, state, live, cleanup, self.surveys.adapters),
            models=ModelService(self.model, live, self.alerts),
            personalities=PersonalityService(archive, live, self.alerts),
            portraits=PortraitService(home, archive, cleanup, directory, self.honcho),
            privacy=PrivacyService(home, archive, state, cleanup, self.honcho, directory),
            profiles=ProfileService(archive, cleanup),
            questions=questions,
            reminders=ReminderService(archive),
            retractions=retractions,
            roster=RosterService(archive, live, directory),
            sessions=SessionService(home, archive, state, cleanup, self.budgets, self.summaries),
            sign_in=sign_in,
            skills=SkillService(archive, Skills(home), self.alerts, cleanup),
            sources=SourceService(home, archive, directory),
            status=StatusService(archive, state, live, self.meter, self.honcho),
            tasks=TaskService(archive, state, live, directory),
            uploads=UploadService(archive, live, directory, self.indexing),
            usage=UsageService(archive, live, self.alerts, self.meter, self.budgets),
            voices=VoiceService(archive, live, self.alerts, directory),
        )

    def _build_conversation_dependencies(self) -> Dependencies:
        agent = Agent(
            home=self._home,
            meter=self.meter,
            settings=lambda: self.config,
            bot_personality=lambda: self.config.display.personality,
            tools=self._list_tools,
            on_session_closed=self.cleanup.after_close,
        )
        return Dependencies(
            live=self.live,
            archive=self.archive,
            state=self.state,
            metrics=self.metrics,
            alerts=self.alerts,
            budgets=self.budgets,
            cleanup=self.cleanup,
            directory=self.directory,
            memory=self.memory,
            agent=agent,
            transcriber=Transcriber(lambda: self.config.voice, self._home),
            commands=self.commands,
            numbering=self.numbering,
        )

    def _mode_of(self, tx: Tx, channel: ConversationId) -> str:
        return listening.mode_of(tx, Chat.from_conversation(channel), self.config)

    async def _list_tools(self, audience: Audience) -> list[Tool]:
        """Return an audience's tools in a fixed order, since they start the cached prompt."""
        await self._mcp_started.wait()
        tools: list[Tool] = [
            MemoryTool(),
            SessionSearchTool(),
            OfferProfileTool(),
            CorrectMemoryTool(),
            *skill_tools(),
        ]
        if self.honcho:
            tools.append(AskMemoryTool())
        if audience.shared or not audience.is_direct:
            tools.append(ReadChatTool(self.meter, lambda: self.config.memory.retention))
        if await self.archive.read(documents.any_readable, audience.knowledge_places):
            tools += [KnowledgeSearchTool(), KnowledgeReadTool()]
        if not audience.is_direct:
            tools.append(AskModeratorsTool())
        elif audience.communities:
            tools.append(OfferToAskModeratorsTool())
        if self.config.tools.reminders:
            remind = PostingRemindTool if audience.shared else RemindTool
            tools.append(remind(lambda: self.config.limits.reminders_per_person))
        return tools + self.mcp.tools()

    def _list_problems(self) -> list[str]:
        problems = [self.live.problem, *warnings_of(self.config), self.meter.problem]
        problems += [error_text(outage.error) for outage in self.model.outages.current]
        problems += map(describe_unknown, self.meter.unpriced_models())
        if self.honcho:
            problems.append(self.honcho.problem)
        for name, cause in self.mcp.problems().items():
            problems.append(tr("MCP server {name}: {cause}", name=name, cause=cause))
        return [problem for problem in dict.fromkeys(problems) if problem]
