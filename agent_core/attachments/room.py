"""How much of people's files one request holds, and which must shrink for the rest to fit."""

from dataclasses import dataclass
from typing import NamedTuple

from agent_core.attachments.file_info import FileInfo, Form
from agent_core.model.names import is_claude
from agent_core.settings import CoreSettings

MAX_PICTURES = 20  # in a request; past that the API takes none over 2,000 pixels a side
MAX_REQUEST_BYTES = 28_000_000  # of the 32 MB that a request may hold
MAX_TOKENS = 750_000  # of Claude's million


class Allowance(NamedTuple):
    """What a model is given of people's files. The numbers are tokens.

    Attributes:
        file_text: The most text of one file.
        turn_text: The most text of one turn's files together.
        earlier_files: The most that files take, beside the latest that were sent.
    """

    takes_pdfs: bool
    file_text: int
    turn_text: int
    earlier_files: int

    @classmethod
    def of(cls, settings: CoreSettings) -> "Allowance":
        """Return the allowance of the model that answers."""
        model = settings.model
        if model.provider != "anthropic" or is_claude(model.name):
            return cls(takes_pdfs=True, file_text=80_000, turn_text=400_000, earlier_files=200_000)
        # Ollama and llama.cpp skip a PDF in silence, and Ollama also cuts a long prompt. Only this
        # setting hints at the size of such a model's context.
        half = settings.session.compress_at_tokens // 2
        return cls(takes_pdfs=False, file_text=half, turn_text=half, earlier_files=half)

    def text_for_each(self, files: int) -> int:
        """Return the most text of each file, in a turn that has this many."""
        return min(self.file_text, self.turn_text // max(files, 1))


@dataclass
class Room:
    """The room in one request. It goes to the files that ask first."""

    allowance: Allowance
    _bytes: int = 0
    _pictures: int = 0
    _tokens: int = 0
    _most_tokens: int = MAX_TOKENS

    def take(self, info: FileInfo) -> Form | None:
        """Give a file room. Return the smaller form that it must take, if it does not fit whole."""
        if self._take_if_free(info):
            return None
        if info.text_form and self._take_if_free(info.in_form(info.text_form)):
            return info.text_form
        return "gone"

    def turn_to_earlier_files(self) -> None:
        """Leave only as much room as files get that are not the latest."""
        self._most_tokens = min(self._tokens + self.allowance.earlier_files, MAX_TOKENS)

    def _take_if_free(self, info: FileInfo) -> bool:
        is_picture = info.block["type"] == "image"
        fits = (
            (self.allowance.takes_pdfs or info.block["type"] != "document")
            and self._pictures + is_picture <= MAX_PICTURES
            and self._bytes + info.request_bytes <= MAX_REQUEST_BYTES
            and self._tokens + info.tokens <= self._most_tokens
        )
        if fits:
            self._pictures += is_picture
            self._bytes += info.request_bytes
            self._tokens += info.tokens
        return fits
