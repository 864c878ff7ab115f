"""What the gateway gives a turn, and what it gets back."""

from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass, field
from typing import NamedTuple

from agent_core.attachments.written import WrittenFile
from agent_core.memory.history import Speaker, UserInput
from agent_core.memory.screening import SpendCheck
from agent_core.model.blocks import ToolUseBlock
from agent_core.model.stream import Reply
from agent_core.prompt import silence
from agent_core.prompt.echo import provisional
from agent_core.prompt.situation import Situation
from agent_core.tools.base import Rights, Router
from agent_core.turn.journal import ToolJournal
from agent_core.turn.sharing import WindowStore
from common.i18n import tr
from common.ids import AccountId, MessageKey, SessionId, TurnId

_HOSTED_ACTIVITIES = {"web_search": tr("Searching the web"), "web_fetch": tr("Reading a page")}


class QuotedMessage(NamedTuple):
    """Another message that the speaker can see, such as the one they reply to. It is not stored."""

    key: MessageKey
    author: AccountId | None  # None for the assistant
    name: str
    text: str
    replied_to: bool
    at: float | None = None
    starts_thread: bool = False
    has_files: bool = False  # which its text names, unlike the copy that was only overheard


@dataclass
class ReplyProgress:
    """A reply in the making. The turn updates it, and the gateway reads it for previews."""

    earlier_text: str = ""  # of the steps that are finished
    step: Reply = field(default_factory=Reply)
    local_activity: str = ""  # what Rapport itself is doing, such as running a tool
    has_step: bool = False  # the model has finished one, so a tool may have run
    tidy: Callable[[str], str] = str  # takes out what the finished reply will not show

    @property
    def text(self) -> str:
        """The words so far."""
        newest = self.step.text
        if silence.may_be_coming(newest):
            newest = ""
        return self.tidy(provisional(f"{self.earlier_text}\n\n{newest}")).strip()

    @property
    def activity(self) -> str:
        """What is being done now, or nothing while the model writes."""
        last = self.step.content[-1] if self.step.content else None
        if last and last["type"] == "server_tool_use":
            return _HOSTED_ACTIVITIES.get(last["name"], tr("Running code"))
        return self.local_activity


@dataclass(frozen=True)
class TurnRequest:
    """Everything that one turn needs, apart from its view of memory.

    Attributes:
        turn: The same when the request is made again, such as after a crash.
        origin: The gateway's own note of the chat and the speaker, kept with any reminder.
        approve: Asks the speaker a yes-or-no question about a tool call.
        unanswered: Gives the keys of the conversation's messages that are still being handled.
        scheduled: The input is a task that was set earlier, so it is not stored again.
        last_run: If it is a recurring task, when it was last carried out, or else 0.
        is_post: It is a task that was set in another chat.
        is_retry: The input was asked before, and its files are kept from then.
        ended_session: The session that the input belongs in, if that has ended.
    """

    turn: TurnId
    speaker: Speaker
    inputs: list[UserInput]
    rights: Rights
    situation: Situation
    origin: str
    approve: Callable[[ToolUseBlock, str], Awaitable[bool]]
    route: Router
    may_spend: SpendCheck
    progress: ReplyProgress
    windows: WindowStore
    journal: ToolJournal
    unanswered: Callable[[], Collection[MessageKey]]
    quoted: list[QuotedMessage] = field(default_factory=list)
    scheduled: bool = False
    last_run: float = 0
    is_post: bool = False
    is_retry: bool = False
    ended_session: SessionId | None = None


class TurnResult(NamedTuple):
    """A finished turn. With no text and no files, the model has chosen to stay silent."""

    session: SessionId
    text: str
    file_ids: tuple[str, ...] = ()  # of the files that the model's code made
    needs_compression: bool = False
    written_files: tuple[WrittenFile, ...] = ()  # those that it wrote out in its answer
    offers_profile: bool = False  # the text ends with that offer

    @property
    def is_silent(self) -> bool:
        return not (self.text or self.file_ids or self.written_files)
