"""Explains why the bot may not sound as its operator expects."""

import difflib
import itertools
import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from agent_core.archive import choices, sessions
from agent_core.archive.transaction import Tx
from agent_core.prompt import layers, personality
from agent_core.prompt.layers import Layer
from common.i18n import join, tr, tr_plural
from gateway.cli.checks.finding import Finding
from gateway.config.home import Home
from gateway.config.schema import Config

_WRITTEN_BY_OPERATOR = ("soul", "project context")  # names of layers, unless they are built in

_PROJECT_RULE = re.compile(
    r"\b(?:pytest|ruff|eslint|(?:npm|pnpm|yarn|cargo) (?:run|test|install|build)"
    r"|git (?:push|rebase)|(?:this|our) (?:repo|repository|codebase|project)"
    r"|before (?:committing|merging|pushing)|main branch|commit messages?"
    r"|(?:src|tests|docs)/[\w./-]*|[\w-]+\.(?:py|tsx?|toml|rs|json))",
    re.IGNORECASE,
)
_ANSWERS = r"(?:answers?|repl(?:y|ies)|responses?|explanations?)"
_ASKS_FOR_SHORT = re.compile(
    r"\b(?:brief(?:ly)?|brevity|concise(?:ly)?|terse(?:ly)?|succinct(?:ly)?|as few words"
    rf"|(?:one|two|a single) (?:sentence|line)s?|short {_ANSWERS}|(?:it|{_ANSWERS}) short)\b",
    re.IGNORECASE,
)
_ASKS_FOR_LONG = re.compile(
    r"\b(?:detailed|in (?:great |full )?(?:detail|depth)|in-depth|thorough(?:ly)?|verbose|at length"
    rf"|comprehensive(?:ly)?|exhaustive(?:ly)?|(?:long|lengthy) {_ANSWERS})\b",
    re.IGNORECASE,
)
_NEGATION = re.compile(r"\b(?:not|never|no|avoid|don['’]t|without)\b[^.,;\n]{0,20}$", re.IGNORECASE)
_NEGATION_REACH = 40  # characters before a phrase


class ChatVoices(NamedTuple):
    """What the archive knows about how the chats' prompts differ."""

    personalities: Sequence[str] = ()  # one for each place that has chosen its own
    soul_hashes: Sequence[str] = ()  # of the SOUL.md that each open session began with


class _Instructions(NamedTuple):
    """A text in the prompt, and what to call it when speaking to the operator."""

    title: str
    text: str


def read_chat_voices(tx: Tx) -> ChatVoices:
    """Return the places' personalities and the open sessions' base voices."""
    return ChatVoices(
        personalities=choices.all_values(tx, choices.PERSONALITY),
        soul_hashes=[session.soul for session in sessions.all_open(tx)],
    )


def check(home: Home, config: Config, shared: list[Layer], chats: ChatVoices) -> Iterator[Finding]:
    """Yield a finding for each way in which the prompt's layers hide or contradict each other."""
    bot_overlay = personality.choose(config.agent, None, config.display.personality)
    chat_overlays = _choose_chat_overlays(config, chats)

    if config.agent.system_prompt.strip():
        yield from _explain_manual_overlay(bot_overlay, len(chat_overlays))
    yield from _find_older_sessions(home, chats.soul_hashes)
    yield from _find_unknown_personalities(config, chats.personalities)
    yield from _find_unusable_personalities(config)
    yield from _find_project_rules(config)
    yield from _find_length_conflicts(shared, [bot_overlay, *chat_overlays])


def _choose_chat_overlays(config: Config, chats: ChatVoices) -> list[Layer]:
    """Return the overlay of each place whose own choice of personality takes effect."""
    overlays = [personality.choose(config.agent, name, "none") for name in chats.personalities]
    return [overlay for overlay in overlays if overlay.source == personality.FROM_PLACE]


def _explain_manual_overlay(bot_overlay: Layer, chats_with_personality: int) -> Iterator[Finding]:
    """Say when `agent.system_prompt` applies, and when a personality hides it."""
    message = tr(
        "`/personality none` does not bring back the plain voice, because agent.system_prompt is "
        "set and applies instead. Remove that key for SOUL.md alone."
    )
    yield Finding("reset", "note", message)

    if bot_overlay.source == personality.FROM_BOT:
        message = tr(
            "agent.system_prompt has no effect while display.personality is {name}: there is only "
            "ever one overlay. Send `/personality none`, or move what must always hold to SOUL.md.",
            name=bot_overlay.name,
        )
        yield Finding("manual overlay", "note", message)
    elif chats_with_personality:
        message = tr_plural(
            "agent.system_prompt has no effect in {count} chat with a personality: there is only "
            "ever one overlay. Send `/personality none here`, or move what must always hold to "
            "SOUL.md.",
            "agent.system_prompt has no effect in {count} chats with a personality: there is only "
            "ever one overlay. Send `/personality none here`, or move what must always hold to "
            "SOUL.md.",
            chats_with_personality,
        )
        yield Finding("manual overlay", "note", message)


def _find_older_sessions(home: Home, soul_hashes: Sequence[str]) -> Iterator[Finding]:
    current = layers.soul_hash(home.path)
    outdated = [soul_hash for soul_hash in soul_hashes if soul_hash and soul_hash != current]
    if outdated:
        message = tr_plural(
            "{count} open session began before its last edit, and keeps the old text. "
            "Send /new in the chat, or wait until it goes idle.",
            "{count} open sessions began before its last edit, and keep the old text. "
            "Send /new in each chat, or wait until it goes idle.",
            len(outdated),
        )
        yield Finding("SOUL.md", "note", message)


def _find_unknown_personalities(config: Config, chosen: Sequence[str]) -> Iterator[Finding]:
    known = personality.catalogue(config.agent)
    for name in sorted({config.display.personality, *chosen}):
        if name in known or name in personality.NONE:
            continue
        advice = _suggest_personality(name, known)
        if name == config.display.personality:
            fault = tr("display.personality names `{name}`, which is not found.", name=name)
            yield Finding("personality", "wrong", join(" ", [fault, advice]))
        else:
            fault = tr("A chat names `{name}`, which is not found.", name=name)
            yield Finding("personality", "note", join(" ", [fault, advice]))


def _suggest_personality(unknown: str, known: Collection[str]) -> str:
    listing = tr(
        "There are: {names}. Letter case does not matter. "
        "Your own go under agent.personalities in config.yaml.",
        names=", ".join(sorted(known)),
    )
    similar = difflib.get_close_matches(unknown, known, n=1)
    if not similar:
        return listing
    return join(" ", [tr("Did you mean {name}?", name=similar[0]), listing])


def _find_unusable_personalities(config: Config) -> Iterator[Finding]:
    for name, definition in config.agent.personalities.items():
        if name in personality.NONE:
            message = tr("`{name}` means no personality. Rename it.", name=name)
            yield Finding("personality", "wrong", message)
        elif not personality.render(definition):
            message = tr(
                "`{name}` is empty, and so is skipped. "
                "Give it a text, or a system_prompt, tone or style.",
                name=name,
            )
            yield Finding("personality", "wrong", message)


def _find_project_rules(config: Config) -> Iterator[Finding]:
    for name, definition in config.agent.personalities.items():
        if rule := _PROJECT_RULE.search(personality.render(definition)):
            message = tr(
                'The personality {name} seems to hold project rules ("{phrase}"), which vanish '
                "when another is chosen. Move them to AGENTS.md.",
                name=name,
                phrase=rule[0],
            )
            yield Finding("project rules", "note", message)


def _find_length_conflicts(shared: list[Layer], overlays: list[Layer]) -> Iterator[Finding]:
    """Find the texts that meet in one prompt, and disagree on how long an answer should be."""
    files = [
        _Instructions(layer.source, layer.text)
        for layer in shared
        if layer.name in _WRITTEN_BY_OPERATOR and layer.source != layers.BUILT_IN
    ]
    voices = sorted({_Instructions(_title_of(overlay), overlay.text) for overlay in overlays})
    # Two overlays are never in the same prompt, so they are not compared.
    pairs = [*itertools.combinations(files, 2), *itertools.product(files, voices)]
    for first, second in pairs:
        yield from _compare_lengths(short=first, long=second)
        yield from _compare_lengths(short=second, long=first)


def _compare_lengths(*, short: _Instructions, long: _Instructions) -> Iterator[Finding]:
    # A text that asks for both, as in "be brief, but thorough on request", contradicts neither.
    if _find_request(_ASKS_FOR_LONG, short.text) or _find_request(_ASKS_FOR_SHORT, long.text):
        return
    short_phrase = _find_request(_ASKS_FOR_SHORT, short.text)
    long_phrase = _find_request(_ASKS_FOR_LONG, long.text)
    if short_phrase and long_phrase:
        message = tr(
            '{short_source} asks for short answers ("{short_phrase}") and {long_source} for long '
            'ones ("{long_phrase}"). The model sees both. Say it in one layer only.',
            short_source=short.title,
            short_phrase=short_phrase,
            long_source=long.title,
            long_phrase=long_phrase,
        )
        yield Finding("length", "note", message)


def _find_request(pattern: re.Pattern[str], text: str) -> str | None:
    """Return the first matching phrase that no word such as "never" comes just before."""
    for match in pattern.finditer(text):
        reach = max(0, match.start() - _NEGATION_REACH)
        if not _NEGATION.search(text, reach, match.start()):
            return match[0]
    return None


def _title_of(overlay: Layer) -> str:
    if overlay.source == personality.FROM_MANUAL:
        return overlay.source
    return tr("the personality {name}", name=overlay.name)
