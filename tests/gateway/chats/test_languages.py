"""The bot's own messages are written in each person's language."""

import json
import re

import pytest

from agent_core.archive import choices
from common import languages
from gateway.commands.registry import COMMANDS
from tests.fakes.loopback import until
from tests.fakes.model import tool
from tests.gateway.chats.driving import asked, held, on
from tests.gateway.chats.test_buttons import answer_to, buttons_with, remark_on
from tests.gateway.chats.test_reminders import FAR, fall_due, remind
from tests.gateway.chats.test_replies import on_screen
from tests.world import ADMIN

MIRA, TOBIN = 101, 102
FRESH = {"en": "This is a fresh session", "ja": "新しいセッション", "zh": "这是新的会话"}


def set_app_language(bot, user, tag):
    """Do so before the user's first message, since Slack's people are cached."""
    bot.chat.locales[bot.chat.user_id(user)] = tag


async def test_a_choice_holds_for_its_person_alone_and_outlasts_a_restart(bot):
    assert "日本語でお送りします" in await bot.ask(MIRA, "/language 日本語")
    await bot.restart()
    assert FRESH["ja"] in await bot.ask(MIRA, "/new")
    assert FRESH["en"] in await bot.ask(TOBIN, "/new")
    in_group = await bot.ask(MIRA, "/me", group=1)  # the answer, or a note that it went elsewhere
    assert not in_group.isascii()
    assert "人物像" in "".join([in_group, *bot.chat.texts(user=MIRA)])


async def test_a_choice_outranks_the_app_and_the_app_outranks_the_config(world):
    bot = await world.start(display={"language": "ja-JP"})
    set_app_language(bot, MIRA, "zh-CN")
    set_app_language(bot, TOBIN, "pt-BR")
    assert FRESH["zh"] in await bot.ask(MIRA, "/new")
    assert FRESH["ja"] in await bot.ask(TOBIN, "/new")
    assert "are in English" in await bot.ask(MIRA, "/language en")
    assert FRESH["en"] in await bot.ask(MIRA, "/new")
    assert "简体中文" in await bot.ask(MIRA, "/language auto")


async def test_the_languages_are_listed_with_commands_that_can_be_typed(bot, platform):
    prefix = "!" if platform == "slack" else "/"
    await bot.ask(MIRA, "/language zh-Hans")
    listing = await bot.ask(MIRA, "/language")
    assert all(f"{prefix}language {code}" in listing for code in ("en", "ja", "zh", "auto"))
    assert f"不支持这种语言。{prefix}language" in await bot.ask(MIRA, "/language Klingon")
    assert f"{prefix}new: 开始新的会话" in await bot.ask(MIRA, "/help")


@pytest.mark.parametrize("where", [{}, {"group": 1}], ids=["direct", "group"])
@on("telegram")
async def test_no_commands_reply_has_a_message_that_stayed_in_english(bot, where):
    bot.configure(limits={"messages_per_minute": 1000})
    await bot.ask(ADMIN, "/language zh")
    for spec in COMMANDS:
        await asked(bot, ADMIN, "你好", **where)
        await bot.ask(ADMIN, f"/{spec.name}", **where)
    await bot.settled()
    written = "\n".join([*bot.chat.texts(user=ADMIN), *bot.chat.texts(group=1)])
    phrases = {
        phrase
        for message, [translation] in languages.load("zh").forms.items()
        for phrase in re.findall(r"[A-Za-z']+(?: [a-z']+){3,}", message)
        if phrase not in translation
    }
    assert len(phrases) > 1000
    assert [phrase for phrase in phrases if phrase in written] == []


async def test_a_notice_is_in_the_language_that_its_readers_app_last_had(bot):
    set_app_language(bot, MIRA, "ja")
    set_app_language(bot, ADMIN, "zh-CN")
    for user in (MIRA, ADMIN):
        await bot.ask(user, "/new")  # Discord names the language only with a command
    await remind(bot, text="Call the dentist", at=FAR)
    await bot.bot.archive.write(fall_due, 60)
    await bot.bot.reminder_timer.fire_due()
    await bot.settled()
    reminder = bot.chat.texts(user=MIRA)[-1]
    assert "リマインダー: Call the dentist" in reminder and "遅れて" in reminder

    bot.configure(display={"language": "Klingon"})
    await bot.ask(TOBIN, "/new")
    await bot.settled()
    alert = bot.chat.texts(user=ADMIN)[-1]
    assert "config.yaml 有错误" in alert and "auto, en, ja, zh" in alert


@on("telegram")
async def test_an_ordinary_message_stores_the_apps_language_only_if_that_changes_anything(bot):
    set_app_language(bot, MIRA, "ja")
    set_app_language(bot, TOBIN, "en-GB")
    for user in (MIRA, TOBIN):
        await asked(bot, user, "Hello")
    assert await bot.bot.archive.read(choices.all_values, choices.APP_LANGUAGE) == ["ja"]


async def test_a_stranger_is_greeted_and_let_in_in_their_language(world, platform):
    bot = await world.start(platforms={platform: {"allow": []}})
    set_app_language(bot, MIRA, "ja")
    assert "こんにちは" in await bot.ask(MIRA, "/help")
    await bot.ask(ADMIN, f"/allow {bot.chat.user_id(MIRA)}")
    await bot.settled()
    assert "利用を許可しました" in bot.chat.texts(user=MIRA)[-1]


async def test_an_admin_decides_on_a_stranger_in_their_own_language(world, platform):
    bot = await world.start(platforms={platform: {"allow": []}})
    await bot.ask(ADMIN, "/language zh")
    await bot.ask(MIRA, "/help")
    keyboard = await buttons_with(bot, "批准", user=ADMIN)
    assert "请求与我交谈" in bot.chat.texts(user=ADMIN)[-1]
    assert "现在可以和我交谈了" in await answer_to(bot, ADMIN, keyboard, "批准")


async def test_a_press_is_enough_to_tell_the_apps_language(bot, platform):
    set_app_language(bot, TOBIN, "ja")
    seen_by_all = "/memory reset" if platform == "telegram" else "!memory reset"
    await bot.ask(ADMIN, seen_by_all, group=1)
    keyboard = await buttons_with(bot, "Erase everything", group=1)
    assert "他の方" in await remark_on(bot, TOBIN, keyboard, "Erase everything")


async def test_a_notice_to_a_whole_group_is_in_the_configs_language(world):
    bot = await world.start(display={"language": "zh"})
    await bot.ask(ADMIN, "/language ja")
    await bot.ask(ADMIN, "/community on garden", group=1)
    await until(lambda: "此聊天现已向社区" in "".join(bot.chat.texts(group=1)))
    await bot.settled()


async def test_a_preview_names_its_tool_in_the_speakers_language(bot):
    await bot.ask(MIRA, "/language ja")
    search = {"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {}}
    release = held(bot, [{"type": "text", "text": "Half of it"}, search])
    await bot.chat.say(MIRA, "go")
    await until(lambda: "ウェブを検索中" in on_screen(bot, user=MIRA))
    release.set()
    await bot.settled()
    assert 'language is "ja"' in bot.model.turns[-1].system


@pytest.mark.parametrize(("language", "yes"), [("ja", "はい。"), ("zh", "是")])
async def test_a_bare_yes_accepts_an_offer(bot, language, yes):
    await bot.ask(MIRA, f"/language {language}")
    bot.model.queue += [tool("offer_profile", text="A beginner."), "Noted."]
    await asked(bot, MIRA, "I am a beginner")
    assert yes.strip("。") in bot.chat.texts(user=MIRA)[-1]
    await bot.ask(MIRA, yes)
    assert await bot.rows("SELECT text FROM profiles") == [("A beginner.",)]


@on("telegram")
async def test_what_cannot_be_read_is_named_in_the_senders_language(bot):
    await bot.ask(MIRA, "/language ja")
    note = {"file_id": "1", "file_unique_id": "1", "length": 240, "duration": 3}
    assert "ビデオメッセージ を読めませんでした" in await bot.ask(MIRA, "", video_note=note)


async def test_export_and_erasure_cover_the_language(bot):
    set_app_language(bot, MIRA, "zh-CN")
    await bot.ask(MIRA, "/language ja")
    await bot.ask(MIRA, "/export")
    [(_, content)] = bot.chat.uploads(user=MIRA)
    [account] = json.loads(content)["accounts"]
    assert (account["language"], account["app_language"]) == ("ja", "zh-CN")

    await bot.ask(MIRA, "/forget all")
    assert "記憶から消去しました" in await bot.ask(MIRA, "/forget all yes")
    for name in (choices.LANGUAGE, choices.APP_LANGUAGE):
        assert await bot.bot.archive.read(choices.all_values, name) == []


@on("telegram")
async def test_telegram_has_a_menu_for_each_language_and_the_configs_for_the_rest(world):
    bot = await world.start(display={"language": "ja"})
    menus = bot.chat.menus
    await until(lambda: len(menus) == 3)
    assert {code: menu[0]["description"] for code, menu in menus.items()} == {
        "en": "List the commands",
        "ja": "コマンドの一覧を表示",
        "zh": "列出命令",
    }
    assert bot.chat.menu == menus["ja"]


@on("discord")
async def test_discords_commands_are_localized_and_written_only_once(bot):
    await until(lambda: bot.chat.commands)
    published = bot.chat.commands
    [command] = [command for command in published if command["name"] == "help"]
    assert command["description"] == "List the commands"
    assert command["description_localizations"] == {
        "ja": "コマンドの一覧を表示",
        "zh-CN": "列出命令",
        "zh-TW": "列出命令",
    }
    for command in published:
        field = "description" if command.get("description") else "name"  # of a message's menu
        # The option that takes the arguments as typed is described by their syntax.
        options = [one for one in command.get("options", ()) if one["name"] != "arguments"]
        for entry in [command, *options]:
            assert set(entry[f"{field}_localizations"]) == {"ja", "zh-CN", "zh-TW"}
    await bot.restart()
    await bot.ask(MIRA, "/new")
    assert bot.chat.commands is published


@on("discord", "slack")
async def test_the_question_of_a_messages_menu_is_put_in_the_askers_language(bot):
    await bot.ask(MIRA, "/language zh")
    said = await bot.chat.say(TOBIN, "what does pH mean?", group=1, mention=False)
    await bot.chat.shortcut(MIRA, "Ask about this", said)
    await until(lambda: bot.model.turns)
    assert "请解释这条消息" in bot.model.turns[0].newest


@on("slack")
async def test_slacks_home_tab_and_acknowledgements_follow_the_language(bot):
    await bot.ask(MIRA, "/language ja")
    await bot.chat.open_app(MIRA)
    await until(lambda: "人物像" in bot.chat.home_tabs.get(bot.chat.user_id(MIRA), ""))
    bot.chat.add_channel(7, is_member=False)
    said = await bot.chat.command(MIRA, "new", group=7)
    acknowledgement = await until(lambda: bot.chat.acknowledged.get(said.id))
    assert "参加していません" in acknowledgement["text"]
