"""A speaker's own words, out of a message that Hermes wrapped for its model."""

import json
import re
from typing import Any, NamedTuple

from gateway.importers.hermes.source import dig, text

_PARTS = "\0json:"  # starts a message that has several parts, such as a picture and its caption
_SUMMARY = ("[CONTEXT COMPACTION", "[CONTEXT SUMMARY]")
_NOTICES = ("[SYSTEM:", "[System:", "[IMPORTANT:", "[Background process", "[Your active task list")
_SKILL = re.compile(r'\[IMPORTANT: The user has invoked the "([^"\n]*)"')
_REQUEST = re.compile(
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
_LABEL = re.compile(r"\[([^\n]{1,200}?)(?:\|(\d+)\]\n|\] )")


class Words(NamedTuple):
    text: str
    name: str = ""  # of the speaker, where several share a session
    id: str = ""


def of_assistant(content: Any) -> Words:
    whole = _flat(content)
    # A summary may be merged with a copy of a message, whose original has a row of its own.
    return Words("" if whole.startswith((*_SUMMARY, "[PRIOR CONTEXT")) else whole)


def of_user(content: Any, shared: bool) -> Words:
    rest, name, id = _unwrapped(of_assistant(content).text), "", ""
    if shared and (label := _LABEL.match(rest)):
        rest, name, id = _unwrapped(rest[label.end() :]), label[1], label[2] or ""
    if skill := _SKILL.match(rest):
        rest = " ".join([f"/{skill[1]}", *_REQUEST.findall(rest)[-1:]])
    return Words("" if rest.startswith(_NOTICES) else rest.strip(), name, id)


def _unwrapped(message: str) -> str:
    while preface := _PREFACE.match(message):
        message = message[preface.end() :]
    return message


def _flat(content: Any) -> str:
    if not text(content).startswith(_PARTS):
        return text(content)
    try:
        parts = json.loads(text(content).removeprefix(_PARTS))
    except (ValueError, RecursionError):
        return ""
    texts = (text(dig(part, "text")) for part in (parts if isinstance(parts, list) else [parts]))
    return "\n".join(filter(None, texts))
