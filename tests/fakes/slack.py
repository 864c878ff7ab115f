"""Slack on loopback: its Web API, Socket Mode and file server, for the real Bolt.

There is one workspace. A group begins as one of its public channels, and somebody whom a test
names for the first time as a full member. An event is lost if no socket is open, and one that is
not acknowledged comes again on the next connection.
"""

import asyncio
import contextlib
import itertools
import json
import math
import re
import time
from collections import defaultdict, deque
from dataclasses import dataclass
from pathlib import Path

from aiohttp import web
from ruamel.yaml import YAML

from tests.fakes.buttons import Keyboard
from tests.fakes.loopback import serving, until

BOT_TOKEN = "xoxb-fake-bot-token"
APP_TOKEN = "xapp-fake-app-token"
TEAM = "T0FAKE"
BOT = "U0RAPPORT"
BOT_ID = "B0RAPPORT"
MANIFEST = YAML(typ="safe").load(Path(__file__).parents[2] / "deploy" / "slack-manifest.yaml")
KINDS = {"channel": "channels", "group": "groups", "im": "im", "mpim": "mpim"}
SCOPES = {"chat": "chat:write", "users.info": "users:read", "conversations.open": "im:write"}
SCOPES |= {"files.info": "files:read", "files": "files:write", "users.list": "users:read"}
ABOUT_A_CHANNEL = ("conversations.info", "conversations.members")  # the bot need not be in it
PER_MINUTE = {"users.list": 20, "users.conversations": 50, "conversations.info": 50}
PER_MINUTE |= {"conversations.members": 100, "users.info": 100}
EMOJI_NAMES = {"👍": "+1", "👎": "-1", "👎🏽": "-1::skin-tone-4", "🎉": "tada"}
PING = re.compile(r"<(!(channel|here|everyone|subteam)|@[UW])")


@dataclass(frozen=True)
class Said:
    id: str
    channel: str
    thread: str = ""
    mention: str = ""


class Failure(Exception):
    def __init__(self, error, status=200, wait=None, **fields):
        self.body = {"ok": False, "error": error, **fields}
        self.status = status
        self.headers = {"Retry-After": str(wait)} if wait else {}


class Malformed(Failure):
    """A request that no correct bot makes, whatever has happened in the chat."""


def escaped(text):
    """As a client sends what was typed. A test's own `<@U…>` and the like stay markup."""
    pieces = re.split(r"(<(?:[@#!]|https?:|mailto:)[^<>]*>)", text)
    pieces[::2] = [
        piece.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
        for piece in pieces[::2]
    ]
    return "".join(pieces)


def unescaped(text):
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def checked(markdown):
    if not markdown.strip():
        raise Malformed("no_text")
    if len(markdown.encode("utf-16-le")) // 2 > 12_000:
        raise Malformed("msg_blocks_too_long")
    prose = re.sub(r"(?ms)^(`{3,}).*?^\1$", "", markdown)
    if 2 * len(re.findall(r"(?m)^(#+ |---$|\| ?:?--)", prose)) > 50:
        raise Malformed("invalid_blocks")
    return markdown


def checked_blocks(blocks):
    for block in blocks:
        if block["type"] == "markdown":
            checked(block["text"])
        if block["type"] != "actions":
            continue
        ids = {button["action_id"] for button in block["elements"]}
        if not 1 <= len(block["elements"]) == len(ids) <= 25:
            raise Malformed("invalid_blocks")
        for button in block["elements"]:
            fits = 1 <= len(button["text"]["text"]) <= 75 and len(button["action_id"]) <= 255
            is_styled_well = button.get("style", "primary") in ("primary", "danger")
            if not (fits and is_styled_well and button["text"]["type"] == "plain_text"):
                raise Malformed("invalid_blocks")
    return blocks


def words_in(message):
    """What a message shows. Beside blocks, its `text` is only for notifications."""
    shown = [block["text"] for block in message.get("blocks", ()) if block["type"] == "markdown"]
    return unescaped("".join(shown) or message["text"])


class FakeSlack:
    platform = "slack"
    space = TEAM
    reports_deletions = True
    env = {"SLACK_BOT_TOKEN": BOT_TOKEN, "SLACK_APP_TOKEN": APP_TOKEN}

    def __init__(self):
        self.api_url = ""
        self.refusals = []
        self.requests = []  # (method, arguments), whatever the answer was
        self.pings = []  # texts of the bot's that would have notified somebody
        self.notifications = []  # the `text` of each message as it was first posted
        self.scopes = set(MANIFEST["oauth_config"]["scopes"]["bot"])
        self.locales = {}  # by user id
        self.users = {BOT: {"id": BOT, "team_id": TEAM, "name": "rapport", "is_bot": True}}
        self.channels = {}
        self.members = defaultdict(set)  # by channel, without the bot
        self.subscriptions = set(MANIFEST["settings"]["event_subscriptions"]["bot_events"])
        self.allowance = None  # set it to `dict(PER_MINUTE)` for a minute under the rate limits
        self.messages = defaultdict(dict)  # by channel, then by ts
        self.ephemeral = []  # the arguments of each such message, which is in no history
        self._pressed_on = {}  # the blocks of the message, by the last part of a `response_url`
        self.has_home_tab = MANIFEST["features"]["app_home"]["home_tab_enabled"]
        self.home_tabs = {}  # the words of each, by user id
        self.files = {}  # id -> (description, content)
        self.unacknowledged = {}  # envelopes, by id
        self.acknowledged = {}  # by envelope id: what came with it
        self.page_size = 1000
        self.connections = 0
        self._sockets = []
        self._envelopes = {}
        self._threads = {}
        self._throttles = {}
        self._paused_until = {}
        self._failures = defaultdict(deque)
        self._lost_answers = set()
        self._ids = itertools.count(1)
        self._clock = 0
        self._revoked = False

    # What people do

    def adapter(self):
        from adapters.slack.adapter import SlackAdapter

        return SlackAdapter(BOT_TOKEN, APP_TOKEN, self.api_url)

    def user_id(self, user):
        return f"U{user:08}"

    def group_id(self, group):
        return f"C{group:08}"

    def dm_id(self, user):
        return f"D{user:08}"

    def account(self, user):
        return f"slack:{TEAM}:{self.user_id(user)}"

    @property
    def listening(self):
        return any(not socket.closed for socket in self._sockets)

    async def say(
        self, user, text, *, group=None, thread=None, mention=True, name="", reply_to=None,
        files=(), voice=None, bot=False, moderator=False, **fields,
    ):  # fmt: skip
        """`reply_to` shares that message, Slack's way to quote. `fields` go in as they are."""
        author = await self._user(user, name, bot, moderator)
        channel = self._where(user, group)
        self._writes_in(channel, author)
        root = self._root(channel, thread)
        prefix = f"<@{BOT}> " if mention and group is not None else ""
        if not prefix and re.match(r"/[\w-]+(\s|$)", text):
            return None  # Slack takes it for a slash command, and says that there is no such one
        message = {"user": author, "team": TEAM, "text": (prefix + escaped(text)).strip()}
        shared = [self._file(*file) for file in files]
        if voice:
            clip = {"subtype": "slack_audio", "duration_ms": int(voice[1] * 1000)}
            shared.append(self._file("audio_message.m4a", "audio/mp4", voice[0], **clip))
        if shared:
            message |= {"subtype": "file_share", "files": shared}
            del message["team"]
        if bot:
            message["bot_id"] = f"B{user:08}"
        if reply_to:
            quoted = self.messages[reply_to.channel][reply_to.id]
            card = {"is_share": True, "author_id": quoted["user"], "text": quoted["text"]}
            card |= {key: quoted[key] for key in ("ts", "files", "attachments") if key in quoted}
            if "blocks" in quoted:
                card["message_blocks"] = [{"message": {"blocks": quoted["blocks"]}}]
            message["attachments"] = [card]
        message = self._add(channel, root, message | fields)
        await self._announce(channel, message)
        if f"<@{BOT}>" in message["text"] and group is not None:
            await self.deliver(message | {"type": "app_mention", "channel": channel})
        return Said(message["ts"], channel, root, prefix)

    async def command(self, user, text, *, group=None, thread=None, moderator=False, channel=None):
        """`/rapport`, or in a thread, where Slack allows no slash command, the typed form."""
        if thread is not None:
            where = {"group": group, "thread": thread, "moderator": moderator}
            return await self.say(user, f"!{text}", mention=False, **where)
        author = await self._user(user, "", False, moderator)
        channel = channel or self._where(user, group)
        self._writes_in(channel, author)
        trigger = f"{next(self._ids)}.7.f00d"
        payload = {"command": "/rapport", "text": escaped(text), "trigger_id": trigger}
        payload |= {"team_id": TEAM, "user_id": author, "channel_id": channel}
        await self._send("slash_commands", payload, trigger, trigger)
        return Said(trigger, channel)

    async def open_app(self, user, tab="home"):
        author = await self._user(user, "", False, False)
        await self.emit("app_home_opened", user=author, channel=self._where(user, None), tab=tab)

    async def shortcut(self, user, name, said, *, moderator=False):
        """Choose one of the app's shortcuts, by its name, in a message's menu."""
        assert MANIFEST["settings"]["interactivity"]["is_enabled"]
        [shortcut] = [one for one in MANIFEST["features"]["shortcuts"] if one["name"] == name]
        author = await self._user(user, "", False, moderator)
        trigger = f"{next(self._ids)}.7.f00d"
        payload = {
            "type": "message_action", "callback_id": shortcut["callback_id"], "trigger_id": trigger,
            "action_ts": self._now(), "team": {"id": TEAM, "domain": "garden"},
            "user": {"id": author, "name": f"user{user}", "team_id": TEAM},
            "channel": {"id": said.channel, "name": "somewhere"}, "message_ts": said.id,
            "message": self.messages[said.channel][said.id],
        }  # fmt: skip
        await self._send("interactive", payload, trigger, trigger)

    async def edit(self, said, text, *, mention=False):
        prefix = f"<@{BOT}> " if mention else said.mention
        edited = {"text": prefix + escaped(text), "edited": {"ts": self._now()}}
        await self._change(said.channel, said.id, edited)

    async def unfurl(self, said):
        card = {"from_url": "https://example.org", "title": "Example", "text": "A page"}
        await self._change(said.channel, said.id, {"attachments": [card]})

    async def delete(self, said):
        if self._replies(said.channel, said.id):
            gone = {"subtype": "tombstone", "text": "This message was deleted."}
            return await self._change(said.channel, said.id, gone | {"user": "USLACKBOT"})
        before = self.messages[said.channel].pop(said.id)
        event = {"subtype": "message_deleted", "deleted_ts": said.id, "previous_message": before}
        return await self._announce(said.channel, event | {"ts": self._now(), "hidden": True})

    async def react(self, user, said, emoji, *, added=True):
        if "reactions:read" in self.scopes:
            await self.emit(
                "reaction_added" if added else "reaction_removed",
                user=self._known(user)["id"],
                reaction=EMOJI_NAMES[emoji],
                item_user=self.messages[said.channel][said.id]["user"],
                item={"type": "message", "channel": said.channel, "ts": said.id},
            )

    def keyboard(self, user=None, group=None):
        """The newest buttons in a chat, or None. With both arguments, those for that user alone."""
        channel = self.dm_id(user) if group is None else self.group_id(group)
        shown = self._own(channel)
        if user is not None and group is not None:
            shown = [one for one in self.ephemeral if one["user"] == self.user_id(user)]
            shown = [one for one in shown if not one.get("is_deleted")]
        for message in reversed(shown):
            for block in message.get("blocks", ()):
                if block["type"] == "actions":
                    by_label = {button["text"]["text"]: button for button in block["elements"]}
                    return Keyboard(message | {"channel": channel}, by_label)
        return None

    async def press(self, user, keyboard, label, *, moderator=False):
        """Returns once the bot has acknowledged it."""
        assert MANIFEST["settings"]["interactivity"]["is_enabled"]
        author = await self._user(user, "", False, moderator)
        message = dict(keyboard.message)
        channel = message.pop("channel")
        self._writes_in(channel, author)
        is_ephemeral = message["user"] != BOT
        trigger = f"{next(self._ids)}.7.f00d"
        self._pressed_on[trigger] = message["blocks"]
        payload = {
            "type": "block_actions", "trigger_id": trigger, "team": {"id": TEAM},
            "response_url": f"{self.api_url}/actions/{trigger}",
            "user": {"id": author, "username": f"user{user}", "team_id": TEAM},
            "container": {
                "type": "message", "message_ts": message.get("ts", self._now()),
                "channel_id": channel, "is_ephemeral": is_ephemeral,
            },
            "channel": {"id": channel, "name": "somewhere"},
            "actions": [keyboard.payloads[label] | {"block_id": "x1", "action_ts": self._now()}],
            **({} if is_ephemeral else {"message": message}),
        }  # fmt: skip
        await self._send("interactive", payload, trigger, trigger)
        await until(lambda: trigger in self.acknowledged, seconds=3)

    def remarks(self, user):
        """What this user alone has been shown on pressing buttons."""
        return self.ephemeral_texts(user)

    def pinged(self):
        """The ids of the users whom the bot's mentions have notified."""
        return re.findall(r"<[@!](\w+)", " ".join(self.pings))

    async def redeliver(self, said):
        kind, payload = self._envelopes[said.id]
        await self._send(kind, payload, retry_attempt=1, retry_reason="timeout")

    async def deliver(self, event):
        payload = {"type": "event_callback", "team_id": TEAM, "event": event}
        payload["event_id"] = f"Ev{next(self._ids)}"
        await self._send("events_api", payload, event.get("ts"))

    def last_reply(self):
        """A handle on the bot's newest message, to reply to or delete."""
        own = [
            (message["ts"], channel) for channel in self.messages for message in self._own(channel)
        ]
        ts, channel = max(own)
        return Said(ts, channel, self.messages[channel][ts].get("thread_ts", ""))

    def sent(self, user=None, group=None, thread=None):
        """The bot's messages there, as Slack stores them."""
        channel = self.dm_id(user) if group is None else self.group_id(group)
        root = self._root(channel, thread)
        return [
            message
            for message in self._own(channel)
            if thread is None or message.get("thread_ts") == root
        ]

    def texts(self, user=None, group=None, thread=None):
        return [words_in(message) for message in self.sent(user, group, thread) if message["text"]]

    def ephemeral_texts(self, user):
        theirs = [message for message in self.ephemeral if message["user"] == self.user_id(user)]
        return [words_in(message) for message in theirs]

    def uploads(self, user=None, group=None):
        files = [file for message in self.sent(user, group) for file in message.get("files", ())]
        return [(file["name"], self.files[file["id"]][1]) for file in files]

    def calls(self, method):
        return [arguments for name, arguments in self.requests if name == method]

    def add_channel(self, group, kind="channel", **fields):
        id = self.group_id(group)
        self.channels[id] = {"id": id, "name": f"group-{group}", "kind": kind, "is_member": True}
        self.channels[id] |= {"is_private": kind != "channel", "is_mpim": kind == "mpim", **fields}

    # Who can read what

    async def delete_channel(self, group):
        del self.channels[self.group_id(group)]
        await self.emit("channel_deleted", channel=self.group_id(group))

    async def make_private(self, group, members=None):
        """Without `members`, whoever is in the channel stays."""
        channel = self._where(None, group)
        if members is not None:
            wanted = {self._known(user)["id"] for user in members}
            for user_id in sorted(self.members[channel] - wanted):
                await self._move(user_id, channel, joins=False)
            for user_id in sorted(wanted - self.members[channel]):
                await self._move(user_id, channel, joins=True)
        self.channels[channel] |= {"kind": "group", "is_private": True}
        await self._notice(channel, "channel_convert_to_private")

    async def make_public(self, group):
        channel = self._where(None, group)
        self.channels[channel] |= {"kind": "channel", "is_private": False}
        await self._notice(channel, "channel_convert_to_public")

    async def share_with_another_organisation(self, group):
        channel = self._where(None, group)
        self.channels[channel] |= {"is_shared": True, "is_ext_shared": True}
        await self.emit("channel_shared", channel=channel, connected_team_id="T0OTHER")

    async def join(self, user, group=None):
        """With no group, they become a full member of the workspace."""
        if group is None:
            await self._set_account(user, deleted=False, is_restricted=False)
        else:
            await self._move(self._known(user)["id"], self._where(user, group), joins=True)

    async def leave(self, user, group=None):
        """With no group, their account is deactivated, which is how one leaves a workspace."""
        user_id = self._known(user)["id"]
        if group is None:
            await self._set_account(user, deleted=True)
        else:
            await self._move(user_id, self._where(user, group), joins=False)

    async def add_guest(self, user, groups=()):
        """Invite a guest to just these groups, or make a guest of a member."""
        await self._set_account(user, deleted=False, is_restricted=True)
        user_id = self.user_id(user)
        wanted = {self._where(user, group) for group in groups}
        for channel in list(self.channels):
            if (channel in wanted) != (user_id in self.members[channel]):
                await self._move(user_id, channel, joins=channel in wanted)

    async def emit(self, kind, **fields):
        """Send an event, if the app subscribes to its kind."""
        if kind in self.subscriptions:
            await self.deliver({"type": kind, "event_ts": self._now(), **fields})

    def _known(self, user):
        id = self.user_id(user)
        self.users[id] = {"id": id, "team_id": TEAM, "name": f"user{user}"} | self.users.get(id, {})
        return self.users[id]

    async def _set_account(self, user, **fields):
        kind = "user_change" if self.user_id(user) in self.users else "team_join"
        self._known(user).update(fields)
        await self.emit(kind, user=self._known(user))

    async def _move(self, user_id, channel, *, joins):
        (self.members[channel].add if joins else self.members[channel].discard)(user_id)
        if self.channels[channel]["is_member"]:
            kind = "member_joined_channel" if joins else "member_left_channel"
            await self.emit(kind, user=user_id, channel=channel, channel_type="C", team=TEAM)

    def _writes_in(self, channel, user_id):
        """Whoever writes in a channel is in it, though a test need not say how they came to be."""
        if not channel.startswith("D"):
            self.members[channel].add(user_id)

    async def _notice(self, channel, subtype):
        notice = {"subtype": subtype, "user": "USLACKBOT", "text": "The channel has changed."}
        await self._announce(channel, self._add(channel, "", notice))

    # What goes wrong

    def throttle(self, user=None, seconds=1, group=None):
        self._throttles[self.dm_id(user) if group is None else self.group_id(group)] = seconds

    def fail(self, method, error, times=1, **options):
        self._failures[method].extend([Failure(error, **options)] * times)

    def lose_answer(self, method):
        """The next such request is carried out, and then its connection breaks."""
        self._lost_answers.add(method)

    def revoke(self):
        self._revoked = True
        self._dropping = asyncio.ensure_future(self.drop())

    def restore(self):
        self._revoked = False

    async def drop(self, reason=None):
        for socket in list(self._sockets):
            if reason:
                await socket.send_json({"type": "disconnect", "reason": reason})
            await socket.close()

    # The world

    def _now(self):
        self._clock = max(self._clock + 1, time.time_ns() // 1000)
        return f"{self._clock // 10**6}.{self._clock % 10**6:06}"

    async def _user(self, user, name, bot, moderator):
        id = self.user_id(user)
        known = self.users.get(id, {})
        name = name or known.get("profile", {}).get("display_name", "")
        self.users[id] = {"id": id, "team_id": TEAM, "name": f"user{user}"} | known
        profile = {"display_name": name, "real_name": f"User{user}"}
        self.users[id] |= {"profile": profile, "is_bot": bot, "is_admin": moderator}
        if known and known != self.users[id]:
            await self.emit("user_change", user=self.users[id])
        return id

    def _where(self, user, group):
        if group is None:
            id = self.dm_id(user)
            return self.channels.setdefault(id, {"id": id, "kind": "im", "is_im": True})["id"]
        if self.group_id(group) not in self.channels:
            self.add_channel(group)
        return self.group_id(group)

    def _root(self, channel, thread):
        """A thread is given by a message in it, or by any name: then somebody has begun it."""
        if isinstance(thread, Said):
            return thread.thread or thread.id
        if thread is not None and (channel, thread) not in self._threads:
            root = self._add(channel, "", {"user": "USLACKBOT", "text": f"Thread {thread}"})
            self._threads[channel, thread] = root["ts"]
        return self._threads.get((channel, thread), "")

    def _add(self, channel, root, fields):
        message = {"type": "message", "ts": self._now(), **fields}
        if parent := self.messages[channel].get(root):
            parent |= {"thread_ts": root, "latest_reply": message["ts"]}
            message |= {"thread_ts": root, "parent_user_id": parent.get("user")}
        self.messages[channel][message["ts"]] = message
        return message

    def _own(self, channel):
        return [
            message for message in self.messages[channel].values() if message.get("user") == BOT
        ]

    def _replies(self, channel, root):
        here = self.messages[channel].values()
        return [
            message
            for message in here
            if message.get("thread_ts") == root and message["ts"] != root
        ]

    def _file(self, name, media_type, content, still=None, **fields):
        if still:
            fields["thumb_video"] = self._file("still", "image/jpeg", still)["url_private_download"]
        id = f"F{next(self._ids):08}"
        file = {"id": id, "name": name, "mimetype": media_type, "size": len(content)}
        file |= {"mode": "hosted", "url_private_download": f"{self.api_url}/files/{id}", **fields}
        self.files[id] = file, content
        return file

    async def _change(self, channel, ts, fields):
        before = dict(self.messages[channel][ts])
        self.messages[channel][ts] |= fields
        event = {"subtype": "message_changed", "ts": self._now(), "previous_message": before}
        await self._announce(channel, event | {"message": self.messages[channel][ts]})

    async def _announce(self, channel, message):
        kind = self.channels[channel]["kind"]
        if f"message.{KINDS[kind]}" in self.subscriptions:
            await self.deliver(
                message | {"type": "message", "channel": channel, "channel_type": kind}
            )

    # The socket

    async def _send(self, kind, payload, about=None, id=None, **retry):
        payload = json.loads(json.dumps(payload))
        self._envelopes.setdefault(about, (kind, payload))
        envelope = {"type": kind, "payload": payload, "envelope_id": id or f"e{next(self._ids)}"}
        for socket in [socket for socket in self._sockets if not socket.closed][-1:]:
            self.unacknowledged[envelope["envelope_id"]] = envelope | retry
            with contextlib.suppress(ConnectionError):
                await socket.send_json(envelope | retry)

    async def serve_socket(self, request):
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        self.connections += 1
        self._sockets.append(socket)
        retries = [
            envelope
            for envelope in self.unacknowledged.values()
            if envelope["type"] == "events_api"
        ]
        try:
            await socket.send_json({"type": "hello", "num_connections": len(self._sockets)})
            for envelope in retries:
                await socket.send_json(envelope | {"retry_attempt": 1})
            async for frame in socket:
                answer = json.loads(frame.data)
                envelope = self.unacknowledged.pop(answer["envelope_id"], None)
                self.acknowledged[answer["envelope_id"]] = answer.get("payload")
                if envelope and answer.get("payload", {}).get("response_type") == "in_channel":
                    await self._show_command(envelope["payload"])
        finally:
            self._sockets.remove(socket)
        return socket

    async def _show_command(self, command):
        typed = {"user": command["user_id"], "text": f"{command['command']} {command['text']}"}
        await self._announce(command["channel_id"], self._add(command["channel_id"], "", typed))

    # The API

    async def handle(self, request):
        method = request.match_info["method"]
        query = dict(request.query)
        is_json = request.content_type == "application/json"
        query |= await request.json() if is_json else await request.post()
        self.requests.append((method, query))
        try:
            self._admit(method, query, request.headers.get("Authorization", ""))
            answer = await getattr(self, "_" + method.replace(".", "_").lower())(query)
        except Failure as failure:
            if isinstance(failure, Malformed):
                self.refusals.append(f"{method}: {failure.body['error']}")
            return web.json_response(failure.body, status=failure.status, headers=failure.headers)
        if method in self._lost_answers:
            self._lost_answers.remove(method)
            request.transport.abort()
        scopes = {"x-oauth-scopes": ",".join(sorted(self.scopes))}
        return web.json_response({"ok": True, **answer}, headers=scopes)

    def _admit(self, method, query, authorization):
        token = authorization.removeprefix("Bearer ")
        if self._revoked or token not in (BOT_TOKEN, APP_TOKEN):
            raise Failure("invalid_auth")
        if (token == APP_TOKEN) != (method == "apps.connections.open") and method != "auth.test":
            raise Failure("not_allowed_token_type")
        if self._failures[method]:
            raise self._failures[method].popleft()
        if self.allowance and method in self.allowance:
            self.allowance[method] -= 1
            if self.allowance[method] < 0:
                raise Failure("ratelimited", 429, 60)
        channel = query.get("channel") or query.get("channel_id")
        if channel and channel not in self.channels:
            raise Failure("channel_not_found")
        needed = SCOPES.get(method) or SCOPES.get(method.split(".")[0])
        if channel and method.startswith("conversations."):
            right = "read" if method in ABOUT_A_CHANNEL else "history"
            needed = f"{KINDS[self.channels[channel]['kind']]}:{right}"
        if needed and needed not in self.scopes:
            raise Failure("missing_scope", needed=needed)
        if channel and method not in ABOUT_A_CHANNEL:
            if not self.channels[channel].get("is_member", True):
                raise Failure("not_in_channel")
            if method == "chat.postMessage" and channel in self._throttles:
                self._paused_until[channel] = time.monotonic() + self._throttles.pop(channel)
            wait = math.ceil(round(self._paused_until.get(channel, 0) - time.monotonic(), 3))
            if wait > 0 and method.startswith("chat."):
                raise Failure("ratelimited", 429, wait)

    def _page(self, field, items, query):
        if int(query.get("limit", 100)) > 999:
            raise Malformed("invalid_limit")
        start = int(query.get("cursor", 0))
        end = start + min(int(query.get("limit", 100)), self.page_size)
        cursor = {"next_cursor": str(end) if end < len(items) else ""}
        return {field: items[start:end], "response_metadata": cursor}

    def _listed(self, messages, query):
        oldest = query.get("oldest", "")
        latest = query.get("latest", "9")
        within = [dict(message) for message in messages if oldest < message["ts"] < latest]
        for message in within:
            if "metadata" in message and query.get("include_all_metadata") not in ("1", "true"):
                message["metadata"] = {"event_type": message["metadata"]["event_type"]}
        return self._page("messages", within, query)

    def _written(self, query):
        if "markdown_text" in query and ("text" in query or "blocks" in query):
            raise Malformed("markdown_text_conflict")
        text = checked(query["markdown_text"]) if "markdown_text" in query else query.get("text")
        if not text:
            raise Malformed("no_text")
        blocks = checked_blocks(query.get("blocks", []))
        self._heard("".join(block["text"] for block in blocks if block["type"] == "markdown"))
        return {"text": self._heard(text), "blocks": blocks} | {
            key: query[key] for key in ["metadata"] if key in query
        }

    def _heard(self, text):
        if PING.search(text):
            self.pings.append(text)
        return text

    def _mine(self, query):
        message = self.messages[query["channel"]].get(query["ts"])
        if message is None:
            raise Failure("message_not_found")
        if message.get("user") != BOT:
            raise Malformed("cant_update_message")
        return message

    async def _post(self, channel, root, fields):
        message = self._add(channel, root, {"user": BOT, "bot_id": BOT_ID, **fields})
        self.notifications.append(message["text"])
        await self._announce(channel, message)
        return {"channel": channel, "ts": message["ts"]}

    async def _auth_test(self, query):
        bot = {"user": "rapport", "user_id": BOT, "bot_id": BOT_ID}
        return bot | {"team_id": TEAM, "team": "Allotments", "url": "https://garden.slack.com/"}

    async def _apps_connections_open(self, query):
        return {"url": f"{self.api_url.replace('http', 'ws', 1)}/link?ticket=secret-ticket"}

    async def _users_info(self, query):
        if query["user"] not in self.users:
            raise Failure("user_not_found")
        wants_locale = query.get("include_locale") in ("1", "true")
        locale = {"locale": self.locales[query["user"]]} if query["user"] in self.locales else {}
        return {"user": self.users[query["user"]] | (locale if wants_locale else {})}

    async def _users_list(self, query):
        users = [{"id": id} | user for id, user in self.users.items() if user["team_id"] == TEAM]
        return self._page("members", users, query)

    async def _users_conversations(self, query):
        kinds = {"channel": "public_channel", "group": "private_channel"}
        wanted = query.get("types", "public_channel").split(",")
        user_id = query.get("user", BOT)
        if user_id not in self.users:
            raise Failure("user_not_found")
        found = [
            {key: value for key, value in channel.items() if key != "is_member"}
            for id, channel in self.channels.items()
            if kinds.get(channel["kind"], channel["kind"]) in wanted
            and user_id in self._members_of(id)
            and (channel["kind"] == "channel" or BOT in self._members_of(id))
            and not (channel.get("is_archived") and query.get("exclude_archived") in ("1", "true"))
        ]
        return self._page("channels", found, query)

    def _members_of(self, channel):
        has_bot = self.channels[channel].get("is_member", True)
        return self.members[channel] | ({BOT} if has_bot else set())

    async def _conversations_members(self, query):
        members = self._members_of(query["channel"])
        if self.channels[query["channel"]]["kind"] != "channel" and BOT not in members:
            raise Failure("channel_not_found")
        return self._page("members", sorted(members), query)

    async def _conversations_info(self, query):
        return {"channel": self.channels[query["channel"]]}

    async def _conversations_open(self, query):
        if not re.fullmatch(r"U\d{8}", query["users"]):
            raise Failure("user_not_found")
        return {"channel": {"id": self._where(int(query["users"][1:]), None)}}

    async def _conversations_history(self, query):
        here = reversed(self.messages[query["channel"]].values())
        return self._listed(
            [
                message
                for message in here
                if message.get("thread_ts", message["ts"]) == message["ts"]
            ],
            query,
        )

    async def _conversations_replies(self, query):
        root = self.messages[query["channel"]].get(query["ts"])
        if root is None:
            raise Failure("thread_not_found")
        page = self._listed(self._replies(query["channel"], query["ts"]), query)
        return page | {"messages": [root, *page["messages"]]}

    async def _chat_postmessage(self, query):
        return await self._post(query["channel"], query.get("thread_ts"), self._written(query))

    async def _chat_postephemeral(self, query):
        is_direct = query["channel"].startswith("D")
        if not (is_direct or query["user"] in self.members[query["channel"]]):
            raise Failure("user_not_in_channel")
        self.ephemeral.append(query | self._written(query))
        return {"message_ts": self._now()}

    async def _chat_update(self, query):
        if self._mine(query).get("streaming_state") == "in_progress":
            raise Failure("streaming_state_conflict")
        if len(query.get("text", "")) > 4000:
            raise Malformed("msg_too_long")
        await self._change(query["channel"], query["ts"], self._written(query) | {"tasks": {}})
        return {"ts": query["ts"]}

    async def _chat_delete(self, query):
        await self.delete(Said(self._mine(query)["ts"], query["channel"]))
        return {}

    async def _chat_startstream(self, query):
        if query.get("thread_ts") not in self.messages[query["channel"]]:
            raise (Failure if query.get("thread_ts") else Malformed)("invalid_thread_ts")
        for field in ("recipient_user_id", "recipient_team_id"):
            if not query.get(field) and not query["channel"].startswith("D"):
                raise Malformed(f"missing_{field}")
        empty = {"text": "", "tasks": {}, "streaming_state": "in_progress"}
        answer = await self._post(query["channel"], query["thread_ts"], empty)
        return await self._chat_appendstream(query | answer)

    async def _chat_appendstream(self, query):
        message = self._mine(query)
        if message.get("streaming_state") != "in_progress":
            raise Failure("message_not_in_streaming_state")
        text = message["text"] + query.get("markdown_text", "")
        for chunk in query.get("chunks", ()):
            if chunk["type"] == "markdown_text":
                text += chunk["text"]
            elif chunk["type"] == "blocks":
                message["blocks"] = checked_blocks(chunk["blocks"])
            elif chunk["status"] in ("in_progress", "complete") and 0 < len(chunk["title"]) <= 256:
                message["tasks"][chunk["id"]] = [chunk["title"], chunk["status"]]
            else:
                raise Malformed("invalid_chunks")
        if len(text) > 12_000:
            raise Malformed("msg_too_long")
        message["text"] = self._heard(text)
        return {"ts": query["ts"]}

    async def _chat_stopstream(self, query):
        answer = await self._chat_appendstream(query)
        tag = {key: query[key] for key in ["metadata"] if key in query}
        await self._change(query["channel"], query["ts"], {"streaming_state": "completed"} | tag)
        return answer

    async def _views_publish(self, query):
        if not self.has_home_tab:
            raise Failure("not_enabled")
        if query["user_id"] not in self.users:
            raise Failure("invalid_arguments")
        view = query["view"]
        if len(json.dumps(view)) > 250_000:
            raise Failure("view_too_large")
        kinds = {block["type"] for block in view["blocks"]}
        if view["type"] != "home" or len(view["blocks"]) > 100 or "markdown" in kinds:
            raise Malformed("invalid_arguments")
        sections = [section for block in view["blocks"] for section in block["elements"]]
        words = [element["text"] for section in sections for element in section["elements"]]
        if not all(words):
            raise Malformed("invalid_arguments")
        self.home_tabs[query["user_id"]] = "".join(words)
        return {"view": view | {"id": f"V{next(self._ids):08}"}}

    async def _files_info(self, query):
        if query["file"] not in self.files:
            raise Failure("file_not_found")
        return {"file": self.files[query["file"]][0]}

    async def _files_getuploadurlexternal(self, query):
        if not int(query["length"]):
            raise Malformed("missing_argument")
        id = self._file(query["filename"], "application/octet-stream", b"")["id"]
        return {"file_id": id, "upload_url": f"{self.api_url}/files/{id}"}

    async def _files_completeuploadexternal(self, query):
        files = [self.files[file["id"]][0] for file in json.loads(query["files"])]
        await self._post(query["channel_id"], query.get("thread_ts"), {"text": "", "files": files})
        return {"files": files}

    async def respond(self, request):
        """Of all that a `response_url` takes, only the deletion of an ephemeral message."""
        assert "Authorization" not in request.headers
        assert await request.json() == {"delete_original": True}
        for message in self.ephemeral:
            if message.get("blocks") == self._pressed_on[request.match_info["id"]]:
                message["is_deleted"] = True
        return web.Response(text="ok")

    async def take_file(self, request):
        id = request.match_info["id"]
        self.files[id] = self.files[id][0], await request.read()
        return web.Response(text="OK")

    async def serve_file(self, request):
        signed = request.headers.get("Authorization") == f"Bearer {BOT_TOKEN}"
        if not signed or "files:read" not in self.scopes:
            return web.Response(text="<html>Sign in to Slack</html>", content_type="text/html")
        file, content = self.files[request.match_info["id"]]
        return web.Response(body=content, content_type=file["mimetype"] or None)


@contextlib.asynccontextmanager
async def running():
    fake = FakeSlack()
    app = web.Application(client_max_size=64 * 2**20)
    app.router.add_route("*", "/api/{method}", fake.handle)
    app.router.add_post("/actions/{id}", fake.respond)
    app.router.add_get("/link", fake.serve_socket)
    app.router.add_get("/files/{id}", fake.serve_file)
    app.router.add_post("/files/{id}", fake.take_file)
    async with serving(app) as fake.api_url:
        yield fake
