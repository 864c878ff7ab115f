"""Says why a chat is open or closed, and what that shares: in chat and on the dashboard alike."""

from agent_core.archive.chats import KnownChat
from common.i18n import join, tr, tr_plural
from common.names import quote_name, quote_words
from gateway.communities.openness import POOLED_WITH_CLOSED, UNLISTED
from gateway.communities.spaces import Space

WHAT_IS_SHARED = tr(
    "I recall an open chat, its past included, in every chat of its community and in each "
    "member's direct chat. A closed chat is recalled only in itself, and in the direct chats of "
    "those who can read it."
)
BEYOND_ITS_READERS = tr(
    "That includes members who cannot read it on the platform. It closes again if its readers "
    "are restricted further."
)
HELD_BACK = tr("but what it stores with a closed chat is not shared")

_RESTRICTIONS = {
    "": tr("every member can read it"),
    "private": tr("it is private"),
    "age_restricted": tr("it is age-restricted"),
    "history_hidden": tr("its history is hidden"),
    "outsiders": tr(
        "guests or another organisation can read it, so I use no other chat's memory there"
    ),
    POOLED_WITH_CLOSED: tr("they share one memory with a closed chat"),
    UNLISTED: tr("I know it only from an export, and not who can read it"),
}


def reason_for(known: KnownChat, *, is_joined: bool) -> str:
    """Return why a chat is open or closed, or would be once its space is joined, as a clause."""
    reason = _RESTRICTIONS[known.restriction]
    if known.by_hand == "closed":
        return tr("an admin closed it")
    if known.by_hand == "open":
        return tr("an admin opened it, though {reason}", reason=reason)
    if known.is_pool and not known.restriction:
        return tr("they share one memory, and all are open")
    if not known.workspace and known.restriction != UNLISTED:
        return tr("an admin joined it") if is_joined else tr("its whole history")
    return reason


def describe_choice(known: KnownChat) -> str:
    """Return what holds for a channel that an admin has just opened or closed."""
    name = quote_name(known.title)
    if not known.is_open:
        return tr("{chat} is closed, until an admin opens it.", chat=name)
    opened = tr(
        "{chat} is open. Every member of the community can now have me recall it, its past "
        "included.",
        chat=name,
    )
    return join(" ", [opened, BEYOND_ITS_READERS if known.restriction else ""])


def describe_pool(pool: KnownChat) -> str:
    """Return what a pool means for one of its channels that has been opened or closed."""
    shared = tr(
        "The config's `places` gives {chats} one memory, so they still read each other.",
        chats=quote_words(pool.title),
    )
    closed = tr(
        "While any of those chats is closed, that memory is closed to the rest of the community."
    )
    return join(" ", [shared, "" if pool.is_open else closed])


def describe_departure(community_name: str) -> str:
    return tr(
        "These chats have left the community {name}. Each keeps its memory to itself.",
        name=quote_name(community_name),
    )


def describe_listening(count: int, *, on: bool) -> str:
    """Return the news that the bot has started or stopped listening in some open chats."""
    if on:
        return tr_plural(
            "I've started listening along in {count} open chat, and said so there.",
            "I've started listening along in {count} open chats, and said so in each.",
            count,
        )
    return tr_plural(
        "I've stopped listening along in {count} open chat.",
        "I've stopped listening along in {count} open chats.",
        count,
    )


def describe_fault(space: Space, *, is_silent: bool) -> str:
    """Return why a joined space has no chats to show."""
    if is_silent:
        return tr("`{space}` is not answering, so none of it is shared for now.", space=space.name)
    return tr("I can see no chat in `{space}`. Check its id, and that I'm in it.", space=space.name)
