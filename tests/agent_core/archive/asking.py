"""Stores questions as the bot would have, at any time and with any wait."""

import uuid

from agent_core.archive import messages, people, questions, sessions, votes
from agent_core.archive.messages import NewMessage
from agent_core.archive.questions import NewQuestion
from agent_core.archive.votes import Vote

ASKER = "discord:900"


def ask(tx, place, at, *, wait=2, cause=None, state="waiting", thumbs=()):
    """Store a question in a session of its own, and return it. With no `wait` it has no answer."""
    turn = uuid.uuid4().hex
    account = place.owner or ASKER
    session = sessions.start(tx, place, f"discord:server:{turn}:", at)
    sessions.close(tx, session.id, "idle", at + (wait or 0) + 60)
    sessions.set_summary(tx, session.id, "")
    asked = messages.add(tx, session, NewMessage(turn, "user", account, "Ada", "Why?", at, turn))
    if cause:
        listed = NewQuestion(
            asked.id, turn, account, place, session.conversation, place, "Why?", cause, state, at
        )
        questions.add(tx, listed)
    if wait is not None:
        reply = NewMessage(
            messages.reply_key(turn), "assistant", account, "", "So.", at + wait, turn
        )
        answer = messages.add(tx, session, reply)
        for number, thumb in enumerate(thumbs):
            voter = f"discord:{910 + number}"
            people.register(tx, voter)
            votes.add(tx, Vote(answer.id, voter, f"sent:{turn}", thumb, thumb, at + wait))
    return asked
