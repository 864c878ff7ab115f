"""The parts of the bot that conversations use. The composition root fills them in."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple, Protocol

from adapters.base import Adapter
from adapters.messages import Command
from agent_core.archive.catch_up_marks import Mark
from agent_core.archive.database import Database
from agent_core.attachments.converter import Converter
from agent_core.memory.history import UserInput
from agent_core.memory.view import Memory
from agent_core.turn.agent import Agent
from agent_core.voice.transcriber import Transcriber
from common.byte_budget import ByteBudget
from common.ids import TurnId
from gateway.access.actor import Actor
from gateway.access.alerts import Alerts
from gateway.access.budgets import Budgets
from gateway.cleanup import Cleanup
from gateway.communities.directory import Directory
from gateway.config.live import LiveConfig
from gateway.config.schema import Config
from gateway.health.metrics import Metrics
from gateway.platforms.delivery import Delivery
from gateway.platforms.numbering import Numbering
from gateway.queues.buttons import ButtonSet
from gateway.queues.items import File
from gateway.queues.leases import Lease
from gateway.queues.mailboxes import OutboxEntry
from gateway.queues.state import RedisState

if TYPE_CHECKING:
    from gateway.conversation.batch.context import Request

DOWNLOAD_BYTES = 50_000_000  # in memory at once: three of the largest PDFs, and some small files


class CommandReply(NamedTuple):
    """What a command answers."""

    text: str
    private: bool = False  # for the eyes of whoever gave the command, and nobody else's
    files: tuple[File, ...] = ()
    marks: tuple[Mark, ...] = ()  # of a catch-up
    buttons: ButtonSet | None = None


class Defer(NamedTuple):
    """A slow command's first reply. It is then run again, where it holds up no conversation."""

    text: str


class RetryTurn(NamedTuple):
    """A turn that a command asks for, in place of a reply of its own."""

    turn: TurnId
    inputs: list[UserInput]


CommandOutcome = CommandReply | Defer | RetryTurn


class CommandRunner(Protocol):
    """The chat commands. They lie above this package, so they are handed in and not imported."""

    def is_open_to_outsider(self, actor: Actor, command: Command) -> bool:
        """Say whether somebody who is blocked, or not let in, may give this command."""

    async def run(self, request: "Request", command: Command) -> CommandOutcome: ...


@dataclass(frozen=True)
class Dependencies:
    """Everything that handling an inbox entry may need."""

    live: LiveConfig
    archive: Database
    state: RedisState
    metrics: Metrics
    alerts: Alerts
    budgets: Budgets
    cleanup: Cleanup
    directory: Directory
    memory: Memory
    agent: Agent
    transcriber: Transcriber
    commands: CommandRunner
    numbering: Numbering
    # Voice notes may wait long for the transcriber, and must not hold up other files meanwhile.
    file_memory: ByteBudget = field(default_factory=lambda: ByteBudget(DOWNLOAD_BYTES))
    voice_memory: ByteBudget = field(default_factory=lambda: ByteBudget(DOWNLOAD_BYTES))
    converter: Converter = field(default_factory=Converter)

    @property
    def config(self) -> Config:
        return self.live.current

    def delivery(self, adapter: Adapter, lease: Lease, entry: OutboxEntry) -> Delivery:
        """Return one try at sending an outbox entry."""
        return Delivery(
            adapter=adapter,
            archive=self.archive,
            mailboxes=self.state.mailboxes,
            cache=self.state.cache,
            metrics=self.metrics,
            numbering=self.numbering,
            lease=lease,
            entry=entry,
        )
