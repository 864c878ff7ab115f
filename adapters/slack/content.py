"""Reads what a Slack message says and carries. Nothing here makes a request."""

import re
from collections.abc import Mapping

from adapters import visible
from adapters.messages import Attachment
from adapters.slack import layout
from adapters.slack.payloads import RawFile, RawMessage

# Slack's own notices. A message of any other subtype is taken as somebody's words.
_NOTICE_PREFIXES = ("channel_", "group_", "message_", "bot_", "app_", "sh_room_", "tabbed_canvas_")
_NOTICES = (
    "assistant_app_thread",
    "document_mention",
    "ekm_access_denied",
    "file_comment",
    "file_mention",
    "huddle_thread",
    "joiner_notification",
    "joiner_notification_for_inviter",
    "list_record_comment",
    "mpdm_move",
    "pinned_item",
    "reminder_add",
    "reminder_delete",
    "retention_threshold",
    "slackbot_response",
    "tombstone",
    "unpinned_item",
)
_SPOKEN_DESPITE_PREFIX = ("bot_message", "message_share")
_SLACK_ITSELF = ("USLACKBOT", "USLACK")
PAGE_MODES = ("quip", "canvas", "email")  # a canvas and a mail are downloaded as HTML
_DOWNLOADABLE_MODES = ("hosted", "snippet", *PAGE_MODES)  # not a list, or a file on another service
_ADDED_SCHEME = re.compile(r"https?://|mailto:|tel:")
# A person (@), a channel (#), a broadcast or date (!), or else a link.
_MARKUP = re.compile(r"<(?P<kind>[@#!]?)(?P<target>[^<>|]*)(?:\|(?P<label>[^<>]*))?>(?P<space> ?)")


def is_spoken(message: RawMessage) -> bool:
    """Return whether somebody wrote the message, unlike a join or one of Slack's own notices."""
    author = message.get("user") or message.get("bot_id")
    return author is not None and author not in _SLACK_ITSELF and not _is_notice(message)


def is_part_of_thread(message: RawMessage) -> bool:
    """Return whether a thread's message is worth reading. Anything can start one, or be a mail."""
    has_author = bool(message.get("user") or message.get("bot_id"))
    if not has_author or message.get("subtype") in ("tombstone", "assistant_app_thread"):
        return False
    return message["ts"] == message.get("thread_ts") or not _is_notice(message)


def was_edited(message: RawMessage, previous: RawMessage) -> bool:
    """Return whether its author changed a message. Slack does too, as when it adds a preview."""
    return any(message.get(field) != previous.get(field) for field in ("text", "edited"))


def previews_changed(message: RawMessage, previous: RawMessage) -> bool:
    """Return whether a person's message has gained or lost a card, as for a link."""
    is_persons = "user" in message and "bot_id" not in message
    return is_persons and message.get("attachments") != previous.get("attachments")


def thread_of(message: RawMessage) -> str:
    """Return the thread that a message is a reply in, or nothing.

    A thread's first message is in none, though it names itself once it has replies.
    """
    thread = message.get("thread_ts", "")
    return "" if thread == message["ts"] else thread


def markup_of(message: RawMessage) -> str:
    """Return what the sender typed, in Slack's markup. Only that can be a command or a mention."""
    return message.get("text") or ""


def mentioned_users(markup: str) -> list[str]:
    """Return the ids of the people who are mentioned, once each and in order."""
    user_ids = [match["target"] for match in _MARKUP.finditer(markup) if match["kind"] == "@"]
    return list(dict.fromkeys(user_ids))


def unnamed_channels(markup: str) -> list[str]:
    """Return the ids of the channels that are mentioned without their names, once each."""
    found = [match for match in _MARKUP.finditer(markup) if match["kind"] == "#"]
    return list(dict.fromkeys(match["target"] for match in found if not match["label"]))


def readable_text(markup: str, names: Mapping[str, str], *, without: str = "") -> str:
    """Return the text as it was typed, with `names` by id, less mentions of the user `without`."""
    return _unmark(markup, names=names, without=without)


def text_with_ids(markup: str, *, without: str = "") -> str:
    """Return the text with a bare id for each mention, less those of the user `without`.

    This is for commands, where `!allow @someone` must name an account and not a display name.
    """
    return _unmark(markup, names=None, without=without)


def split_off_shared(message: RawMessage) -> tuple[RawMessage, RawMessage | None]:
    """Return a message without the first one that it shares, and that one: Slack's way to reply."""
    cards = message.get("attachments") or []
    for card in cards:
        if layout.is_shared_message(card) and card.get("author_id"):
            rest = message.copy()
            rest["attachments"] = [other for other in cards if other is not card]
            return rest, layout.as_message(card)
    return message, None


def to_attachment(file: RawFile) -> Attachment:
    if file.get("mode") not in _DOWNLOADABLE_MODES:
        kind = (file.get("pretty_type") or "hidden file").lower()
        return Attachment("unsupported", visible.joined(": ", (kind, file.get("title"))))
    is_voice = file.get("subtype") == "slack_audio"
    name = file.get("name") or file.get("title") or file["id"]
    if file.get("thumb_video") and not is_voice:
        return Attachment("file", name, reference=file["id"], is_still=True)
    media_type = file.get("mimetype", "")
    return Attachment(
        kind="voice" if is_voice else visible.kind_of_file(media_type),
        name=name,
        reference=file["id"],
        media_type=media_type.replace("video/", "audio/") if is_voice else media_type,
        size=file.get("size", 0),
        seconds=file.get("duration_ms", 0) / 1000,
    )


def _is_notice(message: RawMessage) -> bool:
    subtype = message.get("subtype") or ""
    if subtype in _SPOKEN_DESPITE_PREFIX:
        return False
    return (
        bool(message.get("hidden")) or subtype in _NOTICES or subtype.startswith(_NOTICE_PREFIXES)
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
    scheme = _ADDED_SCHEME.match(address)
    if label in (address, address[scheme.end() :] if scheme else ""):  # as it was typed
        return label
    return f"[{label}]({address})"
