"""Why the bot may not sound as its operator expects."""

import difflib
import itertools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from agent_core.archive import choices, sessions
from agent_core.archive.transaction import Tx
from agent_core.prompt import layers, personality
from agent_core.prompt.layers import Layer
from gateway.cli.checks import Finding
from gateway.config.errors import ConfigError
from gateway.config.home import Home
from gateway.config.schema import Config
from gateway.config.secrets import BOT_TOKENS, Secrets, load_secrets

_PROJECT_RULE = re.compile(
    r"\b(?:pytest|ruff|eslint|(?:npm|pnpm|yarn|cargo) (?:run|test|install|build)"
    r"|git (?:push|rebase)|(?:this|our) (?:repo|repository|codebase|project)"
    r"|before (?:committing|merging|pushing)|main branch|commit messages?"
    r"|(?:src|tests|docs)/[\w./-]*|[\w-]+\.(?:py|tsx?|toml|rs|json))",
    re.IGNORECASE,
)
_ANSWERS = r"(?:answers?|repl(?:y|ies)|responses?|explanations?)"
_SHORT = re.compile(
    r"\b(?:brief(?:ly)?|brevity|concise(?:ly)?|terse(?:ly)?|succinct(?:ly)?|as few words"
    rf"|(?:one|two|a single) (?:sentence|line)s?|short {_ANSWERS}|(?:it|{_ANSWERS}) short)\b",
    re.IGNORECASE,
)
_LONG = re.compile(
    r"\b(?:detailed|in (?:great |full )?(?:detail|depth)|in-depth|thorough(?:ly)?|verbose|at length"
    rf"|comprehensive(?:ly)?|exhaustive(?:ly)?|(?:long|lengthy) {_ANSWERS})\b",
    re.IGNORECASE,
)
_NEGATION = re.compile(r"\b(?:not|never|no|avoid|don['’]t|without)\b[^.,;\n]{0,20}$", re.IGNORECASE)


class Chats(NamedTuple):
    """What the archive knows that bears on the voice."""

    choices: Sequence[str] = ()  # the personality of each place that has chosen one
    souls: Sequence[str] = ()  # the digest of the SOUL.md that each open session has


def chats(tx: Tx) -> Chats:
    chosen = choices.all_values(tx, choices.PERSONALITY)
    return Chats(chosen, [session.soul for session in sessions.all_open(tx)])


def voice(home: Home, config: Config, shared: list[Layer], known: Chats) -> Iterator[Finding]:
    overlay = personality.choose(config.agent, None, config.display.personality)
    of_chats = [personality.choose(config.agent, name, "none") for name in known.choices]
    selected = [
        one for one in (overlay, *of_chats) if one.source not in ("", "agent.system_prompt")
    ]
    if config.agent.system_prompt.strip():
        yield from _manual_overlay(overlay, selected)
    yield from _older_sessions(home, known.souls)
    yield from _unknown_names(config, known.choices)
    yield from _project_rules(config)
    own = [layer for layer in shared if layer.name in ("soul", "project context")]
    overlays = (one._replace(source=_title(one)) for one in (overlay, *selected))
    yield from _lengths([layer for layer in own if layer.source != "built in"], set(overlays))


def profiles(home: Home, secrets: Secrets) -> Iterator[Finding]:
    if not home.profile and home.path.parent.name == "profiles":
        yield Finding(
            "shared home",
            "wrong",
            f"RAPPORT_HOME is the home of the profile {home.path.name}, so two profiles share it. "
            f"Set it to {home.path.parent.parent}, and use --profile {home.path.name}.",
        )
    for other in home.others():
        name = f"The profile {other.profile or 'default'}"
        for part in ("", "archive.db", "places"):
            if (shared := (home.path / part).resolve()) == (other.path / part).resolve():
                fix = "Replace the link with a folder of its own, or each reads the other's memory."
                yield Finding("shared home", "wrong", f"{name} also uses {shared}. {fix}")
                break
        try:
            theirs = load_secrets(other).named()
        except ConfigError as error:
            yield Finding("profiles", "note", f"{name} could not be compared: {error}")
            continue
        for token, value in secrets.named().items():
            if token in BOT_TOKENS and theirs.get(token) == value:
                fix = "They would take each other's messages. Give each its own bot, in its .env."
                yield Finding("shared token", "wrong", f"{name} has the same {token}. {fix}")


def _manual_overlay(overlay: Layer, selected: list[Layer]) -> Iterator[Finding]:
    yield Finding(
        "reset",
        "note",
        "`/personality none` does not bring back the plain voice, because agent.system_prompt is "
        "set and applies instead. Remove that key for SOUL.md alone.",
    )
    if overlay in selected:
        where, fix = f"while display.personality is {overlay.name}", "/personality none"
    else:
        where, fix = f"in {len(selected)} chat(s) with a personality", "/personality none here"
    if selected:
        yield Finding(
            "manual overlay",
            "note",
            f"agent.system_prompt has no effect {where}: there is only ever one overlay. "
            f"Send `{fix}`, or move what must always hold to SOUL.md.",
        )


def _older_sessions(home: Home, souls: Sequence[str]) -> Iterator[Finding]:
    current = layers.soul_hash(home.path)
    if older := sum(soul not in ("", current) for soul in souls):
        yield Finding(
            "SOUL.md",
            "note",
            f"{older} open session(s) began before its last edit, and keep the old text. "
            "Send /new in the chat, or wait until it goes idle.",
        )


def _unknown_names(config: Config, chosen: Sequence[str]) -> Iterator[Finding]:
    known = personality.catalogue(config.agent)
    for name in sorted({config.display.personality, *chosen} - {*personality.NONE, *known}):
        bot_wide = name == config.display.personality
        near = "".join(f"Did you mean {n}? " for n in difflib.get_close_matches(name, known, 1))
        yield Finding(
            "personality",
            "wrong" if bot_wide else "note",
            f"{'display.personality' if bot_wide else 'A chat'} names `{name}`, which is not "
            f"found. {near}There are: {', '.join(sorted(known))}. Letter case does not matter. "
            "Your own go under agent.personalities in config.yaml.",
        )
    for name, value in config.agent.personalities.items():
        if name in personality.NONE:
            yield Finding("personality", "wrong", f"`{name}` means no personality. Rename it.")
        elif not personality.render(value):
            fix = "Give it a text, or a system_prompt, tone or style."
            yield Finding("personality", "wrong", f"`{name}` is empty, and so is skipped. {fix}")


def _project_rules(config: Config) -> Iterator[Finding]:
    for name, value in config.agent.personalities.items():
        if rule := _PROJECT_RULE.search(personality.render(value)):
            yield Finding(
                "project rules",
                "note",
                f'The personality {name} seems to hold project rules ("{rule[0]}"), which vanish '
                "when another is chosen. Move them to AGENTS.md.",
            )


def _lengths(base: list[Layer], overlays: set[Layer]) -> Iterator[Finding]:
    pairs = (*itertools.combinations(base, 2), *itertools.product(base, sorted(overlays)))
    for pair in pairs:
        for one, other in (pair, pair[::-1]):
            short, long = _asks(_SHORT, _LONG, one.text), _asks(_LONG, _SHORT, other.text)
            if short and long:
                yield Finding(
                    "length",
                    "note",
                    f'{one.source} asks for short answers ("{short}") and {other.source} for long '
                    f'ones ("{long}"). The model sees both. Say it in one layer only.',
                )


def _asks(wanted: re.Pattern[str], opposite: re.Pattern[str], text: str) -> str | None:
    """The phrase, unless the text asks for both, as in "be brief, but thorough on request"."""

    def phrase(pattern: re.Pattern[str]) -> str | None:
        for found in pattern.finditer(text):
            if not _NEGATION.search(text, max(0, found.start() - 40), found.start()):
                return found[0]
        return None

    return None if phrase(opposite) else phrase(wanted)


def _title(overlay: Layer) -> str:
    manual = overlay.source == "agent.system_prompt"
    return overlay.source if manual else f"the personality {overlay.name}"
