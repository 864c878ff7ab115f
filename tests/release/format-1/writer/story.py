"""What the sample's invented people did. This runs only in a checkout of commit 4b692af."""

import asyncio
import itertools
import json
import sqlite3
from datetime import UTC, datetime

from agent_core.archive import sessions
from agent_core.memory import compression
from agent_core.search import vectors
from tests.fakes import honcho, model
from tests.fakes.loopback import until
from tests.release.people import (
    ADMIN,
    BLOCKED,
    GARDEN,
    INES,
    KITCHEN,
    MIRA,
    NOOR,
    OPTED_OUT,
    PIA,
    STRANGER,
    TOBIN,
    WREN,
)
from tests.release.program import report

NAMES = {ADMIN: "Ada", MIRA: "Mira", TOBIN: "Tobin", NOOR: "Noor", PIA: "Pia", INES: "Ines"}
NAMES |= {WREN: "Wren", BLOCKED: "Bram", OPTED_OUT: "Odile", STRANGER: "Sami"}
PICTURE = ("hive.png", "image/png", b"\x89PNG\r\n\x1a\n a hive")
LONG_REPLY = "\n\n".join(f"Part {part}. " + "hum " * 600 for part in ("one", "two", "three"))


def skill(name, steps):
    return f"---\nname: {name}\ndescription: Use for {name}.\n---\n{steps}\n"


class Story:
    def __init__(self, world, hermes):
        self.world = world
        self.hermes = hermes
        self.facts = {}
        self.topic = ""
        self.calls = itertools.count(1)
        # The fakes of a later test must not hand out these ids again.
        world.chat._ids = itertools.count(1)
        honcho._ids = (f"sample{number}" for number in itertools.count(1))
        world.model.writer = self.write_about_topic
        say = world.chat.say
        world.chat.say = lambda user, text, **more: say(user, text, name=NAMES[user], **more)

    def write_about_topic(self, request):
        if not request.schema:
            return f"Digest of {self.topic}."
        return json.dumps({name: f"{name} of {self.topic}" for name in request.schema["required"]})

    def call(self, tool, /, **arguments):
        return model.tool(tool, **arguments) | {"id": f"toolu_sample_{next(self.calls)}"}

    def note(self, target, content):
        return self.call("memory", action="add", target=target, content=content)

    def manage(self, action, name, **arguments):
        return self.call("skill_manage", action=action, name=name, **arguments)

    async def use(self, user, text, *calls, **where):
        self.world.model.queue.append(list(calls))
        await self.world.ask(user, text, **where)
        results = self.world.model.turns[-1].last
        assert len(results) == len(calls), results
        assert not any("is_error" in result for result in results), results

    async def end_sessions(self, topic):
        self.topic = topic
        await self.world.go_idle()

    async def mirror_catches_up(self):
        async def nothing_due():
            return not await self.world.rows("SELECT 1 FROM sessions WHERE changes > mirrored")

        await until(nothing_due, 90)

    async def closed_sessions(self):
        ask = self.world.ask
        await self.use(
            MIRA,
            "I keep bees near Kraków: pszczoły 🐝",
            self.note("user", "Mira keeps two hives."),
            self.note("memory", "Answer in metric units."),
            self.call("remind", time_zone="Europe/Warsaw"),
            self.call("remind", text="Order jars", at="2070-03-05T09:00"),
            self.manage("create", "smoking", content=skill("smoking", "Light the smoker.")),
            self.manage(
                "write_file", "smoking", file_path="references/fuel.md", file_content="Hay"
            ),
        )
        note = self.note("memory", "The club meets on Fridays.")
        await self.use(TOBIN, "The shed code is marigold", note, group=GARDEN)
        await self.end_sessions("spring")
        await ask(MIRA, "The quince has flowered")
        await self.end_sessions("summer")

    async def skills_and_reminders(self):
        ask = self.world.ask
        await self.use(
            TOBIN,
            "Save how to prune and to graft",
            self.manage("create", "pruning", content=skill("pruning", "Cut above a bud.")),
            self.manage("create", "grafting", content=skill("grafting", "Bind with raffia.")),
        )
        await ask(TOBIN, "/skills offer pruning")
        await ask(TOBIN, "/skills offer grafting")
        offers = dict(await self.world.rows("SELECT name, id FROM skill_offers"))
        await self.world.settled()
        await ask(ADMIN, f"/skills accept {offers['pruning']}")
        self.facts["waiting_offer"] = offers["grafting"]
        await self.use(
            TOBIN,
            "Use tape instead",
            self.manage("patch", "grafting", old_string="raffia", new_string="tape"),
            self.note("user", "Tobin prefers tape."),
        )
        await self.use(
            NOOR,
            "Keep me on schedule",
            self.call("remind", text="Water the figs", cron="0 8 1 1 *", time_zone="Asia/Kolkata"),
            self.call("remind", text="Plan the beds", cron="0 9 1 1 *", task=True),
        )

    async def choices(self):
        world = self.world
        ask = world.ask
        code = (await ask(MIRA, "/link")).split("/link ")[1][:11]
        await ask(MIRA, f"/link {code}", on="slack")
        await world.settled()
        await ask(MIRA, "/link yes")
        await world.settled()
        await ask(MIRA, "At work I grow basil", on="slack", name="Mira")
        await ask(MIRA, "/personality beekeeper")
        for command in ("/listen on", "/memory lock", "/personality host here"):
            await ask(ADMIN, command, group=GARDEN)
        await ask(OPTED_OUT, "/listen out", group=GARDEN)
        await ask(BLOCKED, "Buy my seeds", group=GARDEN)
        await ask(ADMIN, f"/block {BLOCKED}")
        await ask(ADMIN, f"/allow {INES}")
        discord = world.chats["discord"]
        opening = await discord.say(TOBIN, "Let us talk about compost", group=GARDEN, name="Tobin")
        await until(lambda: discord.texts(group=GARDEN))
        await world.settled()
        self.facts["followed_thread"] = opening.id

    async def open_sessions(self):
        world = self.world
        ask = world.ask
        await ask(PIA, "I sow radishes")
        await ask(PIA, "I sow turnips")
        self.facts["undo_message"] = int((await world.chat.command(PIA, "undo")).id)
        await until(lambda: "taken back" in world.chat.texts(user=PIA)[-1])
        await ask(INES, "My allotment floods every autumn, and the drain by the gate is blocked")
        await ask(INES, "The gate is green")
        self.topic = "the allotment"
        assert "replaced" in await ask(INES, "/compress")
        await ask(MIRA, "Here is my hive", files=[PICTURE])
        await ask(MIRA, "And my log", files=[("log.txt", "text/plain", b"Queen seen on frame 4")])
        await ask(WREN, "I hide truffles")
        await ask(WREN, "Under the oak")  # the second turn of a session runs the dialectic

        # Two rows that would else take a failing model and the `semantic` extra.
        def write_directly(tx):
            session = sessions.current(tx, f"telegram::{INES}:")
            compression.postpone(tx, session.id, 70_000)
            batch = vectors.pending(tx)
            vectors.save(tx, "sample-model", batch, [b"\x00\x01\xfe\xff"] * len(batch.texts))

        await world.bot.archive.write(write_directly)

    async def hermes_import(self):
        (self.hermes / "memories").mkdir(parents=True)
        (self.hermes / "memories/USER.md").write_text("Noor grows figs.\n")
        (self.hermes / "cron").mkdir()
        schedule = {"kind": "interval", "minutes": 7 * 24 * 60}
        job = {"prompt": "Check the compost", "schedule": schedule, "deliver": f"telegram:{NOOR}"}
        (self.hermes / "cron/jobs.json").write_text(json.dumps({"jobs": [job]}) + "\n")
        (self.hermes / "config.yaml").write_text("timezone: Asia/Kolkata\n")
        (self.hermes / "hermes.log").write_text("Started.\n")
        database = sqlite3.connect(self.hermes / "state.db")
        database.executescript(f"""
            CREATE TABLE sessions (id, source, user_id, session_key, chat_id, chat_type, thread_id,
                display_name, origin_json, parent_session_id, started_at, end_reason);
            CREATE TABLE messages (id INTEGER PRIMARY KEY, session_id, role, content, timestamp,
                observed DEFAULT 0, active DEFAULT 1, compacted DEFAULT 0);
            INSERT INTO sessions VALUES ('s1', 'telegram', '{NOOR}',
                'agent:main:telegram:dm:{NOOR}', '{NOOR}', 'dm', NULL, 'Noor', '{{}}', NULL,
                1700000000, NULL);
            INSERT INTO messages (session_id, role, content, timestamp) VALUES
                ('s1', 'user', 'My medlar came from Hermes', 1700000001),
                ('s1', 'assistant', 'A fine tree.', 1700000002);
        """)
        database.close()
        owner = f"telegram:{NOOR}"
        home = self.world.home.path
        moved = await report(home, "import", "hermes", self.hermes, "--owner", owner)
        assert {"notes", "messages", "tasks"} <= moved["imported"].keys(), moved

    async def work_in_flight(self):
        """Leave a turn hanging with every kind of inbox entry behind it, and replies unsent."""
        world = self.world
        chat = world.chat
        overheard = await chat.say(PIA, "The fair is on Monday", group=GARDEN, mention=False)
        await until(lambda: world.rows("SELECT 1 FROM messages WHERE text LIKE 'The fair%'"))
        await self.mirror_catches_up()
        world.honcho.fail("refuse")

        now = datetime.now(UTC).isoformat()
        calls = [
            self.call("remind", text="Sharpen the shears", at="2070-04-01T09:00+00:00"),
            self.call("remind", text="Shut the gate", at=now),
            self.call("remind", text="Count the seeds MSG1X", at=now, task=True),
        ]
        world.model.queue.extend([calls, model.Answer(model.blocks("Nev"), pause=asyncio.Event())])
        await chat.say(TOBIN, "Remind me of the shears MSG2X", group=GARDEN)
        await self.until_queued('"kind": "task"')
        await chat.say(PIA, "Bring a ladder", group=GARDEN, mention=False)
        await chat.say(NOOR, "Is that right? MSG3X", group=GARDEN, reply_to=overheard)
        await chat.say(WREN, "Where are my truffles? MSG4X", group=GARDEN)
        await chat.command(MIRA, "skills", group=GARDEN)
        await chat.edit(overheard, "The fair is on Sunday")
        await self.until_queued("Sunday")
        await self.ask_meanwhile(WREN, "/forget all yes")

        await self.stop_mid_reply()
        chat.throttle(user=INES, seconds=3600)
        await chat.command(INES, "export")
        chat.throttle(user=ADMIN, seconds=3600)
        await self.ask_meanwhile(STRANGER, "May I join?")
        self.facts["link_code"] = (await self.ask_meanwhile(TOBIN, "/link")).split("/link ")[1][:11]
        await self.ask_meanwhile(NOOR, "/forget medlar")

        world.model.script = model.Failure(529)
        await chat.say(INES, "What goes with quince? MSG5X", group=KITCHEN)
        await until(lambda: chat.texts(group=KITCHEN))
        album = [("a.txt", "text/plain", b"Jam"), ("b.txt", "text/plain", b"Jelly")]
        await chat.say(PIA, "Recipes", group=KITCHEN, mention=False, files=album)
        await self.until_queued("b.txt")
        await self.flood()

    async def stop_mid_reply(self):
        chat = self.world.chat
        post = chat._post

        def post_then_throttle(query, **content):
            if content.get("text", "").startswith("Part one"):
                chat.throttle(user=MIRA, seconds=3600)
            return post(query, **content)

        chat._post = post_then_throttle
        self.world.model.queue.append(LONG_REPLY)
        await chat.say(MIRA, "Tell me all about swarms")
        await until(lambda: MIRA in chat._paused_until)

    async def flood(self):
        self.world.configure(limits={"messages_per_minute": 1})
        await until(lambda: self.world.bot.config.limits.messages_per_minute == 1)
        for text in ("Quick question MSG6X", "Too many", "Far too many"):
            await self.world.chat.say(TOBIN, text, group=KITCHEN)
        await self.until_queued('"kind": "flood"')

    async def ask_meanwhile(self, user, text):
        """Like `World.ask`, but without waiting for the other conversations."""
        chat = self.world.chat
        before = len(chat.texts(user=user))
        await chat.say(user, text)
        await until(lambda: len(chat.texts(user=user)) > before)
        return chat.texts(user=user)[-1]

    async def until_queued(self, text):
        redis = self.world.bot.shared.redis

        async def queued():
            inboxes = [await redis.xrange(key) for key in await redis.keys("*:inbox:*")]
            return any(text in fields["item"] for inbox in inboxes for _, fields in inbox)

        await until(queued)
