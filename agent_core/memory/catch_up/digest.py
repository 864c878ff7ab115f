"""Has the utility model condense a backlog, in stages, into points that refer to its messages."""

import logging
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from agent_core import tags, tokens
from agent_core.archive.sources import Source
from agent_core.archive.usage import Payer
from agent_core.memory import transcript
from agent_core.memory.catch_up import references
from agent_core.memory.catch_up.entries import Entry
from agent_core.memory.screening import SpendCheck, find_declined
from agent_core.model.errors import Declined, ModelRejected, PromptTooLong
from agent_core.model.meter import Meter

log = logging.getLogger(__name__)

STAGE_TOKENS = 28_000
_NOTES_TOKENS = 4000  # of one stage; it is asked for far fewer
_ROUNDS = 3  # the first, and two in which to read again the stages that have changed meanwhile

_FORM = (
    "Write at most 400 words of Markdown, in up to four short lists with bold titles: decisions; "
    "questions that are still open; what concerns the reader, such as mentions, requests and "
    "answers to them; other news worth knowing. Leave out small talk, and any list that would be "
    "empty; if nothing is left, say so. Name the chat if there are several, and people without "
    "their #mark. Write no links. "
    "Use the language and level that the reader's profile asks for, or else the reader's chosen "
    f"language, or else the language of the chat. {transcript.ONLY_INFORMATION}"
)
_READ = (
    "You tell somebody what they missed in a chat. End each point with the `n` of the one or two "
    f"messages that it rests on, in square brackets, like [12]. {_FORM}"
)
_MERGE = (
    "You tell somebody what they missed in a chat, from notes on its parts, in order. A later "
    "part may settle a question or overturn a decision. Keep each point's numbers in square "
    f"brackets as they are. {_FORM}"
)

# Returns each stage's entries as they are now, less those that may no longer be shown.
Refresher = Callable[[list[list[Entry]]], Awaitable[list[list[Entry]]]]


class Digest(NamedTuple):
    """The points, with references such as `[12]`, and what became of each entry.

    Attributes:
        unaffordable: Those that were not read, because a budget ran out.
        failed: Those on which the model failed, or that kept changing while it read them.
        declined: Those that the model declines to read, and any neighbours still in doubt.
        proven_declined: Those of them that it declines by themselves.
    """

    text: str
    read: list[Entry]
    unaffordable: list[Entry]
    failed: list[Entry]
    declined: list[Entry]
    proven_declined: list[Entry]


def stages_of(entries: Sequence[Entry], zone: str | None) -> list[list[Entry]]:
    """Cut the entries into runs that each fit one request."""
    texts = [entry.framed(zone) for entry in entries]
    stages = []
    start = 0
    while start < len(entries):
        end = start + max(tokens.count_fitting(texts[start:], STAGE_TOKENS), 1)
        stages.append(list(entries[start:end]))
        start = end
    return stages


@dataclass
class Digester:
    """Writes one digest, at the payer's cost.

    Attributes:
        reader: The labels that whoever asks has in the chats.
        profile: Theirs, if the digest is to follow it.
        language: The code of the one that they have chosen, if any.
    """

    meter: Meter
    payer: Payer
    may_spend: SpendCheck
    reader: Sequence[str]
    zone: str | None
    profile: str = ""
    language: str = ""
    _notes: dict[tuple[Source, ...], str] = field(default_factory=dict, init=False)
    _declined: set[Source] = field(default_factory=set, init=False)
    _proven: set[Source] = field(default_factory=set, init=False)

    async def write(self, entries: Sequence[Entry], refresh: Refresher) -> Digest:
        """Condense the entries. Nothing that is removed meanwhile has a part in the result.

        Raises:
            ModelUnavailable: Ask again later.
        """
        stages = stages_of(entries, self.zone)
        for _ in range(_ROUNDS):
            await self._read_new(stages)
            text = await self._merge(self._notes_on(stages))
            as_read = list(map(_key, stages))
            stages = await refresh(stages)
            if list(map(_key, stages)) == as_read:
                break
        else:
            text = "\n\n".join(self._notes_on(stages))  # only the unchanged stages have notes

        current = [entry for stage in stages for entry in stage]
        digest = Digest(
            text,
            read=[],
            unaffordable=[],
            failed=[],
            declined=[entry for entry in current if entry.source in self._declined],
            proven_declined=[entry for entry in current if entry.source in self._proven],
        )
        has_money = await self.may_spend()
        for stage in stages:
            notes = self._notes.get(_key(stage))
            usable = self._usable(stage)
            if notes:
                digest.read.extend(usable)
            elif notes is None and not has_money:
                digest.unaffordable.extend(usable)
            else:
                digest.failed.extend(usable)
        return digest

    def _notes_on(self, stages: list[list[Entry]]) -> list[str]:
        return [notes for stage in stages if (notes := self._notes.get(_key(stage)))]

    def _usable(self, stage: list[Entry]) -> list[Entry]:
        return [entry for entry in stage if entry.source not in self._declined]

    async def _read_new(self, stages: list[list[Entry]]) -> None:
        """The last stage is read first, since the money may run out and it has the latest news."""
        for stage in reversed(stages):
            if stage and _key(stage) not in self._notes:
                notes = await self._read(stage)
                if notes is None:
                    return
                self._notes[_key(stage)] = notes

    async def _read(self, stage: list[Entry], *, is_screened: bool = False) -> str | None:
        """Return the notes on a stage: empty if the model gave none, and None if money ran out."""
        stage = self._usable(stage)
        if not stage:
            return ""
        if not await self.may_spend():
            return None
        material = [entry.framed(self.zone) for entry in stage]
        try:
            return await self._ask(_READ, material, {entry.number for entry in stage})
        except ModelRejected as error:
            if isinstance(error, PromptTooLong) and len(stage) > 1:
                return await self._read_in_halves(stage)
            if isinstance(error, Declined) and not is_screened:
                return await self._read_without_declined(stage, material)
            log.warning("Part of a catch-up is left out. %s", error)
            return ""

    async def _read_without_declined(self, stage: list[Entry], material: list[str]) -> str | None:
        found = await find_declined(self.meter, self.payer, material, self.may_spend)
        if not await self.may_spend():  # then the search may have ended with all still suspected
            return None
        self._declined.update(stage[index].source for index in found.unusable)
        self._proven.update(stage[index].source for index in found.proven)
        return await self._read(stage, is_screened=True)

    async def _read_in_halves(self, stage: list[Entry]) -> str | None:
        """A local model's window may be smaller than a stage."""
        middle = len(stage) // 2
        halves = []
        for half in (stage[:middle], stage[middle:]):
            notes = await self._read(half)
            if notes:
                halves.append(notes)
            elif self._usable(half):
                return notes
        return await self._merge(halves)

    async def _merge(self, notes: list[str]) -> str:
        """Make one text of the notes. Failing that, they are given one after another."""
        in_order = "\n\n".join(notes)
        if len(notes) < 2 or not await self.may_spend():
            return in_order
        material = [tags.known(text, f"part {part}") for part, text in enumerate(notes, 1)]
        try:
            return await self._ask(_MERGE, material, references.numbers_in(in_order)) or in_order
        except ModelRejected as error:
            log.warning("The parts of a catch-up are not merged. %s", error)
            return in_order

    async def _ask(self, instructions: str, material: list[str], numbers: set[int]) -> str:
        about_reader = [tags.known(", ".join(self.reader), "what the reader is called")]
        if self.profile:
            about_reader.append(tags.known(self.profile, "the reader's profile"))
        if self.language:
            about_reader.append(tags.known(self.language, "the reader's chosen language"))
        prompt = "\n".join([*about_reader, *material])
        text = await self.meter.complete(instructions, prompt, self.payer)
        return references.without_inventions(tokens.clip(text, _NOTES_TOKENS), numbers, material)


def _key(stage: list[Entry]) -> tuple[Source, ...]:
    """A source changes with each edit, so equal keys mean equal words."""
    return tuple(entry.source for entry in stage)
