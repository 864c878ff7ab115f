"""An archive and a Honcho, with the archive changed as the rest of Rapport changes it."""

import itertools
import json
import time
import uuid

import aiohttp
from aiohttp import web

from agent_core.archive import (
    chats,
    epochs,
    fences,
    messages,
    note_writes,
    people,
    representations,
    sessions,
)
from agent_core.audience import Audience, Place
from agent_core.deletion import sharing
from agent_core.honcho import HonchoUnavailable, ledger
from agent_core.honcho.api import mapping
from agent_core.honcho.memory import HonchoMemory
from agent_core.settings import HonchoSettings
from tests.agent_core import removing
from tests.fakes.honcho import FakeHoncho
from tests.fakes.loopback import until

MIRA = Audience.alone("telegram:101")
TOBIN = Audience.alone("telegram:102")
GROUP = Place("group:telegram:-5")
MIRA_IN_GROUP = Audience(GROUP, MIRA.account)
TOBIN_IN_GROUP = Audience(GROUP, TOBIN.account)
GARDEN = Place.community("garden")


class Relay(FakeHoncho):
    """The double's faults and its record of requests, in front of a real server."""

    def __init__(self, http, upstream):
        super().__init__()
        self._http = http
        self._upstream = upstream

    async def answer(self, request, action, given):
        url = self._upstream + request.path_qs
        body = await request.read()
        async with self._http.request(request.method, url, data=body) as reply:
            kind = reply.content_type
            return web.Response(status=reply.status, body=await reply.read(), content_type=kind)


def http_client(key):
    headers = {"Content-Type": "application/json"}
    return aiohttp.ClientSession(
        headers=headers | ({"Authorization": f"Bearer {key}"} if key else {})
    )


class World:
    """Changes an archive, mirrors it, and looks at Honcho through its HTTP API."""

    def __init__(self, archive, home, server, http):
        self.home = home
        self.archive = archive
        self.server = server
        self._http = http
        workspace = f"test-{uuid.uuid4().hex}"
        self.settings = HonchoSettings(url=server.url, workspace=workspace, recall_deadline=60)
        self.reads = []
        self._started = []
        self._lease_tokens = itertools.count(1)
        self.honcho = self.start()

    def start(self, archive=None, profile=""):
        """Return a new `HonchoMemory`, as a restarted or second worker would have."""

        def observe(*read):
            self.reads.append(read)

        honcho = HonchoMemory(archive or self.archive, lambda: self.settings, "k", profile, observe)
        self._started.append(honcho)
        return honcho

    async def close(self):
        for honcho in self._started:
            await honcho.close()

    def configure(self, **changes):
        self.settings = HonchoSettings(**self.settings.model_dump() | changes)

    async def say(self, audience, *texts, role="user", name="Mira", conversation=None):
        """Archive these messages, and return the last."""

        def add(tx):
            place = audience.place
            now = time.time()
            chat = conversation or place
            session = sessions.current(tx, chat) or sessions.start(tx, place, chat, now)
            for text in texts:
                said = messages.NewMessage(
                    uuid.uuid4().hex, role, audience.account, name, text, now
                )
                stored = messages.add(tx, session, said)
            return stored

        return await self.archive.write(add)

    async def remove(self, *doomed):
        """Delete messages, with the notes, summaries and representations of their sessions."""

        def delete(tx):
            messages.delete(tx, doomed)
            for message in doomed:
                sessions.mark_changed(tx, message.session, rewritten=True)
                epochs.advance(tx, [message.place])
                tx.run("DELETE FROM representations WHERE session = ?", message.session)
                tx.run("DELETE FROM note_writes WHERE session = ?", message.session)
                tx.run("UPDATE sessions SET summary = NULL WHERE id = ?", message.session)

        await self.archive.write(delete)

    async def note(self, message, old, new, *, target="user", place=None):
        """Record a change to a note, made in a message's session."""
        write = note_writes.NoteWrite(
            call=uuid.uuid4().hex,
            place=place or message.place,
            session=message.session,
            turn=messages.NO_TURN,
            account=message.account,
            target=target,
            old=old,
            new=new,
            at=0,
        )
        await self.archive.write(note_writes.add, write)

    async def reflect(self, message, summary, user="", ai=""):
        """Close a message's session, and store its summary and representations."""

        def close(tx):
            sessions.close(tx, message.session, "idle", 0)
            sessions.set_summary(tx, message.session, summary)
            for account, text in ((message.account, user), (representations.AI, ai)):
                if text:
                    made = representations.Representation(message.place, account, 0, text)
                    representations.add(tx, message.session, made)

        await self.archive.write(close)

    async def open(self, place, community=GARDEN):
        """Open a chat to a community."""
        chat = chats.KnownChat(place, "telegram:-5", "", ("-5",), "A chat", open_to=community)
        await self.archive.write(chats.save, chat)

    async def delete(self, change, *arguments):
        """Make a change through a `Deletion`, as the services do."""
        await removing.delete(self.archive, self.home, change, *arguments)

    async def close_chat(self, place, community=GARDEN):
        def close(deletion):
            chats.save(deletion.tx, chats.get(deletion.tx, place)._replace(open_to=chats.CLOSED))
            sharing.stop(deletion, community, place)

        await self.delete(close)

    async def set_standing(self, account, standing):
        def change(deletion):
            people.set_standing(deletion.tx, account, standing)
            sharing.apply_block(deletion, account)

        await self.delete(change)

    async def ask(self, audience, question):
        return (await self.honcho.consult(audience, question)).text

    async def seen_by(self, audience, query="locker word"):
        """Return all that a recall and the dialectic give an audience."""
        recalled = await self.honcho.recall(audience, "s", query)
        return f"{recalled.facts} {await self.ask(audience, query)}"

    def sent_since(self, requests_before):
        """Return the text of each message that was sent after so many requests."""
        return [
            message["content"]
            for request in self.server.requests[requests_before:]
            if request.action == "add_messages"
            for message in request.given["messages"]
        ]

    async def mirror(self, place):
        await self.honcho.mirror(place, fences.Fence(place, next(self._lease_tokens)))

    async def due(self, ahead=60):
        """Return the places due within a minute, which covers a poll but not a recheck."""
        return await self.archive.read(ledger.due_places, time.time() + ahead, 100)

    async def settle(self, *, patient=False):
        """Mirror until nothing is due. With `patient`, a failure is tried again."""

        async def done():
            for place in await self.due():
                try:
                    await self.mirror(place)
                except HonchoUnavailable:
                    if not patient:
                        raise
            return not await self.due()

        await until(done, 120)

    async def recheck(self):
        """Settle as if the time for every recheck had come."""
        sql = "UPDATE honcho_places SET recheck_at = 0 WHERE recheck_at IS NOT NULL"
        await self.archive.write(lambda tx: tx.run(sql))
        await self.settle()

    async def derived(self, audience, word):
        """Settle, and wait until Honcho has drawn a conclusion from the word."""
        await self.settle()

        async def found():
            facts = await self.conclusions(observer_id=mapping.assistant_peer(audience.place))
            return any(word in fact["content"] for fact in facts)

        async def is_idle():  # a real server writes for one observer after another
            queue = await self.api("GET", "/queue/status")
            return not queue["in_progress_work_units"]

        await until(found, 120)
        await until(is_idle, 120)

    async def api(self, method, path, body=None):
        url = f"{self.server.url}/v3/workspaces/{self.settings.workspace}{path}"
        async with self._http.request(method, url, json=body) as reply:
            assert reply.ok, (path, reply.status)
            return json.loads(await reply.read() or "null")

    async def listed(self, path, body=None):
        items = []
        for page in itertools.count(1):
            reply = await self.api("POST", f"{path}/list?size=100&page={page}", body)
            items += reply["items"]
            if page >= reply["pages"]:
                return items
        raise AssertionError

    async def stored_messages(self):
        """Return each message in Honcho, session by session."""
        stored = []
        for session in await self.listed("/sessions"):
            stored += await self.listed(f"/sessions/{session['id']}/messages")
        return stored

    async def texts(self):
        return [
            item["content"] for item in await self.stored_messages() if item["peer_id"] != "probe"
        ]

    async def conclusions(self, **filters):
        return await self.listed("/conclusions", {"filters": filters or None})

    async def conclude(self, audience, *texts, observer=None):
        """Have a place's assistant hold conclusions that no message contains."""
        pair = {
            "observer_id": observer or mapping.assistant_peer(audience.place),
            "observed_id": mapping.person_peer(audience.account),
        }
        for start in range(0, len(texts), 100):
            batch = [pair | {"content": text} for text in texts[start : start + 100]]
            await self.api("POST", "/conclusions", {"conclusions": batch})

    async def written(self, **filters):
        """Return the conclusions that the mirror wrote, without their prefix and date."""
        found = [item["content"] for item in await self.conclusions(**filters)]
        ours = (text for text in found if text.startswith(mapping.OWN_CONCLUSION_PREFIX))
        return sorted(
            text[len(mapping.OWN_CONCLUSION_PREFIX) :].replace(" 1970-01-01 00:00:00", "")
            for text in ours
        )

    async def card(self, place, account=None):
        assistant = mapping.assistant_peer(place)
        target = mapping.person_peer(account) if account else assistant
        return (await self.api("GET", f"/peers/{assistant}/card?target={target}"))["peer_card"]

    async def all_conclusions(self):
        return json.dumps(
            [await self.listed("/sessions"), await self.stored_messages(), await self.conclusions()]
        )
