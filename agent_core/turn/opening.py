"""What a turn finds in its window, and the user message that it adds."""

from itertools import groupby

from agent_core import tokens
from agent_core.archive.messages import Stored, storable
from agent_core.audience import is_direct
from agent_core.memory.recall import Recalled
from agent_core.prompt import markers
from agent_core.tools.base import Json
from agent_core.turn.attachments import Attachments
from agent_core.turn.question import Question, Quoted
from agent_core.turn.record import Opened
from agent_core.turn.window import Entry, text_block

MAX_OVERHEARD = 60  # messages since the last turn; search finds the earlier ones
OVERHEARD_TOKENS = 3000
QUOTE_TOKENS = 400
_SCHEDULED = "They scheduled this task earlier, and its time has come. Carry it out now."


def rebuilt(
    stored: list[Stored], attachments: Attachments, zone: str | None, budget: int
) -> list[Entry]:
    """An entry for each of the newest messages, as words and files. Blocks."""
    spoken = stored[len(stored) - len(tokens.last_within([m.text for m in stored], budget)) :]
    entries = []
    for turn, group in groupby(spoken, lambda message: message.turn):
        exchange = list(group)
        span = (exchange[0].id, exchange[-1].id)
        for message in exchange:
            if message.role == "user":
                speaker = markers.label(message.name, message.account)
                when = markers.moment(message.at, zone)
                text = markers.spoken(speaker, when, message.text, direct=is_direct(message.place))
                content = [*attachments.references(message.key), text_block(text)]
            else:
                content = [text_block(message.text)] if message.text.strip() else []
            final = message.role == "assistant"
            entries.append(Entry(message.role, turn, content, *span, final=final))
    return entries


def opening(
    question: Question,
    opened: Opened,
    recalled: Recalled,
    overheard: list[Stored],
    files: list[Json],
    shown: set[str],
) -> Entry:
    """What is recalled, what else was said, then the speaker's own words."""
    heard = [markers.excerpt(message, opened.zone, QUOTE_TOKENS) for message in overheard]
    heard = tokens.last_within(heard, OVERHEARD_TOKENS)
    overheard = overheard[len(overheard) - len(heard) :]
    known = shown | {message.key for message in overheard}
    quoted = [each for each in question.quoted if each.replied_to or each.key not in known]
    heard[:0] = [_quote(each, opened.zone) for each in quoted if not each.replied_to]
    heard += [_quote(each, opened.zone) for each in quoted if each.replied_to]

    speaker = markers.label(question.speaker.name, question.speaker.account)
    direct = opened.audience.direct
    own = [_SCHEDULED] if question.scheduled else []
    own += [
        markers.spoken(speaker, markers.moment(words.at, opened.zone), words.text, direct=direct)
        for words in question.words
    ]
    before = [text_block(storable(text)) for text in (recalled.text, "\n".join(heard)) if text]
    after = [text_block(storable("\n".join(own)))] if own else []
    ids = [*(message.id for message in overheard), *opened.own] or [opened.newest + 1]
    keys = [*recalled.keys, *(each.key for each in overheard), *(each.key for each in quoted)]
    return Entry("user", question.turn, [*before, *files, *after], min(ids), max(ids), keys)


def _quote(quote: Quoted, zone: str | None) -> str:
    """The message being replied to is often the very thing asked about, so it is kept longer."""
    author = markers.label(quote.name, quote.account) if quote.account else "you"
    text = tokens.clip(quote.text, OVERHEARD_TOKENS if quote.replied_to else QUOTE_TOKENS)
    when = markers.moment(quote.at, zone) if quote.at else ""
    note = "the message being replied to" if quote.replied_to else ""
    return markers.tag("quoted", markers.inert(text), by=author, at=when, note=note)
