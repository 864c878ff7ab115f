"""Puts what people see in a message, such as a card, a table or a poll, into plain text.

The text is for the model, so it is not translated. Words in square brackets are Rapport's own.
Only the name of a part that cannot be read is also shown to people.
"""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Literal, NamedTuple

from adapters.messages import Attachment
from common.i18n import compose, tr

MAX_CHARACTERS = 100_000  # of one message, with all its cards; people can type 40,000 on Slack
MAX_ATTACHMENTS = 30

SHAPE_ERRORS = (AttributeError, LookupError, TypeError, ValueError)  # from a payload of a new shape

_THE_REST = Attachment("unsupported", "the end of a very long message")

# What adapters call the parts that cannot be read. Of two that begin alike, the longer is first.
_UNREADABLE_KINDS = (
    tr("card"),
    tr("component"),
    tr("deleted or hidden message"),
    tr("hidden file"),
    tr("live photo"),
    tr("message in another chat"),
    tr("message that does not mention me by name"),
    tr("message"),
    tr("paid post"),
    tr("part of an unknown kind"),
    tr("part of the message"),
    tr("sticker"),
    tr("story"),
    tr("the end of a very long message"),
    tr("video message"),
    tr("video"),
)


class Content(NamedTuple):
    """All that a message shows."""

    text: str
    attachments: tuple[Attachment, ...] = ()


def bounded(text: str, attachments: Iterable[Attachment]) -> Content:
    """Return a message's content within the limits. If anything is cut, that is named."""
    distinct = list(dict.fromkeys(attachments))
    kept = distinct[:MAX_ATTACHMENTS]
    if len(text) > MAX_CHARACTERS or len(distinct) > MAX_ATTACHMENTS:
        kept.append(_THE_REST)
    return Content(text[:MAX_CHARACTERS].strip(), tuple(kept))


def unknown(kind: str) -> Attachment:
    """Return what names a part of a kind that the platform has added since."""
    return Attachment("unsupported", kind.replace("_", " ") or "part of an unknown kind")


def kind_of_file(media_type: str) -> Literal["file", "voice"]:
    """Return what a file is taken as. A recording is listened to, however it was sent."""
    return "voice" if media_type.startswith("audio/") else "file"


def name_for_people(attachment: Attachment) -> str:
    """Return an attachment's name. If it starts with one of our own words, that is translatable."""
    name = attachment.name
    if attachment.kind == "unsupported":
        for kind in _UNREADABLE_KINDS:
            if name == kind or name.startswith((f"{kind} ", f"{kind}:")):
                return compose("{kind}{title}", kind=kind, title=name.removeprefix(kind))
    return name


def joined(separator: str, parts: Iterable[str | None]) -> str:
    """Join the parts that are not empty."""
    return separator.join(part for part in parts if part)


def lines(*parts: str | None) -> str:
    return joined("\n", parts)


def label(kind: str, *details: str | None) -> str:
    """Return a label such as `[Contact: Mira, +44 20 7946 0000]`."""
    said = joined(", ", details)
    return f"[{kind}: {said}]" if said else f"[{kind}]"


def reactions(counts: Iterable[tuple[str, int]]) -> str:
    """Return a label such as `[Reactions: 👍 3, 🎉 1]`, or nothing if there are none."""
    counted = [f"{emoji} {count}" for emoji, count in counts]
    return label("Reactions", *counted) if counted else ""


def link(words: str | None, address: str | None) -> str:
    """Return a link's words, with its address unless they show it."""
    if words and address and words != address:
        return f"{words} ({address})"
    return words or address or ""


def quotation(text: str) -> str:
    """Mark every line as somebody else's, so that none can pass for the sender's."""
    return "\n".join(f"> {line}".rstrip() for line in text.splitlines())


def list_item(marker: str, text: str) -> str:
    return f"{marker} " + text.replace("\n", "\n  ")


def checkbox(*, is_checked: bool) -> str:
    return "[x]" if is_checked else "[ ]"


def table(rows: Iterable[Iterable[str]]) -> str:
    """Return one line for each row. An empty cell keeps its place."""
    return "\n".join("| " + " | ".join(map(_cell, row)) + " |" for row in rows)


def moment(seconds: float) -> str:
    """Return a Unix time, which each app shows in its reader's zone, in UTC."""
    try:
        return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M} UTC"
    except (OverflowError, OSError, ValueError):  # anybody can type any number
        return str(seconds)


def _cell(text: str) -> str:
    return " ".join(text.split()).replace("|", "\\|")
