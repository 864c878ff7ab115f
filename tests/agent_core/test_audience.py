"""Reading is not owning: a shared place can be read, and never changed or erased."""

from dataclasses import replace

import pytest

from agent_core.archive import messages, representations, sessions
from agent_core.archive.representations import Representation
from agent_core.audience import Audience, Person, Place
from agent_core.deletion import erasure
from agent_core.tools.base import ToolError
from tests.agent_core import removing
from tests.agent_core.learning import GROUP, MIRA, TOBIN_IN_GROUP, Learner
from tests.agent_core.search.chat import say

MIRA_WITH_GROUP = replace(MIRA, shared=(GROUP,))
OTHER_GROUP_WITH_GROUP = Audience(Place("group:telegram:-6"), MIRA.account, shared=(GROUP,))


@pytest.mark.parametrize("reader", [MIRA_WITH_GROUP, OTHER_GROUP_WITH_GROUP])
async def test_a_shared_place_gives_its_messages_and_summaries_and_nothing_else(
    archive, home, reader
):
    bot = Learner(archive, home)
    await bot.note(TOBIN_IN_GROUP, "Tobin brings quince")
    await bot.learn(TOBIN_IN_GROUP)

    def fill(tx):
        said = say(tx, TOBIN_IN_GROUP, "quince")
        sessions.close(tx, said.session, "idle", 5)
        sessions.set_summary(tx, said.session, "On quince.")
        representations.add(tx, said.session, Representation(GROUP, MIRA.account, 5, "Quiet."))
        return said

    said = await archive.write(fill)
    assert await archive.read(messages.all_readable, reader) == [said]
    assert len(await archive.read(sessions.summarised, reader)) == 1
    assert await archive.read(representations.readable, reader) == []
    assert bot.entries(reader) == bot.names(reader) == []
    with pytest.raises(ToolError, match="no entry"):
        await bot.note(reader, old_text="quince")
    with pytest.raises(ToolError, match="no skill"):
        await bot.manage(reader, "delete")


async def test_forgetting_and_erasing_leave_other_peoples_words(archive, home):
    his = await archive.write(say, TOBIN_IN_GROUP, "quince")
    await archive.write(say, replace(TOBIN_IN_GROUP, account=MIRA.account), "quince")
    mira = Person(MIRA.account)
    await removing.forget(archive, home, mira, "quince")
    await removing.delete(archive, home, erasure.erase_person, mira, [])
    assert await archive.read(messages.all_readable, MIRA_WITH_GROUP) == [his]


def test_a_direct_chat_has_no_audience_but_its_owner():
    with pytest.raises(ValueError, match="its owner"):
        Audience(MIRA.place, "telegram:102")
