"""What a Slack message says and carries. Nothing here makes a request."""

import re
from collections.abc import Mapping

from adapters.messages import Attachment
from adapters.slack.api import Json

_SPOKEN = (None, "file_share", "thread_broadcast", "me_message", "bot_message")
_TOKEN = re.compile(r"<([@#!]?)([^<>|]*)(?:\|([^<>]*))?>( ?)")
_ON_SLACK = ("hosted", "snippet")  # not a canvas, a list or a link to another service


def is_spoken(message: Json) -> bool:
    """Not a join, a change of topic or the like, nor one of Slack's own notices."""
    author = message.get("user") or message.get("bot_id")
    return message.get("subtype") in _SPOKEN and author not in (None, "USLACKBOT", "USLACK")


def mentioned(text: str) -> list[str]:
    return list(dict.fromkeys(found[2] for found in _TOKEN.finditer(text) if found[1] == "@"))


def written(message: Json) -> str:
    """Its text in Slack's markup. Other apps often put theirs in `attachments`."""
    cards = message.get("attachments", ()) if message.get("bot_id") else ()
    return message.get("text") or "\n".join(c.get("text") or c.get("fallback", "") for c in cards)


def readable(text: str, names: Mapping[str, str] | None, without: str = "") -> str:
    """As it was typed, less the mentions of `without`.

    With no `names`, ids stay: `!allow @someone` must name an account, not a display name.
    """

    def spelled(found: re.Match[str]) -> str:
        kind, target, label, space = found.groups("")
        if kind == "@" and target == without:
            return ""
        if kind == "!":
            return (label or f"@{target}") + space
        if kind:
            return (target if names is None else kind + names.get(target, label or target)) + space
        same = not label or target.endswith(label)  # Slack adds the scheme to what was typed
        return ((label or target) if same else f"[{label}]({target})") + space

    text = _TOKEN.sub(spelled, text).replace("&lt;", "<").replace("&gt;", ">")
    return text.replace("&amp;", "&").strip()


def shared(message: Json) -> Json | None:
    """The message that this one forwards or links to, which is Slack's way of quoting."""
    for card in message.get("attachments", ()):
        if (card.get("is_share") or card.get("is_msg_unfurl")) and card.get("author_id"):
            return {"ts": str(card.get("ts")), "user": card["author_id"], "text": card.get("text")}
    return None


def attachment(file: Json) -> Attachment:
    if file.get("mode") not in _ON_SLACK:
        return Attachment("unsupported", (file.get("pretty_type") or "hidden file").lower())
    voice = file.get("subtype") == "slack_audio"
    media_type = file.get("mimetype", "")
    return Attachment(
        "voice" if voice else "file",
        file.get("name") or file["id"],
        file["id"],
        media_type.replace("video/", "audio/") if voice else media_type,
        file.get("size", 0),
        file.get("duration_ms", 0) / 1000,
    )
