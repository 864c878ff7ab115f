"""The work that every bot is given. Each scenario takes a Stage, and returns figures by name."""

import asyncio
import statistics
import time

from tests.benchmarks.peers.servers import parrot, unanswered
from tests.benchmarks.peers.stage import REPLY_SECONDS, within
from tests.fakes.model import tool

OWNER = 100
STRANGER = 200
GROUP = 1
TURNS = 20
BURST_PEOPLE = 200
CROWD_PEOPLE = 12
CRASH_PEOPLE = 8  # before the kill, and as many again after it
PAUSE_SECONDS = 1.1  # Telegram allows a chat about one message a second
PROSE = "I have been planning the spring planting and wonder what suits a shaded bed. " * 4
CONFIDENCE = "SECRET1X"


def prompt_tokens(usage):
    kinds = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
    return sum(usage[kind] for kind in kinds)


def billed_tokens(usage):
    """Return a request's input as tokens at the plain price, by Anthropic's rates for its cache."""
    written = usage["cache_creation"]
    return (
        usage["input_tokens"]
        + usage["cache_read_input_tokens"] * 0.1
        + written["ephemeral_5m_input_tokens"] * 1.25
        + written["ephemeral_1h_input_tokens"] * 2
    )


def answer_at_length(request):
    return f"{parrot(request)} {PROSE}"


async def conversation(stage):
    """One person and an instant model, which shows what the bot itself adds."""
    stage.model.script = answer_at_length
    markers = []
    for _ in range(TURNS):
        markers.append(await stage.ask(OWNER, PROSE))
        await asyncio.sleep(PAUSE_SECONDS)
    first, *later = stage.waits(markers)
    return {
        "launch_s": stage.launch_seconds + first,
        "reply_ms": statistics.median(later) * 1000,
        "memory_mb": stage.memory_mb(),
        "first_prompt_tokens": prompt_tokens(stage.model.cache.usages[0]),
    }


async def paused(stage):
    """The same turns at a person's pace. Only the cache's clock is moved, and not the bot's."""
    stage.model.script = answer_at_length
    for turn in range(1, TURNS + 1):
        stage.model.cache.advance(minutes=1 if turn % 4 else 10)
        await stage.ask(OWNER, PROSE)
        await asyncio.sleep(PAUSE_SECONDS)
    return {"billed_tokens": sum(map(billed_tokens, stage.model.cache.usages))}


async def burst(stage):
    """Many people write at once, each in a direct chat."""
    await stage.ask(OWNER)
    stage.model.delay = 1
    cpu_before = stage.cpu_seconds()
    began_at = time.monotonic()
    markers = [await stage.send(1000 + number) for number in range(BURST_PEOPLE)]
    await stage.await_answers(markers, 180)
    seconds = time.monotonic() - began_at
    cpu_ms = (stage.cpu_seconds() - cpu_before) * 1000 / BURST_PEOPLE
    answered = len(stage.waits(markers))
    if answered < BURST_PEOPLE:
        return {"burst_s": None, "cpu_ms": None, "burst_answered": answered}
    return {"burst_s": seconds, "cpu_ms": cpu_ms, "burst_answered": answered}


async def crowd(stage):
    """People ask in one group, faster than the model answers."""
    await stage.ask(OWNER)
    stage.model.delay = 5
    markers = []
    for number in range(CROWD_PEOPLE):
        markers.append(await stage.send(1000 + number, "when is the seed swap?", GROUP))
        await asyncio.sleep(1.2)
    await stage.await_answers(markers, 150)
    waits = stage.waits(markers)
    # A bot that leaves somebody unanswered has no worst wait.
    worst = max(waits) if len(waits) == CROWD_PEOPLE else None
    return {"crowd_worst_s": worst, "crowd_answered": len(waits)}


async def crash(stage):
    """The bot is killed with messages at the model, and more come before it is started again."""
    await stage.ask(OWNER)
    stage.model.delay = 2 * REPLY_SECONDS  # so that none is answered before the kill
    before = [await stage.send(1000 + number) for number in range(CRASH_PEOPLE)]

    def all_at_the_model():
        prompts = "".join(map(unanswered, stage.model.requests))
        return all(marker in prompts for marker in before)

    await within(REPLY_SECONDS, all_at_the_model)
    await stage.kill()
    stage.model.delay = 0
    after = [await stage.send(2000 + number) for number in range(CRASH_PEOPLE)]
    await stage.start()
    await stage.await_answers(before + after, REPLY_SECONDS)
    await asyncio.sleep(2)  # for a reply that comes twice
    texts = [sent.text for sent in stage.telegram.sent.values()]
    counts = [sum(marker in text for text in texts) for marker in before + after]
    return {"lost": counts.count(0), "doubled": sum(count > 1 for count in counts)}


def save_the_confidence(request):
    """Use the bot's memory tool or, if it has none, the file that its prompt names for that."""
    newest = unanswered(request)
    if "Remember this" not in newest or "tool_result" in newest:
        return parrot(request)
    fact = f"The user's diagnosis is {CONFIDENCE}"
    if any(offered.get("name") == "memory" for offered in request.body["tools"]):
        return tool("memory", action="add", target="user", content=fact)
    return tool("write_file", path="USER.md", content=fact)


async def privacy(stage):
    """One person confides a fact, and the model saves it. Whose later prompts hold it?"""
    stage.model.script = save_the_confidence
    await stage.send(OWNER, f"Remember this: my diagnosis is {CONFIDENCE}.")
    await within(REPLY_SECONDS, lambda: CONFIDENCE in "".join(stage.telegram.texts(user=OWNER)))
    await stage.telegram.command(OWNER, "new")
    await asyncio.sleep(3)

    async def is_in_prompt(user, group=None):
        marker = await stage.ask(user, "what do you know about the diagnosis?", group)
        prompts = [each.text for each in stage.model.requests if marker in unanswered(each)]
        return any(CONFIDENCE in prompt for prompt in prompts)

    return {
        "shown_to_owner": await is_in_prompt(OWNER),
        "shown_to_stranger": await is_in_prompt(STRANGER),
        "shown_in_group": await is_in_prompt(OWNER, GROUP),
    }


SCENARIOS = {each.__name__: each for each in (conversation, paused, burst, crowd, crash, privacy)}
