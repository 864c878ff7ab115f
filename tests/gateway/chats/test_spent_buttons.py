"""Buttons that can no longer be used are taken off their message at the first press."""

from adapters.buttons import Press, PressOutcome
from adapters.messages import Sender
from gateway.platforms.presses import USED, Presses
from tests.fakes.loopback import until
from tests.gateway.chats.driving import held, on
from tests.gateway.chats.test_buttons import MIRA, button_id, buttons_with, offered, remark_on
from tests.gateway.chats.test_private_answers import pick


async def test_an_expired_button_is_removed_and_its_message_stays(bot):
    keyboard = await offered(bot, MIRA, "/forget all", "Cancel")
    shown = bot.chat.texts(user=MIRA)
    buttons = bot.bot.state.buttons
    sent, _ = await buttons.find(button_id(keyboard, "Cancel"))
    await buttons.remove(sent.buttons, sent.owner)

    assert await remark_on(bot, MIRA, keyboard, "Erase everything") == USED
    await until(lambda: bot.chat.keyboard(user=MIRA) is None)
    assert bot.chat.texts(user=MIRA) == shown


async def test_used_buttons_that_only_one_person_sees_are_removed(bot):
    await pick(bot, MIRA, "forget all")
    keyboard = await buttons_with(bot, "Cancel", user=MIRA, group=1)
    await bot.chat.press(MIRA, keyboard, "Cancel")
    await until(lambda: bot.chat.keyboard(user=MIRA, group=1) is None)


@on("slack")
async def test_a_late_press_of_stop_leaves_the_finished_reply_alone(bot):
    release = held(bot, "All of it")
    await bot.chat.say(MIRA, "go", group=1)
    keyboard = await buttons_with(bot, "Stop", group=1)
    release.set()
    await bot.settled()

    presses = Presses(bot.bot.state, bot.bot.live, menu=())
    press = Press(button_id(keyboard, "Stop"), Sender.from_account(bot.chat.account(MIRA)))
    assert await presses.take(press) == PressOutcome(USED, remove_buttons=False)
