"""The tags that frame text in a prompt. Whatever goes inside one cannot pass for one."""

import hashlib
import re
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from agent_core import tokens
from agent_core.archive.messages import Stored

RECALLED = "recalled"
_TAGS = (RECALLED, "message", "quoted", "file", "notes", "known")
_IMITATION = re.compile(rf"<(?=\s*/?\s*(?:{'|'.join(_TAGS)})\b)", re.IGNORECASE)
_MAX_ATTRIBUTE = 120


def inert(text: str) -> str:
    return _IMITATION.sub("&lt;", text)


def tag(name: str, framed: str, /, **attributes: str) -> str:
    """Wrap text that is inert already, or made of other tags."""
    assert name in _TAGS
    shown = "".join(f' {key}="{_attribute(value)}"' for key, value in attributes.items() if value)
    return f"<{name}{shown}>{framed}</{name}>"


def label(name: str, account: str) -> str:
    """A display name with a mark that tells namesakes apart: `Mira#3fa9c1`."""
    mark = hashlib.sha256(account.encode()).hexdigest()[:6]
    return f"{name.replace('#', '')[:64]}#{mark}"


def moment(at: float, zone: str | None = None) -> str:
    local = datetime.fromtimestamp(at, ZoneInfo(zone) if zone else UTC)
    return f"{local:%a %Y-%m-%d %H:%M} {zone or 'UTC'}"


def spoken(speaker: str, when: str, text: str, *, direct: bool) -> str:
    """Small models mimic a tag, so words are closed in only where others could be imitated."""
    if direct:
        return f"It is {when}. {_attribute(speaker)} says:\n{inert(text)}"
    return tag("message", inert(text), by=speaker, at=when)


def known(text: str, about: str) -> str:
    """Something that was written down earlier, such as a summary."""
    return tag("known", inert(text), about=about)


def excerpt(stored: Stored, zone: str | None = None, within: int | None = None) -> str:
    """An archived message, dated and attributed, and cut to `within` tokens."""
    text = stored.text if within is None else tokens.clip(stored.text, within)
    speaker = label(stored.name, stored.account) if stored.role == "user" else "you"
    return tag("quoted", inert(text), by=speaker, at=moment(stored.at, zone))


def _attribute(value: str) -> str:
    return " ".join(re.sub(r'[<>"]', " ", value).split())[:_MAX_ATTRIBUTE]
