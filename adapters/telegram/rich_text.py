"""Reads a rich message, which has blocks in place of a text. The library leaves it as JSON."""

from typing import Any

from telegram import User

from adapters import visible
from adapters.messages import Attachment
from adapters.telegram import parts
from adapters.telegram.api import RawObject
from adapters.visible import joined, lines

# The styles that change what words mean, with what is written around them.
_MARKS = {
    "strikethrough": ("~~", "~~"),
    "code": ("`", "`"),
    "subscript": ("_{", "}"),
    "superscript": ("^{", "}"),
}
# The field that has a link's address, by the link's type.
_ADDRESSES = {"url": "url", "email_address": "email_address", "phone_number": "phone_number"}
_MAX_COLUMNS = 100  # that one cell may span
_MEDIA_BLOCKS = ("animation", "audio", "document", "map", "photo", "video", "voice_note")


class RichMessage:
    """One rich message, read.

    Attributes:
        text: Its words, without the bot's name.
        attachments: Its files, and the blocks that could not be read.
        mentions_bot: Whether the bot's name was among the words.
    """

    def __init__(self, raw: RawObject, bot: User) -> None:
        self._bot = bot
        self.attachments: list[Attachment] = []
        self.mentions_bot = False
        self.text = self._blocks(raw)

    def _blocks(self, holder: RawObject) -> str:
        return lines(*map(self._block, holder.get("blocks", ())))

    def _block(self, block: RawObject) -> str:
        body = self._body(block)
        caption = block.get("caption")
        # A table's caption is a text, and the others hold a text and a credit.
        credit = block.get("credit") or (isinstance(caption, dict) and caption.get("credit"))
        return lines(body, self._words(caption), f"— {self._words(credit)}" if credit else "")

    def _body(self, block: RawObject) -> str:
        words = self._words(block.get("text"))
        match kind := block.get("type", ""):
            case "paragraph" | "footer" | "thinking" | "anchor":
                return words
            case "heading":
                return f"# {words}"
            case "pre":
                return f"```{block.get('language', '')}\n{words}\n```"
            case "divider":
                return "---"
            case "mathematical_expression":
                return f"$${block['expression']}$$"
            case "list":
                return lines(*map(self._list_item, block["items"]))
            case "blockquote" | "expandable_blockquote" | "pullquote":
                return visible.quotation(lines(words, self._blocks(block)))
            case "collage" | "slideshow" | "details":
                return lines(self._words(block.get("summary")), self._blocks(block))
            case "table":
                return visible.table(self._grid(block["cells"]))
            case "buttons":
                return " ".join(map(self._button, block["buttons"]))
            case _ if kind in _MEDIA_BLOCKS:
                media = parts.read(block)
                self.attachments += media.attachments
                return media.text
        self.attachments.append(visible.unknown(kind))
        return lines(words, self._blocks(block))

    def _list_item(self, item: RawObject) -> str:
        is_checked = bool(item.get("is_checked"))
        box = visible.checkbox(is_checked=is_checked) if item.get("has_checkbox") else ""
        return visible.list_item(joined(" ", (item.get("label") or "-", box)), self._blocks(item))

    def _grid(self, rows: list[list[RawObject]]) -> list[list[str]]:
        """Put empty cells beside a wide one and below a tall one, so the columns stay in line."""
        covered_until: dict[int, int] = {}  # by column, the first row that is free again
        grid = []
        for number, cells in enumerate(rows):
            row: list[str] = []
            for cell in cells:
                while covered_until.get(len(row), 0) > number:
                    row.append("")
                width = min(cell.get("colspan", 1), _MAX_COLUMNS)
                for column in range(len(row), len(row) + width):
                    covered_until[column] = number + cell.get("rowspan", 1)
                row += [self._words(cell.get("text")), *[""] * (width - 1)]
            grid.append(row)
        return grid

    def _button(self, button: RawObject) -> str:
        return visible.label("Button", visible.link(self._words(button["text"]), button.get("url")))

    def _words(self, text: Any) -> str:
        """Read what the Bot API calls RichText: a string, a list of them, or one with a style."""
        if not text or isinstance(text, str):
            return text or ""
        if isinstance(text, list):
            return "".join(map(self._words, text))
        kind = text.get("type")
        words = self._words(text.get("text"))
        if self._names_bot(text):
            self.mentions_bot = True
            return ""
        if kind == "mathematical_expression":
            return f"${text['expression']}$"
        if kind == "date_time":
            return f"{words} ({visible.moment(text['unix_time'])})"
        if kind == "button":
            return self._button(text["button"])
        if kind == "custom_emoji":
            return str(text["alternative_text"])
        if "text" not in text and kind != "anchor":
            self.attachments.append(visible.unknown(kind or ""))
        if kind in _ADDRESSES:
            return visible.link(words, text.get(_ADDRESSES[kind]))
        before, after = _MARKS.get(kind, ("", ""))
        return before + words + after

    def _names_bot(self, text: RawObject) -> bool:
        if text.get("type") == "text_mention":
            return bool(text["user"]["id"] == self._bot.id)
        username = text["username"] if text.get("type") == "mention" else ""
        return bool(username) and username.lstrip("@").lower() == str(self._bot.username).lower()
