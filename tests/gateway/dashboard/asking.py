"""Ways to get questions and answers onto the Questions page."""

from tests.gateway.questions.desk import Desk

WRONG = "Reset the kiln controller with SECRETwrong."
RIGHT = "Hold the RIGHTbutton for five seconds."


def desk_of(site):
    """Return the site's server, with the helpers for questions and votes."""
    desk = Desk.__new__(Desk)
    vars(desk).update(vars(site.server))
    return desk


async def voted_down(desk, user, question, answer, group=None):
    await desk.react(user, await desk.answered(user, question, answer, group), "down", group)


async def question_ids(desk):
    return [id for (id,) in await desk.world.rows("SELECT id FROM questions ORDER BY id")]


async def answer_id(desk, text):
    sql = "SELECT MAX(id) FROM messages WHERE role = 'assistant' AND text = ?"
    return (await desk.world.rows(sql, text))[0][0]


async def stored(desk):
    """Return all that the page's actions can change."""
    return [
        await desk.world.rows("SELECT id, state, apart, answer FROM questions ORDER BY id"),
        await desk.world.rows("SELECT id, text FROM messages ORDER BY id"),
        await desk.world.rows("SELECT id FROM vetted_answers"),
    ]


def relays(desk, user=None, group=None):
    return [text for text in desk.chat.texts(user, group) if "a moderator, has answered" in text]
