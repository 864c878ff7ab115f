"""People and their messages, for the tests of the archive and of search."""

import uuid

from agent_core.archive import messages, sessions
from agent_core.audience import Audience, Place

MIRA, TOBIN = Audience.alone("telegram:1"), Audience.alone("telegram:2")
GARDEN = Place.group("telegram", "garden")
MIRA_IN_GARDEN, TOBIN_IN_GARDEN = Audience(GARDEN, MIRA.account), Audience(GARDEN, TOBIN.account)
NAMES = {MIRA.account: "Mira", TOBIN.account: "Tobin"}
NOON = 1_772_539_200.0  # 3 March 2026, UTC


def say(tx, audience, text, *, role="user", at=NOON, chat=""):
    """Store a message in the open session of a conversation in the audience's place."""
    conversation = audience.place + chat
    session = sessions.current(tx, conversation) or sessions.start(
        tx, audience.place, conversation, at
    )
    name = NAMES.get(audience.account, "") if role == "user" else ""
    said = messages.NewMessage(uuid.uuid4().hex, role, audience.account, name, text, at)
    return messages.add(tx, session, said)


def say_apart(tx, audience, *texts, at=NOON):
    """Store each text in a session of its own, so that none has neighbours."""
    return [say(tx, audience, text, at=at, chat=uuid.uuid4().hex) for text in texts]
