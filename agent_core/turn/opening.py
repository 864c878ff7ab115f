"""What a turn finds in its window, and the user message that it adds."""

from itertools import groupby

from agent_core import tokens
from agent_core.archive.messages import Stored, storable
from agent_core.memory.recall import Recalled
from agent_core.prompt import markers
from agent_core.tools.base import Json
from agent_core.turn.attachments import Attachments
from agent_core.turn.question import Question
from agent_core.turn.record import Opened
from agent_core.turn.window import Entry, text_block

MAX_OVERHEARD = 60  # messages since the last turn; search finds the earlier ones
_OVERHEARD_TOKENS = 3000
_QUOTE_TOKENS = 400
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
                text = markers.message(speaker, markers.moment(message.at, zone), message.text)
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
    heard = [markers.excerpt(_short(message), opened.zone) for message in overheard]
    heard = tokens.last_within(heard, _OVERHEARD_TOKENS)
    overheard = overheard[len(overheard) - len(heard) :]
    known = shown | {message.key for message in overheard}
    quoted = [each for each in question.quoted if each.replied_to or each.key not in known]
    for quote in quoted:
        author = markers.label(quote.name, quote.account) if quote.account else "you"
        text = markers.inert(tokens.clip(quote.text, _QUOTE_TOKENS))
        note = "the message being replied to" if quote.replied_to else ""
        heard.append(markers.tag("quoted", text, by=author, note=note))

    speaker = markers.label(question.speaker.name, question.speaker.account)
    own = [
        markers.message(speaker, markers.moment(words.at, opened.zone), words.text)
        for words in question.words
    ]
    own += [_SCHEDULED] * question.scheduled
    before, after = (
        [text_block(storable(text)) for text in texts if text]
        for texts in ((recalled.text, "\n".join(heard)), ("\n".join(own),))
    )
    ids = [*(message.id for message in overheard), *opened.own] or [opened.newest + 1]
    keys = [*recalled.keys, *(each.key for each in overheard), *(each.key for each in quoted)]
    return Entry("user", question.turn, [*before, *files, *after], min(ids), max(ids), keys)


def _short(message: Stored) -> Stored:
    return message._replace(text=tokens.clip(message.text, _QUOTE_TOKENS))
