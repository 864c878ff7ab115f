"""Finds the command that a message names, checks the sender's role, and runs it."""

from collections.abc import Sequence
from dataclasses import dataclass

from adapters.messages import Command
from agent_core.skills.types import SkillError
from common.i18n import error_text, tr
from gateway.access.actor import Actor, Role
from gateway.access.errors import Refusal
from gateway.commands import registry
from gateway.commands.context import CommandContext
from gateway.config.errors import ConfigError
from gateway.conversation.batch.context import Request
from gateway.conversation.batch.dependencies import CommandOutcome, CommandReply
from gateway.services.bundle import Services
from gateway.services.sessions import HeldConversation


@dataclass(frozen=True)
class CommandDispatcher:
    """Runs the chat commands for the conversations. See `CommandRunner`."""

    services: Services

    async def run(self, request: Request, command: Command) -> CommandOutcome:
        """Run a command. A refusal becomes its reply."""
        spec = registry.find(command.name)
        if spec is None:
            unknown = tr(
                "I don't know that command, `{name}`. /help lists them.", name=command.name
            )
            return CommandReply(unknown)
        actor = request.actor
        try:
            actor.require(spec.role)
            outcome = await spec.run(self._context_for(request, command))
        except (Refusal, SkillError) as refusal:
            is_private = spec.private and actor.role >= spec.role
            return CommandReply(error_text(refusal), private=is_private)
        except ConfigError as error:  # it names paths on the host
            failure = tr("I couldn't change the config. {cause}", cause=error)
            return CommandReply(failure, private=True)
        return CommandReply(outcome, private=spec.private) if isinstance(outcome, str) else outcome

    def is_open_to_outsider(self, actor: Actor, command: Command) -> bool:
        """Say whether somebody who is blocked, or not let in, may give this command.

        Whoever the bot has heard owns that data, and anybody may ask not to be heard.
        """
        spec = registry.find(command.name)
        if spec is None or spec.role != Role.BLOCKED:
            return False
        return actor.record is not None or spec.name == "listen"

    def suggest(self, command: str) -> Sequence[str]:
        """Return the values that a platform may suggest for a command's argument."""
        if command == "personality":
            return ["none", *self.services.personalities.list_all()]
        return []

    def _context_for(self, request: Request, command: Command) -> CommandContext:
        batch = request.batch
        pressed = batch.main_item.pressed
        conversation = HeldConversation(
            speaker=request.speaker,
            windows=batch.windows,
            command=batch.main_item.key,
            arrived_at=batch.arrived_at,
            unanswered=batch.mailbox.message_keys,
        )
        return CommandContext(
            services=self.services,
            actor=request.actor,
            message=request.message,
            command=command,
            conversation=conversation,
            entry_id=batch.entries[0].id,
            is_deferred=batch.main_item.is_deferred,
            subject=pressed.subject if pressed else "",
        )
