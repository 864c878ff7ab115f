"""A loopback Telegram Bot API that keeps updates until they are acknowledged, and refuses what
Telegram refuses.

Every user is in every group until they leave. Each is a private supergroup that shows its history,
and the bot is its admin.
"""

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

from tests.fakes.buttons import Keyboard
from tests.fakes.loopback import serving, until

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
    keys: list = field(default_factory=list)
    mentions: list = field(default_factory=list)  # ids of the users that it notifies
    ephemeral_id: int = 0


@dataclass
class Group:
    """A group's settings and members, for tests to change."""

    kind: str = "supergroup"
    username: str = ""  # which makes it public
    shows_history: bool = True
    hides_members: bool = False
    members_can_write: bool = True
    upgraded_to: int = 0
    bot_status: str = "administrator"
    default_status: str = "member"
    members: dict = field(default_factory=dict)  # by user: their status, and its other fields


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


def keys_in(query):
    """The buttons of a request's inline keyboard."""
    rows = json.loads(query.get("reply_markup", "{}")).get("inline_keyboard", [])
    keys = [key for row in rows for key in row]
    if len(keys) > 100 or any(len(row) > 8 for row in rows):
        raise Malformed("reply markup is too long")
    for key in keys:
        if not key["text"] or not 1 <= len(key["callback_data"].encode()) <= 64:
            raise Malformed("BUTTON_DATA_INVALID")
        if key.get("style", "primary") not in ("primary", "success", "danger"):
            raise Malformed("invalid button style specified")
    return keys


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
        self.token = TOKEN
        self._closed = {}  # why nothing can be sent, by chat id and topic
        self.refusals = []
        self.requests = []  # (method, query), whatever the answer was
        self.sent = {}  # by message id
        self.ephemeral = []  # (user, Sent), for each message that only one member sees
        self.unseen = {}  # by the id of each ephemeral message to the bot: its sender, and when
        self.drafts = defaultdict(list)  # by chat id
        self.notifications = []  # the text of each new message that was not sent silently
        self.queries = {}  # by the id of each press: its user, its time, and then its answer
        self._stoppable = {}  # by chat id, the draft that shows a stop button
        self._signals = defaultdict(list)  # by chat id, the times of its drafts and typing
        self.pending = []
        self.files = {}
        self.menu = []
        self.menus = {}  # for apps in one language, by its code
        self.scoped_menus = {}  # by the type of their scope; each hides the default menu
        self.locales = {}  # by user id
        self.privacy_mode = False
        self.webhook = False
        self.floods = 0  # sends beyond the overall rate
        self._groups = defaultdict(Group)  # by chat id
        self._gone = set()  # the users who have left every group
        self._allowed_updates = None  # the last poll's choice holds for the updates after it
        self._ids = itertools.count(1000)
        self._failures = defaultdict(deque)
        self._throttles = {}
        self._paused_until = {}
        self._moderators = set()
        self._speakers = set()
        self._topics = set()
        self._deleted = set()
        self._reactions = defaultdict(list)  # by user and message id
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
        self._speakers.add(user)
        (self._moderators.add if moderator else self._moderators.discard)((chat, user))
        if group is not None and mention:
            text = f"@{BOT['username']} {text}".strip()
        author = {"id": user, "is_bot": bot, "first_name": name or f"User{user}"}
        if self.user_id(user) in self.locales:
            author["language_code"] = self.locales[self.user_id(user)]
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

    async def pick(self, user, text, *, group, moderator=False):
        """Give a command from the menu, which sends it as ephemeral if the bot has marked it so."""
        name = text.partition(" ")[0]
        if not any(item["command"] == name and item.get("is_ephemeral") for item in self.menu):
            return await self.command(user, text, group=group, moderator=moderator)
        return await self.whisper(user, f"/{text}", group=group, moderator=moderator)

    async def whisper(self, user, text, **where):
        """Send the bot an ephemeral message: such a command, or a reply to such an answer."""
        number = next(self._ids)
        self.unseen[number] = (user, time.monotonic())
        fields = {"message_id": 0, "ephemeral_message_id": number, "receiver_user": BOT}
        return await self.say(user, text, mention=False, **where, **fields)

    async def edit(self, said, text, *, mention=False):
        text = f"@{BOT['username']} {text}" if mention else text
        body = written(text, "text" if "text" in said.message else "caption")
        self.deliver({"edited_message": said.message | body | {"edit_date": int(time.time())}})

    async def delete(self, said):
        self._deleted.add(int(said.id))
        self.sent.pop(int(said.id), None)

    async def react(self, user, said, emoji, *, added=True):
        """In a group, Telegram tells only a bot that is an admin."""
        chat = said.message["chat"]
        before = self._reactions[user, said.id]
        after = [*before, emoji] if added else [other for other in before if other != emoji]
        self._reactions[user, said.id] = after
        is_told = chat["id"] > 0 or self._groups[chat["id"]].bot_status == "administrator"
        if is_told and "message_reaction" in (self._allowed_updates or ()):
            change = {"chat": chat, "message_id": int(said.id), "date": int(time.time())}
            change["user"] = self._person(user)
            change["old_reaction"] = [{"type": "emoji", "emoji": one} for one in before]
            change["new_reaction"] = [{"type": "emoji", "emoji": one} for one in after]
            self.deliver({"message_reaction": change})

    def keyboard(self, *, user=None, group=None):
        """The newest buttons in a chat, or None. With both arguments, those for that user alone."""
        chat = self._chat_id(user, group)
        shown = [(self._message(number), sent) for number, sent in self.sent.items()]
        if user is not None and group is not None:
            shown = [
                (self._ephemeral_message(*one), one[1]) for one in self.ephemeral if one[0] == user
            ]
        for message, sent in reversed(shown):
            if sent.chat == chat and sent.keys:
                return Keyboard(message, {key["text"]: key["callback_data"] for key in sent.keys})
        return None

    async def press(self, user, keyboard, label, *, moderator=False):
        """Returns once the bot has ended the button's spinner."""
        assert "callback_query" in self._allowed_updates
        id = str(next(self._ids))
        self.queries[id] = {"user": user, "at": time.monotonic()}
        presser = self._person(user)
        if self.user_id(user) in self.locales:
            presser["language_code"] = self.locales[self.user_id(user)]
        query = {"id": id, "from": presser, "chat_instance": "-42"}
        query |= {"message": keyboard.message, "data": keyboard.payloads[label]}
        self.deliver({"callback_query": query})
        await until(lambda: "answer" in self.queries[id])

    def remarks(self, user):
        """What this user alone has been shown on pressing buttons."""
        theirs = [query.get("answer") for query in self.queries.values() if query["user"] == user]
        return list(filter(None, theirs))

    async def stop_draft(self, user):
        assert "stopped_message_generation" in self._allowed_updates
        stopped = {"chat": self._chat(user), "draft_id": self._stoppable[user]}
        self.deliver({"stopped_message_generation": stopped})

    def pinged(self):
        """The ids of the users whom the bot's mentions have notified."""
        return [id for sent in self.sent.values() for id in sent.mentions]

    async def redeliver(self, said):
        # Under a new update id, so that a bot that is polling past the old one gets it too.
        self.deliver(said.update)

    def group(self, group):
        return self._groups[int(self.group_id(group))]

    async def join(self, user, group=None):
        """Join one group, or else all."""
        if group is None:
            self._gone.discard(user)
        for chat in self._chats(group):
            self._set_status(chat, user, "member")

    async def leave(self, user, group=None):
        """Leave one group, or else all."""
        for chat in self._chats(group):
            self._set_status(chat, user, "left")
        if group is None:
            self._gone.add(user)

    async def make_private(self, group, members=()):
        """Everybody but these users leaves the group."""
        for user in self._users_seen() - set(members):
            await self.leave(user, group)
        for user in members:
            await self.join(user, group)
        self.group(group).default_status = "left"

    async def make_public(self, group):
        """Everybody joins the group."""
        for user in self._users_seen() - self._gone:
            await self.join(user, group)
        self.group(group).default_status = "member"

    async def remove_bot(self, group):
        chat = int(self.group_id(group))
        before = self._member(chat, BOT["id"])
        self._groups[chat].bot_status = "kicked"
        self._announce_member("my_chat_member", chat, before)

    def add_basic_group(self, chat):
        """Its id is a small negative number."""
        self._groups[chat] = Group(kind="group", shows_history=False)

    async def upgrade(self, chat, group):
        """A basic group becomes this supergroup."""
        supergroup = self._groups[chat].upgraded_to = int(self.group_id(group))
        self._notice(chat, 1, migrate_to_chat_id=supergroup)
        self._notice(supergroup, 1, migrate_from_chat_id=chat)

    async def block(self, user, *, blocked=True):
        """A user blocks the bot, or unblocks it."""
        refusal = Failure(403, "Forbidden: bot was blocked by the user")
        self._closed[user, None] = refusal if blocked else None
        member = {"status": "member", "user": BOT}
        kicked = {"status": "kicked", "user": BOT, "until_date": 0}
        before, after = (member, kicked) if blocked else (kicked, member)
        head = {"chat": self._chat(user), "from": self._person(user), "date": int(time.time())}
        change = head | {"old_chat_member": before, "new_chat_member": after}
        self.deliver({"my_chat_member": change})

    async def close_topic(self, group, topic, *, closed=True):
        chat = int(self.group_id(group))
        self._closed[chat, topic] = Failure(400, "Bad Request: TOPIC_CLOSED") if closed else None
        notice = {"forum_topic_closed" if closed else "forum_topic_reopened": {}}
        self._notice(chat, 1, message_thread_id=topic, is_topic_message=True, **notice)

    def become_another_bot(self):
        """Its message ids start again."""
        self.token = self.env["TELEGRAM_BOT_TOKEN"] = TOKEN.replace("7000001", "7000002")
        self._ids = itertools.count(1000)
        self.sent.clear()
        self.pending.clear()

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

    def ephemeral_texts(self, user):
        return [sent.text for to, sent in self.ephemeral if to == user and not sent.file]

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
            if self._revoked or request.match_info["token"] != self.token:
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
        if content is None or self._revoked or request.match_info["token"] != self.token:
            raise web.HTTPNotFound
        return web.Response(body=content)

    def _admit(self, method, query):
        chat = int(query["chat_id"])
        now = time.monotonic()
        topic = query.get("message_thread_id")
        if refusal := self._closed.get((chat, int(topic) if topic else None)):
            raise refusal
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
        if method in ("sendMessageDraft", "sendChatAction"):
            ages = [now - at for at in self._signals[chat]]
            if sum(age < 5 for age in ages) >= 20 or sum(age < 30 for age in ages) >= 40:
                self.refusals.append(f"{method}: too many in chat {chat}")
                raise Failure(429, "Too Many Requests: retry after 3", retry_after=3)
            self._signals[chat].append(now)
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
                if not (language := query.get("language_code")):
                    self.menu = menu
                elif re.fullmatch("[a-z]{2}", language):  # ISO 639-1
                    self.menus[language] = menu
                else:
                    raise Malformed("invalid language code specified")
            case "deleteMyCommands":
                scope = json.loads(query.get("scope", '{"type": "default"}'))["type"]
                if scope == "default":
                    self.menu = []
                self.scoped_menus.pop(scope, None)
            case "getChat":
                return self._full_chat(self._find_chat(query))
            case "getChatMemberCount":
                self._find_chat(query, needs_members=True)
                return len(self._users_seen()) + 1
            case "getChatMember":
                user = int(query["user_id"])
                chat = self._find_chat(query, needs_members=user != BOT["id"])
                group = self._groups[chat]
                is_hidden = group.hides_members and group.bot_status != "administrator"
                if is_hidden and user != BOT["id"]:
                    raise Failure(400, "Bad Request: CHAT_ADMIN_REQUIRED")
                return self._member(chat, user)
            case "getFile":
                key = query["file_id"]
                if key not in self.files:
                    raise Failure(400, "Bad Request: invalid file_id")
                if len(self.files[key]) > 20 * 2**20:
                    raise Failure(400, "Bad Request: file is too big")
                return {"file_id": key, "file_unique_id": key, "file_path": f"files/{key}"}
            case "sendMessage":
                mentions = re.findall(r'<a href="tg://user\?id=(\d+)">', query["text"])
                keys = keys_in(query)
                return self._post(query, text=visible(query), keys=keys, mentions=mentions)
            case "answerCallbackQuery":
                if len(query.get("text", "")) > 200:
                    raise Malformed("MESSAGE_TOO_LONG")
                self._fresh_query(query["callback_query_id"])["answer"] = query.get("text", "")
            case "editMessageReplyMarkup":
                number = int(query["message_id"])
                if number not in self.sent:
                    raise Failure(400, "Bad Request: message to edit not found")
                if self.sent[number].keys == keys_in(query):
                    raise Failure(400, "Bad Request: message is not modified")
                self.sent[number].keys = keys_in(query)
                return self._message(number)
            case "editEphemeralMessageReplyMarkup":
                which = (int(query["receiver_user_id"]), int(query["ephemeral_message_id"]))
                [sent] = [one for to, one in self.ephemeral if (to, one.ephemeral_id) == which]
                sent.keys = keys_in(query)
            case "sendDocument" | "sendPhoto":
                part = query.get("document") or query["photo"]
                with part.file as file:
                    content = file.read()
                if not content:
                    raise Malformed("file must be non-empty")
                return self._post(query, file=(part.filename, content))
            case "deleteMessage":
                if self.sent.pop(int(query["message_id"]), None) is None:
                    raise Malformed("message to delete not found")
                return True
            case "editMessageText":
                number = int(query["message_id"])
                text = visible(query)
                if number not in self.sent or self.sent[number].chat != int(query["chat_id"]):
                    raise Failure(400, "Bad Request: message to edit not found")
                if (self.sent[number].text, self.sent[number].keys) == (text, keys_in(query)):
                    raise Failure(400, "Bad Request: message is not modified")
                self.sent[number].text = text
                self.sent[number].keys = keys_in(query)
                return self._message(number)
            case "sendMessageDraft":
                if int(query["chat_id"]) < 0 or not int(query["draft_id"]):
                    raise Malformed("TEXTDRAFT_PEER_INVALID")
                self.drafts[int(query["chat_id"])].append(visible(query, may_be_empty=True))
                if query.get("can_stop") == "true":
                    self._stoppable[int(query["chat_id"])] = int(query["draft_id"])
            case "sendChatAction":
                pass
            case _:
                raise Malformed("method not found")
        return True

    def _fresh_query(self, id):
        if id not in self.queries or time.monotonic() - self.queries[id]["at"] > 15:
            raise Failure(400, "Bad Request: query is too old and response timeout expired")
        return self.queries[id]

    async def _updates(self, query):
        if self.webhook:
            raise Failure(409, WEBHOOK)
        self._end_poll(Failure(409, RIVAL))
        if "allowed_updates" in query:
            self._allowed_updates = json.loads(query["allowed_updates"])
        offset = int(query.get("offset", 0))
        self.pending = [update for update in self.pending if update["update_id"] >= offset]
        if not self.pending and (wait := int(query.get("timeout", 0))):
            self._poll = poll = asyncio.get_running_loop().create_future()
            with contextlib.suppress(TimeoutError):
                if failure := await asyncio.wait_for(poll, wait):
                    raise failure
        return self.pending[:100]

    def _find_chat(self, query, needs_members=False):
        """Returns the chat's id, if the bot may look at it."""
        if not re.fullmatch(r"-?\d+", query["chat_id"]):
            raise Failure(400, "Bad Request: chat not found")
        chat = int(query["chat_id"])
        if chat > 0:
            return chat
        group = self._groups[chat]
        if group.upgraded_to and needs_members:
            upgraded = "Bad Request: group chat was upgraded to a supergroup chat"
            raise Failure(400, upgraded, migrate_to_chat_id=group.upgraded_to)
        is_checked = group.kind == "supergroup" or needs_members
        if group.bot_status == "kicked" and is_checked:
            raise Failure(403, f"Forbidden: bot was kicked from the {group.kind} chat")
        if group.bot_status == "left" and is_checked and not group.username:
            raise Failure(403, f"Forbidden: bot is not a member of the {group.kind} chat")
        return chat

    def _full_chat(self, chat):
        full = self._chat(chat) | {"accent_color_id": 0, "max_reaction_count": 11}
        if chat > 0:
            return full
        group = self._groups[chat]
        full["permissions"] = {"can_send_messages": group.members_can_write}
        if group.shows_history and group.bot_status == "administrator":
            full["has_visible_history"] = True
        if group.username:
            full["username"] = group.username
        return full

    def _member(self, chat, user):
        group = self._groups[chat]
        if user == BOT["id"]:
            return {"status": group.bot_status, "user": BOT}
        status = "left" if user in self._gone else group.default_status
        member = {"status": status, "user": self._person(user)} | group.members.get(user, {})
        if member["status"] == "member" and (chat, user) in self._moderators:
            member["status"] = "creator"
        return member

    def _set_status(self, chat, user, status):
        before = self._member(chat, user)
        group = self._groups[chat]
        group.members[user] = {"status": status}
        if before == self._member(chat, user):
            return
        if group.bot_status == "administrator":
            self._announce_member("chat_member", chat, before)
        if group.hides_members or group.bot_status in ("left", "kicked"):
            return
        if status == "left":
            self._notice(chat, user, left_chat_member=before["user"])
        else:
            self._notice(chat, user, new_chat_members=[before["user"]])

    def _announce_member(self, kind, chat, before):
        allowed = self._allowed_updates or ["my_chat_member"]  # `chat_member` must be asked for
        if kind in allowed:
            after = self._member(chat, before["user"]["id"])
            head = {"chat": self._chat(chat), "from": before["user"], "date": int(time.time())}
            self.deliver({kind: head | {"old_chat_member": before, "new_chat_member": after}})

    def _notice(self, chat, user, **fields):
        head = {"message_id": next(self._ids), "date": int(time.time()), "chat": self._chat(chat)}
        self.deliver({"message": head | {"from": self._person(user)} | fields})

    def _chats(self, group):
        return list(self._groups) if group is None else [int(self.group_id(group))]

    def _users_seen(self):
        listed = {user for group in self._groups.values() for user in group.members}
        return (self._speakers | listed) - {BOT["id"]}

    @staticmethod
    def _person(user):
        return {"id": user, "is_bot": False, "first_name": f"User{user}"}

    def _end_poll(self, failure=None):
        if self.listening:
            self._poll.set_result(failure)

    def _post(self, query, **content):
        reply = json.loads(query.get("reply_parameters", "{}"))
        if "ephemeral_message_id" in reply or "ephemeral_message_parameters" in query:
            return self._post_ephemeral(query, reply, content)
        question = reply.get("message_id")
        if question in self._deleted:
            if not reply.get("allow_sending_without_reply"):
                raise Failure(400, "Bad Request: message to be replied not found")
            question = None
        number = next(self._ids)
        topic = int(query.get("message_thread_id", 0)) or None
        self.sent[number] = Sent(int(query["chat_id"]), topic, reply_to=question, **content)
        if query.get("disable_notification") != "true":
            self.notifications.append(self.sent[number].text)
        return self._message(number)

    def _post_ephemeral(self, query, reply, content):
        """The reference has these rules, but not the words of their errors."""
        receiver = json.loads(query.get("ephemeral_message_parameters", "{}"))
        user, at = self.unseen.get(reply.get("ephemeral_message_id"), (None, 0))
        if "callback_query_id" in receiver:
            press = self._fresh_query(receiver["callback_query_id"])
            user, at = press["user"], press["at"]
        if user is None or receiver.get("receiver_user_id") != user:
            raise Malformed("a reply to an ephemeral message must be one, for its sender")
        if time.monotonic() - at > 15:
            raise Failure(400, "Bad Request: message to be replied not found")
        chat = int(query["chat_id"])
        sent = Sent(chat, None, ephemeral_id=next(self._ids), **content)
        self.ephemeral.append((user, sent))
        return self._ephemeral_message(user, sent)

    def _ephemeral_message(self, user, sent):
        head = {
            "message_id": 0,
            "date": int(time.time()),
            "chat": self._chat(sent.chat),
            "from": BOT,
        }
        return head | {
            "ephemeral_message_id": sent.ephemeral_id,
            "receiver_user": self._person(user),
        }

    def _message(self, number):
        sent = self.sent[number]
        head = {"message_id": number, "date": int(time.time()), "chat": self._chat(sent.chat)}
        return head | {"from": BOT} | written(sent.text)

    def _store(self, content):
        key = f"file{next(self._ids)}"
        self.files[key] = content
        return {"file_id": key, "file_unique_id": key, "file_size": len(content)}

    def _media(self, name, media_type, content, still=None):
        if still:
            sides = {"width": 320, "height": 180}
            video = self._store(content) | sides | {"file_name": name, "duration": 8}
            return {"video": video | {"thumbnail": self._store(still) | sides}}
        if media_type == "image/jpeg":
            thumbnail = self._store(b"thumbnail") | {"width": 90, "height": 60}
            return {"photo": [thumbnail, self._store(content) | {"width": 1280, "height": 853}]}
        return {"document": self._store(content) | {"file_name": name, "mime_type": media_type}}

    def _chat_id(self, user, group):
        return user if group is None else int(self.group_id(group))

    @staticmethod
    def _topic(thread):
        return thread.thread if isinstance(thread, Said) else thread

    def _chat(self, chat):
        if chat > 0:
            return {"id": chat, "type": "private", "first_name": f"User{chat}"}
        return {"id": chat, "type": self._groups[chat].kind, "title": f"Group {-chat % 10**9}"}


@contextlib.asynccontextmanager
async def running():
    fake = FakeTelegram()
    app = web.Application(client_max_size=51 * 2**20)
    app.router.add_post("/bot{token}/{method}", fake.handle)
    app.router.add_get("/file/bot{token}/files/{id}", fake.serve_file)
    async with serving(app) as fake.api_url:
        yield fake
