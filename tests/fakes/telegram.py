"""A loopback Telegram Bot API that keeps updates until they are acknowledged, and refuses what
Telegram refuses."""

import asyncio
import contextlib
import html
import itertools
import json
import math
import re
import time
from collections import defaultdict, deque
from dataclasses import dataclass, field

from aiohttp import web

from tests.fakes.loopback import serving

TOKEN = "7000001:" + "Fake-Token_" * 3 + "ab"
BOT = {"id": 7000001, "is_bot": True, "first_name": "Rapport", "username": "rapport_bot"}
TAGS = {"b", "strong", "i", "em", "u", "ins", "s", "strike", "del", "a", "code", "pre"}
TAGS |= {"blockquote", "span", "tg-spoiler", "tg-emoji"}
RIVAL = "Conflict: terminated by other getUpdates request; make sure that only one bot instance is running"  # noqa: E501
WEBHOOK = "Conflict: can't use getUpdates method while webhook is active; use deleteWebhook to delete the webhook first"  # noqa: E501


class Failure(Exception):
    def __init__(self, code, description, **parameters):
        self.code = code
        self.description = description
        self.parameters = parameters


class Malformed(Failure):
    """A request that no correct bot makes, whatever has happened in the chat."""

    def __init__(self, description):
        super().__init__(400, f"Bad Request: {description}")


@dataclass
class Said:
    id: str
    message: dict
    thread: int | None
    update: dict = field(default_factory=dict)


@dataclass
class Sent:
    chat: int
    thread: int | None
    text: str = ""
    file: tuple[str, bytes] | None = None
    reply_to: int | None = None


def units(text):
    return len(text.encode("utf-16-le")) // 2


def visible(query, may_be_empty=False):
    text = query.get("text", "")
    if len(text.encode()) > 2**15:  # with its markup
        raise Malformed("text is too long")
    if query.get("parse_mode") == "HTML":
        opened = []
        for closing, name, end in re.findall(r"<(/?)([^\s>]*)[^>]*(>?)", text):
            if name not in TAGS or not end or (closing and opened[-1:] != [name]):
                raise Malformed(f'can\'t parse entities: Unsupported tag "{name}"')
            opened = opened[:-1] if closing else [*opened, name]
        if opened:
            raise Malformed("can't parse entities: Can't find end tag")
        bare = re.sub(r"<[^>]*>", "", text)
        text = re.sub(
            r"&(lt|gt|amp|quot|#\d+|#x[0-9a-fA-F]+);", lambda m: html.unescape(m[0]), bare
        )
    if not text.strip() and not may_be_empty:
        raise Malformed("message text is empty")
    if units(text) > 4096:
        raise Malformed("message is too long")
    return text.strip()


def written(text, key="text"):
    """A text or caption with the entities that Telegram finds in it."""
    entities = [
        {
            "type": "mention" if match[0][0] == "@" else "bot_command",
            "offset": units(text[: match.start()]),
            "length": units(match[0]),
        }
        for match in re.finditer(r"(?<![\w/])/\w+(@\w+)?(?![\w/])|(?<!\w)@\w{4,}", text, re.ASCII)
    ]
    return (
        {key: text, "entities" if key == "text" else "caption_entities": entities} if text else {}
    )


class FakeTelegram:
    platform = "telegram"
    reports_deletions = False

    def __init__(self):
        self.env = {"TELEGRAM_BOT_TOKEN": TOKEN}
        self.api_url = ""
        self.refusals = []
        self.requests = []  # (method, query), whatever the answer was
        self.sent = {}  # by message id
        self.drafts = defaultdict(list)  # by chat id
        self.pending = []
        self.files = {}
        self.menu = []
        self.privacy_mode = False
        self.webhook = False
        self.floods = 0  # sends beyond the overall rate
        self._ids = itertools.count(1000)
        self._failures = defaultdict(deque)
        self._throttles = {}
        self._paused_until = {}
        self._moderators = set()
        self._topics = set()
        self._deleted = set()
        self._recent = deque(maxlen=30)
        self._poll = None
        self._revoked = False

    # What people do

    def adapter(self):
        from adapters.telegram.adapter import TelegramAdapter

        return TelegramAdapter(TOKEN, self.api_url)

    def user_id(self, n):
        return str(n)

    def group_id(self, n):
        return str(-1001000000000 - n)

    def account(self, n):
        return f"telegram:{n}"

    @property
    def listening(self):
        return self._poll is not None and not self._poll.done()

    async def say(
        self,
        user,
        text,
        *,
        group=None,
        thread=None,
        mention=True,
        name="",
        reply_to=None,
        files=(),
        voice=None,
        bot=False,
        moderator=False,
        **fields,
    ):
        """Several files make an album. `fields` go into the message as they are."""
        chat = self._chat_id(user, group)
        thread = self._topic(thread)
        (self._moderators.add if moderator else self._moderators.discard)((chat, user))
        if group is not None and mention:
            text = f"@{BOT['username']} {text}".strip()
        author = {"id": user, "is_bot": bot, "first_name": name or f"User{user}"}
        common = {"date": int(time.time()), "chat": self._chat(chat), "from": author}
        if thread:
            self._topics.add((chat, thread))
            opening = {"name": f"Topic {thread}", "icon_color": 7322096}
            root = common | {"message_id": thread, "forum_topic_created": opening}
            common |= {"message_thread_id": thread, "is_topic_message": True}
            common["reply_to_message"] = root
        if reply_to:
            common["reply_to_message"] = reply_to.message
            if group is not None:
                common.setdefault("message_thread_id", int(reply_to.id))
        media = [self._media(*file) for file in files]
        if voice:
            details = {"duration": math.ceil(voice[1]), "mime_type": "audio/ogg"}
            media.append({"voice": self._store(voice[0]) | details})
        if len(media) > 1:
            common["media_group_id"] = str(next(self._ids))
        bodies = media or [{}]
        bodies[0] |= written(text, "caption" if media else "text")
        handles = []
        for body in bodies:
            message = common | body | {"message_id": next(self._ids)} | fields
            update = self.deliver({"message": message})
            handles.append(Said(str(message["message_id"]), message, thread, update))
        return handles[0]

    async def command(self, user, text, *, group=None, thread=None, moderator=False):
        name, space, arguments = text.partition(" ")
        suffix = "" if group is None else f"@{BOT['username']}"
        line = f"/{name}{suffix}{space}{arguments}"
        return await self.say(
            user, line, group=group, thread=thread, mention=False, moderator=moderator
        )

    async def edit(self, said, text):
        body = written(text, "text" if "text" in said.message else "caption")
        self.deliver({"edited_message": said.message | body | {"edit_date": int(time.time())}})

    async def delete(self, said):
        self._deleted.add(int(said.id))
        self.sent.pop(int(said.id), None)

    async def redeliver(self, said):
        # Under a new update id, so that a bot that is polling past the old one gets it too.
        self.deliver(said.update)

    def deliver(self, update):
        update = update | {"update_id": next(self._ids)}
        self.pending.append(update)
        self._end_poll()
        return update

    def last_reply(self):
        """A handle on the bot's newest message, to reply to or delete."""
        number = max(self.sent)
        return Said(str(number), self._message(number), self.sent[number].thread)

    def texts(self, *, user=None, group=None, thread=None):
        chat = self._chat_id(user, group)
        topic = self._topic(thread)
        here = [sent for sent in self.sent.values() if sent.chat == chat and not sent.file]
        return [sent.text for sent in here if thread is None or sent.thread == topic]

    def uploads(self, *, user=None, group=None):
        chat = self._chat_id(user, group)
        return [sent.file for sent in self.sent.values() if sent.chat == chat and sent.file]

    def calls(self, method):
        return [query for name, query in self.requests if name == method]

    # What goes wrong

    def throttle(self, *, user=None, group=None, seconds):
        self._throttles[self._chat_id(user, group)] = math.ceil(seconds)

    def fail(self, method, code, description, times=1, **parameters):
        self._failures[method].extend([Failure(code, description, **parameters)] * times)

    def revoke(self):
        self._revoked = True
        self._end_poll(Failure(401, "Unauthorized"))

    def restore(self):
        self._revoked = False

    # The API

    async def handle(self, request):
        method = request.match_info["method"]
        query = dict(await request.post())
        self.requests.append((method, query))
        try:
            if self._revoked or request.match_info["token"] != TOKEN:
                raise Failure(401, "Unauthorized")
            if self._failures[method]:
                raise self._failures[method].popleft()
            if method.startswith(("send", "edit")):
                self._admit(method, query)
            return web.json_response({"ok": True, "result": await self._call(method, query)})
        except Failure as failure:
            if isinstance(failure, Malformed):
                self.refusals.append(f"{method}: {failure.description}")
            body = {"ok": False, "error_code": failure.code, "description": failure.description}
            return web.json_response(body | {"parameters": failure.parameters}, status=failure.code)

    async def serve_file(self, request):
        content = self.files.get(request.match_info["id"])
        if content is None or self._revoked or request.match_info["token"] != TOKEN:
            raise web.HTTPNotFound
        return web.Response(body=content)

    def _admit(self, method, query):
        chat = int(query["chat_id"])
        now = time.monotonic()
        topic = query.get("message_thread_id")
        if topic and (chat, int(topic)) not in self._topics:
            raise Malformed("message thread not found")
        if method in ("sendMessage", "sendDocument", "sendPhoto"):
            if chat in self._throttles:
                self._paused_until[chat] = now + self._throttles.pop(chat)
            elif len(self._recent) == self._recent.maxlen and now - self._recent[0] < 0.8:
                self.floods += 1
                self._paused_until[chat] = now + 1
            else:
                self._recent.append(now)
        if (wait := math.ceil(round(self._paused_until.get(chat, 0) - now, 6))) > 0:
            raise Failure(429, f"Too Many Requests: retry after {wait}", retry_after=wait)

    async def _call(self, method, query):
        match method:
            case "getMe":
                sees_all = not self.privacy_mode
                return BOT | {"can_join_groups": True, "can_read_all_group_messages": sees_all}
            case "getUpdates":
                return await self._updates(query)
            case "setMyCommands":
                menu = json.loads(query["commands"])
                for item in menu:
                    named = re.fullmatch("[a-z0-9_]{1,32}", item["command"])
                    if not named or not 1 <= len(item["description"]) <= 256:
                        raise Malformed("BOT_COMMAND_INVALID")
                self.menu = menu
            case "getChatMember":
                user = int(query["user_id"])
                owner = (int(query["chat_id"]), user) in self._moderators
                who = {"id": user, "is_bot": False, "first_name": f"User{user}"}
                return {"status": "creator" if owner else "member", "user": who}
            case "getFile":
                key = query["file_id"]
                if key not in self.files:
                    raise Failure(400, "Bad Request: invalid file_id")
                if len(self.files[key]) > 20 * 2**20:
                    raise Failure(400, "Bad Request: file is too big")
                return {"file_id": key, "file_unique_id": key, "file_path": f"files/{key}"}
            case "sendMessage":
                return self._post(query, text=visible(query))
            case "sendDocument" | "sendPhoto":
                part = query.get("document") or query["photo"]
                with part.file as file:
                    content = file.read()
                if not content:
                    raise Malformed("file must be non-empty")
                return self._post(query, file=(part.filename, content))
            case "editMessageText":
                number = int(query["message_id"])
                text = visible(query)
                if number not in self.sent or self.sent[number].chat != int(query["chat_id"]):
                    raise Failure(400, "Bad Request: message to edit not found")
                if self.sent[number].text == text:
                    raise Failure(400, "Bad Request: message is not modified")
                self.sent[number].text = text
                return self._message(number)
            case "sendMessageDraft":
                if int(query["chat_id"]) < 0 or not int(query["draft_id"]):
                    raise Malformed("TEXTDRAFT_PEER_INVALID")
                self.drafts[int(query["chat_id"])].append(visible(query, may_be_empty=True))
            case "sendChatAction":
                pass
            case _:
                raise Malformed("method not found")
        return True

    async def _updates(self, query):
        if self.webhook:
            raise Failure(409, WEBHOOK)
        self._end_poll(Failure(409, RIVAL))
        offset = int(query.get("offset", 0))
        self.pending = [update for update in self.pending if update["update_id"] >= offset]
        if not self.pending and (wait := int(query.get("timeout", 0))):
            self._poll = poll = asyncio.get_running_loop().create_future()
            with contextlib.suppress(TimeoutError):
                if failure := await asyncio.wait_for(poll, wait):
                    raise failure
        return self.pending[:100]

    def _end_poll(self, failure=None):
        if self.listening:
            self._poll.set_result(failure)

    def _post(self, query, **content):
        reply = json.loads(query.get("reply_parameters", "{}"))
        question = reply.get("message_id")
        if question in self._deleted:
            if not reply.get("allow_sending_without_reply"):
                raise Failure(400, "Bad Request: message to be replied not found")
            question = None
        number = next(self._ids)
        topic = int(query.get("message_thread_id", 0)) or None
        self.sent[number] = Sent(int(query["chat_id"]), topic, reply_to=question, **content)
        return self._message(number)

    def _message(self, number):
        sent = self.sent[number]
        head = {"message_id": number, "date": int(time.time()), "chat": self._chat(sent.chat)}
        return head | {"from": BOT} | written(sent.text)

    def _store(self, content):
        key = f"file{next(self._ids)}"
        self.files[key] = content
        return {"file_id": key, "file_unique_id": key, "file_size": len(content)}

    def _media(self, name, media_type, content):
        if media_type == "image/jpeg":
            thumbnail = self._store(b"thumbnail") | {"width": 90, "height": 60}
            return {"photo": [thumbnail, self._store(content) | {"width": 1280, "height": 853}]}
        return {"document": self._store(content) | {"file_name": name, "mime_type": media_type}}

    def _chat_id(self, user, group):
        return user if group is None else int(self.group_id(group))

    @staticmethod
    def _topic(thread):
        return thread.thread if isinstance(thread, Said) else thread

    @staticmethod
    def _chat(chat):
        if chat > 0:
            return {"id": chat, "type": "private", "first_name": f"User{chat}"}
        return {"id": chat, "type": "supergroup", "title": f"Group {-chat % 10**9}"}


@contextlib.asynccontextmanager
async def running():
    fake = FakeTelegram()
    app = web.Application(client_max_size=51 * 2**20)
    app.router.add_post("/bot{token}/{method}", fake.handle)
    app.router.add_get("/file/bot{token}/files/{id}", fake.serve_file)
    async with serving(app) as fake.api_url:
        yield fake
