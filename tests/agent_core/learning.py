"""Calls the notes and skills tools as a turn would, and looks for words on the disk."""

import itertools

from agent_core.archive import sessions
from agent_core.audience import Audience, Place
from agent_core.home import place_folder
from agent_core.notes.store import Notes
from agent_core.skills.library import Skills
from agent_core.skills.offers import SkillOffers
from agent_core.tools.memory import MemoryTool
from agent_core.tools.skills import skill_tools
from tests.agent_core.calling import tool_call

GROUP = Place("group:telegram:-5")
MIRA, TOBIN = Audience.alone("telegram:101"), Audience.alone("telegram:102")
MIRA_IN_GROUP, TOBIN_IN_GROUP = Audience(GROUP, MIRA.account), Audience(GROUP, TOBIN.account)
MIRA_ON_DISCORD = Audience.alone("discord:7", linked=(MIRA.account,))


class Killed(BaseException):
    """Stands for the process dying: nothing catches it."""


def kill(*_arguments):
    raise Killed


def says(word):
    return lambda text: word in text


def skill_text(body="Cut above a bud.", name="roses"):
    return f"---\nname: {name}\ndescription: Use when pruning.\n---\n\n{body}\n"


class Learner:
    def __init__(self, archive, home):
        self.archive = archive
        self.home = home
        self.notes = Notes(home)
        self.skills = Skills(home)
        self.offers = SkillOffers(self.skills)
        tools = [MemoryTool(), *skill_tools()]
        self.tools = {tool.name: tool for tool in tools}
        self._numbers = itertools.count()

    async def session(self, who):
        def opened(tx):
            return sessions.current(tx, who.place) or sessions.start(tx, who.place, who.place, 1)

        return await self.archive.write(opened)

    async def use(self, tool, who, *, id="", turn="", rights=None, incognito=False, **arguments):
        id = id or f"call{next(self._numbers)}"
        session = (await self.session(who)).id
        call = tool_call(
            arguments,
            who,
            archive=self.archive,
            home=self.home,
            id=id,
            session=session,
            turn=turn or id,
            rights=rights,
            incognito=incognito,
        )
        return await self.tools[tool].run(call)

    async def note(self, who, content="", old_text="", **more):
        action = "add" if not old_text else "replace" if content else "remove"
        return await self.use(
            "memory", who, action=action, content=content, old_text=old_text, **more
        )

    async def manage(self, who, action, name="roses", **more):
        return await self.use("skill_manage", who, action=action, name=name, **more)

    async def learn(self, who, body="Cut above a bud.", name="roses", **more):
        return await self.manage(who, "create", name, content=skill_text(body, name), **more)

    async def patch(self, who, old, new, **more):
        return await self.manage(who, "patch", old_string=old, new_string=new, **more)

    async def offer(self, who, name="roses"):
        return await self.archive.write(self.offers.offer, who, name, admin=False)

    async def view(self, who, name="roses", **more):
        return await self.use("skill_view", who, name=name, **more)

    def entries(self, who, target="memory"):
        return self.notes.read(who)[target]

    def names(self, who):
        return [skill.name for skill in self.skills.usable(who)]

    def path(self, who, name):
        """A file of the place, for the operator to write by hand."""
        path = place_folder(self.home, who.place) / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    async def files_with(self, word):
        await self.archive.scrub()
        return [
            path.name
            for path in self.home.rglob("*")
            if word in path.name or (path.is_file() and word.encode() in path.read_bytes())
        ]
