"""What a person is told about forgetting and erasing, which is the same in a chat and on a page."""

from collections.abc import Sequence
from typing import NamedTuple

from agent_core import tokens
from agent_core.audience import Person
from agent_core.deletion.stores.base import Match, MatchKind
from common.i18n import tr

_MATCH_TOKENS = 70
_MATCH_TITLES: dict[MatchKind, str] = {
    "message": tr("Messages, each with the rest of its exchange"),
    "note": tr("Notes"),
    "old_note": tr("Earlier notes, kept in their history"),
    "skill": tr("Skills"),
    "reminder": tr("Reminders"),
    "vetted_answer": tr("Vetted answers"),
    "question": tr("Questions for the moderators, and your answers as a moderator"),
    "summary": tr("Summaries and pictures of you (only the matching part is removed)"),
    "profile": tr("Your profile"),
    "conclusion": tr("What Honcho has concluded"),
    "setting": tr("Settings"),
}

NOTHING_FOUND = tr("Nothing that I remember of you has all those words.")
HONCHO_NOT_SEARCHED = tr(
    "Honcho, my memory service, can't be reached, so I haven't searched what it has concluded."
)
NOTES_NOT_REACHED = tr(
    "That's forgotten, except in a notes file that I cannot read. Ask the operator."
)
BEYOND_REACH = tr(
    "I cannot erase: the messages on the chat platform itself, what other people repeated, my "
    "notes for them, what I told them in other words than yours, skills of yours that an admin "
    "accepted for everybody, the operator's backups and logs (ids, never words), and what the "
    "model's provider retains. I keep your account id, whether it is allowed in, when its sessions "
    "were, and today's cost."
)


class MatchesOfKind(NamedTuple):
    """How many items of one kind have the words, and how the newest of them begin."""

    title: str
    total: int
    excerpts: list[str]


def sort_matches(matches: Sequence[Match], *, shown: int) -> list[MatchesOfKind]:
    """Return the kinds that have something to show, each with up to `shown` excerpts."""
    kinds = []
    for kind, title in _MATCH_TITLES.items():
        texts = [match.text for match in matches if match.kind == kind and match.text]
        if texts:
            excerpts = [tokens.clip(text, _MATCH_TOKENS) for text in texts[-shown:]]
            kinds.append(MatchesOfKind(title, len(texts), excerpts))
    return kinds


def describe_withheld(matches: Sequence[Match]) -> str:
    """Return a line for the matches that would go but may not be shown, or nothing."""
    groups = {match.group.place for match in matches if match.group and match.text is None}
    if not groups:
        return ""
    return tr(
        "Groups where my answers, notes or skills have those words: {count}.", count=len(groups)
    )


def warn_of_erasure(person: Person) -> str:
    """Return what an erasure would take."""
    if person.linked:
        return tr(
            "This erases your messages, in groups too, and my notes, summaries, skills and "
            "reminders for you on all your linked accounts. It cannot be undone."
        )
    return tr(
        "This erases your messages, in groups too, and my notes, summaries, skills and "
        "reminders for you. It cannot be undone."
    )


def confirm_erasure(*, has_honcho: bool) -> str:
    """Return the news that an erasure is done."""
    if has_honcho:
        return tr(
            "I've erased you from my memory. Honcho's copy follows as soon as it can be reached."
        )
    return tr("I've erased you from my memory.")
