"""Takes a wrong answer out of memory. Its question, and the votes on it, stay."""

from collections.abc import Sequence

from agent_core.archive import messages, sources, unscoped, vetted_answers
from agent_core.archive.messages import RETRACTED, ArchivedMessage
from agent_core.archive.transaction import Tx
from agent_core.audience import Audience
from agent_core.deletion import answers
from agent_core.deletion.transaction import Deletion, echoes
from agent_core.deletion.transaction.echoes import EchoSearch


def retract(deletion: Deletion, answer: ArchivedMessage) -> None:
    """Remove an answer's words, from what was made of it too.

    Its row stays, so that the bot knows the platform's copy when somebody quotes that.
    """
    search = EchoSearch(deletion.tx, ignored={answer.id})
    search.follow_retracted(answer)
    retract_all(deletion, [answer], search)


def retract_all(deletion: Deletion, wrong: Sequence[ArchivedMessage], search: EchoSearch) -> None:
    """Like `retract`, for answers whose echoes a search has found."""
    # Even for one that is retracted already, so that the clean-up runs again after a crash.
    deletion.invalidate(answer.place for answer in wrong)
    standing = {answer.id: answer for answer in wrong if not answer.is_retracted}
    for answer in standing.values():
        deletion.reword(answer, RETRACTED)
    search.strike_now(deletion)
    for vetted in vetted_answers.copies(deletion.tx):
        if vetted.wording.copied_from in standing:
            answers.delete(deletion, vetted)
    answers.follow_originals(deletion)


def find_originals(tx: Tx, audience: Audience, answer: ArchivedMessage) -> list[ArchivedMessage]:
    """Return the readable, earlier answers that one may have been copied from, oldest first.

    They are those that say much the same, of its own session or among what that had recalled.
    """
    session = unscoped.messages_in_session(tx, answer.session)
    given = [*sources.before_answer(tx, answer, after=0), *sources.of_answer(tx, answer)]
    ids = {int(source.item) for source in given if source.kind == "message"}
    ids.update(message.id for message in session if message.id < answer.id)
    seen = messages.by_ids(tx, audience, sorted(ids))
    earlier = [one for one in seen if one.role == "assistant" and not one.is_retracted]
    asked = [one for one in session if one.turn == answer.turn and one.role == "user"]
    return echoes.saying_the_same(answer, asked, earlier)
