"""Two communities on one bot, and visitors of every role who have signed in through Chromium."""

from dataclasses import replace

from bs4 import BeautifulSoup

from adapters.readers import Channel, Membership
from tests.fakes.instant import PLATFORM, SPACE, Instant
from tests.gateway.communities.server import MIRA, Server
from tests.gateway.moderation.people import MOD
from tests.gateway.questions.desk import Desk
from tests.world import ADMIN

STAFF_MOD, FAR_MOD, FARMER = 106, 107, 108
FAR = "far"  # the other server
PEARS = "pears"  # its one channel


class TwoServers(Instant):
    """Only `FAR_MOD` and `FARMER` are in the other server, and they are in no other."""

    def __init__(self):
        super().__init__()
        self.public = {"dev", "general", "support"}
        self.private = {"staff": {MIRA, STAFF_MOD}}
        self.left = {FAR_MOD, FARMER}
        self.titles = {}  # by group, in place of its id

    def chat_of(self, user, group=None, thread=None, private=False):
        chat = super().chat_of(user, group, thread, private)
        if group is None:
            return chat
        chat = replace(chat, title=self.titles.get(group, f"#{group}"))
        return replace(chat, workspace=FAR) if group == PEARS else chat

    async def channels(self, space):
        if space == FAR:
            return [Channel(replace(self.chat_of(None, PEARS), public=True))]
        near = [one for one in await super().channels(space) if one.chat.id != PEARS]
        return [replace(one, chat=self._titled(one.chat)) for one in near]

    async def membership(self, person, space):
        if space == FAR and int(person.id) in (FAR_MOD, FARMER):
            return Membership(True, (PEARS,), (PEARS,))
        return await super().membership(person, space)

    def _titled(self, chat):
        return replace(chat, title=self.chat_of(None, chat.id).title)

    def _is_public(self, chat):
        return chat.id == PEARS or super()._is_public(chat)


class Town(Desk):
    """`MOD` and `STAFF_MOD` moderate `garden`, and `FAR_MOD` moderates `orchard`.

    Only Mira and `STAFF_MOD` can read #staff. The admin cannot, and is not in `orchard`.
    """

    def __init__(self, world):
        Server.__init__(self, world)
        self.chat = TwoServers()
        world.configure(communities={"garden": [SPACE], "orchard": [f"{PLATFORM}:{FAR}"]})

    async def appoint_moderators(self):
        for user, community in [(MOD, "garden"), (STAFF_MOD, "garden"), (FAR_MOD, "orchard")]:
            await self.say(user, "hello")
            assert "now moderates" in await self.say(ADMIN, f"/grant moderator {user} {community}")


class Caller:
    """Makes requests with a tab's cookies, which is much quicker than having it load pages."""

    def __init__(self, tab, key=""):
        self.tab = tab
        self.key = key

    @classmethod
    async def of(cls, tab):
        return cls(tab, await tab.locator("[name=key]").first.input_value())

    async def get(self, path):
        return await self.tab.request.get(path, max_redirects=0)

    async def post(self, path, headers=None, **fields):
        form = {"key": self.key} | fields
        return await self.tab.request.post(path, form=form, headers=headers, max_redirects=0)


def links_in(html):
    """Return the addresses on the dashboard that a page links to."""
    addresses = [link["href"] for link in BeautifulSoup(html, "html.parser").select("a[href]")]
    return [one.partition("#")[0] for one in addresses if one.startswith(("/", "?"))]
