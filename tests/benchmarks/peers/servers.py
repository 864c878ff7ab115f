"""The tests' Telegram and model, with the parts of each API that only the peers use."""

import asyncio
import contextlib
import json
import re
import time
from dataclasses import replace

from aiohttp import web

from tests.fakes.loopback import serving
from tests.fakes.model import MARKER, FakeModel, Request
from tests.fakes.prompt_cache import PromptCache
from tests.fakes.telegram import FakeTelegram

# The peers' model. Unlike Rapport's, it takes a temperature, and thinks only when it is asked to.
PEERS_MODEL = "claude-sonnet-4-6"
CHARACTERS_PER_TOKEN = 4
SECRET = re.compile(r"SECRET\d+X")

_SETTERS = {"deleteMyCommands", "setMessageReaction", "setMyShortDescription"}
_GIFT_TYPES = (
    "gifts_from_channels",
    "limited_gifts",
    "premium_subscription",
    "unique_gifts",
    "unlimited_gifts",
)


class Telegram(FakeTelegram):
    """`shown_at` has the time at which each marker first stood in one of the bot's messages."""

    def __init__(self):
        super().__init__()
        self.shown_at = {}

    async def _call(self, method, query):
        if method in _SETTERS:
            return True
        if method == "deleteWebhook":
            if query.get("drop_pending_updates") == "true":
                self.pending.clear()
            return True
        if method == "getWebhookInfo":
            waiting = len(self.pending)
            return {"url": "", "has_custom_certificate": False, "pending_update_count": waiting}
        result = await super()._call(method, query)
        if method in ("sendMessage", "editMessageText"):
            for marker in MARKER.findall(result["text"]):
                self.shown_at.setdefault(marker, time.monotonic())
        return result

    def _full_chat(self, chat):
        gifts = dict.fromkeys(_GIFT_TYPES, False)
        return super()._full_chat(chat) | {"accepted_gift_types": gifts}


class MeteredCache(PromptCache):
    """Keeps each request's usage. It counts the JSON of every block, whatever a bot puts there."""

    def __init__(self):
        super().__init__()
        self.usages = []

    def usage(self, body):
        self.usages.append(super().usage(body))
        return dict(self.usages[-1])

    def _count(self, block):
        return round(len(json.dumps(block, ensure_ascii=False)) / CHARACTERS_PER_TOKEN)


def unanswered(request):
    """Return all that follows the model's last message, however a bot frames it."""
    messages = request.body["messages"]
    answers = [index for index, message in enumerate(messages) if message["role"] == "assistant"]
    start = answers[-1] + 1 if answers else 0
    return json.dumps(messages[start:], ensure_ascii=False)


def parrot(request):
    """Acknowledge each new marker, and repeat every secret that is anywhere in the prompt."""
    words = MARKER.findall(unanswered(request)) + SECRET.findall(request.text)
    return " ".join(["Noted.", *dict.fromkeys(words)])


class Model(FakeModel):
    """It takes `delay` seconds over each answer."""

    def __init__(self):
        super().__init__()
        self.delay = 0
        self.script = parrot
        self.cache = MeteredCache()
        self.models.append(PEERS_MODEL)

    async def messages(self, http):
        body = await http.json()
        if body["model"] == PEERS_MODEL:
            body.pop("temperature", None)
        return await self.respond(http, Request(body))

    async def answer(self, request):
        await asyncio.sleep(self.delay)
        answer = await super().answer(request)
        if request.body["model"] != PEERS_MODEL:
            return answer
        spoken = [block for block in answer.content if block["type"] != "thinking"]
        return replace(answer, content=spoken)


@contextlib.asynccontextmanager
async def running():
    """Yield Telegram and the model, which share one address."""
    telegram = Telegram()
    model = Model()
    app = web.Application(client_max_size=32 * 2**20)
    app.router.add_post("/bot{token}/{method}", telegram.handle)
    app.router.add_post("/v1/messages", model.messages)
    app.router.add_post("/anthropic/v1/messages", model.messages)  # the only path that Hermes takes
    async with serving(app) as url:
        telegram.api_url = url
        model.url = url
        yield telegram, model
