"""The voices on offer, and the rule that picks exactly one overlay."""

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

    That is the place's personality, else the bot's, else `agent.system_prompt`. With none of
    them, the overlay's source and text are empty.
    """
    known = catalogue(agent)
    for source, choice in ((FROM_PLACE, place_choice), (FROM_BOT, bot_choice)):
        name = (choice or "").strip().lower()
        if text := render(known.get(name, "")):
            return Layer(name, source, text)
    if text := agent.system_prompt.strip():
        return Layer("manual", FROM_MANUAL, text)
    return Layer("none", "", "")
