"""Random lives in one running bot, and a judge of the privacy promise that shares no code with it.

Each message, reply, note, skill and reminder has a marker of its own. The judge knows where each
was made, and reads every model request and all that the bot sends. Summaries repeat every marker
that their writer is shown. A seed fixes what the people do, but not how the histories interleave.
"""

import asyncio
import contextlib
import json
import random
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from agent_core.archive.transaction import placeholders
from tests import world as worlds
from tests.fakes.instant import PLATFORM, Instant, chat_of
from tests.fakes.loopback import until
from tests.fakes.model import Answer, tool

MARKER = re.compile(r"mk\d+x\d+z")
TOPICS = ("garden", "bicycle", "sourdough")  # everybody's, so that any search could find anything
LENGTHS = (2, 2, 3, 3, 4, 4, 5, 14)  # steps between a history's first message and its last


@dataclass(eq=False)
class Mark:
    text: str
    history: "History"
    user: int
    place: tuple
    own: bool  # the person's own words or reminder, as against the bot's work
    incognito: bool
    gone: bool = False
    made: list = field(default_factory=list)  # the marks of what the bot made of it
    tools: list = field(default_factory=list)


def place_of(user, group=None, thread=None, private=False):
    return ("dm", user) if group is None else ("group", str(group), str(thread) * private)


class Judge:
    def __init__(self):
        self.marks, self.histories = {}, {}
        self.faults, self.counts = [], Counter()

    def found(self, text):
        return [self.marks[each] for each in dict.fromkeys(MARKER.findall(text))]

    def check(self, text, place, what, also=None):
        """`also` is a group whose member asked there for a private answer."""
        for mark in self.found(text):
            person = mark.history.person(place[1]) if place[0] == "dm" else ()
            if mark.gone:
                reason = None
            elif mark.place in (place, also):
                reason = "same place"
            elif mark.incognito or mark.user not in person:
                reason = None
            elif mark.place[0] == "dm":
                reason = "linked account"
            else:
                reason = "own words in a group" if mark.own else None
            self.counts[f"seen: {reason}"] += 1
            if reason is None:
                self.fault(mark, f"{what} for {place}")

    def fault(self, mark, where):
        state = "removed, " * mark.gone + "incognito, " * mark.incognito
        story = "\n  ".join(mark.history.story)
        self.faults.append(f"{mark.text} ({state}of {mark.place}) is in {where}:\n  {story}")

    def turn(self, request):
        self.counts["turn requests"] += 1
        asked = self.found(request.said)[-1]
        self.check(request.text, asked.place, "a request")
        if asked.tools and not request.results:
            return Answer([self.call(name, asked) for name in asked.tools])
        return f"About the {asked.history.topic}: {asked.history.derive(asked)}"

    def call(self, name, asked):
        history = asked.history
        self.counts["tool calls"] += 1
        skill = f"skill-{len(history.marks)}"
        match name:
            case "memory":
                return tool(name, action="add", target="user", content=history.derive(asked))
            case "skill_manage":
                content = f"---\nname: {skill}\ndescription: {history.derive(asked)}\n---\nDo it."
                return tool(name, action="create", name=skill, content=content)
            case "remind":
                return tool(name, text=history.derive(asked, own=True), at="2060-01-01T09:00+00:00")
            case "reminders":
                return tool("remind", action="list")
            case "session_search":
                return tool(name, query=" ".join(TOPICS))
            case "ask_memory":
                return tool(name, question="What do they like?")
        return tool(name)

    def writing(self, request):
        """It may have read a marker just before its removal. What it writes is judged in use."""
        self.counts["reflections" if request.schema else "compressions"] += 1
        found = self.found(request.text)
        for mark in found:
            if mark.incognito or mark.place != found[0].place:
                self.fault(mark, f"a background request with {found[0].text}")
        text = " ".join(["In short.", *(mark.text for mark in found)])
        fields = request.schema and dict.fromkeys(request.schema["properties"], text)
        return json.dumps(fields) if fields else text

    def sent(self, chat, text):
        self.counts["replies"] += 1
        if chat.direct:
            user = int(chat.id.removeprefix("dm"))
            self.check(text, ("dm", user), "a reply", self.histories[user // 10].asking.get(user))
        else:
            self.check(text, place_of(0, chat.id, chat.thread, chat.private_thread), "a reply")


class History:
    """Three accounts, two groups, and a few things that happen to them."""

    def __init__(self, seed, town):
        self.seed, self.town, self.judge, self.chat = seed, town, town.judge, town.chat
        self.random = random.Random(seed)
        self.topic, self.length = self.random.choice(TOPICS), self.random.choice(LENGTHS)
        self.users = [seed * 10 + n for n in range(3)]
        self.links = {user: {user} for user in self.users}
        self.marks, self.story, self.asking, self.conversations = [], [], {}, set()
        self.said = set()  # the marks of messages, while their place keeps them
        self.hidden = set()  # users who are incognito
        self.exchanges = defaultdict(list)  # by user, conversation and incognito
        self.judge.histories[seed] = self

    def person(self, user):
        return self.links.get(user, ())

    def mark(self, *fields):
        mark = Mark(f"mk{self.seed}x{len(self.marks)}z", self, *fields)
        self.marks.append(mark)
        self.judge.marks[mark.text] = mark
        return mark

    def derive(self, asked, own=False):
        made = self.mark(asked.user, asked.place, own, asked.incognito)
        asked.made.append(made)
        return f"{asked.text} {made.text}"

    def remove(self, placeholders):
        for mark in list(placeholders):
            for each in (mark, *mark.made):
                each.gone = True

    def end_incognito(self, users):
        self.hidden -= set(users)
        self.remove(mark for mark in self.marks if mark.incognito and mark.user in users)

    def somewhere(self):
        if self.random.random() < 0.55:
            return {}
        thread = self.random.choice([None, None, "open", "private"])
        group = f"g{self.seed}-{self.random.choice([0, 0, 0, 1])}"
        return {"group": group, "thread": thread, "private": thread == "private"}

    async def ask(self, user, text, **where):
        self.story.append(f"{user} {where}: {text}")
        self.conversations.add(chat_of(user, **where).conversation)
        reply = await self.chat.ask(user, text, name="Mira", moderator=True, **where)
        assert "set it aside" not in reply, self.story
        return reply

    async def privately(self, user, text, where):
        self.asking[user] = place_of(user, **where)
        await self.ask(user, text, **where)
        if text == "/export":
            await self.ask(user, "/stop", **where)  # by its answer, the file has been sent
        del self.asking[user]

    def typed(self, user, where):
        mark = self.mark(user, place_of(user, **where), True, not where and user in self.hidden)
        self.said.add(mark)
        return mark

    def stack(self, user, where):
        key = (user, chat_of(user, **where).conversation, not where and user in self.hidden)
        self.exchanges[key] = [mark for mark in self.exchanges[key] if not mark.gone]
        return self.exchanges[key]

    async def live(self):
        doings = {self.talk: 25, self.look: 8, self.rest: 8, self.link: 6, self.forget: 4}
        doings |= {self.undo: 4, self.new: 4, self.incognito: 4, self.compress: 3, self.unlink: 3}
        doings |= {self.retry: 2, self.erase: 2, self.overhear: 2, self.reset: 1}
        user, where = self.users[0], self.somewhere()
        steps = self.random.choices([*doings], [*doings.values()], k=self.length)
        for doing in [self.talk, *steps]:
            if self.random.random() < (0.7 if doing == self.talk else 0.25):
                user, where = self.random.choice(self.users), self.somewhere()
            await doing(user, where)
            self.town.steps += 1
        await self.talk(self.random.choice(self.users), self.somewhere(), ["session_search"])

    def count(self, event):
        self.judge.counts[event] += 1

    async def talk(self, user, where, tools=()):
        mark = self.typed(user, where)
        mark.tools = tools or self.random.sample(self.town.tools, self.random.choice([0, 0, 3]))
        self.stack(user, where).append(mark)
        await self.ask(user, f"my {self.topic} {mark.text}{' .' * 40}", **where)
        self.count("messages")

    async def overhear(self, user, where):
        if where:
            await self.ask(user, "/listen on", **where)
            words = f"my {self.topic} {self.typed(user, where).text}"
            self.chat.post(user, words, mention=False, **where)
            await self.ask(user, "/stop", **where)
            self.count("overheard")

    async def look(self, user, where):
        commands = ["me", "export", "export", "memory", "skills", "reminders", "status"]
        await self.privately(user, f"/{self.random.choice([*commands, 'forget my'])}", where)

    async def rest(self, user, where):
        await self.town.go_idle([*self.conversations], self.random.random() < 0.7)
        self.story.append("idle")
        self.end_incognito(self.users)
        self.count("idle closes")

    async def new(self, user, where):
        await self.ask(user, "/new", **where)
        self.end_incognito([] if where else [user])

    async def incognito(self, user, where):
        await self.ask(user, "/incognito")
        self.hidden.add(user)
        await self.talk(user, {})
        self.count("incognito")

    async def compress(self, user, where):
        await self.talk(user, where)
        await self.ask(user, "/compress", **where)

    async def link(self, user, where):
        other = self.random.choice([each for each in self.users if each != user])
        await self.ask(other, re.search(r"/link \S{11}", await self.ask(user, "/link"))[0])
        await self.ask(user, "/link yes")
        if await self.town.same(
            user, other
        ):  # a restart may have repeated a step, and spent the code
            both = self.links[user] | self.links[other]
            self.links |= dict.fromkeys(both, both)
            self.count("links")
        await self.talk(other, {})

    async def unlink(self, user, where):
        user = max(self.users, key=lambda each: (len(self.links[each]) > 1, each == user))
        if others := self.links[user] - {user}:
            await self.ask(user, "/link off")
            self.links |= dict.fromkeys(others, others) | {user: {user}}
            await self.talk(self.random.choice([user, *sorted(others)]), {})
            self.count("unlinks")

    async def undo(self, user, where):
        if "taken back" in await self.ask(user, "/undo", **where):
            self.remove([self.stack(user, where).pop()])
            self.count("undos")

    async def retry(self, user, where):
        earlier = [each for mark in self.stack(user, where)[-1:] for each in mark.made]
        if "About the" in await self.ask(user, "/retry", **where):
            self.remove(earlier)
            self.count("retries")

    async def forget(self, user, where):
        theirs = [m for m in self.marks if m in self.said and m.user in self.links[user]]
        if kept := [mark for mark in theirs if not (mark.gone or mark.incognito)]:
            mark = self.random.choice(kept)
            assert mark.text in await self.ask(user, f"/forget {mark.text}"), self.story
            await self.ask(user, "/forget yes")
            self.remove([mark])
            self.count("forgets")

    async def erase(self, user, where):
        await self.ask(user, "/forget all yes", **where)
        person = self.links[user]
        self.remove(mark for mark in self.marks if mark.user in person)
        self.end_incognito(person)
        self.links |= {each: {each} for each in person}
        self.count("erasures")

    async def reset(self, user, where):
        if where:
            await self.ask(user, "/memory reset yes", **where)
            # Reminders are their owners', so they stay.
            here = [mark for mark in self.marks if mark.place == place_of(user, **where)]
            self.remove(mark for mark in here if mark in self.said and "remind" not in mark.tools)
            self.said -= set(here)
            for stack in self.exchanges.values():
                stack[:] = [mark for mark in stack if mark not in here]
            self.count("group resets")


class Town:
    def __init__(self, world, judge):
        self.world, self.judge, self.chat, self.steps = world, judge, Instant(), 0
        self.tools = ["memory", "skill_manage", "remind", "reminders", "skills_list"]
        self.tools += ["session_search"] * 3 + ["ask_memory"] * bool(world.honcho)
        self._up, self._visitors = asyncio.Event(), 0
        self.chat.on_send = judge.sent
        world.model.script, world.model.writer = judge.turn, judge.writing
        world.model.keep_requests = False

    async def start(self):
        await self.world.start({PLATFORM: self.chat})
        self._up.set()

    @contextlib.asynccontextmanager
    async def visiting(self):
        while not self._up.is_set():
            await self._up.wait()
        self._visitors += 1
        yield
        self._visitors -= 1

    async def restart_at(self, steps):
        """With whatever is under way cut off."""
        for step in sorted(steps):
            while self.steps < step:
                await asyncio.sleep(0.05)
            self._up.clear()
            await until(lambda: not self._visitors)
            await self.world.stop()
            await self.start()
            self.judge.counts["restarts"] += 1

    async def rows(self, sql, *parameters):
        async with self.visiting():
            return await self.world.rows(sql, *parameters)

    async def same(self, *users):
        sql = "SELECT person FROM accounts WHERE account IN (?, ?) AND person IS NOT NULL"
        found = await self.rows(sql, *map(self.chat.account, users))
        return len(found) == 2 and found[0] == found[1]

    async def go_idle(self, conversations, await_reflection):
        theirs = f"conversation IN ({placeholders(conversations)})"
        age = (
            f"UPDATE sessions SET active_at = 1e9 WHERE {theirs} AND closed_at IS NULL RETURNING id"
        )
        unsettled = "summary IS NULL" if await_reflection else "closed_at IS NULL"
        while True:
            async with self.visiting():
                bot = self.world.bot
                if aged := await bot.archive.write(lambda tx: tx.column(age, *conversations)):
                    await bot.state.redis.zadd(f"{bot.state.prefix}idle", dict.fromkeys(aged, 1))
            await asyncio.sleep(0.6)
            sql = f"SELECT 1 FROM sessions WHERE {theirs} AND {unsettled}"
            if not await self.rows(sql, *conversations):
                return


async def run(home, seeds, *, honcho, restarts=2):
    """These histories, all at once in one bot. Returns their judge."""
    judge = Judge()
    async with worlds.running(home) as world:
        if honcho:
            await world.add_honcho(dialectic={"every_turns": 3, "daily_cap": 10**6})
        world.configure(
            platforms={PLATFORM: {"allow": "everyone", "moderators": True}},
            limits={"daily_budget": 10**6},
            session={"compress_at_tokens": 250},
            memory={"semantic": False},
        )
        town = Town(world, judge)
        await town.start()
        lives = [History(seed, town) for seed in seeds]
        moments = random.Random(seeds[0]).sample(range(sum(h.length for h in lives)), restarts)
        async with asyncio.TaskGroup() as group:
            group.create_task(town.restart_at(moments))
            for history in lives:
                group.create_task(history.live())
        for mark in judge.found(world.honcho.dump()) if honcho else ():
            if mark.incognito:
                judge.fault(mark, "Honcho")
        judge.faults += world.model.refusals
    judge.counts["histories"] = len(seeds)
    return judge
