"""Plants a marker in each kind of private thing, and says who may see which."""

import json
import re

from tests.fakes.instant import PLATFORM, SERVER
from tests.fakes.loopback import until
from tests.gateway.communities.server import MIRA, TOBIN
from tests.gateway.dashboard.asking import voted_down
from tests.gateway.dashboard.every_page.town import FAR, FAR_MOD, FARMER, PEARS, STAFF_MOD
from tests.gateway.moderation.people import MOD
from tests.gateway.moderation.test_tasks import remind
from tests.world import ADMIN

MARKER = re.compile(r"SECRET[a-z]+")
WORD = "quokka"  # is beside every marker, so that a search can find them without naming one

# Each visitor, with the chat where they sign in. Mira is the one whose direct chat is marked.
VISITORS = {
    "mira": (MIRA, None),
    "member": (TOBIN, "general"),
    "moderator": (MOD, "general"),
    "staff moderator": (STAFF_MOD, "general"),
    "moderator in staff": (STAFF_MOD, "staff"),
    "moderator afar": (FAR_MOD, PEARS),
    "admin": (ADMIN, "general"),
    "admin in private": (ADMIN, None),
    "operator": (None, None),
}
OWNER = {"mira"}
STAFF = {"staff moderator", "moderator in staff"}
ADMINS = {"admin", "admin in private", "operator"}
GARDEN = {"moderator", *STAFF, *ADMINS}
ORCHARD = {"moderator afar", "operator"}
NOBODY = set()

# Exactly who sees each marker on some page. Mira sees her own words wherever she wrote them.
READERS = {
    "SECRETdirectmessage": OWNER,
    "SECRETdirectanswer": OWNER,
    "SECRETdirectnote": OWNER,
    "SECRETdirectsummary": OWNER,
    "SECRETdirectpicture": OWNER,
    "SECRETdirectreminder": OWNER,
    "SECRETdirectprofile": OWNER,
    "SECRETdirectvoted": OWNER,
    "SECRETdirectwithheld": OWNER,
    "SECRETdirectpassedon": OWNER | GARDEN,
    "SECRETincognitomessage": NOBODY,
    "SECRETincognitoanswer": NOBODY,
    "SECRETclosedtitle": OWNER | STAFF | ADMINS,  # /community names closed chats to an admin
    "SECRETclosedname": STAFF,
    "SECRETclosedmessage": OWNER | STAFF,
    "SECRETclosedanswer": STAFF,
    "SECRETclosedquestion": OWNER | STAFF,
    "SECRETclosedvetted": STAFF,
    "SECRETclosedtask": OWNER | STAFF,
    "SECRETclosednote": {"moderator in staff"},
    "SECRETclosedpicture": OWNER | STAFF,  # each has their own
    "SECRETthreadmessage": OWNER,
    "SECRETthreadanswer": NOBODY,
    "SECRETthreadquestion": OWNER,
    "SECRETthreadtask": OWNER,
    "SECRETthreadvetted": {"moderator"},  # who wrote it, and finds it in their own export
    "SECRETopenanswer": GARDEN,
    "SECRETfaranswer": ORCHARD,
    "SECRETfarquestion": ORCHARD,
    "SECRETfarvetted": ORCHARD,
    "SECRETfartask": ORCHARD,
    "SECRETfartitle": ORCHARD | {"admin in private"},
    "SECRETtoken": NOBODY,
    "SECRETcommand": NOBODY,
    "SECRETargument": NOBODY,
}
THREAD = {"thread": 8, "private": True}


def marked(name):
    return f"{WORD} SECRET{name}"


async def plant(town, monkeypatch):
    town.chat.titles = {"staff": "SECRETclosedtitle", PEARS: "SECRETfartitle"}
    town.model.writer = _reflect
    monkeypatch.setenv("WIKI_TOKEN", "SECRETtoken")
    wiki = {"command": "/srv/SECRETcommand", "args": ["SECRETargument"]}
    await town.reconfigure(mcp={"wiki": wiki | {"env": {"KEY": "${WIKI_TOKEN}"}}})
    for space in (SERVER, FAR):  # so that the titles are read again
        await town.world.bot.state.cache.new_version(f"{PLATFORM}:{space}")

    await _plant_in_groups(town)
    await _plant_in_direct_chat(town)
    await town.world.go_idle()

    # These last only as long as their sessions.
    await town.stump(MIRA, "tell me", wording=marked("directwithheld"))
    await town.say(TOBIN, "/incognito")
    await voted_down(town, TOBIN, marked("incognitomessage"), marked("incognitoanswer"))

    # What the platforms are sent shows that these were planted, though no page may have them.
    assert "SECRETincognitoanswer" in str(town.chat.texts(TOBIN))
    assert "SECRETthreadanswer" in str(town.chat.texts(group="general"))

    async def mcp_has_failed():
        return "SECRETcommand" in await town.say(ADMIN, "/status")

    await until(mcp_has_failed)


async def _plant_in_direct_chat(town):
    await town.answered(MIRA, marked("directmessage"), marked("directanswer"))
    await town.use(MIRA, None, "memory", action="add", content=marked("directnote"))
    await town.say(MIRA, f"/profile {marked('directprofile')}")
    await remind(town, MIRA, marked("directreminder"))
    await town.stump(MIRA, "ask them", wording=f"Which {marked('directpassedon')} is best?")
    await town.say(MIRA, "/questions yes")
    await voted_down(town, MIRA, "when do we open?", marked("directvoted"))


async def _plant_in_groups(town):
    await town.say(FARMER, "hello", PEARS)
    await town.answered(MIRA, "what is new?", marked("openanswer"), "dev")
    await town.say(109, "hello", "staff", name="SECRETclosedname")
    await town.say(109, "hello", name="Sam")

    await voted_down(town, MIRA, marked("closedmessage"), marked("closedanswer"), "staff")
    await town.stump(MIRA, f"Who pays {marked('closedquestion')}?", "staff")
    await town.say(STAFF_MOD, f"/answer Where is it? {marked('closedvetted')}", "staff")
    await town.use(STAFF_MOD, "staff", "memory", action="add", content=marked("closednote"))
    await remind(town, MIRA, marked("closedtask"), "staff")

    await town.answered(MIRA, marked("threadmessage"), marked("threadanswer"), "general", **THREAD)
    await town.stump(MIRA, marked("threadquestion"), "general", **THREAD)
    await town.say(MOD, f"/answer Why is it? {marked('threadvetted')}", "general", **THREAD)
    await remind(town, MIRA, marked("threadtask"), "general", **THREAD)

    await voted_down(town, FARMER, "how far is it?", marked("faranswer"), PEARS)
    await town.stump(FARMER, f"Is {marked('farquestion')} ripe?", PEARS)
    await town.say(FAR_MOD, f"/answer When is it? {marked('farvetted')}", PEARS)
    await remind(town, FARMER, marked("fartask"), PEARS)


def _reflect(request):
    """Write marked summaries and representations for Mira's direct chat and for #staff."""
    fields = dict.fromkeys(request.schema["properties"] if request.schema else [], "Nothing new.")
    if "SECRETdirectmessage" in request.text:
        fields = dict.fromkeys(fields, marked("directpicture"))
        fields["summary"] = marked("directsummary")
    elif "SECRETclosedmessage" in request.text:
        fields = dict.fromkeys(fields, marked("closedpicture"))
    return json.dumps(fields) if fields else "Nothing new."
