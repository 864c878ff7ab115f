"""Voice: SOUL.md and the personalities, beside the prompt that they are part of."""

from agent_core.prompt import layers, personality
from agent_core.prompt.guidance import DEFAULT_SOUL
from agent_core.settings import Personality
from common.i18n import tr
from gateway.access.actor import Role
from gateway.dashboard.page import Action, Confirm, Outcome, Page, Values, Visit
from gateway.services import voice_edits

_LAYER_TITLES = {
    "soul": tr("Base voice"),
    "tool guidance": tr("Rapport's own rules"),
    "skills": tr("Everybody's skills"),
    layers.PROJECT_CONTEXT: tr("The project's rules"),
    "MEMORY.md": tr("This chat's notes"),
    "USER.md": tr("This chat's notes on people"),
    "this chat's skills": tr("This chat's skills"),
    "setting": tr("Where the chat is, and who reads it"),
}
_CANDIDATE_TITLES = {
    personality.FROM_PLACE: tr("This chat's own choice"),
    personality.FROM_BOT: tr("The choice for all chats"),
    personality.FROM_MANUAL: tr("The operator's own text"),
}
_SAVED = tr("Saved. It applies from the next message.")


async def _load(visit: Visit) -> Values:
    return {
        "voice": await visit.services.voices.describe(visit.actor, visit.chat),
        "descriptions": visit.services.personalities.list_all(),
        "layer_titles": _LAYER_TITLES,
        "candidate_titles": _CANDIDATE_TITLES,
        "no_personality": personality.NONE,
        "default_soul": DEFAULT_SOUL,
        "unreadable_soul": voice_edits.UNREADABLE_SOUL,
        "max_soul": voice_edits.MAX_SOUL,
        "max_instructions": voice_edits.MAX_INSTRUCTIONS,
        "max_line": voice_edits.MAX_LINE,
        "max_name": voice_edits.MAX_NAME,
    }


async def _save_soul(visit: Visit) -> Outcome:
    text = visit.text("text")
    if not text.strip() and not visit.is_confirmed:
        return Confirm(
            question=tr("Empty SOUL.md?"),
            details=tr("Its text will be gone, and the built-in one will be used."),
            button=tr("Empty it"),
        )
    await visit.services.voices.save_soul(visit.actor, text, version=visit.text("version"))
    return _SAVED


async def _choose_for_bot(visit: Visit) -> Outcome:
    await visit.services.personalities.choose(visit.actor, visit.text("name"), here=False)
    return _SAVED


async def _choose_here(visit: Visit) -> Outcome:
    await visit.services.personalities.choose(visit.actor, visit.text("name"), here=True)
    return _SAVED


async def _add(visit: Visit) -> Outcome:
    await visit.services.voices.add_personality(visit.actor, visit.text("name"), _parts_of(visit))
    return tr("Added. Choose it to put it to use.")


async def _edit(visit: Visit) -> Outcome:
    await visit.services.voices.save_personality(
        visit.actor, visit.text("name"), _parts_of(visit), version=visit.text("version")
    )
    return _SAVED


async def _remove(visit: Visit) -> Outcome:
    name = visit.text("name")
    if not visit.is_confirmed:
        return _ask_to_remove(name)
    await visit.services.voices.remove_personality(visit.actor, name, version=visit.text("version"))
    return _SAVED


def _ask_to_remove(name: str) -> Confirm:
    if name in personality.BUILT_IN:
        return Confirm(
            question=tr("Restore the built-in “{name}”?", name=name),
            details=tr("The text that was written in its place will be gone."),
            button=tr("Restore it"),
        )
    return Confirm(
        question=tr("Delete the personality “{name}”?", name=name),
        details=tr(
            "Its text will be gone. A chat that chose it will follow the choice for all chats."
        ),
        button=tr("Delete it"),
    )


def _parts_of(visit: Visit) -> Personality:
    return Personality(**{part: visit.text(part) for part in Personality.model_fields})


PAGE = Page(
    name="voice",
    title=tr("Voice"),
    summary=tr("How the bot sounds, and what it is told before each conversation."),
    role=Role.MODERATOR,
    load=_load,
    actions=(
        Action("soul", _save_soul, Role.ADMIN),
        Action("choose", _choose_for_bot, Role.ADMIN),
        Action("choose-here", _choose_here),
        Action("add", _add, Role.ADMIN),
        Action("edit", _edit, Role.ADMIN),
        Action("remove", _remove, Role.ADMIN),
    ),
)
