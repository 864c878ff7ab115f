"""Every command, from every role, in every kind of chat."""

import asyncio
import itertools

from agent_core.archive import people
from gateway.commands.registry import COMMANDS
from gateway.platforms.delivery import SENT_PRIVATELY
from tests import world as worlds
from tests.fakes.instant import PLATFORM, Instant
from tests.fakes.loopback import until

ROLES = ("stranger", "blocked", "member", "moderator", "admin")
CHATS = {
    "direct": {},
    "group": {"thread": None},
    "thread": {"thread": 7},
    "private thread": {"thread": 8, "private": True},
}
SIGNS = {
    "-": None,  # silence
    "P": "passed on your request",
    "A": "Only an admin",
    "D": "only in a direct chat",
    "G": "only in a group",
}
# What is typed, a part of its answer, then the outcome for each role: directly, and in a group.
# `y` is that answer where it was asked, and `p` is that answer in the person's direct chat.
TABLE = [
    ("help", "/forget WORDS", "P-yyy", "--yyy"),
    ("start", "/forget WORDS", "P-yyy", "--yyy"),
    ("nonsense", "I don't know", "P-yyy", "--yyy"),
    ("new", "fresh session", "P-yyy", "--yyy"),
    ("reset", "fresh session", "P-yyy", "--yyy"),
    ("stop", "nothing to stop", "P-yyy", "--yyy"),
    ("retry", "no exchange", "P-yyy", "--yyy"),
    ("undo", "no exchange", "P-yyy", "--yyy"),
    ("compress", "nothing to compress", "P-yyy", "--yyy"),
    ("status", "Model: claude", "P-yyy", "--yyy"),
    ("incognito", "keep nothing", "P-yyy", "--DDD"),
    ("personality", "- pirate:", "P-yyy", "--yyy"),
    ("personality pirate", "is now pirate", "P-yyy", "--AAy"),
    ("personality pirate here", " only, from", "P-yyy", "--Ayy"),
    ("profile", "no profile", "P-yyy", "--ppp"),
    ("language", "are in English", "P-yyy", "--yyy"),
    ("catchup #nowhere", "a chat that you can read", "P-yyy", "--ppp"),
    ("why", "haven't answered", "P-yyy", "--ppp"),
    ("me", "On record", "Pyyyy", "-pppp"),
    ("whoami", "On record", "Pyyyy", "-pppp"),
    ("export", "all that I hold", "Pyyyy", "-pppp"),
    ("forget quince", "Nothing that I remember", "Pyyyy", "-pppp"),
    ("forget all", "/forget all yes", "Pyyyy", "-pppp"),
    ("forget all yes", "erased you", "Pyyyy", "-pppp"),
    ("link", "Within ten minutes", "P-yyy", "--DDD"),
    ("unlink", "not linked to any other", "P-yyy", "--DDD"),
    ("skills", "no skills yet", "P-yyy", "--yyy"),
    ("skills offers", "No offer", "P-AAy", "--AAp"),
    ("skills accept 1", "No offer with", "P-AAy", "--AAy"),
    ("reminders", "no reminders", "P-yyy", "--ppp"),
    ("dashboard", "dashboard is off", "P-yyy", "--ppp"),
    ("dashboard off", "signed out", "P-yyy", "--ppp"),
    ("usage", "Today (UTC)", "P-yyy", "--ppp"),
    ("listen out", "keep only what you address", "yyyyy", "yyyyy"),
    ("listen on", "I listen along", "GGGGG", "AAAyy"),
    ("memory", "I ha", "P-yyy", "--Ayy"),
    ("memory lock", "can now have me change", "P-GGG", "--Ayy"),
    ("memory reset yes", "erased this group", "P-GGG", "--Ayy"),
    ("answer", "no vetted answers", "P-AAy", "--App"),
    ("answer delete 999", "no answer 999", "P-AAy", "--Ayy"),
    ("questions", "No question is waiting", "P-AAy", "--App"),
    ("questions yes", "waiting for your yes", "P-yyy", "--DDD"),
    ("retract", "no answer here", "P-AAy", "--Ayy"),
    ("community", "no community", "P-AAy", "--AAp"),
    ("allow 999998", "can now talk", "P-AAy", "--AAp"),
    ("block 999999", "is blocked", "P-AAy", "--App"),
    ("unblock", "locked", "P-AAy", "--App"),
    ("tasks", "Nothing is scheduled", "P-AAy", "--App"),
    ("grant", "Admins", "P-AAy", "--AAp"),
    ("revoke", "takes a grant back", "P-AAy", "--AAp"),
    ("budget", "Monthly:", "P-AAy", "--AAp"),
    ("model", "The model is", "P-AAy", "--AAy"),
]


def test_the_table_has_every_command():
    typed = {row[0].split()[0] for row in TABLE}
    assert {name for spec in COMMANDS for name in (spec.name, *spec.aliases)} <= typed


async def test_every_command_role_and_chat(home):
    chat = Instant()
    cases = dict(enumerate(itertools.product(TABLE, ROLES, CHATS), 1000))

    def having(*roles):
        return [str(user) for user, (_, role, _) in cases.items() if role in roles]

    def block(tx):
        for user in having("blocked"):
            people.set_standing(tx, chat.account(user), "blocked")

    def where(user):
        kind = cases[user][2]
        return {} if kind == "direct" else CHATS[kind] | {"group": user}

    access = {"allow": having("member", "moderator", "blocked"), "admins": having("admin")}
    async with worlds.running(home) as world:
        await world.start({PLATFORM: chat}, platforms={PLATFORM: access | {"moderators": True}})
        await world.bot.archive.write(block)
        for user, ((typed, *_), role, _) in cases.items():
            # An outsider gains nothing by moderating their own group.
            chat.post(user, f"/{typed}", moderator=role != "member", **where(user))
            await asyncio.sleep(0)
        await until(lambda: chat.drained, 150)
        await until(world._no_conversation_queued, 150)

    wrong = []
    for user, ((typed, answer, directly, in_groups), role, kind) in cases.items():
        sign = (directly if kind == "direct" else in_groups)[ROLES.index(role)]
        wanted, private = SIGNS.get(sign, answer), chat.texts(user)
        public = chat.texts(group=user)
        shown, other = (private, public) if kind == "direct" or sign == "p" else (public, private)
        right = shown == [] if wanted is None else len(shown) == 1 and wanted in shown[0]
        if not right or other != [SENT_PRIVATELY] * (sign == "p") or chat.uploads(group=user):
            wrong.append((typed, role, kind, private, public))
    assert wrong == []
    assert world.model.requests == []
