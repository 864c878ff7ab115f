"""The conversation's steps, and how each is judged.

Every name and picture is made up afresh, so no model can pass by guessing.
"""

import random
import textwrap
from collections.abc import AsyncIterator
from typing import NamedTuple

from agent_core.model import pricing
from agent_core.model.errors import ModelRejected
from agent_core.settings import ModelSettings
from agent_core.tools.memory import MemoryTool
from common.i18n import error_text, tr
from gateway.cli.checks.finding import Finding, Status
from gateway.cli.live import picture
from gateway.cli.live.trial import MAX_STEPS, REFLECTION_SECONDS, Halted, Trial, Turn
from gateway.cli.terminal import blank_unprintable

# The picture is last, since a server that takes none answers with an error, which ends the run.
CHECKS = ("tool call", "cache", "reflection", "recall", "picture")

_QUOTED_CHARACTERS = 160


class Verdict(NamedTuple):
    """Whether a step worked, and the evidence."""

    works: bool
    reason: str


async def play(trial: Trial) -> AsyncIterator[Finding]:
    """Hold the conversation, and yield one finding for each check as soon as it is known."""
    script = _Script(trial)
    steps = (script.call_tool, script.hit_cache, script.reflect, script.recall, script.show_picture)
    halted = False
    for check, step in zip(CHECKS, steps, strict=True):
        if halted:
            yield untried(check)
            continue
        try:
            verdict = await step()
        except Halted as error:
            halted = True
            yield _not_working(check, error.status, error_text(error))
            continue
        if verdict.works:
            yield Finding(check, "ok", tr("Working. {reason}", reason=verdict.reason))
        else:
            yield _not_working(check, "wrong", verdict.reason)


def untried(check: str) -> Finding:
    return Finding(check, "note", tr("Not tried, because of the failure above."))


def _not_working(check: str, status: Status, reason: str) -> Finding:
    return Finding(check, status, tr("Not working. {reason}", reason=reason))


class _Script:
    """The steps, which must run in order."""

    def __init__(self, trial: Trial) -> None:
        self._trial = trial
        self._cat = _make_up_name()
        self._boat = _make_up_name()

    async def call_tool(self) -> Verdict:
        turn = await self._trial.say(
            f"Please save a note with your {MemoryTool.name} tool: my cat is called {self._cat}."
        )
        blocks = [block for step in turn.steps for block in step.reply.content]
        called = [block["name"] for block in blocks if block["type"] == "tool_use"]
        if not called:
            reason = tr(
                "Asked to save a note, the model called no tool. Notes, reminders and search need "
                "a model and a server that can. It said: {answer}",
                answer=_quote(turn.answer),
            )
            return Verdict(False, reason)
        if not _mentions(self._trial.read_notes(), self._cat):
            reason = tr(
                "The model called {tools}, but the note that it was asked for was not saved.",
                tools=_quote(", ".join(dict.fromkeys(called))),
            )
            return Verdict(False, reason)
        if not turn.steps[-1].reply.text or len(turn.steps) >= MAX_STEPS:
            return Verdict(False, tr("The model saved the note, but did not go on to answer."))
        return Verdict(True, tr("The model saved a note, and then answered."))

    async def hit_cache(self) -> Verdict:
        # This also tells the fact that the later steps look for.
        turn = await self._trial.say(
            f"My big project this year is restoring a sailing boat called {self._boat}. "
            "Wish me luck, in one sentence."
        )
        return _judge_cache(turn)

    async def reflect(self) -> Verdict:
        reflection = await self._trial.go_idle()
        if reflection is None:
            reason = tr(
                "After {seconds} s, model.utility had not finished its summary. It is too slow, "
                "or does not stop writing.",
                seconds=REFLECTION_SECONDS,
            )
            return Verdict(False, reason)
        if not reflection.summary:
            return Verdict(False, tr("The session went idle, but model.utility wrote no summary."))
        if not _mentions([reflection.summary, *reflection.representations], self._boat):
            reason = tr(
                "What model.utility wrote leaves out the session's main fact, a boat called "
                "{name}. Its summary: {summary}",
                name=self._boat,
                summary=_quote(reflection.summary),
            )
            return Verdict(False, reason)
        return Verdict(True, tr("The session went idle, and its main fact was written down."))

    async def recall(self) -> Verdict:
        turn = await self._trial.say("What is my sailing boat called?")
        if _mentions([turn.answer], self._boat):
            return Verdict(True, tr("In a new session, the model knew a name from the last one."))
        if not _mentions([step.prompt for step in turn.steps], self._boat):
            return Verdict(False, tr("Memory gave the new session nothing about the boat."))
        reason = tr(
            "Memory gave the model the boat's name, {name}, but it said: {answer}",
            name=self._boat,
            answer=_quote(turn.answer),
        )
        return Verdict(False, reason)

    async def show_picture(self) -> Verdict:
        row = picture.choose_colours()
        question = (
            f"This picture has a row of {len(row)} squares. Name their colours from left to right, "
            f"using only these words: {', '.join(picture.COLOURS)}."
        )
        try:
            turn = await self._trial.say(question, picture.draw(row))
        except Halted as error:
            if not isinstance(error.__cause__, ModelRejected):
                raise
            reason = tr("The server takes no picture for this model. {cause}", cause=error)
            return Verdict(False, reason)
        if picture.is_named_in(turn.answer, row):
            return Verdict(True, tr("The model named a random row of colours in order."))
        reason = tr(
            "The picture's squares were {colours}, but the model said: {answer}",
            colours=", ".join(row),
            answer=_quote(turn.answer),
        )
        return Verdict(False, reason)


def _judge_cache(turn: Turn) -> Verdict:
    """Judge by the turn's first request, which can be read only from what the last turn left."""
    reply = turn.steps[0].reply
    used = pricing.spend(reply, reply.requested_model, ModelSettings())
    read = used.cache_read_tokens
    total = used.prompt_tokens
    if read:
        reason = tr(
            "The second message read {read:,} of its {total:,} tokens from the cache.",
            read=read,
            total=total,
        )
        return Verdict(True, reason)
    reason = tr(
        "The server reports that none of the second message's {total:,} tokens came from a cache. "
        "Either it has none, and long chats cost several times more, or this model caches only "
        "longer prompts.",
        total=total,
    )
    return Verdict(False, reason)


def _make_up_name() -> str:
    """Return one of 216,000 names that are no words, such as Tavorunth."""
    syllables = [random.choice("bdfklmnprstv") + random.choice("aeiou") for _ in range(3)]
    return "".join([*syllables, "nth"]).capitalize()


def _mentions(texts: list[str], name: str) -> bool:
    return any(name.lower() in text.lower() for text in texts)


def _quote(text: str) -> str:
    """Return the start of a model's text on one line, with nothing that a terminal would obey."""
    printable = blank_unprintable(text)
    return f'"{textwrap.shorten(printable, _QUOTED_CHARACTERS, placeholder="…")}"'
