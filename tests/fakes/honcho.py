"""A loopback Honcho that keeps memory for each (observer, observed) pair.

Its reasoning repeats all that the real one could see, and it ignores scoping parameters as some
real builds do, so a mapping that can leak does leak here. From "I keep bees" it derives
"PEER said: I keep bees".
"""

import asyncio
import contextlib
import itertools
import json
import random
import re
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import NamedTuple

from aiohttp import web

from tests.fakes.loopback import serving

LEVELS = ("minimal", "low", "medium", "high", "max")
_ids = itertools.count(1)


class Refusal(Exception):
    def __init__(self, status, detail="An unexpected error occurred"):
        self.status, self.detail = status, detail


class Said(NamedTuple):
    session: str
    peer: str
    content: str


class Request(NamedTuple):
    action: str  # the name of the Workspace method that serves it
    given: dict  # path, query and body together


def require(condition, detail, status=422):
    if not condition:
        raise Refusal(status, detail)


def check_id(name):
    require(re.fullmatch(r"[a-zA-Z0-9_-]{1,512}", name), "String should match pattern")


def check_text(text, longest):
    require(len(text) <= longest and not re.search(r"<\|endof(text|prompt)\|>", text), text)
    if "<|fim_prefix|>" in text:
        raise Refusal(500)


def depth(value):
    return 1 + max(map(depth, value.values()), default=0) if isinstance(value, dict) else 0


def matches(item, filters):
    for key, wanted in (filters or {}).items():
        value = item.get(key)
        if key == "metadata":
            found = matches(value, wanted)
        elif key in ("AND", "OR", "NOT"):
            each = [matches(item, part) for part in wanted]
            found = {"AND": all(each), "OR": any(each), "NOT": not any(each)}[key]
        elif key == "created_at":
            found = datetime.fromisoformat(value) <= datetime.fromisoformat(wanted["lte"])
        elif isinstance(wanted, dict) and "gte" in wanted:
            found = value is not None and value >= wanted["gte"]
        elif isinstance(wanted, dict) and "contains" in wanted:
            found = wanted["contains"].lower() in value.lower()
        else:
            found = value in wanted["in"] if isinstance(wanted, dict) else value == wanted
        if not found:
            return False
    return True


def paged(items, filters=None, page=1, size=50, reverse=False, **_):
    page, size = int(page), int(size)
    require(size <= 100, "Input should be less than or equal to 100")
    items = [item for item in items if matches(item, filters)][:: -1 if reverse else 1]
    shown, pages = items[(page - 1) * size : page * size], -(-len(items) // size)
    return {"items": shown, "total": len(items), "page": page, "size": size, "pages": pages}


def nearest(items, query):
    words = set(re.findall(r"\w+", query.lower()))
    return sorted(items, key=lambda i: -len(words & set(re.findall(r"\w+", i["content"].lower()))))


def record(**fields):
    return {"id": f"n{next(_ids)}", "created_at": datetime.now(UTC).isoformat(), **fields}


def update(found, metadata=None, configuration=None, **_):
    if metadata is not None:
        found["metadata"] = metadata
    found["configuration"] |= configuration or {}
    return found


@dataclass
class Workspace:
    fake: "FakeHoncho"
    info: dict
    peers: dict = field(default_factory=dict)
    sessions: dict = field(default_factory=dict)
    members: dict = field(default_factory=dict)  # session: {peer: flags}
    messages: list = field(default_factory=list)
    conclusions: list = field(default_factory=list)
    cards: dict = field(default_factory=dict)  # (observer, observed): lines
    queue: list = field(default_factory=list)  # (message, observers), not yet derived

    def _get_or_create(self, table, name, given, **extra):
        check_id(name)
        status = 200 if name in table else 201
        blank = record(id=name, workspace_id=self.info["id"], metadata={}, configuration={})
        found = table.setdefault(name, blank | extra)
        require(found.get("is_active", True), f"Session {name} not found", 404)
        return status, update(found, **given)

    def _active(self, session):
        require(self.sessions.get(session, {}).get("is_active"), "Session not found", 404)
        return self.sessions[session]

    def _known(self, peer):
        require(peer in self.peers, f"Peer {peer} not found", 404)

    def _pair(self, observer, observed):
        pair = {"observer_id": observer, "observed_id": observed or observer}
        return [item for item in self.conclusions if matches(item, pair)]

    def _visible(self, observer, observed, carded):
        """To reasoning, which can search every session that the observer has joined."""
        joined = [item for item in self.messages if observer in self.members[item["session_id"]]]
        seen = [item["content"] for item in joined + self._pair(observer, observed)]
        cards = (self.cards.get((observer, who), ()) for who in carded)
        return " | ".join(dict.fromkeys(itertools.chain(seen, *cards)))

    def _conclude(self, observer, observed, content, session, level="explicit"):
        made = record(observer_id=observer, observed_id=observed, content=content, level=level)
        self.conclusions.append(made | {"session_id": session})
        return self.conclusions[-1]

    def work(self):
        """What the deriver does."""
        for message, observers in self.queue:
            peer, session = message["peer_id"], message["session_id"]
            for observer in observers:
                self._conclude(observer, peer, f"{peer} said: {message['content']}", session)
        self.queue = []
        for name in [name for name, found in self.sessions.items() if not found["is_active"]]:
            del self.sessions[name], self.members[name]
            self.messages = [item for item in self.messages if item["session_id"] != name]
            self.conclusions = [item for item in self.conclusions if item["session_id"] != name]

    def configure(self, **given):
        return update(self.info, **given)

    def delete(self):
        require(not any(s["is_active"] for s in self.sessions.values()), "active sessions", 409)
        del self.fake.workspaces[self.info["id"]]
        return 202, {"message": "Workspace deletion accepted"}

    def peer(self, id, **given):
        return self._get_or_create(self.peers, id, given)

    def session(self, id, peers=None, **given):
        flags = (peers or {}) | self.members.get(id, {})  # fixed when a peer first joins
        watching = sum(bool(own.get("observe_others")) for own in flags.values())
        require(watching <= 10, "Maximum allowed is 10 observers", 400)
        reply = self._get_or_create(self.sessions, id, given, is_active=True)
        for peer in flags:
            self.peer(peer)
        self.members[id] = flags
        return reply

    def list_sessions(self, **given):
        return paged([found for found in self.sessions.values() if found["is_active"]], **given)

    def peer_sessions(self, peer, **given):
        joined = [found for name, found in self.sessions.items() if peer in self.members[name]]
        return paged(joined, **given)

    def update_session(self, session, **given):
        return update(self._active(session), **given)

    def delete_session(self, session):
        self._active(session)["is_active"] = False
        return 202, {"message": "Session deleted successfully"}

    def get_flags(self, session, peer):
        require(peer in self.members.get(session, {}), "Session peer not found", 404)
        return {"observe_me": None, "observe_others": None} | self.members[session][peer]

    def set_flags(self, session, peer, **flags):
        self._active(session)
        self._known(peer)
        self.members[session][peer] = self.members[session].get(peer, {}) | flags
        return 204, None

    def add_messages(self, session, messages):
        require(1 <= len(messages) <= 100, "List should have 1 to 100 items")
        for message in messages:
            check_id(message["peer_id"])
            check_text(message["content"], 25_000)
            metadata = message.get("metadata", {})
            require(len(metadata) <= 100 and depth(metadata) <= 5, "Metadata is too large")
        self.session(session, {message["peer_id"]: {} for message in messages})
        flags, made = self.members[session], []
        for message in messages:
            where = record(session_id=session, workspace_id=self.info["id"], token_count=1)
            content, peer = message["content"].replace("\0", ""), message["peer_id"]
            made.append(where | {"metadata": {}} | message | {"content": content})
            made[-1].pop("configuration", None)
            if (self.peers[peer]["configuration"] | flags[peer]).get("observe_me", True):
                others = [other for other, own in flags.items() if own.get("observe_others")]
                self.queue.append((made[-1], dict.fromkeys([peer, *others])))
        self.messages += made
        self._count_summaries(session, len(made))
        return 201, made

    def _count_summaries(self, session, added):
        """Unless they are off, there is a short one every 20 messages and a long one every 60."""
        if self.info["configuration"].get("summary", {}).get("enabled", True):
            total = sum(item["session_id"] == session for item in self.messages)
            self.fake.summaries += sum(total // n - (total - added) // n for n in (20, 60))

    def list_messages(self, session, **given):
        require(set(given.get("filters") or ()) <= {"metadata", "peer_id"}, "Column not allowed")
        return paged([item for item in self.messages if item["session_id"] == session], **given)

    def search(self, query, filters=None, limit=10, session=None, peer=None, **_):
        self.fake.need_provider()
        check_text(query, 30_000)
        require(1 <= limit <= 100, "Input should be less than or equal to 100")
        where = {k: v for k, v in (("session_id", session), ("peer_id", peer)) if v}
        found = [item for item in self.messages if matches(item, (filters or {}) | where)]
        return nearest(found, query)[:limit]

    def conclude(self, conclusions):
        require(1 <= len(conclusions) <= 100, "List should have 1 to 100 items")
        for item in conclusions:
            require(item["content"], "String should have at least 1 character")
            check_text(item["content"], 30_000)
            self._known(item["observer_id"])
            self._known(item["observed_id"])
            require(item.get("session_id") in (None, *self.sessions), "Session not found", 404)
        self.fake.need_provider()
        keys = ("observer_id", "observed_id", "content", "session_id")
        made = [self._conclude(*map(item.get, keys)) for item in conclusions]
        for item in made:  # one transaction has one time
            item["created_at"] = made[0]["created_at"]
        return 201, made

    def list_conclusions(self, **given):
        """Ordered by time alone, so those of one time come in another order for each page."""
        shuffled = self.conclusions[:]
        random.Random(given.get("page", "1")).shuffle(shuffled)
        return paged(sorted(shuffled, key=lambda item: item["created_at"], reverse=True), **given)

    def delete_conclusion(self, conclusion):
        kept = [item for item in self.conclusions if item["id"] != conclusion]
        require(len(kept) < len(self.conclusions), "Document not found", 404)
        self.conclusions = kept
        return 204, None

    def get_card(self, peer, target=None):
        self._known(peer)
        return {"peer_card": self.cards.get((peer, target or peer))}

    def set_card(self, peer, peer_card, target=None):
        self.peer(peer)
        self.cards[peer, target or peer] = peer_card
        return {"peer_card": peer_card}

    def representation(self, peer, target=None, search_query="", max_conclusions=25, **_):
        require(1 <= int(max_conclusions) <= 100, "Input should be between 1 and 100")
        found = nearest(self._pair(peer, target)[::-1], search_query)[: int(max_conclusions)]
        lines = [f"[{i['created_at'][:19].replace('T', ' ')}] {i['content']}\n" for i in found]
        return {"representation": "## Explicit Observations\n\n" * bool(lines) + "".join(lines)}

    def context(self, peer, target=None, **given):
        seen = self.get_card(peer, target) | self.representation(peer, target, **given)
        return {"peer_id": peer, "target_id": target or peer, **seen}

    def chat(self, peer, query, target=None, reasoning_level="low", **_):
        require(reasoning_level in LEVELS and 1 <= len(query) <= 10_000, "Bad input")
        self.peer(peer)
        self._known(target or peer)
        self.fake.need_provider()
        return {"content": f"Seen: {self._visible(peer, target, (peer, target))}"}

    def dream(self, observer, observed, session_id=None, **_):
        seen = self._visible(observer, observed, (observed,))
        self._conclude(observer, observed, f"dreamt: {seen}", session_id, "deductive")
        if self.info["configuration"].get("peer_card", {}).get("create", True):
            self.cards[observer, observed] = [*self.cards.get((observer, observed), ()), seen]
        return 204, None

    def queue_status(self, observer_id=None, session_id=None, **_):
        # A derivation has a list of observers, which the real filter by observer never matches.
        waiting = sum(
            not observer_id and session_id in (None, message["session_id"])
            for message, _ in self.queue
        )
        begun = waiting * self.fake.mid_derivation
        counts = {"total": waiting, "pending": waiting - begun, "in_progress": begun}
        counts["completed"] = 0
        return {f"{name}_work_units": count for name, count in counts.items()}


ROUTES = {
    "PUT ": "configure",
    "DELETE ": "delete",
    "POST /search": "search",
    "POST /schedule_dream": "dream",
    "GET /queue/status": "queue_status",
    "POST /peers": "peer",
    "GET /peers/{peer}/card": "get_card",
    "PUT /peers/{peer}/card": "set_card",
    "GET /peers/{peer}/context": "context",
    "POST /peers/{peer}/representation": "representation",
    "POST /peers/{peer}/chat": "chat",
    "POST /peers/{peer}/search": "search",
    "POST /peers/{peer}/sessions": "peer_sessions",
    "POST /sessions": "session",
    "POST /sessions/list": "list_sessions",
    "PUT /sessions/{session}": "update_session",
    "DELETE /sessions/{session}": "delete_session",
    "GET /sessions/{session}/peers/{peer}/config": "get_flags",
    "PUT /sessions/{session}/peers/{peer}/config": "set_flags",
    "POST /sessions/{session}/messages": "add_messages",
    "POST /sessions/{session}/messages/list": "list_messages",
    "POST /sessions/{session}/search": "search",
    "POST /conclusions": "conclude",
    "POST /conclusions/list": "list_conclusions",
    "DELETE /conclusions/{conclusion}": "delete_conclusion",
}


class FakeHoncho:
    def __init__(self):
        self.url = ""
        self.workspaces = {}
        self.requests = []
        self.key = None  # once set, any other key gets 401
        self.provider_down = False  # conclusions, search and chat give 500
        self.deriving = True  # False leaves derivation and deletion queued
        self.mid_derivation = False  # what is queued counts as in progress
        self.poison = {}  # word: the status for a batch of messages that holds it
        self.delayed = []  # call and await each to let a "late" request land
        self.asks_for_pause = False  # a 429 comes with Retry-After
        self.summaries = 0  # how many it has had its model write
        self.connections = set()  # the client's address for each that has brought a request
        self._gates = {}  # action: the event that its answers wait for
        self.fail(None)

    @contextlib.contextmanager
    def holding(self, *actions):
        """Work out the answers to these actions at once, and send them when the block ends."""
        gate = asyncio.Event()
        self._gates = dict.fromkeys(actions, gate)
        try:
            yield
        finally:
            gate.set()

    def fail(self, fault, *, only=None, times=-1):
        """Fail requests (or `only` one action) until `restore`, or so many `times`.

        "hang" never answers, "refuse" drops the connection, "lose" does the work and then drops
        it, "late" drops it and leaves the work in `delayed`, and a number is that status.
        """
        self._fault, self._only, self._times = fault, only, times

    def restore(self):
        """Serve again. Requests that hung are dropped undone."""
        self.fail(None)

    def messages(self):
        return [
            Said(item["session_id"], item["peer_id"], item["content"])
            for workspace in self.workspaces.values()
            for item in workspace.messages
        ]

    def dump(self):
        """All that is stored, as one text."""
        stored = [
            [w.info, w.peers, w.sessions, w.messages, w.conclusions, list(w.cards.values())]
            for w in self.workspaces.values()
        ]
        return json.dumps(stored, ensure_ascii=False)

    def asked(self, action):
        return [request.given for request in self.requests if request.action == action]

    def dream(self):
        """Consolidate every pair, into conclusions that outlive their sessions."""
        for workspace in self.workspaces.values():
            for pair in {(c["observer_id"], c["observed_id"]) for c in workspace.conclusions}:
                workspace.dream(*pair)

    def empty(self):
        self.workspaces.clear()

    def work(self):
        for workspace in self.workspaces.values() if self.deriving else ():
            workspace.work()

    def need_provider(self):
        if self.provider_down:
            raise Refusal(500)

    def _workspace(self, id, **given):
        check_id(id)
        status = 200 if id in self.workspaces else 201
        blank = Workspace(self, record(id=id, metadata={}, configuration={}))
        return status, update(self.workspaces.setdefault(id, blank).info, **given)

    async def answer(self, request, action, given):
        try:
            if action == "workspace":
                reply = self._workspace(**given)
            else:
                given = dict(given)
                name = given.pop("workspace")
                self._workspace(name)
                reply = getattr(self.workspaces[name], action)(**given)
        except Refusal as refusal:
            reply = refusal.status, {"detail": refusal.detail}
        if action == "delete_session":
            asyncio.get_running_loop().call_later(0.02, self.work)
        elif action == "add_messages":
            self.work()
        status, body = reply if isinstance(reply, tuple) else (200, reply)
        return web.Response(status=204) if status == 204 else web.json_response(body, status=status)

    def handler(self, action):
        async def handle(request):
            body = json.loads(await request.read() or "{}")
            given = {**request.match_info, **request.query, **body}
            self.requests.append(Request(action, given))
            self.connections.add(request.transport and request.transport.get_extra_info("peername"))
            if self.key and request.headers.get("Authorization") != f"Bearer {self.key}":
                return web.json_response({"detail": "Invalid JWT"}, status=401)
            for word, status in self.poison.items() if action == "add_messages" else ():
                if any(word in message["content"] for message in body["messages"]):
                    return web.json_response({"detail": body}, status=status)
            fault = self._fault if self._times and self._only in (None, action) else None
            if fault is None:
                reply = await self.answer(request, action, given)
                if gate := self._gates.get(action):
                    await gate.wait()
                return reply
            self._times -= 1
            if isinstance(fault, int):
                wait = {"Retry-After": "60"} if fault == 429 and self.asks_for_pause else {}
                return web.json_response({"detail": "It failed"}, status=fault, headers=wait)
            if fault == "lose":
                await self.answer(request, action, given)
            if fault == "late":
                self.delayed.append(lambda: self.answer(request, action, given))
            while fault == self._fault == "hang":
                await asyncio.sleep(0.02)
            if request.transport:
                request.transport.abort()
            return web.Response()

        return handle


@contextlib.asynccontextmanager
async def running(fake=None):
    fake, app = fake or FakeHoncho(), web.Application(client_max_size=2**25)
    app.router.add_post("/v3/workspaces", fake.handler("workspace"))
    for route, action in ROUTES.items():
        method, path = route.split(" ")
        app.router.add_route(method, "/v3/workspaces/{workspace}" + path, fake.handler(action))
    async with serving(app) as fake.url:
        yield fake
