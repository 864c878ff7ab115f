"""Reads what a Slack message says and carries. Nothing here makes a request."""

import re
from collections.abc import Mapping

from adapters.messages import Attachment
from adapters.slack.payloads import RawFile, RawMessage

_SPOKEN_SUBTYPES = (None, "file_share", "thread_broadcast", "me_message", "bot_message")
_SLACK_ITSELF = ("USLACKBOT", "USLACK")
_DOWNLOADABLE_MODES = ("hosted", "snippet")  # not a canvas, a list or a link to another service
# A person (@), a channel (#), a broadcast or date (!), or else a link.
_MARKUP = re.compile(r"<(?P<kind>[@#!]?)(?P<target>[^<>|]*)(?:\|(?P<label>[^<>]*))?>(?P<space> ?)")


def is_spoken(message: RawMessage) -> bool:
    """Return whether somebody wrote the message, unlike a join or one of Slack's own notices."""
    author = message.get("user") or message.get("bot_id")
    if author is None or author in _SLACK_ITSELF:
        return False
    return message.get("subtype") in _SPOKEN_SUBTYPES


def markup_of(message: RawMessage) -> str:
    """Return a message's text in Slack's markup. Other apps often put theirs in cards."""
    if message.get("text"):
        return message["text"]
    cards = message.get("attachments", []) if message.get("bot_id") else []
    return "\n".join(card.get("text") or card.get("fallback", "") for card in cards)


def mentioned_users(markup: str) -> list[str]:
    """Return the ids of the people who are mentioned, once each and in order."""
    user_ids = [match["target"] for match in _MARKUP.finditer(markup) if match["kind"] == "@"]
    return list(dict.fromkeys(user_ids))


def readable_text(markup: str, names: Mapping[str, str], *, without: str = "") -> str:
    """Return the text as it was typed, with `names` by id, less mentions of the user `without`."""
    return _unmark(markup, names=names, without=without)


def text_with_ids(markup: str, *, without: str = "") -> str:
    """Return the text with a bare id for each mention, less those of the user `without`.

    This is for commands, where `!allow @someone` must name an account and not a display name.
    """
    return _unmark(markup, names=None, without=without)


def shared_message(message: RawMessage) -> RawMessage | None:
    """Return the message that this one forwards or links to, which is Slack's way of quoting."""
    for card in message.get("attachments", []):
        is_message = card.get("is_share") or card.get("is_msg_unfurl")
        if is_message and card.get("author_id"):
            return RawMessage(
                ts=str(card.get("ts")), user=card["author_id"], text=card.get("text", "")
            )
    return None


def to_attachment(file: RawFile) -> Attachment:
    if file.get("mode") not in _DOWNLOADABLE_MODES:
        return Attachment("unsupported", (file.get("pretty_type") or "hidden file").lower())
    is_voice = file.get("subtype") == "slack_audio"
    media_type = file.get("mimetype", "")
    return Attachment(
        kind="voice" if is_voice else "file",
        name=file.get("name") or file["id"],
        reference=file["id"],
        media_type=media_type.replace("video/", "audio/") if is_voice else media_type,
        size=file.get("size", 0),
        seconds=file.get("duration_ms", 0) / 1000,
    )


def _unmark(markup: str, *, names: Mapping[str, str] | None, without: str) -> str:
    def spell_out(match: re.Match[str]) -> str:
        kind, target, label, space = match.groups(default="")
        if kind == "@" and target == without:
            return ""
        if kind == "!":
            words = label or f"@{target}"
        elif kind and names is not None:
            words = kind + names.get(target, label or target)
        elif kind:
            words = target
        else:
            words = _spell_out_link(target, label)
        return words + space

    text = _MARKUP.sub(spell_out, markup)
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&").strip()


def _spell_out_link(address: str, label: str) -> str:
    if not label:
        return address
    if address.endswith(label):  # Slack has only added the scheme to what was typed
        return label
    return f"[{label}]({address})"
