"""A loopback Messages API: scripted replies, and the refusals of the real one."""

import asyncio
import base64
import contextlib
import hashlib
import inspect
import itertools
import json
import re
from collections import deque
from dataclasses import dataclass, field, replace

from aiohttp import web

from tests.fakes.loopback import serving
from tests.fakes.prompt_cache import PromptCache

KEY = "sk-ant-loopback-key"
MODELS = ("claude-sonnet-5-6", "claude-haiku-5-5", "claude-opus-5-5", "claude-haiku-4-5")
WITHOUT_EFFORT = ("claude-haiku-4-5",)
MAX_OUTPUT = 128_000
MARKER = re.compile(r"MSG\d+X")
_ids = itertools.count(1)


def blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def tool(name, /, **arguments):
    return {"type": "tool_use", "id": f"toolu_{next(_ids)}", "name": name, "input": arguments}


@dataclass
class Answer:
    """A reply in full. `breaks` ends its stream badly: error, drop or early."""

    content: list = field(default_factory=list)
    stop_reason: str = ""
    breaks: str = ""
    usage: dict = field(default_factory=dict)
    container: dict | None = None
    model: str = ""  # the name that the server gives, if not the one that was asked for
    pause: asyncio.Event | None = None  # the stream waits for this before it ends


@dataclass
class Failure:
    status: int
    message: str = "Overloaded"
    code: str = ""  # the error's `error_code`
    retry_after: float = 0.005  # seconds


SPEND_CAP = Failure(
    429, "You have reached your monthly API usage threshold.", "enforced_spend_limit_reached"
)
NO_CREDIT = Failure(400, "Your credit balance is too low to access the Anthropic API.")


@dataclass
class Request:
    body: dict

    @property
    def text(self):
        return json.dumps(self.body, ensure_ascii=False)

    @property
    def is_turn(self):
        return "tools" in self.body

    @property
    def is_probe(self):
        """Whether it only asks if the model works, and so is no part of a test's script."""
        return self.newest.startswith("This is a test of the connection.")

    @property
    def system(self):
        return "\n".join(block["text"] for block in blocks(self.body.get("system")))

    @property
    def schema(self):
        return self.body.get("output_config", {}).get("format", {}).get("schema")

    @property
    def last(self):
        return blocks(self.body["messages"][-1]["content"])

    @property
    def newest(self):
        return "\n".join(block.get("text", "") for block in self.last)

    @property
    def said(self):
        """The words of the turn's own messages."""
        for message in reversed(self.body["messages"]):
            text = "\n".join(block.get("text", "") for block in blocks(message["content"]))
            # After a message that has no answer, what is recalled stands among the person's words.
            text = re.sub(r"<recalled>.*?</recalled>", "", text, flags=re.DOTALL)
            if found := re.findall(r"<message [^>]*>(.*?)</message>", text, re.DOTALL):
                return "\n".join(found)
            if found := re.split(r"(?:^|\n)It is .*#\w{6} says:\n", text)[1:]:
                return "\n".join(found)
        return ""

    @property
    def results(self):
        """The tool results that the model is answering, if any."""
        ending = self.last if self.last[-1]["type"] == "tool_result" else []
        return [block["content"] for block in ending if block["type"] == "tool_result"]


def acknowledge(request):
    return " ".join(["Noted.", *MARKER.findall(request.said)])


def summarise(request):
    """Repeats every SECRET word that it is shown, as a model with no discretion might."""
    text = " ".join(["In short.", *dict.fromkeys(re.findall(r"SECRET\w+", request.text))])
    if request.schema:
        return json.dumps({name: f"{name}: {text}" for name in request.schema["properties"]})
    return text


def _binding(body, messages):
    parts = [body["model"], *body.get("tools", []), *blocks(body.get("system"))]
    parts += [b for m in messages for b in blocks(m["content"]) if b["type"] != "thinking"]
    bare = [p if isinstance(p, str) else p | {"cache_control": None} for p in parts]
    return hashlib.sha256(json.dumps(bare, sort_keys=True).encode()).hexdigest()


def _complaint_of_picture(source):
    if source["media_type"] not in ("image/jpeg", "image/png", "image/gif", "image/webp"):
        return "media_type: Input should be 'image/jpeg', 'image/png', 'image/gif' or 'image/webp'"
    if len(source["data"]) > 10 * 2**20:
        return "image exceeds 10 MB maximum"
    raw = base64.b64decode(source["data"])
    is_png = raw[12:16] == b"IHDR"
    if is_png and max(int.from_bytes(raw[16:20]), int.from_bytes(raw[20:24])) > 8000:
        return "At least one of the image dimensions exceed max allowed size: 8000 pixels"
    return None


def _complaint(body):
    messages, waiting = body["messages"], set()
    if not messages or messages[0]["role"] != "user":
        return "messages: the first message must be the user's"
    if any(not block["text"].strip() for block in blocks(body.get("system"))):
        return "system: text content blocks must be non-empty"
    calls = [b["id"] for m in messages for b in blocks(m["content"]) if b["type"] == "tool_use"]
    if len(set(calls)) < len(calls):
        return "messages: `tool_use` ids must be unique"
    for index, message in enumerate(messages):
        content = blocks(message["content"])
        kinds = [block["type"] for block in content]
        if not content or any(b["type"] == "text" and not b["text"].strip() for b in content):
            return "messages: text content blocks must be non-empty"
        results = [b["tool_use_id"] for b in content if b["type"] == "tool_result"]
        if set(results) != waiting or set(kinds[: len(results)]) - {"tool_result"}:
            return "messages: each tool_use must have its tool_result first in the next message"
        waiting = {block["id"] for block in content if block["type"] == "tool_use"}
        for block in content:
            if block["type"] == "thinking" and block["signature"] not in (
                _binding(body, messages[:index]),
                _binding(body, [*messages[:index], {"content": content[: content.index(block)]}]),
            ):
                return "thinking block is bound to a different conversation"
            if block["type"] in ("image", "document"):
                if b"corrupt" in base64.b64decode(block["source"]["data"]):
                    return "Could not process image"
                if block["type"] == "image" and (reason := _complaint_of_picture(block["source"])):
                    return reason
            elif not re.fullmatch(r"text|thinking|\w*tool_(use|result)", block["type"]):
                return f"messages: unknown block type {block['type']}"
    # A server's tool may be left without its result only while its turn is still going on.
    going_on = [m for m in messages[-2:] if m["role"] == "assistant"]
    if messages[-1]["role"] == "user" and not all(
        block["type"] == "tool_result" for block in blocks(messages[-1]["content"])
    ):
        going_on = []
    answered = {b.get("tool_use_id") for m in messages for b in blocks(m["content"])}
    for block in (b for m in messages if m not in going_on for b in blocks(m["content"])):
        if block["type"] == "server_tool_use" and block["id"] not in answered:
            return "messages: a server tool's use was found without its result"
    paused = any(block["type"] == "server_tool_use" for block in blocks(messages[-1]["content"]))
    if messages[-1]["role"] == "assistant" and not paused:
        return "this model does not take a prefill"
    if body.get("tool_choice", {}).get("type") in ("any", "tool") or "temperature" in body:
        return "this model takes neither forced tool use nor temperature"
    if json.dumps(body).count('"cache_control": {') > 4:
        return "a maximum of 4 blocks with cache_control may be provided"
    return None


def _as_a_sonnet_sends(content):
    """Since Sonnet 5.5, remarks between tool calls arrive as thinking, which is shown empty."""
    uses_tools = any(block["type"] == "tool_use" for block in content)
    return [block for block in content if not (uses_tools and block["type"] == "text")]


def events(answer, usage):
    start = {"id": f"msg_{next(_ids)}", "type": "message", "role": "assistant", "content": []}
    start["model"] = answer.model
    yield {"type": "message_start", "message": start | {"usage": usage | {"output_tokens": 1}}}
    for index, block in enumerate(answer.content):
        empty, deltas = {}, []
        if block["type"] == "text":
            text, empty = block["text"], {"text": ""}
            deltas = [
                {"type": "citations_delta", "citation": c} for c in block.get("citations", [])
            ]
            size = max(7, len(text) // 8)
            for at in range(0, len(text), size):
                deltas.append({"type": "text_delta", "text": text[at : at + size]})
            block = {"type": "text"}
        elif block["type"] == "thinking":
            empty = {"signature": ""}
            deltas = [{"type": "signature_delta", "signature": block["signature"]}]
        elif "input" in block:
            source, empty = json.dumps(block["input"]), {"input": {}}
            deltas = [
                {"type": "input_json_delta", "partial_json": p} for p in (source[:5], source[5:])
            ]
        yield {"type": "content_block_start", "index": index, "content_block": block | empty}
        for delta in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}


class FakeModel:
    """`script` answers turns and `writer` background requests; `queue` goes before `script`.

    Whichever turn asks next takes from `queue`. Where two can be under way, use `script`.
    """

    def __init__(self):
        self.url = ""
        self.requests = []
        self.refusals = []
        self.script, self.writer = acknowledge, summarise
        self.queue = deque()
        self.key = KEY
        self.window = 1_000_000  # tokens, at four characters each
        self.files = {}  # by id: name, media type, content
        self.keep_requests = True
        self.cache = PromptCache()
        self.models = list(MODELS)
        self.received = 0  # every request for a message, whatever became of it
        self.probes = []
        self.trouble = (
            None  # a Failure or an Answer for every request, or a function that may give one
        )
        self.workspace = ""  # that requests must name, as with a key that is for several
        self.lacks = []  # the types of the tools that no model takes
        self.declines = []  # a request that holds any of these texts, anywhere, is refused

    @property
    def env(self):
        return {"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": self.url}

    @property
    def turns(self):
        return [request for request in self.requests if request.is_turn]

    @property
    def writings(self):
        return [request for request in self.requests if not request.is_turn]

    async def messages(self, http):
        request = Request(await http.json())
        self.received += 1
        if self.workspace and http.headers.get("anthropic-workspace-id") != self.workspace:
            return _error(Failure(400, "This key needs the anthropic-workspace-id header."))
        return await self.respond(http, request)

    async def respond(self, http, request):
        """Answer a request that has been let in. The clouds' fakes begin here."""
        body, size = request.body, len(request.text) // 4
        if body["model"] not in self.models:
            return _error(Failure(404, f"model: {body['model']}"))
        if reason := self._lacking(body):
            return _error(Failure(400, reason))
        if reason := _complaint(body):
            self.refusals.append(reason)
            return _error(Failure(400, reason))
        if size > self.window:
            return _error(
                Failure(400, f"prompt is too long: {size} tokens > {self.window} maximum")
            )
        if self.keep_requests:
            (self.probes if request.is_probe else self.requests).append(request)
        answer = await self.answer(request)
        if isinstance(answer, Failure):
            return _error(answer)
        usage = self.cache.usage(body)
        usage |= {"output_tokens": len(str(answer.content)) // 4} | answer.usage
        if not body.get("stream"):
            fields = {"id": "msg_1", "type": "message", "role": "assistant", "model": body["model"]}
            ending = {"content": answer.content, "stop_reason": answer.stop_reason, "usage": usage}
            return web.json_response(fields | ending)
        return await _stream(http, answer, usage)

    def _lacking(self, body):
        """Return why the settings are refused, whatever the messages are."""
        if body["model"] in WITHOUT_EFFORT and "effort" in body.get("output_config", {}):
            return "This model does not support the effort parameter."
        if body["max_tokens"] > MAX_OUTPUT:
            return f"max_tokens: {body['max_tokens']} > {MAX_OUTPUT}, which is the maximum allowed"
        for definition in body.get("tools", []):
            if definition.get("type") in self.lacks:
                return f"'{body['model']}' does not support tool types: {definition['type']}."
        return None

    def _scripted(self, request):
        if trouble := self.trouble(request) if callable(self.trouble) else self.trouble:
            return trouble
        if request.is_probe:
            return "OK"
        if not request.is_turn:
            return self.writer
        return self.queue.popleft() if self.queue else self.script

    async def answer(self, request):
        """Return the Answer or the Failure that the script has for a request."""
        if any(text in request.text for text in self.declines):
            return Answer([], "refusal", model=request.body["model"])
        answer = self._scripted(request)
        answer = answer(request) if callable(answer) else answer
        answer = await answer if inspect.isawaitable(answer) else answer
        if isinstance(answer, Failure):
            return answer
        if not isinstance(answer, Answer):
            answer = Answer([answer] if isinstance(answer, dict) else blocks(answer))
        signature = _binding(request.body, request.body["messages"])
        content = [{"type": "thinking", "thinking": "", "signature": signature}, *answer.content]
        if request.results and "sonnet" in request.body["model"]:
            content = _as_a_sonnet_sends(content)
        uses_tools = any(block["type"] == "tool_use" for block in content)
        stop_reason = answer.stop_reason or ("tool_use" if uses_tools else "end_turn")
        model = answer.model or request.body["model"]
        return replace(answer, content=content, stop_reason=stop_reason, model=model)

    async def model(self, http):
        name = http.match_info["name"]
        if name not in MODELS:
            return _error(Failure(404, f"model: {name}"))
        return web.json_response({"type": "model", "id": name, "display_name": name})

    async def file(self, http):
        file_id = http.match_info["id"]
        if file_id not in self.files:
            return _error(Failure(404, "File not found"))
        name, media_type, content = self.files[file_id]
        if http.method == "DELETE":
            del self.files[file_id]
            return web.json_response({"id": file_id, "type": "file_deleted"})
        if http.path.endswith("/content"):
            return web.Response(body=content)
        about = {"filename": name, "mime_type": media_type, "size_bytes": len(content)}
        return web.json_response({"id": file_id, "type": "file"} | about)


async def _stream(http, answer, usage):
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})

    async def send(*events):
        lines = (f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
        await response.write("".join(lines).encode())

    with contextlib.suppress(ConnectionError):  # the bot was killed
        await response.prepare(http)
        await send(*events(answer, usage))
        if answer.pause:
            await answer.pause.wait()
        if answer.breaks == "error":
            await send({"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}})
        elif answer.breaks == "drop":
            http.transport.abort()
        elif not answer.breaks:
            delta = {"stop_reason": answer.stop_reason, "container": answer.container}
            await send({"type": "message_delta", "delta": delta, "usage": usage})
            await send({"type": "message_stop"})
    return response


def _error(failure):
    kinds = {400: "invalid_request", 401: "authentication", 402: "billing", 403: "permission"}
    kinds |= {404: "not_found", 413: "request_too_large", 429: "rate_limit", 500: "api"}
    error = {"type": f"{kinds.get(failure.status, 'overloaded')}_error", "message": failure.message}
    if failure.code:
        error["details"] = {"error_code": failure.code}
    headers = {"retry-after-ms": str(round(failure.retry_after * 1000))}
    if failure.retry_after >= 1:
        headers = {"retry-after": str(round(failure.retry_after))}
    body = {"type": "error", "error": error}
    return web.json_response(body, status=failure.status, headers=headers)


@contextlib.asynccontextmanager
async def running():
    fake = FakeModel()

    @web.middleware
    async def authenticate(http, handler):
        if fake.key and http.headers.get("Authorization") != f"Bearer {fake.key}":
            return _error(Failure(401, "invalid API key"))
        return await handler(http)

    app = web.Application(client_max_size=32 * 2**20, middlewares=[authenticate])
    app.router.add_post("/v1/messages", fake.messages)
    app.router.add_get("/v1/models/{name}", fake.model)
    app.router.add_route("*", "/v1/files/{id}", fake.file)
    app.router.add_get("/v1/files/{id}/content", fake.file)
    async with serving(app) as fake.url:
        yield fake
