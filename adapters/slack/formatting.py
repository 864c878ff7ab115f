"""The model's Markdown for Slack's `markdown_text`, with nothing in it that notifies anybody."""

import re

from adapters.markdown import writer
from adapters.markdown.parser import Layout, parse
from adapters.markdown.spans import Span, is_blank, utf16_length, well_formed
from adapters.markdown.splitter import split
from adapters.messages import Progress

MAX_LENGTH = 12_000
# Slack makes a block of each heading, rule and table, and of the text between, and takes 50.
MAX_DIVISIONS = 24
PREVIEW_LENGTH = 3_500
STATUS_LENGTH = 80

_LAYOUT = Layout(headings=6, lists=True, tables=True, rule="---")
_TAG = re.compile(r"<(?!\s)([^<>\s]*)(>?)")
_ENTITY = re.compile(r"&(?=#?\w+;)")
_PING = re.compile(r"<(?=@[A-Z]|!(?:channel|here|everyone|group|subteam))", re.IGNORECASE)
_DIVISION = re.compile(
    r"^(`{3,})[^`\n]*$(?s:.*?)^\1$|^(#{1,6} |---$|\| [:-]-[:-] \|)", re.MULTILINE
)


def render(markdown: str) -> list[str]:
    return split(parse(markdown, _LAYOUT), _write, _fits, MAX_LENGTH)


def plain(part: str) -> str:
    """A part for the `text` field, for when Slack refuses it as Markdown."""
    return part.replace("<", "&lt;").replace(">", "&gt;")


def preview(progress: Progress) -> str:
    """The start of a reply, and under it what the bot is doing."""
    text = "" if is_blank(progress.text) else render(progress.text[:PREVIEW_LENGTH])[0]
    doing = status(progress.activity) or ("Writing" if text else "Working")
    fitting = text if utf16_length(text) <= MAX_LENGTH - 4 * STATUS_LENGTH else ""
    return f"{fitting}\n\n*{doing}…*".lstrip()


def status(activity: str) -> str:
    return " ".join(re.sub(r"[<>*`\\]", " ", activity).split())[:STATUS_LENGTH]


def defused(markdown: str) -> str:
    """Unparsed Markdown that notifies nobody. Text added at its end leaves its start alone."""
    return re.sub("<(?=[@!])", "<\u200b", well_formed(markdown))


def _write(spans: list[Span]) -> str:
    return writer.markdown(spans, _escape)


def _fits(part: str) -> bool:
    if utf16_length(part) > MAX_LENGTH:
        return False
    return sum(1 for found in _DIVISION.finditer(part) if found[2]) <= MAX_DIVISIONS


def _escape(span: Span) -> str:
    if span.is_code:
        return _PING.sub("<\u200b", span.text)
    text = _ENTITY.sub("&amp;", writer.escape(span))
    return _TAG.sub(lambda tag: f"&lt;{tag[1]}{tag[2] and '&gt;'}", text)
