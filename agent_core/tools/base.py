"""What a tool is, and what it is told about the turn that calls it."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar

from pydantic import BaseModel, ValidationError

from agent_core.archive import guards, sessions
from agent_core.archive.database import Tx
from agent_core.archive.guards import Fence
from agent_core.audience import Audience

Json = dict[str, Any]
Arguments = TypeVar("Arguments", bound=BaseModel)


class ToolError(Exception):
    """Goes back to the model as the tool's result, so it says what to do instead."""


@dataclass(frozen=True, slots=True)
class Rights:
    admin: bool = False
    may_write: bool = True  # may change this place's notes and skills


@dataclass(frozen=True, slots=True)
class Call:
    """One use of a tool. Nothing but `arguments` comes from the model."""

    id: str  # the same when a turn resumes: key every effect by it
    arguments: Json
    audience: Audience
    rights: Rights
    session: str
    turn: str
    incognito: bool  # nothing lasting may be written
    resumed: bool  # a crash interrupted this step, so the call may have run already
    origin: str  # the gateway's own note of the chat and the speaker, for sending there later
    approve: Callable[[str], Awaitable[bool]]  # asks the speaker a yes-or-no question
    scheduled: bool = False  # the turn is a task that was set earlier
    epoch: int | None = None  # the place's, when the turn began
    fence: Fence | None = None

    def require_lasting(self, tx: Tx) -> None:
        """For any write: something may have been erased, or the lease lost, during the turn."""
        if self.fence:
            guards.hold(tx, self.fence)
        if self.incognito:
            raise ToolError("This session is incognito, so nothing can be saved.")
        session = sessions.get(tx, self.session)
        if session is None or session.closed_at is not None:
            raise ToolError("This session has ended, so nothing was saved.")
        if self.epoch not in (None, guards.epoch(tx, session.place)):
            raise ToolError("Something was forgotten meanwhile, so nothing was saved.")

    def require_writing(self, tx: Tx) -> None:
        """For the place's notes and skills. A reminder is the speaker's own, and never locked."""
        self.require_lasting(tx)
        if not self.rights.may_write:
            raise ToolError("Only admins and moderators may change this group's notes and skills.")


class Tool(ABC):
    name: str
    description: str
    activity: str  # shown to the person while it runs: "Searching memory"
    input_schema: Json

    @abstractmethod
    async def run(self, call: Call) -> str: ...

    def definition(self) -> Json:
        return {
            "name": self.name,
            "description": self.description,
            "input_schema": self.input_schema,
        }


class TypedTool(Tool, Generic[Arguments]):
    """A tool whose arguments are a flat pydantic model."""

    takes: ClassVar[type[BaseModel]]

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        schema = cls.takes.model_json_schema()
        # Titles and defaults would be paid for in every prompt.
        fields = {
            name: {key: value for key, value in field.items() if key not in ("title", "default")}
            for name, field in schema["properties"].items()
        }
        cls.input_schema = {"type": "object", "properties": fields}
        if "required" in schema:
            cls.input_schema["required"] = schema["required"]

    async def run(self, call: Call) -> str:
        given = {name: value for name, value in call.arguments.items() if value is not None}
        try:
            arguments: Any = self.takes.model_validate(given)
        except ValidationError as error:
            faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
            raise ToolError("Bad arguments. " + "; ".join(faults)) from None
        return await self.use(arguments, call)

    @abstractmethod
    async def use(self, arguments: Arguments, call: Call) -> str: ...
