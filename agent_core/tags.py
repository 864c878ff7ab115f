"""The tags that frame text in a prompt. People's own text is escaped, so it cannot pass for one."""

import hashlib
import re
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from agent_core import tokens
from agent_core.archive.messages import ArchivedMessage
from common.i18n import tr
from common.ids import AccountId

RECALLED = "recalled"
ASSISTANT_LABEL = "you"
_TAGS = (RECALLED, "message", "quoted", "file", "notes", "known", "knowledge", "passage")
_TAG_START = re.compile(rf"<(?=\s*/?\s*(?:{'|'.join(_TAGS)})\b)", re.IGNORECASE)
_MAX_ATTRIBUTE = 250  # characters, as is the next; a link into a thread is the longest
_MAX_NAME = 64
_WEEKDAYS = (tr("Mon"), tr("Tue"), tr("Wed"), tr("Thu"), tr("Fri"), tr("Sat"), tr("Sun"))


def escape_tags(text: str) -> str:
    """Escape whatever looks like one of Rapport's tags, and leave all else as it is."""
    return _TAG_START.sub("&lt;", text)


def tag(name: str, content: str, /, **attributes: str) -> str:
    """Wrap content that is escaped already, or made of other tags."""
    assert name in _TAGS
    shown = "".join(f' {key}="{_attribute(value)}"' for key, value in attributes.items() if value)
    return f"<{name}{shown}>{content}</{name}>"


def account_mark(account: AccountId) -> str:
    """Return the mark that tells namesakes apart, such as `#3fa9c1`."""
    return "#" + hashlib.sha256(account.encode()).hexdigest()[:6]


def speaker_label(name: str, account: AccountId) -> str:
    """Return how a prompt names somebody: `Mira#3fa9c1`."""
    return name.replace("#", "")[:_MAX_NAME] + account_mark(account)


def format_time(at: float, zone: str | None = None) -> str:
    """Return a time as `Fri 2027-03-05 09:00 Asia/Kolkata`."""
    local = datetime.fromtimestamp(at, ZoneInfo(zone) if zone else UTC)
    return f"{local:%a %Y-%m-%d %H:%M} {zone or 'UTC'}"


def describe_time(at: float, zone: str | None = None) -> str:
    """Like `format_time`, for people, who get the weekday in their language."""
    local = datetime.fromtimestamp(at, ZoneInfo(zone) if zone else UTC)
    return tr(
        "{weekday} {date} {time} {zone}",
        weekday=_WEEKDAYS[local.weekday()],
        date=f"{local:%Y-%m-%d}",
        time=f"{local:%H:%M}",
        zone=zone or "UTC",
    )


def quoted_name(name: str) -> str:
    """Return a name that somebody chose, such as a chat's, as it can stand in a sentence."""
    return f'"{_attribute(name[:_MAX_NAME])}"'


def spoken(speaker: str, when: str, text: str, *, direct: bool, **about: str) -> str:
    """Frame a message that is to be answered.

    Small models mimic a tag, so there is one only in a group, where others could be imitated.
    `about` adds to that tag what the system prompt says of the speaker in a direct chat.
    """
    if direct:
        return f"It is {when}. {_attribute(speaker)} says:\n{escape_tags(text)}"
    return tag("message", escape_tags(text), by=speaker, at=when, **about)


def known(text: str, about: str) -> str:
    """Frame something that was written down earlier, such as a summary."""
    return tag("known", escape_tags(text), about=about)


def excerpt(
    message: ArchivedMessage, zone: str | None = None, within: int | None = None, **where: str
) -> str:
    """Frame an archived message with its author and time, cut to `within` tokens."""
    text = message.text if within is None else tokens.clip(message.text, within)
    speaker = speaker_label(message.name, message.author) if message.author else ASSISTANT_LABEL
    return tag("quoted", escape_tags(text), by=speaker, at=format_time(message.at, zone), **where)


def _attribute(value: str) -> str:
    return " ".join(re.sub(r'[<>"]', " ", value).split())[:_MAX_ATTRIBUTE]
