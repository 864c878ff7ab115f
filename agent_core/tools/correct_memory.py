"""The `correct_memory` tool, which mends what the bot has concluded about the speaker."""

from pydantic import BaseModel, ConfigDict, Field

from agent_core.honcho import HonchoUnavailable
from agent_core.memory.corrections import MAX_CHARACTERS
from agent_core.tools.base import ToolCall, ToolError, TypedTool
from common.i18n import tr


class CorrectionArguments(BaseModel):
    model_config = ConfigDict(str_strip_whitespace=True, str_max_length=MAX_CHARACTERS)

    wrong: str = Field(min_length=1, description="The fewest exact words that are wrong.")
    right: str = Field("", description="Their replacement. Omit it to drop the sentence.")


class CorrectMemoryTool(TypedTool[CorrectionArguments]):
    """Lets the model act at once when the speaker says that it has them wrong."""

    name = "correct_memory"
    description = (
        "Correct what you recall about the speaker when they say that it is wrong. To change a"
        " note, use the memory tool."
    )
    activity = tr("Correcting memory")
    arguments_model = CorrectionArguments
    writes = True

    async def use(self, arguments: CorrectionArguments, call: ToolCall) -> str:
        corrections = call.memory.corrections
        try:
            found = await corrections.correct(arguments.wrong, arguments.right, call.permit)
        except HonchoUnavailable:  # its cause names the server, which is the operator's business
            return (
                "Corrected, but not in Honcho, which is down. Tell them to check later, with the"
                " command `me`."
            )
        if not found:
            raise ToolError("Nothing that you recall about the speaker has those exact words.")
        return "Corrected."
