"""What is known of a file, and the smaller forms in which it can be given to the model."""

from dataclasses import dataclass
from typing import Literal

from agent_core import tokens
from agent_core.model.blocks import ContentBlock, base64_length, text_block
from agent_core.tags import escape_tags, tag
from common.i18n import tr
from common.names import quote_name

# A PDF's text, or that text's start and end; a note that the file has gone, or was rejected.
Form = Literal["text", "excerpt", "gone", "rejected"]

_ONLY_TEXT = "only its text: you cannot see its pictures or its layout"
_NOTES: dict[Form, str] = {
    "gone": "(There is no room for it now, so you cannot see it. Its sender is told so.)",
    "rejected": "(It could not be read. Its sender is told so.)",
}


@dataclass(frozen=True, slots=True)
class FileInfo:
    """All that is known of a file, but for a picture's or a PDF's bytes.

    Attributes:
        block: What the model is given. A picture's or a PDF's has no data yet.
        tokens: About how many it takes in a prompt.
        size: Of the bytes that are kept apart from the block, if any are.
        complaint: What of it could not be read and why, for its sender.
        caption: What the model is told of a picture, if it is not given all of it.
        text: A PDF's text, for when the PDF itself cannot be given.
        is_text_cut: That text lacks its middle.
        is_note: The block only says that there was a file.
    """

    block: ContentBlock
    tokens: int
    size: int = 0
    complaint: str = ""
    name: str = ""
    caption: str = ""
    text: str = ""
    is_text_cut: bool = False
    is_note: bool = False

    @classmethod
    def of_text(cls, name: str, text: str, *, note: str = "", complaint: str = "") -> "FileInfo":
        """Return a file that the model is given as text. `note` says what that text lacks."""
        framed = tag("file", escape_tags(text), name=name, note=note)
        return cls(text_block(framed), tokens.estimate(framed), complaint=complaint, name=name)

    @classmethod
    def of_note(cls, name: str, note: str, *, complaint: str = "") -> "FileInfo":
        """Return what tells the model of a file that it is not given."""
        block = text_block(tag("file", escape_tags(note), name=name))
        return cls(block, tokens=0, complaint=complaint, name=name, is_note=True)

    @property
    def request_bytes(self) -> int:
        """How much of a request's room for pictures and PDFs it takes."""
        return base64_length(self.size) + len(inline_data(self.block))

    @property
    def text_form(self) -> Form | None:
        """The form in which a PDF is only text, if it has any."""
        if not self.text:
            return None
        return "excerpt" if self.is_text_cut else "text"

    def in_form(self, form: Form) -> "FileInfo":
        """Return the file in a smaller form."""
        if form in _NOTES:
            return FileInfo.of_note(self.name, _NOTES[form])
        return FileInfo.of_text(self.name, self.text, note=_ONLY_TEXT)


@dataclass(frozen=True, slots=True)
class Reduction:
    """A file has been given a smaller form."""

    name: str
    form: Form

    def describe(self) -> str:
        """Return what its sender is told."""
        name = quote_name(self.name) if self.name else tr("an earlier file")
        match self.form:
            case "text":
                return tr("I can see only the text of {name}, and not its pictures.", name=name)
            case "excerpt":
                return tr(
                    "I can see only the start and the end of the text of {name}, and not its "
                    "pictures. Send the pages that matter by themselves.",
                    name=name,
                )
            case "gone":
                return tr(
                    "I have no room for {name} now, so I can't see it. If you need it, send it "
                    "again by itself.",
                    name=name,
                )
            case "rejected":
                return tr("I couldn't read {name}: the model would not take it.", name=name)


def inline_data(block: ContentBlock) -> str:
    """Return the base64 that an earlier release kept in a picture's or a PDF's block."""
    if block["type"] == "image" or block["type"] == "document":
        return str(block["source"].get("data", ""))
    return ""
