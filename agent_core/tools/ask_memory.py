"""`ask_memory`: a question to Honcho's dialectic, about the person speaking."""

from typing import TYPE_CHECKING

from pydantic import BaseModel

from agent_core import tokens
from agent_core.honcho import HonchoUnavailable
from agent_core.prompt import markers
from agent_core.tools.base import Call, ToolError, TypedTool

if TYPE_CHECKING:
    from agent_core.honcho.memory import HonchoMemory

_MAX_TOKENS = 1500


class Question(BaseModel):
    question: str


class AskMemory(TypedTool[Question]):
    name = "ask_memory"
    description = (
        "Ask long-term memory to reason about the speaker: habits, goals, preferences."
        " Slow; for exact words, search."
    )
    activity = "Thinking back"
    takes = Question

    def __init__(self, honcho: "HonchoMemory") -> None:
        self._honcho = honcho

    async def use(self, arguments: Question, call: Call) -> str:
        if not arguments.question.strip():
            raise ToolError("Give a question.")
        try:
            answer = await self._honcho.ask(call.audience, arguments.question)
        except HonchoUnavailable:
            # The cause is the operator's business: it names the server.
            raise ToolError("That memory cannot be asked now. Use session_search.") from None
        if not answer:
            return "That memory has nothing on this yet. Use session_search."
        return markers.inert(tokens.clip(answer, _MAX_TOKENS))
