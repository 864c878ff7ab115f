"""Writes the model's Markdown for Slack's `markdown_text`, so that it notifies nobody."""

import re
from functools import partial

from adapters.markdown import writer
from adapters.markdown.parser import Layout, parse
from adapters.markdown.spans import Span, is_blank, utf16_length, well_formed
from adapters.markdown.splitter import split
from adapters.messages import Progress
from common import i18n
from common.i18n import Reader, tr

MAX_LENGTH = 12_000
# Slack makes a block of each heading, rule and table, and of the text between, and takes 50.
MAX_DIVIDERS = 24
PREVIEW_LENGTH = 3_500
STATUS_LENGTH = 80

_ROOM_FOR_STATUS = 4 * STATUS_LENGTH  # ample, even if it is all emoji
_LAYOUT = Layout(headings=6, lists=True, tables=True, rule="---")
_TAG = re.compile(r"<(?!\s)(?P<inside>[^<>\s]*)(?P<closing>>?)")
_ESCAPE_OR_TILDE = re.compile(r"(?P<escape>\\.)|~")
_ENTITY_START = re.compile(r"&(?=#?\w+;)")
_PING_START = re.compile(r"<(?=@[A-Z]|!(?:channel|here|everyone|group|subteam))", re.IGNORECASE)
_POSSIBLE_PING_START = re.compile("<(?=[@!])")
# The line that pings a reply's recipient. The model's own mentions are escaped by then.
_RECIPIENT = re.compile(r"<@\w+>$", re.MULTILINE)
_BROKEN_PING_START = "<\u200b"
# Code blocks are matched only so that nothing inside them counts as a divider.
_CODE_BLOCK_OR_DIVIDER = re.compile(
    r"^(?P<fence>`{3,})[^`\n]*$(?s:.*?)^(?P=fence)$|^(?P<divider>#{1,6} |---$|\| [:-]-[:-] \|)",
    re.MULTILINE,
)


def render(markdown: str) -> list[str]:
    """Return a reply as the text of one or more messages."""
    return split(parse(markdown, _LAYOUT), write=_write, fits=_fits, limit=MAX_LENGTH)


def plain(part: str) -> str:
    """Return a part for the `text` field: for a notification, or if its Markdown is refused."""
    found = _RECIPIENT.match(part)
    mention = found[0] if found else ""
    return mention + part.removeprefix(mention).replace("<", "&lt;").replace(">", "&gt;")


def preview(progress: Progress) -> str:
    """Return the start of a reply and, under it, what the bot is doing."""
    text = "" if is_blank(progress.text) else render(progress.text[:PREVIEW_LENGTH])[0]
    status = status_line(progress.activity) or (tr("Writing") if text else tr("Working"))
    status = i18n.render(status, Reader(progress.language))
    if utf16_length(text) > MAX_LENGTH - _ROOM_FOR_STATUS:
        text = ""
    return f"{text}\n\n*{status}…*".lstrip()


def status_line(activity: str) -> str:
    """Return what the bot is doing as one short line with no markup."""
    words = re.sub(r"[<>*`\\]", " ", activity).split()
    return " ".join(words)[:STATUS_LENGTH]


def streamable(markdown: str) -> str:
    """Return the start of a reply for a stream, which can only be added to.

    It is left unparsed, since our rendering would change behind what was sent. Slack draws
    half-written Markdown itself. A last `<` waits, because it may turn out to begin a ping.
    """
    start = markdown[:PREVIEW_LENGTH].rstrip("<")
    return _POSSIBLE_PING_START.sub(_BROKEN_PING_START, well_formed(start))


def _write(spans: list[Span]) -> str:
    # Between two single tildes, as in "3~5 or 7~9", the words may be struck out.
    tildes = sum(span.text.count("~") for span in spans if not span.is_literal)
    return writer.markdown(spans, partial(_escape, escapes_tildes=tildes > 1))


def _fits(part: str) -> bool:
    if utf16_length(part) > MAX_LENGTH:
        return False
    dividers = [match for match in _CODE_BLOCK_OR_DIVIDER.finditer(part) if match["divider"]]
    return len(dividers) <= MAX_DIVIDERS


def _escape(span: Span, *, escapes_tildes: bool) -> str:
    if span.is_code:
        return _PING_START.sub(_BROKEN_PING_START, span.text)
    text = _ENTITY_START.sub("&amp;", writer.escape(span))
    if escapes_tildes and not span.is_literal:
        text = _ESCAPE_OR_TILDE.sub(lambda found: found["escape"] or "\\~", text)
    return _TAG.sub(_escape_tag, text)


def _escape_tag(tag: re.Match[str]) -> str:
    closing = "&gt;" if tag["closing"] else ""
    return f"&lt;{tag['inside']}{closing}"
