"""Gathers all that a Slack message shows: its text or blocks, its cards, and what it shares."""

import re

from adapters import visible
from adapters.messages import Attachment
from adapters.slack import blocks
from adapters.slack.blocks import BlockReader, escape, link
from adapters.slack.payloads import Json, RawCard, RawFile, RawMessage
from adapters.visible import joined, label, lines

_WORD = re.compile(r"[^\W_]+")
# Slack's own text and the blocks' differ in how they number a list, and in these labels.
_NOT_WORDS = re.compile(r"^ {0,40}\w{1,4}\. |(?<=<[@#!])([^<>|]*)\|[^<>]*", re.MULTILINE)


class Layout:
    """One message, read.

    Attributes:
        markup: All its words, in Slack's markup.
        files: Its own and those of the messages that it shares.
        others: The pictures in its blocks and cards, and the parts that could not be read.
    """

    def __init__(self, message: RawMessage) -> None:
        self._blocks = BlockReader()
        self.files: list[RawFile] = []
        self.others: list[Attachment] = self._blocks.attachments
        self.markup = self._message(message)

    def _message(self, message: RawMessage) -> str:
        self.files += message.get("files") or []
        body = self._body(message.get("text") or "", message.get("blocks") or [])
        return lines(body, *map(self._card, message.get("attachments") or []))

    def _body(self, text: str, drawn: list[Json]) -> str:
        """Blocks are drawn in place of the text, which mostly repeats them but may say more."""
        markup = self._blocks.read(drawn)
        if not markup:
            return text
        was_typed = all(block.get("type") == "rich_text" for block in drawn)
        if was_typed and text and _words(markup) <= _words(text):
            return text
        return markup if _words(text) <= _words(markup) else lines(text, markup)

    def _card(self, card: RawCard) -> str:
        try:
            return self._read_card(card)
        except visible.SHAPE_ERRORS:  # apps fill these in freely
            self.others.append(visible.unknown("card"))
            return ""

    def _read_card(self, card: RawCard) -> str:
        if is_shared_message(card):
            author = card.get("author_name") or card.get("author_subname") or "somebody"
            author = f"<@{card['author_id']}>" if card.get("author_id") else escape(author)
            return lines(f"[Shared from {author}]", _quoted(self._message(as_message(card))))
        self.files += card.get("files") or []
        body = self._card_body(card) or _fallback(card)
        if body and _is_link_preview(card):
            return lines(label("Link preview"), _quoted(body))
        return body

    def _card_body(self, card: RawCard) -> str:
        title = card.get("title") or ""
        if card.get("image_url") and not _is_link_preview(card):
            self.others.append(blocks.picture_elsewhere(title))
        fields = [(one.get("title"), str(one.get("value") or "")) for one in card.get("fields", ())]
        actions = card.get("actions") or []
        return lines(
            card.get("pretext"),
            joined(" · ", (card.get("service_name"), card.get("author_name"))),
            link(title, card.get("title_link")),
            card.get("text"),
            *(joined(": ", field) for field in fields),
            self._blocks.read(card.get("blocks")),
            label("Picture", link("", card["image_url"])) if card.get("image_url") else "",
            *(label("Button", link(one.get("text"), one.get("url"))) for one in actions),
            card.get("footer"),
        )


def is_only_text(message: RawMessage) -> bool:
    """Return whether a message is plain words, which its text has in full. Most are."""
    if message.get("files") or message.get("attachments"):
        return False
    match message.get("blocks"):
        case None | []:
            return True
        case [
            {"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": parts}]}
        ]:
            text = message.get("text") or ""
            return all(_is_written_in(text, part) for part in parts)
    return False


def _is_written_in(text: str, part: Json) -> bool:
    match part:
        case {"type": "text", "text": str(words)}:
            return words.strip() in text
        case {"type": "user", "user_id": str(user_id)}:
            return user_id in text
    return False


def is_shared_message(card: RawCard) -> bool:
    """Return whether a card is a message that is forwarded or linked to."""
    return bool(card.get("is_share") or card.get("is_msg_unfurl") or card.get("is_reply_unfurl"))


def as_message(card: RawCard) -> RawMessage:
    """Return the message that a card shares."""
    copies = [copy.get("message", {}) for copy in card.get("message_blocks") or []]
    drawn = [block for copy in copies for block in copy.get("blocks") or []]
    message = RawMessage(
        ts=str(card.get("ts")),
        user=card.get("author_id", ""),
        username=card.get("author_name") or card.get("author_subname") or "",
        text=card.get("text", ""),
        blocks=drawn or card.get("blocks") or [],
        files=card.get("files") or [],
        attachments=card.get("attachments") or [],
    )
    if not any(message.get(field) for field in ("text", "blocks", "files", "attachments")):
        message["text"] = _fallback(card)
    return message


def _is_link_preview(card: RawCard) -> bool:
    return bool(card.get("from_url") or card.get("original_url") or card.get("is_app_unfurl"))


def _fallback(card: RawCard) -> str:
    """Return what Slack shows in a notification, which is all that some cards have."""
    return card.get("fallback") or ""


def _quoted(markup: str) -> str:
    return "\n".join(f"&gt; {line}".rstrip() for line in markup.splitlines())


def _words(markup: str) -> set[str]:
    return set(_WORD.findall(_NOT_WORDS.sub(r"\1", markup)))
