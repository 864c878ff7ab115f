"""/status: shows how this chat's session and the bot are doing."""

from common.i18n import join, tr
from gateway.commands.context import CommandContext
from gateway.commands.layout import bullets
from gateway.commands.personality import describe_overlay
from gateway.health import report
from gateway.services.status import ChatStatus, HonchoState, SessionStatus

_MEMORY_LINES: dict[HonchoState, str] = {
    "off": tr("Memory: local"),
    "out of reach": tr("Memory: local, and Honcho (pending: out of reach)"),
    "deriving": tr("Memory: local, and Honcho (pending: still deriving)"),
    "up to date": tr("Memory: local, and Honcho (up to date)"),
}


async def status(context: CommandContext) -> str:
    """Show this chat's session and the bot's health."""
    services = context.services
    conversation = context.conversation.speaker.conversation
    chat_status = await services.status.of_chat(context.actor, conversation)
    overlay = await services.personalities.in_use(context.actor)
    lines = [
        _model_line(chat_status),
        tr("Personality: {name}", name=describe_overlay(overlay)),
        _session_line(chat_status.session),
        _MEMORY_LINES[chat_status.honcho],
    ]
    if chat_status.whole_bot:
        lines += report.describe(chat_status.whole_bot)
    return bullets(lines)


def _model_line(chat_status: ChatStatus) -> str:
    if chat_status.model_is_reachable:
        return tr("Model: {name}", name=chat_status.model)
    return tr("Model: {name} (out of reach just now)", name=chat_status.model)


def _session_line(session: SessionStatus | None) -> str:
    if session is None:
        return tr("Session: none is open")
    facts = [
        tr("incognito") if session.incognito else "",
        tr("{minutes} min old", minutes=session.minutes),
        tr("about {tokens:,} tokens", tokens=session.tokens) if session.tokens else "",
    ]
    return tr("Session: {facts}", facts=join(", ", facts))
