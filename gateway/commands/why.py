"""/why."""

from agent_core import tokens
from agent_core.memory.citations import Citation
from agent_core.memory.knowledge import Reference
from agent_core.tags import describe_time
from common.i18n import compose, join, tr, tr_plural
from common.names import quote_name, quote_words
from gateway.commands.context import CommandContext
from gateway.commands.layout import paragraphs, section
from gateway.services.sources import Explanation

_MESSAGES_SHOWN = 20  # of each kind
_MESSAGE_TOKENS = 55


async def why(context: CommandContext) -> str:
    """Show what the last answer, or the one replied to, was given."""
    explanation = await context.services.sources.explain(context.actor, context.message)
    given = paragraphs(
        section(tr("Knowledge"), dict.fromkeys(map(_name_passage, explanation.knowledge))),
        _list_messages(tr("Messages"), explanation.messages),
        _list_messages(tr("Messages found earlier in the session"), explanation.earlier_messages),
        section(tr("Summaries"), [join(": ", summary) for summary in _summaries(explanation)]),
        section(tr("Notes"), explanation.notes),
        section(tr("Your profile"), explanation.profile.splitlines()),
        section(tr("What I know of you, and how I behave with you"), explanation.representations),
        tr("What Honcho had concluded, which /me shows.") if explanation.used_honcho else "",
        *_left_out(explanation),
    )
    answer = _describe(explanation.answer)
    if not given:
        return paragraphs(
            answer, tr("For that answer I had only our conversation and my instructions.")
        )
    return paragraphs(answer, tr("Besides our conversation and my instructions, I had:"), given)


def _name_passage(reference: Reference) -> str:
    title = reference.shown_title if reference.is_markdown else quote_words(reference.title)
    return join(" ", [title, reference.link])


def _summaries(explanation: Explanation) -> list[list[str]]:
    return [
        [quote_name(chat) if chat else "", " ".join(text.split())]
        for chat, text in explanation.summaries
    ]


def _list_messages(title: str, citations: list[Citation]) -> str:
    lines = [_describe(cited) for cited in citations[-_MESSAGES_SHOWN:]]
    if more := len(citations) - len(lines):
        lines.insert(0, tr_plural("{count} older message", "{count} older messages", more))
    return section(title, lines)


def _describe(cited: Citation) -> str:
    message = cited.message
    author = quote_name(message.name) if message.author else tr("My answer")
    where = [author, quote_name(cited.chat) if cited.chat else "", describe_time(message.at)]
    words = quote_words(tokens.clip(message.text, _MESSAGE_TOKENS))
    line = compose("{where}: {words}", where=join(", ", where), words=words)
    return join(" ", [line, cited.link])


def _left_out(explanation: Explanation) -> list[str]:
    lines: list[str] = []
    if explanation.about_others:
        lines.append(tr("What I know of other speakers, which only they can see."))
    if explanation.unavailable:
        lines.append(
            tr_plural(
                "{count} more source, which has since been changed, removed or closed off.",
                "{count} more sources, which have since been changed, removed or closed off.",
                explanation.unavailable,
            )
        )
    return lines
