"""The parts of one running bot, wired together."""

import asyncio
import logging
import time
from collections.abc import Mapping

from adapters.base import Adapter
from adapters.messages import Sender
from agent_core.archive.database import Database
from agent_core.archive.sessions import Session
from agent_core.audience import owner
from agent_core.mcp.servers import McpServers
from agent_core.memory.notes import Notes
from agent_core.memory.recall import Recall
from agent_core.model.client import Model
from agent_core.model.meter import Meter
from agent_core.search.search import Search
from agent_core.skills.library import Skills
from agent_core.tools.ask_memory import AskMemory
from agent_core.tools.base import Tool
from agent_core.tools.memory import MemoryTool
from agent_core.tools.remind import Remind
from agent_core.tools.session_search import SessionSearch
from agent_core.tools.skills import skill_tools
from agent_core.turn.agent import Agent
from agent_core.turn.attachments import Attachments
from agent_core.voice.transcriber import Transcriber
from gateway.access import roles
from gateway.config.live import LiveConfig
from gateway.config.reading import model_url
from gateway.config.schema import Config
from gateway.config.secrets import Secrets
from gateway.health.metrics import Metrics
from gateway.platforms.turnstile import Turnstile
from gateway.queues.shared import SCRUB_SOON, Shared
from gateway.stores import honcho_of

log = logging.getLogger(__name__)

INCOGNITO_OVER = "Your incognito session has ended, and nothing of it is kept. I remember again."


class Bot:
    def __init__(
        self,
        live: LiveConfig,
        secrets: Secrets,
        archive: Database,
        shared: Shared,
        adapters: Mapping[str, Adapter],
        metrics: Metrics,
    ) -> None:
        self.live, self.secrets, self.archive, self.shared = live, secrets, archive, shared
        self.adapters, self.metrics, self.home = adapters, metrics, live.home
        self.draining = False
        self.turnstile = Turnstile()
        home, config = self.home.path, self.config

        model = Model(secrets.anthropic_api_key, model_url(config, secrets))
        self.meter = Meter(model, archive, lambda: self.config.model, metrics.spent)
        self.honcho = honcho_of(self.home, lambda: self.config, secrets, archive, metrics.read)
        self.search = Search(archive, home, lambda: self.config.memory)
        self.mcp = McpServers(config.mcp)
        self._mcp_started = asyncio.Event()
        self.transcriber = Transcriber(lambda: self.config.voice, home)
        self.notes, self.skills = Notes(home), Skills(home)
        self.agent = Agent(
            home,
            archive,
            self.meter,
            Recall(archive, self.search, self.honcho),
            lambda: self.config,
            lambda: self.config.display.personality,
            self._tools,
            self.closed,
        )

    @property
    def config(self) -> Config:
        return self.live.current

    @property
    def problems(self) -> list[str]:
        honcho = self.honcho.problem if self.honcho else ""
        servers = [f"MCP server {name}: {cause}" for name, cause in self.mcp.problems().items()]
        return list(filter(None, [self.live.problem, self.meter.problem, honcho, *servers]))

    async def start(self) -> None:
        self.search.start()
        await self.mcp.start()
        self._mcp_started.set()

    async def close(self) -> None:
        parts = [self.search, self.mcp, self.meter.model, self.honcho, *self.adapters.values()]
        await asyncio.gather(*(part.close() for part in parts if part))

    async def refresh_config(self) -> None:
        if self.live.refresh() and (problem := self.live.problem):
            log.error("%s The last good config stays in use.", problem)
            news = f"config.yaml has a fault, so the last good one stays in use. {problem}"
            await self.alert(f"config:{problem}", news, 600)

    async def alert(self, topic: str, text: str, quiet_for: float) -> None:
        """Tell the admins, unless they have heard of this topic lately."""
        if await self.shared.first(f"alert:{topic}", quiet_for):
            for admin in await self.archive.read(roles.admins, self.config):
                if f"{admin.platform.upper()}_BOT_TOKEN" in self.secrets.named():
                    await self.shared.mail.tell(admin, f"alert:{time.time_ns()}", text)

    async def closed(self, session: Session, *, went_idle: bool = False) -> None:
        """Clear up after a session that the archive has closed."""
        await asyncio.to_thread(Attachments(self.home.path, session.place, session.id).drop_all)
        await self.shared.reflections.poke(session.place)
        if session.incognito:
            await self.shared.chores.poke("scrub", SCRUB_SOON)
            if went_idle:
                person = Sender.from_account(owner(session.place))
                await self.shared.mail.tell(person, f"over:{session.id}", INCOGNITO_OVER)
        await self.shared.windows.close(session.id)

    async def _tools(self) -> list[Tool]:
        await self._mcp_started.wait()
        archive, honcho = self.archive, self.honcho
        tools: list[Tool] = [
            MemoryTool(archive, self.notes),
            SessionSearch(archive, self.search, honcho.search if honcho else None),
            *skill_tools(archive, self.skills),
        ]
        if honcho:
            tools.append(AskMemory(honcho))
        if self.config.tools.reminders:
            tools.append(Remind(archive, lambda: self.config.limits.reminders_per_person))
        return tools + self.mcp.tools()
