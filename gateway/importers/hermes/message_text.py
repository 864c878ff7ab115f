"""Extracts what was really said from a message that Hermes wrapped for its model."""

import json
import re
from typing import NamedTuple

from gateway.importers.hermes.values import as_text, text_at

# This starts a message that has several parts, such as a picture and its caption.
_MULTIPART_PREFIX = "\0json:"
# A summary may be merged with a copy of a message, whose original has a row of its own.
_SUMMARY_PREFIXES = ("[CONTEXT COMPACTION", "[CONTEXT SUMMARY]", "[PRIOR CONTEXT")
# Hermes stores its own notices to the model as if the user had sent them.
_NOTICE_PREFIXES = (
    "[SYSTEM:",
    "[System:",
    "[IMPORTANT:",
    "[Background process",
    "[Your active task list",
)
_SKILL_INVOCATION = re.compile(r'\[IMPORTANT: The user has invoked the "(?P<name>[^"\n]*)"')
_SKILL_REQUEST = re.compile(
    r"(?:alongside the skill invocation|\nUser instruction): (.*?)(?=\n\n\[(?:Runtime|Loaded)|\Z)",
    re.DOTALL,
)
# Some of these quote other people, whose words must not be stored as the speaker's.
_PREFACE = re.compile(
    r'\[Replying to(?: your previous message)?: ".*?"\]\n\n'
    r"|\[(?:Triggering message id|System note|The user sent)\b.*?\]\n\n"
    r"|\[Thread context.*?\[End of thread context\]\n\n"
    r"|\[(?:Recent channel|Context around|Messages prefixed).*?\n\n\[New message\]\n",
    re.DOTALL,
)
# In a shared session, a message starts with `[Mira] `, or with a line `[Mira|101]`.
_SPEAKER_LABEL = re.compile(r"\[(?P<name>[^\n]{1,200}?)(?:\|(?P<id>\d+)\]\n|\] )")


class MessageText(NamedTuple):
    """What somebody said, and what its label says of the speaker in a shared session."""

    text: str  # empty if the message holds nobody's own words
    speaker_name: str = ""
    speaker_id: str = ""


def parse_assistant_message(content: object) -> MessageText:
    """Return what the assistant said in a stored message."""
    return MessageText(_text_unless_summary(content))


def parse_user_message(content: object, *, shared: bool) -> MessageText:
    """Return what a person typed in a stored message.

    Args:
        shared: Several people spoke in the session, so Hermes labelled each message.
    """
    text = _strip_prefaces(_text_unless_summary(content))
    label = _SPEAKER_LABEL.match(text) if shared else None
    if label is None:
        return MessageText(_as_typed(text))
    text = _strip_prefaces(text[label.end() :])
    return MessageText(_as_typed(text), speaker_name=label["name"], speaker_id=label["id"] or "")


def _as_typed(text: str) -> str:
    """Turn an expanded skill back into its command, and drop a notice that nobody typed."""
    if invocation := _SKILL_INVOCATION.match(text):
        command = f"/{invocation['name']}"
        requests = _SKILL_REQUEST.findall(text)
        text = f"{command} {requests[-1]}" if requests else command
    return "" if text.startswith(_NOTICE_PREFIXES) else text.strip()


def _strip_prefaces(text: str) -> str:
    while preface := _PREFACE.match(text):
        text = text[preface.end() :]
    return text


def _text_unless_summary(content: object) -> str:
    text = as_text(content)
    if text.startswith(_MULTIPART_PREFIX):
        text = _join_text_parts(text.removeprefix(_MULTIPART_PREFIX))
    return "" if text.startswith(_SUMMARY_PREFIXES) else text


def _join_text_parts(encoded: str) -> str:
    try:
        decoded = json.loads(encoded)
    except (ValueError, RecursionError):
        return ""
    parts = decoded if isinstance(decoded, list) else [decoded]
    texts = [text_at(part, "text") for part in parts]
    return "\n".join(text for text in texts if text)
