"""What a command is given."""

from dataclasses import dataclass

from adapters.messages import Command, Message
from gateway.access.actor import Actor
from gateway.services.bundle import Services
from gateway.services.sessions import HeldConversation


@dataclass(frozen=True)
class CommandContext:
    """One use of a command: who gave it, where, and with which arguments.

    Attributes:
        entry_id: The command's place in the inbox.
        is_deferred: It has returned `Defer` before, and may now take its time.
        subject: If a button gave the command, names the very thing that the button offered.
    """

    services: Services
    actor: Actor
    message: Message
    command: Command
    conversation: HeldConversation
    entry_id: str
    is_deferred: bool
    subject: str = ""

    @property
    def arguments(self) -> str:
        """All that follows the command's name, with single spaces."""
        return " ".join(self.command.arguments.split())

    @property
    def subcommand(self) -> str:
        """The first word of the arguments, in lower case."""
        return self.arguments.partition(" ")[0].lower()

    @property
    def rest(self) -> str:
        """The arguments after the first word."""
        return self.arguments.partition(" ")[2]
