"""Discord on loopback: its REST API, gateway socket and file server, for the real discord.py.

There is one server. Every user is in it until they leave, and each group is one of its channels.
"""

import asyncio
import contextlib
import json
import re
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime

from aiohttp import WSMsgType, web

from tests.fakes.buttons import Keyboard
from tests.fakes.loopback import serving, until

TOKEN = "fake.discord.token"
SUPPRESS_NOTIFICATIONS = 1 << 12
BOT, GUILD, BOT_ROLE, MODERATORS, OWNER = (str(9 * 10**17 + number) for number in range(1, 6))
GARDENERS = str(9 * 10**17 + 6)  # a role that grants nothing, for tests to give and take
LOCALES = re.findall(
    r"\S+",
    "id da de en-GB en-US es-ES es-419 fr hr it lt hu nl no pl pt-BR ro fi sv-SE vi tr cs el bg ru"
    " uk hi th zh-CN ja zh-TW ko",
)
TEXT = 0
DM = 1
VOICE_CHANNEL = 2
CATEGORY = 4
ANNOUNCEMENT = 5
PUBLIC_THREAD = 11
PRIVATE_THREAD = 12
STAGE = 13
DIRECTORY = 14
FORUM = 15
MEDIA = 16
ADMINISTRATOR = 1 << 3
CONNECT = 1 << 20
VIEW, SEND, MANAGE_MESSAGES, ATTACH, HISTORY = (1 << bit for bit in (10, 11, 13, 15, 16))
CREATE_THREADS = 1 << 35
SEND_IN_THREADS = 1 << 38
EVERYDAY = VIEW | SEND | ATTACH | HISTORY | CREATE_THREADS | SEND_IN_THREADS
GUILD_MEMBERS = 1 << 1
GUILD_MESSAGES = 1 << 9
GUILD_MESSAGE_REACTIONS = 1 << 10
DIRECT_MESSAGES = 1 << 12
DIRECT_MESSAGE_REACTIONS = 1 << 13
MESSAGE_CONTENT = 1 << 15
HAS_THREAD = 1 << 5
EPHEMERAL = 1 << 6
LOADING = 1 << 7
VOICE = 1 << 13
LONG_AGO = "2020-01-01T00:00:00+00:00"


@dataclass(frozen=True)
class Said:
    id: str
    channel: str
    mention: str = ""


@dataclass
class Session:
    """Outlives its socket, so that it can be resumed."""

    intents: int
    socket: web.WebSocketResponse
    frames: list = field(default_factory=list)


class Failure(Exception):
    def __init__(self, status, code, message):
        self.status = status
        self.body = {"code": code, "message": message}


def answer(body, status=200, headers=None):
    """discord.py parses a body only if its type has no charset."""
    if body is None:
        return web.Response(status=204)
    headers = {"Content-Type": "application/json", "Via": "1.1 google", **(headers or {})}
    return web.Response(body=json.dumps(body).encode(), status=status, headers=headers)


def too_many(seconds, everywhere=False):
    body = {"message": "You are being rate limited.", "retry_after": seconds, "global": everywhere}
    headers = {"Retry-After": str(int(-(-seconds // 1)))}
    return answer(body, 429, headers | ({"X-RateLimit-Global": "true"} if everywhere else {}))


def denying(permissions, role_id):
    """A channel's overwrites that take permissions from a role, and let the bot see it."""
    return [
        {"id": role_id, "type": 0, "allow": "0", "deny": str(permissions)},
        {"id": BOT, "type": 1, "allow": str(VIEW), "deny": "0"},
    ]


def components_in(body):
    """The field that a request sets, if it does: up to five rows of up to five buttons."""
    if "components" not in body:
        return {}
    rows = body["components"]
    buttons = [button for row in rows for button in row["components"]]
    if len(rows) > 5 or not all(1 <= len(row["components"]) <= 5 for row in rows):
        raise Failure(400, 50035, "components: Must be 5 or fewer in length.")
    if len({button["custom_id"] for button in buttons}) < len(buttons):
        raise Failure(400, 50035, "Component custom id cannot be duplicated")
    if not all(1 <= len(one["label"]) <= 80 and len(one["custom_id"]) <= 100 for one in buttons):
        raise Failure(400, 50035, "components: a label or a custom id is too long")
    return {"components": rows}


class FakeDiscord:
    platform = "discord"
    space = GUILD
    reports_deletions = True
    env = {"DISCORD_BOT_TOKEN": TOKEN}

    def __init__(self):
        self.api_url = ""
        self.refusals = []
        self.requests = []  # (method, path, body)
        self.commands = []
        self.locales = {}  # by user id
        self.channels = {}
        self.messages = {}  # by id, oldest first
        self.interactions = {}  # by token
        self.ephemeral = []  # (user id, message), for each that only one member sees
        self.closed_dms = set()  # ids of the direct chats of users who take no direct messages
        self.notifications = []  # the text of each new message that was not sent silently
        self._pinged = []
        self.roles = {}  # by user id
        self.strangers = set()  # ids of users who are not in the server
        self.member_fields = {}  # by user id: `pending`, `flags`, `communication_disabled_until`
        self.permissions = {  # by role id
            GUILD: EVERYDAY | CONNECT,
            BOT_ROLE: EVERYDAY,
            MODERATORS: MANAGE_MESSAGES,
            GARDENERS: 0,
        }
        self.features = []  # of the server
        self.message_content = True  # the portal's switch
        self.sessions_left = 1000
        self.sessions_reset_after = 86_400_000
        self.identified = 0
        self.signature = "first"  # of file addresses: change it to expire them
        self.upload_limit = 10 * 2**20
        self.burst = 5  # writes of each kind to a channel in five seconds
        self._users = {BOT: self._new_user(BOT, "Rapport", bot=True)}
        self._files = {}
        self._nonces = {}
        self._named_threads = {}
        self._sessions = {}
        self._throttles = {}
        self._held = {}
        self._windows = {}
        self._failures = []
        self._revoked = False
        self._last_id = 0

    # What tests drive

    def adapter(self, **options):
        from adapters.discord.adapter import DiscordAdapter

        return DiscordAdapter(TOKEN, self.api_url, **options)

    def user_id(self, user):
        return str(10**17 + user)

    def group_id(self, group):
        return str(2 * 10**17 + group)

    def dm_id(self, user):
        return str(3 * 10**17 + user)

    def account(self, user):
        return f"discord:{self.user_id(user)}"

    @property
    def listening(self):
        return any(not session.socket.closed for session in self._sessions.values())

    async def say(
        self, user, text, *, group=None, thread=None, mention=True, name="", reply_to=None,
        files=(), voice=None, bot=False, moderator=False, **fields,
    ):  # fmt: skip
        """`fields` go into the message as they are: `sticker_items`, `type`, `poll`."""
        author = self._user(user, name, bot, moderator)
        channel = await self._where(user, group, thread)
        prefix = f"<@{BOT}> " if mention and group is not None else ""
        attachments = [self._attach(*file) for file in files]
        if voice:
            sound = self._attach("voice-message.ogg", "audio/ogg", voice[0])
            attachments = [sound | {"duration_secs": voice[1], "waveform": "AAAA"}]
            fields["flags"] = VOICE
            if prefix:  # a voice message has no text, so a reply is its only way to mention
                prefix = ""
                fields["pings"] = [BOT]
        if reply_to:
            fields |= self._reference(channel, reply_to.id)
        content = (prefix + text).strip()
        message = await self._create(channel, author, content, attachments=attachments, **fields)
        return Said(message["id"], channel["id"], prefix)

    async def command(self, user, text, *, group=None, thread=None, moderator=False, **options):
        """What follows the name fills the first option. A hidden command goes through /ask."""
        name, _, arguments = text.partition(" ")
        known = await self._published(name)
        self._user(user, moderator=moderator)
        if self._is_hidden(known, user, group) and not options:
            known, arguments = await self._published("ask"), f"/{text}"
        if arguments:
            assert known.get("options"), f"/{name} takes no arguments"
            options[known["options"][0]["name"]] = arguments
        fields = {"options": self._filled_in(known, options)} if options else {}
        if mentioned := re.findall(r"<@!?(\d+)>", arguments):
            fields["resolved"] = {"users": {id: self._known_user(id) for id in mentioned}}
        channel = await self._where(user, group, thread)
        return await self._interact(2, user, known, fields, channel, moderator)

    async def shortcut(self, user, name, said, *, moderator=False):
        """Choose one of the bot's commands under Apps in a message's menu."""
        known = await self._published(name)
        assert known["type"] == 3
        resolved = {"messages": {said.id: self._view(self.messages[said.id])}}
        fields = {"target_id": said.id, "resolved": resolved}
        return await self._interact(2, user, known, fields, self.channels[said.channel], moderator)

    async def complete(self, user, name, typed):
        known = await self._published(name)
        option = {"name": known["options"][0]["name"], "type": 3, "value": typed, "focused": True}
        channel = await self._where(user, None, None)
        said = await self._interact(4, user, known, {"options": [option]}, channel)
        interaction = self.interactions[f"token-{said.id}"]
        await until(lambda: "choices" in interaction)
        return [choice["value"] for choice in interaction["choices"]]

    async def edit(self, said, text, *, mention=False):
        prefix = f"<@{BOT}> " if mention else said.mention
        await self._update(self.messages[said.id], prefix + text)

    async def unfurl(self, said):
        message = self.messages[said.id]
        message["embeds"] = [{"type": "link", "url": "https://example.org", "title": "Example"}]
        await self._announce("MESSAGE_UPDATE", message)

    async def delete(self, *said):
        for message in said:
            del self.messages[message.id]
        where = {"channel_id": said[0].channel, **self._guild_of(said[0].channel)}
        if len(said) == 1:
            await self._dispatch("MESSAGE_DELETE", {"id": said[0].id, **where})
        else:
            await self._dispatch(
                "MESSAGE_DELETE_BULK", {"ids": [message.id for message in said], **where}
            )

    async def react(self, user, said, emoji, *, added=True):
        id = self.user_id(user)
        fields = {"user_id": id, "emoji": {"id": None, "name": emoji}, "burst": False, "type": 0}
        if added:
            fields["message_author_id"] = self.messages[said.id]["author"]["id"]
        if added and self._guild_of(said.channel):
            fields["member"] = self._member_with_user(id)
        await self._announce_reaction("ADD" if added else "REMOVE", said, fields)

    async def clear_reactions(self, said, emoji=None):
        """As a moderator does: everybody's reactions, or those with one emoji."""
        if emoji:
            fields = {"emoji": {"id": None, "name": emoji}}
            await self._announce_reaction("REMOVE_EMOJI", said, fields)
        else:
            await self._announce_reaction("REMOVE_ALL", said, {})

    def keyboard(self, user=None, group=None):
        """The newest buttons in a chat, or None. With both arguments, those for that user alone."""
        shown = self.sent(user, group)
        if user is not None and group is not None:
            shown = [message for id, message in self.ephemeral if id == self.user_id(user)]
        for message in reversed(shown):
            buttons = [one for row in message.get("components", ()) for one in row["components"]]
            if buttons:
                return Keyboard(message, {one["label"]: one["custom_id"] for one in buttons})
        return None

    async def press(self, user, keyboard, label, *, moderator=False):
        """Returns once the bot has acknowledged it."""
        author = self._user(user, moderator=moderator)
        id = self._new_id()
        channel = self.channels[keyboard.message["channel_id"]]
        interaction = {"channel": channel, "at": time.monotonic(), "user": author["id"]}
        self.interactions[f"token-{id}"] = interaction | {"pressed_on": keyboard.message}
        member = {"member": self._member_with_user(author["id"]), "guild_id": GUILD}
        await self._dispatch("INTERACTION_CREATE", {
            "id": id, "application_id": BOT, "type": 3, "token": f"token-{id}", "version": 1,
            "data": {"component_type": 2, "custom_id": keyboard.payloads[label]},
            "message": self._view(keyboard.message), "channel": channel,
            "channel_id": channel["id"], "attachment_size_limit": self.upload_limit,
            "locale": self.locales.get(author["id"], "en-US"),
            **(member if self._guild_of(channel["id"]) else {"user": author}),
        })  # fmt: skip
        await until(lambda: "message" in self.interactions[f"token-{id}"], seconds=3)

    def remarks(self, user):
        """What this user alone has been shown on pressing buttons."""
        return self.ephemeral_texts(user)

    def pinged(self):
        """The ids of the users whom the bot's mentions have notified."""
        return self._pinged

    async def redeliver(self, said):
        await self._announce("MESSAGE_CREATE", self.messages[said.id])

    def last_reply(self):
        """A handle on the bot's newest message, to reply to or delete."""
        *_, message = (
            message for message in self.messages.values() if message["author"]["id"] == BOT
        )
        return Said(message["id"], message["channel_id"])

    def texts(self, user=None, group=None, thread=None):
        return [
            message["content"] for message in self.sent(user, group, thread) if message["content"]
        ]

    def ephemeral_texts(self, user):
        theirs = [message for id, message in self.ephemeral if id == self.user_id(user)]
        return [message["content"] for message in theirs if message["content"]]

    def uploads(self, user=None, group=None):
        files = [file for message in self.sent(user, group) for file in message["attachments"]]
        return [(file["filename"], self._files[file["id"]]) for file in files]

    def sent(self, user=None, group=None, thread=None):
        """The bot's messages there, as Discord stores them."""
        if group is None:
            places = {self.dm_id(user)}
        elif thread is None:
            id = self.group_id(group)
            places = {
                id,
                *(
                    channel["id"]
                    for channel in self.channels.values()
                    if channel.get("parent_id") == id
                ),
            }
        else:
            places = {self._thread_id(group, thread)}
        mine = [
            message
            for message in self.messages.values()
            if message["author"]["id"] == BOT and message["type"] != 21
        ]
        return [message for message in mine if message["channel_id"] in places]

    def throttle(self, user=None, seconds=1, group=None, everywhere=False):
        channel = self.dm_id(user) if group is None else self.group_id(group)
        self._throttles[channel] = (seconds, everywhere)

    def fail(self, method, ending, status, code=0):
        """The next request whose path has this ending gets this error."""
        self._failures.append((method, ending, Failure(status, code, "Failed")))

    def revoke(self):
        self._revoked = True
        self._dropping = asyncio.ensure_future(self.drop(4004, resumable=False))

    def restore(self):
        self._revoked = False

    async def drop(self, code=4000, resumable=True):
        sessions = list(self._sessions.values())
        if not resumable:
            self._sessions.clear()
        for session in sessions:
            await session.socket.close(code=code)

    async def add_channel(self, group, *, kind=TEXT, deny=0, deny_to=GUILD, nsfw=False):
        """`deny` takes permissions from a role. The bot can still see the channel."""
        overwrites = denying(deny, deny_to)
        id = self.group_id(group)
        self.channels[id] = {
            "id": id, "type": kind, "guild_id": GUILD, "name": f"group-{group}", "position": group,
            "permission_overwrites": overwrites if deny else [], "last_message_id": None,
            "nsfw": nsfw,
        }  # fmt: skip
        if kind in (VOICE_CHANNEL, STAGE):
            self.channels[id] |= {"bitrate": 64000, "user_limit": 0}
        await self._dispatch("CHANNEL_CREATE", self.channels[id])

    def give_role(self, user, role_id):
        self._user(user)
        self.roles[self.user_id(user)].append(role_id)

    def take_role(self, user, role_id):
        self.roles[self.user_id(user)].remove(role_id)

    async def join(self, user, group=None):
        """Join the server or, with `group`, be let into that channel."""
        id = self.user_id(user)
        if id in self.strangers:
            self.strangers.remove(id)
            await self._announce_member("GUILD_MEMBER_ADD", self._member_with_user(id))
        if group is not None:
            await self.overwrite(group, id, allow=VIEW)

    async def leave(self, user, group=None):
        """Leave the server or, with `group`, be shut out of that channel."""
        id = self.user_id(user)
        if group is not None:
            await self.overwrite(group, id, deny=VIEW)
            return
        self.strangers.add(id)
        self.roles[id] = []
        await self._announce_member("GUILD_MEMBER_REMOVE", {"user": self._known_user(id)})

    async def make_private(self, group, members=()):
        """Hide a channel from everybody but these users and the bot."""
        allowed = [
            {"id": self.user_id(user), "type": 1, "allow": str(VIEW), "deny": "0"}
            for user in members
        ]
        await self.edit_channel(group, permission_overwrites=denying(VIEW, GUILD) + allowed)

    async def make_public(self, group):
        """Remove every overwrite that denies something."""
        overwrites = (await self._where(0, group, None))["permission_overwrites"]
        kept = [overwrite for overwrite in overwrites if overwrite["deny"] == "0"]
        await self.edit_channel(group, permission_overwrites=kept)

    async def overwrite(self, group, id, *, allow=0, deny=0):
        """Replace a channel's overwrite for one role or user."""
        overwrites = (await self._where(0, group, None))["permission_overwrites"]
        kind = 0 if id in self.permissions else 1
        new = {"id": id, "type": kind, "allow": str(allow), "deny": str(deny)}
        others = [overwrite for overwrite in overwrites if overwrite["id"] != id]
        await self.edit_channel(group, permission_overwrites=[*others, new])

    async def edit_channel(self, group, **fields):
        channel = await self._where(0, group, None)
        channel.update(fields)
        await self._dispatch("CHANNEL_UPDATE", channel)

    async def delete_channel(self, group):
        await self._dispatch("CHANNEL_DELETE", self.channels.pop(self.group_id(group)))

    async def delete_thread(self, group, thread):
        gone = self.channels.pop(self._thread_id(group, thread))
        fields = ("id", "guild_id", "parent_id", "type")
        await self._dispatch("THREAD_DELETE", {name: gone[name] for name in fields})

    async def edit_role(self, role_id, permissions):
        self.permissions[role_id] = permissions
        await self._dispatch("GUILD_ROLE_UPDATE", {"guild_id": GUILD, "role": self._role(role_id)})

    async def delete_role(self, role_id):
        del self.permissions[role_id]
        for user_id, held in self.roles.items():
            self.roles[user_id] = [id for id in held if id != role_id]
        for channel in self._server_channels():
            kept = [one for one in channel["permission_overwrites"] if one["id"] != role_id]
            channel["permission_overwrites"] = kept
        await self._dispatch("GUILD_ROLE_DELETE", {"guild_id": GUILD, "role_id": role_id})

    async def set_features(self, *features):
        self.features = list(features)
        await self._dispatch("GUILD_UPDATE", await self._get_guild({}, GUILD))

    async def give_bot_role(self, role_id):
        self.roles.setdefault(BOT, []).append(role_id)
        await self._announce_member("GUILD_MEMBER_UPDATE", self._member_with_user(BOT))

    async def remove_bot(self):
        self.strangers.add(BOT)
        await self._dispatch("GUILD_DELETE", {"id": GUILD})

    async def add_thread(self, group, thread, *, private=False, starter=None):
        parent = await self._where(0, group, None)
        id = self._named_threads[group, thread] = starter.id if starter else self._new_id()
        return await self._thread(parent, id, f"thread-{thread}", OWNER, private)

    async def add_post(self, user, text, *, group, thread):
        """A forum post: a thread whose first message has its id."""
        post = await self.add_thread(group, thread)
        await self._create(post, self._user(user), text, id=post["id"])
        return Said(post["id"], post["id"])

    # The world

    def _new_id(self):
        self._last_id = max(self._last_id + 1, int(time.time() * 1000 - 1420070400000) + 1 << 22)
        return str(self._last_id)

    def _new_user(self, id, name, bot=False):
        user = {"id": id, "username": name, "global_name": None, "discriminator": "0"}
        return user | {"avatar": None, "bot": bot}

    def _user(self, user, name="", bot=False, moderator=False):
        id = self.user_id(user)
        known = self._users.setdefault(id, self._new_user(id, f"user{user}"))
        known.update(bot=bot, global_name=name or known["global_name"])
        others = [role for role in self.roles.get(id, []) if role != MODERATORS]
        self.roles[id] = others + [MODERATORS] * moderator
        return dict(known)

    def _known_user(self, id):
        return self._users.get(id) or self._new_user(id, f"user{int(id) - 10**17}")

    def _member(self, id):
        roles = [BOT_ROLE] * (id == BOT) + self.roles.get(id, [])
        member = {"roles": roles, "joined_at": LONG_AGO, "flags": 0, "deaf": False, "mute": False}
        return member | self.member_fields.get(id, {})

    def _member_with_user(self, id):
        return self._member(id) | {"user": self._known_user(id)}

    def _role(self, id):
        names = {GUILD: "@everyone", BOT_ROLE: "Rapport", MODERATORS: "Moderators"}
        role = {
            "id": id,
            "name": names.get(id, "Gardeners"),
            "permissions": str(self.permissions[id]),
            "colors": {"primary_color": 0, "secondary_color": None, "tertiary_color": None},
        }
        return role | ({"managed": True, "tags": {"bot_id": BOT}} if id == BOT_ROLE else {})

    def _server_channels(self):
        """Without threads and direct chats."""
        return [channel for channel in self.channels.values() if "permission_overwrites" in channel]

    def _guild(self):
        threads = [channel for channel in self.channels.values() if "thread_metadata" in channel]
        return {
            "id": GUILD, "name": "Allotments", "owner_id": OWNER, "unavailable": False,
            "roles": [self._role(id) for id in self.permissions], "features": self.features,
            "members": [self._member_with_user(BOT)],
            "member_count": len(self._users), "channels": self._server_channels(),
            "threads": [thread for thread in threads if not thread["thread_metadata"]["archived"]],
        }  # fmt: skip

    def _guild_of(self, channel_id):
        return {} if self.channels[channel_id]["type"] == DM else {"guild_id": GUILD}

    def _dm(self, user_id):
        id = self.dm_id(int(user_id) - 10**17)
        user = self._users.setdefault(user_id, self._new_user(user_id, f"user{user_id[-3:]}"))
        return self.channels.setdefault(id, {"id": id, "type": DM, "recipients": [user]})

    def _thread_id(self, group, thread):
        if isinstance(thread, Said):
            return thread.id if thread.id in self.channels else thread.channel
        return self._named_threads.get((group, thread))

    async def _where(self, user, group, thread):
        if group is None:
            return self._dm(self.user_id(user))
        if self.group_id(group) not in self.channels:
            await self.add_channel(group)
        if thread is None:
            return self.channels[self.group_id(group)]
        id = self._thread_id(group, thread)
        return self.channels[id] if id else await self.add_thread(group, thread)

    async def _thread(self, parent, id, name, owner, private=False):
        metadata = {"archived": False, "auto_archive_duration": 1440, "archive_timestamp": LONG_AGO}
        thread = self.channels[id] = {
            "id": id, "type": PRIVATE_THREAD if private else PUBLIC_THREAD, "guild_id": GUILD,
            "parent_id": parent["id"], "owner_id": owner, "name": name, "message_count": 0,
            "member_count": 1, "thread_metadata": metadata,
        }  # fmt: skip
        await self._dispatch("THREAD_CREATE", thread | {"newly_created": True})
        if starter := self.messages.get(id):
            starter["flags"] |= HAS_THREAD
            await self._announce("MESSAGE_UPDATE", starter)
            await self._create(thread, starter["author"], "", **self._reference(parent, id, 21))
        return thread

    def add_sticker(self, name, picture):
        """Returns what a message's `sticker_items` hold of one of the server's own stickers."""
        id = self._new_id()
        self._files[id] = picture
        return {"id": id, "name": name, "format_type": 1}

    def _attach(self, name, media_type, content, still=None):
        id = self._new_id()
        self._files[id] = content
        file = {"id": id, "filename": name, "content_type": media_type, "size": len(content)}
        if still:
            self._files[f"{id}.jpeg"] = still
            file |= {"width": 320, "height": 180}
        return file

    def _reference(self, channel, id, kind=19):
        reference = {"message_id": id, "channel_id": channel["id"], **self._guild_of(channel["id"])}
        return {"type": kind, "message_reference": reference}

    async def _create(self, channel, author, content, **fields):
        message = {
            "id": self._new_id(), "channel_id": channel["id"], "author": author, "type": 0,
            "content": content, "timestamp": datetime.now(UTC).isoformat(), "flags": 0,
            "edited_timestamp": None, "attachments": [], "embeds": [], **fields,
        }  # fmt: skip
        self.messages[message["id"]] = message
        channel["last_message_id"] = message["id"]
        await self._announce("MESSAGE_CREATE", message)
        return message

    async def _update(self, message, content):
        message.update(content=content, edited_timestamp=datetime.now(UTC).isoformat())
        await self._announce("MESSAGE_UPDATE", message)
        return self._view(message)

    def _view(self, message, intents=MESSAGE_CONTENT, nested=False):
        """A message as the bot is shown it."""
        view = dict(message)
        pinged = [*re.findall(r"<@!?(\d+)>", message["content"]), *view.pop("pings", ())]
        view["mentions"] = [self._users[id] for id in pinged if id in self._users]
        view["mention_roles"] = re.findall(r"<@&(\d+)>", message["content"])
        urls = [
            f"{self.api_url}/files/{file['id']}?hm={self.signature}" for file in view["attachments"]
        ]
        view["attachments"] = [
            file | {"url": url, "proxy_url": url}
            for file, url in zip(view["attachments"], urls, strict=True)
        ]
        # Discord does not always look up the message that a reply is to.
        if "message_reference" in message and not (view.pop("unresolved", False) or nested):
            answered = self.messages.get(message["message_reference"]["message_id"])
            view["referenced_message"] = answered and self._view(answered, intents, nested=True)
        exempt = BOT in (message["author"]["id"], *pinged) or not self._guild_of(view["channel_id"])
        if not (exempt or (self.message_content and intents & MESSAGE_CONTENT)):
            view.update(content="", attachments=[], embeds=[])
            view.pop("poll", None)
            view.pop("components", None)
        return view

    async def _published(self, name):
        await until(lambda: self.commands)
        known = next((command for command in self.commands if command["name"] == name), None)
        assert known, f"/{name} is not in the menu"
        return known

    def _is_hidden(self, command, user, group):
        """In a server, a member is not offered a command whose permissions they lack."""
        held = 0
        for role in (GUILD, *self.roles.get(self.user_id(user), ())):
            held |= self.permissions[role]
        lacking = int(command.get("default_member_permissions", 0)) & ~held
        return group is not None and lacking and not held & ADMINISTRATOR

    def _filled_in(self, command, values):
        """Options as the app sends them, which lets nobody send what the command does not take."""
        options = {option["name"]: option for option in command.get("options", ())}
        assert all(name in values for name in options if options[name].get("required"))
        for name, value in values.items():
            assert name in options, f"/{command['name']} takes no {name}"
            choices = [choice["value"] for choice in options[name].get("choices", ())]
            assert not choices or value in choices, f"{value} is not among the choices"
            assert isinstance(value, bool) == (options[name]["type"] == 5)
        return [
            {"name": name, "type": options[name]["type"], "value": value}
            for name, value in values.items()
        ]

    async def _interact(self, kind, user, known, fields, channel, moderator=False):
        author = self._user(user, moderator=moderator)
        group = self._guild_of(channel["id"]) or None
        assert not self._is_hidden(known, user, group), f"/{known['name']} is hidden from them"
        id = self._new_id()
        data = {"id": known["id"], "name": known["name"], "type": known["type"], **fields}
        member = {"member": self._member(author["id"]) | {"user": author}, "guild_id": GUILD}
        self.interactions[f"token-{id}"] = {"channel": channel, "at": time.monotonic()}
        self.interactions[f"token-{id}"]["user"] = author["id"]
        await self._dispatch("INTERACTION_CREATE", {
            "id": id, "application_id": BOT, "type": kind, "token": f"token-{id}", "version": 1,
            "data": data, "channel": channel, "channel_id": channel["id"],
            "attachment_size_limit": self.upload_limit,
            "locale": self.locales.get(author["id"], "en-US"),
            **({"user": author} if group is None else member),
        })  # fmt: skip
        return Said(id, channel["id"])

    # The gateway

    async def _announce(self, event, message):
        guild = self._guild_of(message["channel_id"])
        extra = guild and guild | {"member": self._member(message["author"]["id"])}
        for session in list(self._sessions.values()):
            if session.intents & (GUILD_MESSAGES if guild else DIRECT_MESSAGES):
                await self._emit(session, event, self._view(message, session.intents) | extra)

    async def _announce_reaction(self, change, said, fields):
        guild = self._guild_of(said.channel)
        data = {"channel_id": said.channel, "message_id": said.id} | guild | fields
        for session in list(self._sessions.values()):
            if session.intents & (GUILD_MESSAGE_REACTIONS if guild else DIRECT_MESSAGE_REACTIONS):
                await self._emit(session, f"MESSAGE_REACTION_{change}", data)

    async def _announce_member(self, event, member):
        """A bot hears of other members only with a privileged intent."""
        for session in list(self._sessions.values()):
            if session.intents & GUILD_MEMBERS or member["user"]["id"] == BOT:
                await self._emit(session, event, member | {"guild_id": GUILD})

    async def _dispatch(self, event, data):
        for session in list(self._sessions.values()):
            await self._emit(session, event, data)

    async def _emit(self, session, event, data):
        session.frames.append(
            json.dumps({"op": 0, "t": event, "s": len(session.frames) + 1, "d": data})
        )
        with contextlib.suppress(ConnectionError):  # kept for a resume
            await session.socket.send_str(session.frames[-1])

    async def _gateway(self, request):
        socket = web.WebSocketResponse(timeout=0.1)
        await socket.prepare(request)
        await socket.send_json({"op": 10, "d": {"heartbeat_interval": 41250}})
        try:
            async for frame in socket:
                if frame.type is WSMsgType.TEXT:
                    await self._receive(socket, **frame.json())
        finally:
            await socket.close()
        return socket

    async def _receive(self, socket, op, d):
        if op == 1:
            await socket.send_json({"op": 11})
        elif self._revoked or d["token"] != TOKEN:
            await socket.close(code=4004)
        elif op == 6 and (session := self._sessions.get(d["session_id"])):
            session.socket = socket
            for frame in session.frames[d["seq"] :]:
                await socket.send_str(frame)
            await self._emit(session, "RESUMED", {})
        elif op == 6:
            await socket.send_json({"op": 9, "d": False})
        elif d["intents"] & MESSAGE_CONTENT and not self.message_content:
            await socket.close(code=4014)
        else:
            self.identified += 1
            self.sessions_left -= 1
            session = Session(d["intents"], socket)
            id = f"session-{self.identified}"
            await self._emit(session, "READY", {
                "v": 10, "user": self._users[BOT], "session_id": id,
                "guilds": [{"id": GUILD, "unavailable": True}],
                "resume_gateway_url": self.api_url.replace("http", "ws") + "/gateway",
            })  # fmt: skip
            self._sessions = {
                key: session for key, session in self._sessions.items() if not session.socket.closed
            }
            self._sessions[id] = session
            await self._emit(session, "GUILD_CREATE", self._guild())

    # REST

    def app(self):
        app = web.Application(client_max_size=100 * 2**20)
        app.router.add_get("/gateway", self._gateway)
        app.router.add_get("/files/{id}", self._file)
        app.router.add_get("/stickers/{id}.png", self._sticker)
        for method, path, handler in [
            ("GET", "/users/@me", self._get_me),
            ("GET", "/oauth2/applications/@me", self._get_application),
            ("GET", "/gateway/bot", self._get_gateway),
            ("POST", "/users/@me/channels", self._create_dm),
            ("GET", "/users/@me/guilds", self._get_my_guilds),
            ("GET", "/users/{user}", self._get_user),
            ("GET", "/guilds/{guild}", self._get_guild),
            ("GET", "/guilds/{guild}/channels", self._get_channels),
            ("GET", "/guilds/{guild}/members/{user}", self._get_member),
            ("GET", "/applications/{application}/commands", self._get_commands),
            ("PUT", "/applications/{application}/commands", self._put_commands),
            ("POST", "/interactions/{id}/{token}/callback", self._callback),
            ("PATCH", "/webhooks/{application}/{token}/messages/@original", self._edit_original),
            ("POST", "/webhooks/{application}/{token}", self._follow_up),
            ("GET", "/channels/{channel}", self._get_channel),
            ("POST", "/channels/{channel}/typing", self._typing),
            ("GET", "/channels/{channel}/messages", self._history),
            ("POST", "/channels/{channel}/messages", self._send),
            ("GET", "/channels/{channel}/messages/{id}", self._get_message),
            ("PATCH", "/channels/{channel}/messages/{id}", self._edit_message),
            ("DELETE", "/channels/{channel}/messages/{id}", self._delete_message),
            ("POST", "/channels/{channel}/messages/{id}/threads", self._start_thread),
            ("*", "/{path:.*}", self._unknown),
        ]:
            app.router.add_route(method, "/api/v10" + path, self._route(handler))
        return app

    def _route(self, handler):
        async def handle(request):
            path = request.path.removeprefix("/api/v10")
            names = dict(request.match_info)
            body = await self._body(request)
            self.requests.append((request.method, path, body))
            try:
                authorised = request.headers.get("Authorization") == f"Bot {TOKEN}"
                if "token" not in names and (self._revoked or not authorised):
                    raise Failure(401, 0, "401: Unauthorized")
                for failure in self._failures:
                    if request.method == failure[0] and path.endswith(failure[1]):
                        self._failures.remove(failure)
                        raise failure[2]
                headers = {}
                if "guild" in names and (names["guild"] != GUILD or BOT in self.strangers):
                    raise Failure(404, 10004, "Unknown Guild")
                if "channel" in names:
                    if names["channel"] not in self.channels:
                        raise Failure(404, 10003, "Unknown Channel")
                    if request.method != "GET":
                        headers = self._limit(names["channel"], handler)
                        if isinstance(headers, web.Response):
                            return headers
                    names["channel"] = self.channels[names["channel"]]
                return answer(await handler(body, **names), headers=headers)
            except Failure as failure:
                if failure.body["code"] in (50006, 50035) or handler == self._unknown:
                    self.refusals.append(f"{request.method} {path}: {failure.body['message']}")
                return answer(failure.body, failure.status)

        return handle

    async def _body(self, request):
        if request.content_type != "multipart/form-data":
            return await request.json() if request.can_read_body else dict(request.query)
        form = await request.post()
        files = [form[name] for name in form if name.startswith("files[")]
        uploads = [(file.filename, file.content_type, file.file.read()) for file in files]
        return json.loads(form["payload_json"]) | {"files": uploads}

    def _limit(self, channel, handler):
        """Returns a 429, or the bucket's headers."""
        now = time.monotonic()
        if handler == self._send and channel in self._throttles:
            seconds, everywhere = self._throttles.pop(channel)
            self._held[channel] = now + seconds
            return too_many(seconds, everywhere)
        if self._held.get(channel, 0) > now:
            self.refusals.append(f"a write to {channel} during its 429")
            return too_many(self._held[channel] - now)
        reset, used = self._windows.get((channel, handler), (0, 0))
        if reset <= now:
            reset = now + 5
            used = 0
        if used == self.burst:
            return too_many(reset - now)
        self._windows[channel, handler] = (reset, used + 1)
        return {
            "X-RateLimit-Bucket": handler.__name__,
            "X-RateLimit-Limit": str(self.burst),
            "X-RateLimit-Remaining": str(self.burst - 1 - used),
            "X-RateLimit-Reset-After": f"{reset - now + 0.001:.3f}",
        }

    def _denied(self, channel, permission):
        overwrites = self.channels[channel.get("parent_id", channel["id"])].get(
            "permission_overwrites"
        )
        hits = [overwrite for overwrite in overwrites or () if overwrite["id"] in (GUILD, BOT_ROLE)]
        return any(int(overwrite["deny"]) & permission for overwrite in hits)

    def _content(self, body):
        content = (body.get("content") or "").strip()
        if len(content.encode("utf-16-le")) > 4000:
            raise Failure(400, 50035, "content: Must be 2000 or fewer in length.")
        if not content and not body.get("files"):
            raise Failure(400, 50006, "Cannot send an empty message")
        return content

    def _message(self, channel, id):
        if self.messages.get(id, {}).get("channel_id") != channel["id"]:
            raise Failure(404, 10008, "Unknown Message")
        return self.messages[id]

    async def _file(self, request):
        assert "Authorization" not in request.headers
        id = request.match_info["id"]
        if "format" in request.query:
            id += f".{request.query['format']}"
        if request.query.get("hm") != self.signature or id not in self._files:
            return web.Response(status=404, text="This content is no longer available.")
        return web.Response(body=self._files[id])

    async def _sticker(self, request):
        if request.match_info["id"] not in self._files:
            raise web.HTTPNotFound
        return web.Response(body=self._files[request.match_info["id"]])

    async def _unknown(self, body, path):
        raise Failure(404, 0, "404: Not Found")

    async def _get_me(self, body):
        return self._users[BOT]

    async def _get_user(self, body, user):
        if user not in self._users and not 10**17 < int(user) < 2 * 10**17:
            raise Failure(404, 10013, "Unknown User")
        return self._known_user(user)

    async def _get_application(self, body):
        return {
            "id": BOT, "name": "Rapport", "description": "", "icon": None, "bot_public": False,
            "bot_require_code_grant": False, "owner": self._new_user(OWNER, "owner"),
            "verify_key": "0", "flags": self.message_content << 19,
        }  # fmt: skip

    async def _get_gateway(self, body):
        limit = {"total": 1000, "remaining": self.sessions_left, "max_concurrency": 1}
        limit["reset_after"] = self.sessions_reset_after
        url = self.api_url.replace("http", "ws") + "/gateway"
        return {"url": url, "shards": 1, "session_start_limit": limit}

    async def _create_dm(self, body):
        return self._dm(str(body["recipient_id"]))

    async def _get_my_guilds(self, body):
        return [{"id": GUILD, "name": "Allotments", "icon": None, "owner": False, "features": []}]

    async def _get_guild(self, body, guild):
        only_on_the_gateway = ("unavailable", "members", "member_count", "channels", "threads")
        return {
            key: value for key, value in self._guild().items() if key not in only_on_the_gateway
        }

    async def _get_channels(self, body, guild):
        return self._server_channels()  # also those that the bot cannot see

    async def _get_member(self, body, guild, user):
        if user in self.strangers:
            raise Failure(404, 10007, "Unknown Member")
        return self._member_with_user(user)

    async def _get_commands(self, body, application):
        def plain(entry):
            entry = {key: value for key, value in entry.items() if "_localizations" not in key}
            options = [plain(option) for option in entry.get("options", ())]
            return entry | ({"options": options} if options else {})

        if body.get("with_localizations") == "true":
            return self.commands
        return [plain(command) for command in self.commands]

    async def _put_commands(self, body, application):
        slash = [command for command in body if command.get("type", 1) == 1]
        options = [option for command in slash for option in command.get("options", ())]
        for entry in [*slash, *options]:
            named = re.fullmatch(r"[-_a-z0-9]{1,32}", entry["name"])
            if not named or not 1 <= len(entry["description"]) <= 100:
                raise Failure(400, 50035, f"{entry['name']}: bad name or description")
            for locale, text in entry.get("description_localizations", {}).items():
                if locale not in LOCALES or not 1 <= len(text) <= 100:
                    raise Failure(400, 50035, f"{entry['name']}: bad localization for {locale}")
            if entry.get("choices") and entry.get("autocomplete"):
                raise Failure(400, 50035, f"{entry['name']}: both choices and autocomplete")
        for entry in [command for command in body if command not in slash]:
            if entry.get("description") or entry.get("options") or len(entry["name"]) > 32:
                raise Failure(400, 50035, f"{entry['name']}: a message command has only a name")
            for locale, name in entry.get("name_localizations", {}).items():
                if locale not in LOCALES or not 1 <= len(name) <= 32:
                    raise Failure(400, 50035, f"{entry['name']}: bad name for {locale}")

        def stored(entry):  # without what is false or empty
            entry = entry | {"options": [stored(option) for option in entry.get("options", ())]}
            return {key: value for key, value in entry.items() if value}

        self.commands = [stored(entry) | {"id": self._new_id(), "version": "1"} for entry in body]
        return self.commands

    async def _callback(self, body, id, token):
        interaction = self.interactions.get(token)
        if interaction is None or time.monotonic() - interaction["at"] > 3:
            raise Failure(404, 10062, "Unknown interaction")
        if body["type"] == 8:
            if len(body["data"]["choices"]) > 25:
                raise Failure(400, 50035, "choices: Must be 25 or fewer in length.")
            interaction["choices"] = body["data"]["choices"]
        elif body["type"] == 6:  # the message with the button then counts as the original
            interaction["message"] = interaction["pressed_on"]
        else:
            flags = LOADING | body.get("data", {}).get("flags", 0)
            interaction["message"] = await self._respond(interaction, "", flags=flags)
        return {"interaction": {"id": id, "type": 2}}

    async def _respond(self, interaction, content, **fields):
        channel = interaction["channel"]
        if not fields["flags"] & EPHEMERAL:
            return await self._create(channel, self._users[BOT], content, type=20, **fields)
        message = {"id": self._new_id(), "channel_id": channel["id"], "content": content, **fields}
        message = {
            "author": self._users[BOT],
            "type": 20,
            "attachments": [],
            "embeds": [],
        } | message
        message |= {"timestamp": datetime.now(UTC).isoformat(), "edited_timestamp": None}
        self.ephemeral.append((interaction["user"], message))
        return message

    def _acknowledged(self, token):
        interaction = self.interactions.get(token, {})
        if "message" not in interaction:
            raise Failure(404, 10015, "Unknown Webhook")
        if time.monotonic() - interaction["at"] > 900:
            raise Failure(401, 50027, "Invalid Webhook Token")
        return interaction

    async def _follow_up(self, body, application, token):
        interaction = self._acknowledged(token)
        if interaction["message"]["flags"] & LOADING:  # then its own flags are ignored
            return await self._edit_original(body, application, token)
        fields = {"attachments": [self._attach(*file) for file in body.get("files", ())]}
        fields |= {"flags": body.get("flags", 0)} | components_in(body)
        return await self._respond(interaction, self._content(body), **fields)

    async def _edit_original(self, body, application, token):
        interaction = self._acknowledged(token)
        interaction["message"]["flags"] &= ~LOADING
        interaction["message"] |= components_in(body)
        body = {"content": interaction["message"]["content"]} | body
        if interaction["message"]["flags"] & EPHEMERAL:
            interaction["message"]["content"] = self._content(body)
            return interaction["message"]
        return await self._update(interaction["message"], self._content(body))

    async def _get_channel(self, body, channel):
        return channel

    async def _typing(self, body, channel):
        return None

    async def _history(self, body, channel):
        limit = int(body.get("limit", 50))
        if not 1 <= limit <= 100 or ("before" in body and "after" in body):
            raise Failure(400, 50035, "limit, before or after")
        after = int(body.get("after", 0))
        before = int(body.get("before", 2**64))
        found = [
            message
            for message in self.messages.values()
            if message["channel_id"] == channel["id"] and after < int(message["id"]) < before
        ]
        page = found[:limit] if "after" in body else found[-limit:]
        return (
            []
            if self._denied(channel, HISTORY)
            else [self._view(message) for message in reversed(page)]
        )

    async def _get_message(self, body, channel, id):
        if self._denied(channel, HISTORY):
            raise Failure(403, 50001, "Missing Access")
        return self._view(self._message(channel, id))

    async def _send(self, body, channel):
        if self._denied(channel, SEND_IN_THREADS if "parent_id" in channel else SEND):
            raise Failure(403, 50013, "Missing Permissions")
        if channel["id"] in self.closed_dms:
            raise Failure(403, 50007, "Cannot send messages to this user")
        if channel["type"] in (FORUM, MEDIA):
            raise Failure(400, 40058, "Cannot send a message in a forum channel")
        content = self._content(body)
        nonce = body.get("nonce")
        files = body.get("files", ())
        if nonce and len(nonce) > 25:
            raise Failure(400, 50035, "nonce: Must be 25 or fewer characters long.")
        if any(len(file[2]) > self.upload_limit for file in files):
            raise Failure(413, 40005, "Request entity too large")
        at, earlier = self._nonces.get(nonce, (0, None))
        if body.get("enforce_nonce") and earlier and time.monotonic() - at < 120:
            return self._view(earlier)
        fields = {"attachments": [self._attach(*file) for file in files]}
        if reference := body.get("message_reference"):
            if self._denied(channel, HISTORY):
                raise Failure(400, 160002, "Cannot reply without permission to read history")
            answered = str(reference["message_id"])  # Discord takes an id as a number too
            if self.messages.get(answered, {}).get("channel_id") == channel["id"]:
                fields |= self._reference(channel, answered)
            elif reference.get("fail_if_not_exists", True):
                raise Failure(400, 50035, "message_reference: Unknown message")
        fields |= {"id": self._new_id()} | components_in(body)
        if not body.get("flags", 0) & SUPPRESS_NOTIFICATIONS:
            self.notifications.append(content)
        allowed = body.get("allowed_mentions", {"parse": ["users"]})
        for id in re.findall(r"<@!?(\d+)>", content):
            if "users" in allowed["parse"] or id in map(str, allowed.get("users", ())):
                self._pinged.append(id)
        try:
            return self._view(await self._create(channel, self._users[BOT], content, **fields))
        finally:  # also if the sender dies before it has the answer
            self._nonces[nonce] = (time.monotonic(), self.messages[fields["id"]])

    async def _edit_message(self, body, channel, id):
        message = self._message(channel, id)
        if message["author"]["id"] != BOT:
            raise Failure(403, 50005, "Cannot edit a message authored by another user")
        message |= components_in(body)
        return await self._update(message, self._content(body))

    async def _delete_message(self, body, channel, id):
        if self._message(channel, id)["author"]["id"] != BOT:
            raise Failure(403, 50013, "Missing Permissions")
        await self.delete(Said(id, channel["id"]))

    async def _start_thread(self, body, channel, id):
        self._message(channel, id)
        if self._denied(channel, CREATE_THREADS):
            raise Failure(403, 50013, "Missing Permissions")
        if channel["type"] != TEXT or not 1 <= len(body["name"].strip()) <= 100:
            raise Failure(400, 50035, "name, or the kind of channel")
        if id in self.channels:
            raise Failure(400, 160004, "A thread has already been created for this message")
        return await self._thread(channel, id, body["name"], BOT)


@contextlib.asynccontextmanager
async def running():
    fake = FakeDiscord()
    async with serving(fake.app()) as fake.api_url:
        yield fake
