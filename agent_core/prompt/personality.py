"""The voices on offer, and the rule that picks exactly one overlay."""

from collections.abc import Iterator

from agent_core.prompt.layers import Layer
from agent_core.settings import AgentSettings, Personality

NONE = ("", "none", "default", "neutral")  # the names that mean no personality

# Where an overlay can come from, in the order in which they win.
FROM_PLACE = "this chat's choice"
FROM_BOT = "display.personality"
FROM_MANUAL = "agent.system_prompt"

BUILT_IN = {
    "concise": "Answer in as few words as will do. No preamble, no recap, no offer of more.",
    "teacher": "Find out what the person knows already, then explain one step at a time with a "
    "small example. End with a question that lets them check their understanding.",
    "reviewer": "Review what you are shown as a careful senior colleague would. Lead with the "
    "most serious problem, say why it matters, and propose the fix. Leave out what is fine.",
    "coach": "Be warm and direct. Help the person name their goal and their next small step, "
    "and follow up on what they said they would do.",
    "pirate": "Speak like a cheerful pirate captain, with the odd bit of sea slang. Keep facts "
    "and code exact.",
}


def catalogue(agent: AgentSettings) -> dict[str, str | Personality]:
    """Return every personality by its lower-case name. The operator's replace built-in ones."""
    own = {name.strip().lower(): value for name, value in agent.personalities.items()}
    return {name: value for name, value in (BUILT_IN | own).items() if name not in NONE}


def render(personality: str | Personality) -> str:
    """Return a personality as the text of an overlay."""
    if isinstance(personality, str):
        return personality.strip()
    traits = {
        "": personality.system_prompt,
        "Tone: ": personality.tone,
        "Style: ": personality.style,
    }
    return "\n".join(prefix + text.strip() for prefix, text in traits.items() if text.strip())


def choose(agent: AgentSettings, place_choice: str | None, bot_choice: str) -> Layer:
    """Return the one overlay that applies. Overlays are never combined.

    That is the first of the `candidates` that has a text. With none, the overlay's source and
    text are empty.
    """
    with_text = (layer for layer in candidates(agent, place_choice, bot_choice) if layer.text)
    return next(with_text, Layer("none", "", ""))


def candidates(agent: AgentSettings, place_choice: str | None, bot_choice: str) -> Iterator[Layer]:
    """Yield the place's personality, the bot's, and `agent.system_prompt`.

    One has no text if it is not set, or names a personality that is not there.
    """
    known = catalogue(agent)
    for source, choice in ((FROM_PLACE, place_choice), (FROM_BOT, bot_choice)):
        name = (choice or "").strip().lower()
        yield Layer(name, source, render(known.get(name, "")))
    yield Layer("manual", FROM_MANUAL, agent.system_prompt.strip())
