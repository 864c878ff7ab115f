"""Says plainly what a catch-up left out, and what the bot never heard."""

from collections import Counter
from collections.abc import Callable, Sequence

from agent_core import tokens
from agent_core.archive import chat_history
from agent_core.archive.transaction import Tx
from agent_core.audience import Audience
from agent_core.memory.catch_up.backlog import Backlog, ChatBacklog
from agent_core.memory.catch_up.digest import Digest
from agent_core.memory.catch_up.entries import ENTRY_TOKENS, Entry
from agent_core.tags import describe_time
from common.i18n import join, tr, tr_plural
from common.ids import ConversationId

_NAMED = 8  # chats in one sentence; the rest are counted

# Gives a channel's mode: `mention`, `listen` or `all`.
ModeReader = Callable[[Tx, ConversationId], str]


def only_mentions(tx: Tx, channel: ConversationId) -> str:
    """Stand in for a `ModeReader` where no config is at hand."""
    return "mention"


def never_heard(
    tx: Tx, audience: Audience, backlog: Backlog, mode_of: ModeReader, expired_before: float
) -> list[str]:
    """Return a sentence for each reason why the archive may lack messages of the range."""
    deaf = []
    late = []
    for part in backlog.chats:
        mode = mode_of(tx, part.chat.scope.channel)
        if mode == "mention":
            deaf.append(part.chat.name)
            continue
        first = chat_history.first_heard(tx, audience, part.chat.scope, overheard=mode == "listen")
        if first is None:
            late.append(tr("{chat} (nothing yet)", chat=part.chat.name))
        elif first > part.since:
            when = describe_time(first, backlog.zone)
            late.append(tr("{chat} (from {when})", chat=part.chat.name, when=when))

    lines: list[str] = []
    if deaf:
        lines.append(
            tr(
                "I don't listen in {chats}, so I may have only what was addressed to me.",
                chats=_listed(deaf),
            )
        )
    if late:
        lines.append(tr("I have no messages from that far back in {chats}.", chats=_listed(late)))
    if any(part.since < expired_before for part in backlog.chats):
        when = describe_time(expired_before, backlog.zone)
        lines.append(
            tr("Messages from before {when} have expired. Only summaries remain.", when=when)
        )
    if pooled := [part.chat.name for part in backlog.chats if part.chat.in_closed_pool]:
        lines.append(
            tr(
                "Part of {chats} shares its memory with a closed chat, so I left it out. Ask in "
                "that chat to include it.",
                chats=_listed(pooled),
            )
        )
    if len(deaf) < len(backlog.chats):
        lines.append(tr("Anybody who has opted out of being heard, or is blocked, is left out."))
    return lines


def left_out(backlog: Backlog, digest: Digest | None) -> list[str]:
    """Return a sentence for each reason why stored messages were not read."""
    lines = [_past_bound(part, backlog.zone) for part in backlog.chats if part.past_bound]
    if more := len(lines[_NAMED:]):
        lines[_NAMED:] = [
            tr_plural(
                "The same goes for {count} more chat.",
                "The same goes for {count} more chats.",
                more,
            )
        ]
    texts = [message.text for part in backlog.chats for message in part.messages]
    if clipped := sum(tokens.estimate(text) > ENTRY_TOKENS for text in texts):
        lines.append(
            tr_plural(
                "I read only the start of {count} very long message.",
                "I read only the start of {count} very long messages.",
                clipped,
            )
        )
    if digest and digest.unaffordable:
        counts = _counted(digest.unaffordable)
        lines.append(tr("The budget ran out before I could read {counts}.", counts=counts))
    if digest and digest.declined:
        counts = _counted(digest.declined)
        lines.append(
            tr("I left out {counts}, because my model declined to read them.", counts=counts)
        )
    if digest and digest.failed:
        lines.append(tr("I couldn't finish reading {counts}.", counts=_counted(digest.failed)))
    return lines


def _past_bound(part: ChatBacklog, zone: str | None) -> str:
    line = tr_plural(
        "{chat} has more than I read at once, so I left out its oldest message.",
        "{chat} has more than I read at once, so I left out its oldest {count:,} messages.",
        part.past_bound,
        chat=part.chat.name,
    )
    sentences = [line]
    if part.messages:
        when = describe_time(part.messages[0].at, zone)
        sentences.append(tr("I read from {when} on.", when=when))
    if part.summaries:
        sentences.append(
            tr_plural(
                "For the time before, I had {count} summary.",
                "For the time before, I had {count} summaries.",
                len(part.summaries),
            )
        )
    return join(" ", sentences)


def _counted(entries: Sequence[Entry]) -> str:
    counts = Counter(entry.chat for entry in entries)
    return _listed(
        [
            tr_plural(
                "{count} message in {chat}", "{count:,} messages in {chat}", count, chat=chat.name
            )
            for chat, count in counts.items()
        ]
    )


def _listed(names: Sequence[str]) -> str:
    shown = join(", ", names[:_NAMED])
    if more := len(names[_NAMED:]):
        return tr("{names} and {count} more", names=shown, count=more)
    return shown
