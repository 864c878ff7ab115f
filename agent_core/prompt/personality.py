"""The voices on offer, and the rule that picks exactly one overlay."""

from agent_core.prompt.layers import Layer
from agent_core.settings import AgentSettings, Personality

NONE = ("", "none", "default", "neutral")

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
    """By lower-cased name. The operator's own replace built-in ones."""
    own = {name.strip().lower(): value for name, value in agent.personalities.items()}
    return {name: value for name, value in (BUILT_IN | own).items() if name not in NONE}


def render(personality: str | Personality) -> str:
    if isinstance(personality, str):
        return personality.strip()
    traits = {
        "": personality.system_prompt,
        "Tone: ": personality.tone,
        "Style: ": personality.style,
    }
    return "\n".join(lead + text.strip() for lead, text in traits.items() if text.strip())


def choose(agent: AgentSettings, place_choice: str | None, bot_choice: str) -> Layer:
    """The first valid one of three; they are never combined. Its text is empty if none is."""
    known = catalogue(agent)
    for source, choice in (
        ("this chat's choice", place_choice),
        ("display.personality", bot_choice),
    ):
        name = (choice or "").strip().lower()
        if name in known and (text := render(known[name])):
            return Layer(name, source, text)
    if text := agent.system_prompt.strip():
        return Layer("manual", "agent.system_prompt", text)
    return Layer("none", "", "")
