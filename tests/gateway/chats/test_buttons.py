"""Buttons: each stands for a command, and works once, for one person and one offer."""

import time
from types import SimpleNamespace

import pytest

from gateway.platforms import presses
from gateway.platforms.presses import CANCELLED, NOT_YOURS, TOO_FAST, USED
from tests.fakes.loopback import until
from tests.fakes.model import tool
from tests.gateway.chats.driving import held, on
from tests.gateway.chats.test_private_answers import pick, refuse_ephemeral
from tests.gateway.chats.test_tools import ASKING, question, repeat_result
from tests.world import ADMIN

MIRA, TOBIN = 101, 102
OUT_OF_DATE = "out of date"


async def buttons_with(bot, label, **where):
    """Wait until the newest buttons in a chat have this label, and return them."""

    def found():
        keyboard = bot.chat.keyboard(**where)
        return keyboard if keyboard and label in keyboard.labels else None

    return await until(found)


async def offered(bot, user, text, label):
    await bot.ask(user, text)
    return await buttons_with(bot, label, user=user)


async def answer_to(bot, user, keyboard, label, *, group=None, **options):
    """Press a button, and return what the bot then writes in that chat."""
    where = {"user": user} if group is None else {"group": group}
    before = len(bot.chat.texts(**where))
    await bot.chat.press(user, keyboard, label, **options)
    await until(lambda: len(bot.chat.texts(**where)) > before)
    await bot.settled()
    return bot.chat.texts(**where)[-1]


async def remark_on(bot, user, keyboard, label):
    """Press a button, and return what the presser alone is shown."""
    before = len(bot.chat.remarks(user))
    await bot.chat.press(user, keyboard, label)
    await until(lambda: len(bot.chat.remarks(user)) > before)
    return bot.chat.remarks(user)[-1]


def button_id(keyboard, label):
    payload = keyboard.payloads[label]
    return payload if isinstance(payload, str) else payload["action_id"].removeprefix("button:")


async def remembers(bot, word):
    return word in str(await bot.rows("SELECT text FROM messages"))


async def test_a_button_outlives_a_restart_works_once_and_holds_no_words(bot):
    await bot.ask(MIRA, "my locker word is quince")
    keyboard = await offered(bot, MIRA, "/forget quince", "Forget these")
    assert "quince" not in str(keyboard.payloads)
    await bot.restart()
    assert "forgotten" in await answer_to(bot, MIRA, keyboard, "Forget these")
    assert not await remembers(bot, "quince")
    await until(lambda: bot.chat.keyboard(user=MIRA) is None)
    for label in keyboard.labels:
        assert await remark_on(bot, MIRA, keyboard, label) == USED


async def test_an_old_button_neither_confirms_nor_cancels_a_newer_forget(bot):
    await bot.ask(MIRA, "quince and medlar")
    first = await offered(bot, MIRA, "/forget quince", "Forget these")
    second = await offered(bot, MIRA, "/forget quince", "Forget these")
    await bot.ask(MIRA, "/forget medlar")
    assert OUT_OF_DATE in await answer_to(bot, MIRA, first, "Forget these")
    assert OUT_OF_DATE in await answer_to(bot, MIRA, second, "Keep them")
    assert await remembers(bot, "medlar")
    assert "forgotten" in await bot.ask(MIRA, "/forget yes")


@on("telegram")
@pytest.mark.parametrize("newer", ["/forget quince", "/forget medlar", "/forget all"])
async def test_an_old_button_does_not_erase_everything_after_a_newer_forget(bot, newer):
    await bot.ask(MIRA, "quince")
    keyboard = await offered(bot, MIRA, "/forget all", "Erase everything")
    await bot.ask(MIRA, newer)
    assert OUT_OF_DATE in await answer_to(bot, MIRA, keyboard, "Erase everything")
    assert await remembers(bot, "quince")


async def test_labels_and_remarks_are_in_the_pressers_language(bot):
    await bot.ask(MIRA, "/language ja")
    keyboard = await offered(bot, MIRA, "/forget all", "キャンセル")
    assert "キャンセルしました" in await remark_on(bot, MIRA, keyboard, "キャンセル")


async def test_declining_removes_nothing(bot):
    await bot.ask(MIRA, "quince")
    keyboard = await offered(bot, MIRA, "/forget quince", "Keep them")
    await answer_to(bot, MIRA, keyboard, "Keep them")
    assert "nothing to confirm" in await bot.ask(MIRA, "/forget yes")

    keyboard = await offered(bot, MIRA, "/forget all", "Cancel")
    assert await remark_on(bot, MIRA, keyboard, "Cancel") == CANCELLED
    assert await remark_on(bot, MIRA, keyboard, "Erase everything") == USED
    assert await remembers(bot, "quince")

    keyboard = await offered(bot, MIRA, "/forget all", "Erase everything")
    await answer_to(bot, MIRA, keyboard, "Erase everything")
    assert not await remembers(bot, "quince")


async def test_a_press_on_an_ephemeral_reply_is_answered_unseen_too(bot):
    await bot.ask(MIRA, "quince")
    await pick(bot, MIRA, "forget quince")
    keyboard = await buttons_with(bot, "Forget these", user=MIRA, group=1)
    await bot.chat.press(MIRA, keyboard, "Forget these")
    await until(lambda: "forgotten" in bot.ephemeral(MIRA)[-1])
    assert not await remembers(bot, "quince")
    assert bot.chat.texts(group=1) == [] and len(bot.chat.texts(user=MIRA)) == 1


@on("discord", "slack")
async def test_a_group_is_told_of_a_reset_that_was_confirmed_unseen(bot):
    await bot.ask(MIRA, "quince", group=1)
    await pick(bot, ADMIN, "memory reset")
    keyboard = await buttons_with(bot, "Erase everything", user=ADMIN, group=1)
    await bot.chat.press(ADMIN, keyboard, "Erase everything")
    await until(lambda: "I've erased" in str(bot.chat.texts(group=1)))
    assert not await remembers(bot, "quince")


@on("discord", "slack")
async def test_a_groups_buttons_do_not_follow_a_reply_to_the_direct_chat(bot):
    refuse_ephemeral(bot)
    await pick(bot, ADMIN, "memory reset")
    assert "This erases" in bot.chat.texts(user=ADMIN)[-1]
    assert bot.chat.keyboard(user=ADMIN) is None


async def test_a_personal_button_works_in_the_direct_chat_that_its_reply_fell_back_to(bot):
    await bot.ask(MIRA, "quince")
    refuse_ephemeral(bot)
    await pick(bot, MIRA, "forget quince")
    keyboard = await buttons_with(bot, "Forget these", user=MIRA)
    assert "forgotten" in await answer_to(bot, MIRA, keyboard, "Forget these")


async def test_a_press_over_the_rate_limit_leaves_its_button_working(world, monkeypatch):
    now = time.time()
    monkeypatch.setattr(presses, "time", SimpleNamespace(time=lambda: now))
    await world.start(limits={"messages_per_minute": 3})
    await world.ask(MIRA, "quince")
    keyboard = await offered(world, MIRA, "/forget quince", "Forget these")
    for _ in range(3):
        await world.bot.state.cache.increment(
            f"presses:{world.chat.account(MIRA)}:{int(now // 60)}", 120
        )
    assert await remark_on(world, MIRA, keyboard, "Forget these") == TOO_FAST
    assert await remembers(world, "quince")
    monkeypatch.setattr(presses, "time", SimpleNamespace(time=lambda: now + 60))
    assert "forgotten" in await answer_to(world, MIRA, keyboard, "Forget these")


async def test_a_press_is_refused_once_its_owner_is_blocked(bot):
    keyboard = await offered(bot, MIRA, "/personality", "None")
    await bot.ask(ADMIN, f"/block {bot.chat.account(MIRA)}")
    await bot.chat.press(MIRA, keyboard, keyboard.labels[1])
    await until(lambda: bot.chat.keyboard(user=MIRA) is None)
    await bot.settled()
    assert not any("is now" in text for text in bot.chat.texts(user=MIRA))


async def test_an_admin_accepts_the_skill_that_they_have_just_read(bot):
    skill = "---\nname: roses\ndescription: Pruning.\n---\nCut low."
    bot.model.queue += [tool("skill_manage", action="create", name="roses", content=skill), "So."]
    await bot.ask(MIRA, "learn this")
    await bot.ask(MIRA, "/skills offer roses")
    [(offer,)] = await bot.rows("SELECT id FROM skill_offers")
    keyboard = await offered(bot, ADMIN, f"/skills show {offer}", "Accept for everybody")
    assert "Accepted" in await answer_to(bot, ADMIN, keyboard, "Accept for everybody")
    assert "roses" in await bot.ask(TOBIN, "/skills")


async def test_only_its_owner_can_press_a_button_and_only_while_they_have_the_right(world):
    await world.start(platforms={world.chat.platform: {"moderators": True}})
    reset = "/memory reset" if world.chat.platform == "telegram" else "!memory reset"  # in public
    await world.ask(MIRA, "quince", group=1)
    await world.ask(TOBIN, reset, group=1, moderator=True)
    keyboard = await buttons_with(world, "Erase everything", group=1)
    seen = world.chat.texts(group=1)
    assert await remark_on(world, ADMIN, keyboard, "Erase everything") == NOT_YOURS
    assert world.chat.texts(group=1) == seen and world.chat.remarks(TOBIN) == []

    await world.ask(TOBIN, "/status", group=1, moderator=False)
    await answer_to(world, TOBIN, keyboard, "Erase everything", group=1)
    assert await remembers(world, "quince")

    await world.ask(TOBIN, reset, group=1, moderator=True)
    keyboard = await buttons_with(world, "Erase everything", group=1)
    await answer_to(world, TOBIN, keyboard, "Erase everything", group=1, moderator=True)
    assert not await remembers(world, "quince")


async def test_a_link_is_confirmed_only_for_the_account_that_was_named(bot):
    keyboards = []
    for other in (TOBIN, 103):
        code = (await bot.ask(MIRA, "/link")).split("link ")[1].split()[0].strip("`")
        await bot.ask(other, f"/link {code}")
        keyboards.append(await buttons_with(bot, "Yes, link them", user=MIRA))
    assert OUT_OF_DATE in await answer_to(bot, MIRA, keyboards[0], "Yes, link them")
    assert bot.chat.account(103) in await answer_to(bot, MIRA, keyboards[1], "Yes, link them")


@on("telegram")
async def test_a_link_that_is_turned_down_cannot_be_confirmed(bot):
    code = (await bot.ask(MIRA, "/link")).split("link ")[1].split()[0]
    await bot.ask(TOBIN, f"/link {code}")
    await answer_to(bot, MIRA, bot.chat.keyboard(user=MIRA), "That isn't me")
    assert "Nobody is waiting" in await bot.ask(MIRA, "/link yes")


async def test_an_admin_lets_a_stranger_in_unless_that_has_been_decided(world):
    await world.start(platforms={world.chat.platform: {"allow": []}})
    await world.ask(MIRA, "hello")
    keyboard = await buttons_with(world, "Let them in", user=ADMIN)
    await world.ask(ADMIN, f"/block {world.chat.account(MIRA)}")
    assert OUT_OF_DATE in await answer_to(world, ADMIN, keyboard, "Let them in")

    await world.ask(TOBIN, "hello")
    keyboard = await buttons_with(world, "Let them in", user=ADMIN)
    await answer_to(world, ADMIN, keyboard, "Let them in")
    assert await world.ask(TOBIN, "MSG1X") == "Noted. MSG1X"

    await world.ask(103, "hello")
    await world.ask(ADMIN, "/allow")
    keyboard = world.chat.keyboard(user=ADMIN)
    [label] = keyboard.labels
    assert world.chat.account(103) in await answer_to(world, ADMIN, keyboard, label)


@on("telegram")
async def test_an_admin_steps_down_with_a_button(bot):
    await bot.ask(MIRA, "hello")
    await bot.ask(ADMIN, f"/grant admin {MIRA}")
    keyboard = await offered(bot, MIRA, f"/revoke admin {MIRA}", "Step down")
    assert "no longer an admin" in await answer_to(bot, MIRA, keyboard, "Step down")


async def test_a_personality_is_chosen_from_as_many_buttons_as_fit(world):
    name = "a" * 90
    voices = {name: "Be long."} | {f"voice{number}": "Be brief." for number in range(30)}
    await world.start(agent={"personalities": voices})
    keyboard = await offered(world, MIRA, "/personality", "None")
    assert len(keyboard.labels) == 25
    assert f"now {name}, for this" in await answer_to(world, MIRA, keyboard, keyboard.labels[1])
    await world.ask(MIRA, "/personality", group=1)
    assert world.chat.keyboard(group=1) is None  # a member cannot choose for a group


async def test_a_profile_button_saves_the_words_that_it_stood_under(bot):
    keyboards = []
    for wish in ("A beginner.", "An expert."):
        bot.model.queue += [tool("offer_profile", text=wish), "Gladly."]
        keyboards.append(await offered(bot, MIRA, "remember my level", "Use this profile"))
    assert OUT_OF_DATE in await answer_to(bot, MIRA, keyboards[0], "Use this profile")
    assert "An expert." in await answer_to(bot, MIRA, keyboards[1], "Use this profile")


async def test_a_question_is_passed_on_with_a_button(bot):
    await bot.ask(MIRA, "hello", group=1)
    await bot.ask(ADMIN, "/community on garden", group=1)
    keyboards = []
    for wording in ("Where is the kiln?", "Where is the key?"):
        bot.model.queue += [tool("ask_moderators", question=wording), "I don't know."]
        keyboards.append(await offered(bot, MIRA, "where is it?", "Ask the moderators"))
    assert OUT_OF_DATE in await answer_to(bot, MIRA, keyboards[0], "Ask the moderators")
    assert "passed it on" in await answer_to(bot, MIRA, keyboards[1], "Ask the moderators")
    assert await bot.rows("SELECT text, state FROM questions") == [("Where is the key?", "waiting")]


@pytest.mark.parametrize(("label", "runs"), [("Allow", True), ("Don't allow", False)])
async def test_only_the_speakers_press_decides_on_a_tool(world, label, runs):
    await world.start(mcp={"s": ASKING})
    world.model.queue += [tool("s__echo", bed=4), repeat_result]
    await world.chat.say(MIRA, "go", group=1)
    keyboard = await buttons_with(world, label, group=1)
    assert await remark_on(world, TOBIN, keyboard, "Allow") == NOT_YOURS
    reply = await answer_to(world, MIRA, keyboard, label, group=1)
    assert reply.startswith("Result:") and ("did not run" not in reply) == runs


@on("telegram")
async def test_somebody_who_has_been_blocked_meanwhile_approves_nothing(world):
    await world.start(mcp={"s": ASKING})
    world.model.queue += [tool("s__echo", bed=4), repeat_result]
    await world.chat.say(MIRA, "go")
    keyboard = await buttons_with(world, "Allow", user=MIRA)
    await world.chat.say(ADMIN, f"/block {world.chat.account(MIRA)}")
    await until(lambda: "is blocked" in str(world.chat.texts(user=ADMIN)))
    assert "did not run" in await answer_to(world, MIRA, keyboard, "Allow")


async def test_an_approval_is_for_one_call_and_outlives_a_restart(world):
    await world.start(mcp={"s": ASKING})
    world.model.queue += [tool("s__echo", bed=4), tool("s__echo", bed=4), repeat_result]
    await world.chat.say(MIRA, "go")
    first = await buttons_with(world, "Allow", user=MIRA)
    await world.chat.say(MIRA, "yes")
    await question(world, 2, user=MIRA)
    assert await remark_on(world, MIRA, first, "Allow") == USED

    second = await buttons_with(world, "Allow", user=MIRA)
    await world.restart()
    await world.chat.press(MIRA, second, "Allow")
    await until(lambda: world.chat.texts(user=MIRA)[-1].startswith("Result:"))
    assert "did not run" not in world.chat.texts(user=MIRA)[-1]


async def test_the_stop_button_ends_its_own_turn_and_no_later_one(bot):
    release = held(bot, "Half of it")
    said = await bot.chat.say(MIRA, "go", group=1)
    old = await buttons_with(bot, "Stop", group=1)
    release.set()
    await bot.settled()
    assert bot.chat.keyboard(group=1) is None

    held(bot, "Never ending")
    await bot.chat.say(MIRA, "again", group=1, thread=said)
    keyboard = await buttons_with(bot, "Stop", group=1)
    await until(lambda: bot.bot.state.buttons.find(button_id(keyboard, "Stop")))
    assert await remark_on(bot, MIRA, old, "Stop") == USED
    assert await remark_on(bot, TOBIN, keyboard, "Stop") == NOT_YOURS
    await bot.chat.press(MIRA, keyboard, "Stop")
    await until(lambda: bot.chat.texts(group=1) == ["Half of it", "Stopped."])
    assert bot.chat.keyboard(group=1) is None


@on("telegram")
async def test_a_draft_has_telegrams_own_stop_button(bot):
    held(bot, "Never ending")
    await bot.chat.say(MIRA, "go")
    await until(lambda: bot.chat.drafts[MIRA])
    await bot.chat.stop_draft(MIRA)
    await until(lambda: bot.chat.texts(user=MIRA) == ["Stopped."])


@on("slack")
async def test_an_app_from_the_old_manifest_gets_the_typed_form_alone(world):
    world.chat.scopes.remove("reactions:read")
    await world.start()
    assert "!forget all yes" in await world.ask(MIRA, "/forget all")
    assert world.chat.keyboard(user=MIRA) is None
