"""A server with public and private channels, and a whole bot in it."""

from tests.fakes.instant import PLATFORM, Instant
from tests.fakes.loopback import until
from tests.fakes.model import tool
from tests.world import ADMIN

MIRA, TOBIN, GUEST = 101, 102, 103


class Server:
    """#dev, #general and #support are public. Only the admin and Mira can read #staff."""

    def __init__(self, world):
        self.world = world
        self.model = world.model
        self.chat = Instant()
        self.chat.public = {"dev", "general", "support"}
        self.chat.private = {"staff": {ADMIN, MIRA}}
        world.configure(platforms={PLATFORM: {"allow": "everyone", "admins": [str(ADMIN)]}})

    async def start(self, **sections):
        await self.world.start({PLATFORM: self.chat}, **sections)
        return self

    async def reconfigure(self, **sections):
        await self.world.stop()
        await self.start(**sections)

    async def say(self, user, text, group=None, **more):
        """Return the answer, from the person's direct chat if it went there."""
        before = len(self.chat.texts(user))
        answer = await self.chat.ask(user, text, group=group, **more)
        await self.world.settled()
        return "\n".join(self.chat.texts(user)[before:]) or answer

    async def overhear(self, user, text, group, **more):
        self.chat.post(user, text, group=group, mention=False, **more)
        await until(lambda: self.chat.drained)
        await self.world.settled()

    async def prompt(self, user, text, group=None, **more):
        """Return all that the model is sent for a message."""
        await self.say(user, text, group, **more)
        return self.model.turns[-1].text

    async def use(self, user, group, name, /, **arguments):
        """Have the model call a tool, and return its result."""
        self.model.queue += [tool(name, **arguments), "Done."]
        await self.say(user, "ok", group)
        return self.model.turns[-1].results[0]

    async def search(self, user, query, group=None):
        return await self.use(user, group, "session_search", query=query)

    async def told(self, group, words):
        await until(lambda: any(words in text for text in self.chat.texts(group=group)))
