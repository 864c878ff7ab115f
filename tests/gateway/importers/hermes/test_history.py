import pytest

from agent_core.archive import messages, people, sessions
from agent_core.audience import Audience, Place
from gateway.importers.hermes import history, message_text

MIRA, TOBIN = Audience.alone("telegram:101"), Audience.alone("telegram:102")
GROUP = Audience(Place("group:telegram:-5"), "telegram:103")


async def test_each_person_gets_their_own_history_at_no_cost(hermes):
    direct = hermes.session("101", user_name="Mira")
    hermes.say(direct, "quince")
    hermes.say(direct, "", "assistant")
    hermes.say(direct, '{"success": true}', "tool")
    hermes.say(direct, "Noted.", "assistant")
    hermes.say(direct, "undone", active=0)
    hermes.say(hermes.session("102"), "明天去图书馆还书")
    hermes.say(hermes.session("101", "-5", "group"), "soup")
    hermes.say(hermes.session(None, source="cli"), "from the shell")
    hermes.say(hermes.session("44", source="whatsapp"), "elsewhere")
    hermes.say(hermes.session("101", kind=None), "direct or not")
    report = await hermes.run_import()
    assert await hermes.texts(MIRA) == ["quince", "Noted.", "soup"]
    assert await hermes.texts(TOBIN) == ["明天去图书馆还书"]
    assert await hermes.texts(GROUP) == ["soup"]
    assert await hermes.texts(Audience.alone("terminal:local")) == ["from the shell"]
    assert {"whatsapp sessions (1)", "telegram sessions (1)"} <= report["left"].keys()
    assert (await hermes.archived(people.get, MIRA.account)).name == "Mira"
    assert await hermes.archived(sessions.all_open) == []
    assert await hermes.archived(sessions.places_awaiting_reflection) == []
    last = await hermes.archived(sessions.previous, MIRA, "telegram::101:")
    question, answer = await hermes.archived(
        messages.in_session, Audience.of_place(last.place), last.id
    )
    assert question.turn == answer.turn != ""


async def test_compression_neither_doubles_nor_loses(hermes):
    first = hermes.session("101")
    at = hermes.say(first, "one", active=0, compacted=1)
    hermes.say(first, "two", active=0, compacted=1)
    hermes.say(first, "one", timestamp=at)
    hermes.say(first, "[CONTEXT COMPACTION] a summary", "assistant")
    hermes.database.execute("UPDATE sessions SET end_reason = 'compression'")
    hermes.insert("sessions", id="b", source="telegram", parent_session_id=first, started_at=2e9)
    hermes.say("b", "one", timestamp=at)
    hermes.say("b", "three")
    assert (await hermes.run_import())["imported"] == {"messages": 3}
    assert await hermes.texts(MIRA) == ["one", "two", "three"]


async def test_a_shared_thread_is_brought_only_where_the_speaker_is_certain(hermes):
    topic = hermes.session("101", "-5", "group", thread="12", user_name="Mira")
    for user, chat, name in (("102", "-5", "Tobin"), ("7", "-5", "Sam"), ("8", "-5", "Sam")):
        hermes.session(user, chat, "group", user_name=name)
    hermes.session("9", user_name="Ada")
    for text in ("[Mira] soup", "[Tobin] a\n\n[New message]\n[Mira] b", "[Sam] jam", "[Ada] tea"):
        hermes.say(topic, text)
        hermes.say(topic, "Noted.", "assistant")
    hermes.say(topic, "[Kit|55]\ncake", observed=1)
    report = await hermes.run_import()
    assert await hermes.texts(MIRA) == ["soup"]
    assert await hermes.texts(TOBIN) == ["a\n\n[New message]\n[Mira] b"]
    assert await hermes.texts(Audience.alone("telegram:55")) == ["cake"]
    assert len(await hermes.texts(GROUP)) == 5
    assert "messages in shared threads (4)" in report["left"]


async def test_slack_and_discord_chats_land_where_no_more_people_can_read_them(hermes):
    slack = {"source": "slack", "scope_id": "T1", "user_name": "Mira"}
    discord = {"source": "discord", "guild_id": "9", "parent_chat_id": "20", "user_name": "Mira"}
    hermes.say(hermes.session("U1", "D1", **slack), "direct")
    hermes.say(hermes.session("U1", "G1", **slack), "by one of several")
    hermes.say(hermes.session("U1", "C1", "group", thread="1.2", **slack), "[Mira] channel")
    hermes.say(hermes.session("7", "21", "thread", thread="21", **discord), "[Mira] unsure")
    opened = hermes.session("7", "22", "thread", thread="22", auto_thread_created=True, **discord)
    hermes.say(opened, "[Mira] public")
    await hermes.run_import()
    assert await hermes.archived(
        lambda tx: tx.all("SELECT text, account, place FROM messages")
    ) == [
        ("direct", "slack:T1:U1", "dm:slack:T1:U1"),
        ("channel", "slack:T1:U1", "group:slack:T1:C1"),
        ("unsure", "discord:7", "group:discord:9:20:21"),
        ("public", "discord:7", "group:discord:9:20"),
    ]


async def test_a_repeat_brings_what_is_new_and_not_what_was_erased(hermes):
    direct = hermes.session("101")
    at = hermes.say(direct, "quince")
    await hermes.run_import()
    await hermes.archived(lambda tx: messages.delete(tx, messages.select(tx, MIRA, "TRUE")))
    hermes.say(direct, "quince", timestamp=at)
    hermes.say(direct, "later")
    await hermes.run_import()
    assert await hermes.texts(MIRA) == ["later"]


async def test_an_interrupted_import_is_finished_by_the_next(hermes, monkeypatch):
    def add(tx, session, said, real=messages.add):
        if said.text == "5":
            raise InterruptedError
        real(tx, session, said)

    monkeypatch.setattr(history, "SESSION_MESSAGES", 2)
    direct = hermes.session("101")
    for number in range(7):
        hermes.say(direct, str(number), timestamp=1000 + number // 3)
    with monkeypatch.context() as patch:
        patch.setattr(messages, "add", add)
        await hermes.run_import(status=1)
    assert await hermes.texts(MIRA) == list("012")
    await hermes.run_import()
    assert await hermes.texts(MIRA) == list("0123456")


@pytest.mark.parametrize(
    ("stored", "said"),
    [
        ("[x] done", "[x] done"),
        ('[Replying to: "my\nsecret"]\n\nyes', "yes"),
        (
            "[Triggering message id: `1`.]\n\n[Recent channel messages]\nb\n\n[New message]\nhi",
            "hi",
        ),
        ("[Thread context:]\nTobin: b\n[End of thread context]\n\nhi", "hi"),
        ('\0json:[{"type": "text", "text": "ripe?"}, {"type": "image_url"}]', "ripe?"),
        (
            '[IMPORTANT: The user has invoked the "roses" skill.]\nCut.\n'
            "Given alongside the skill invocation: the red one\n\n[Runtime note: x]",
            "/roses the red one",
        ),
        ("[IMPORTANT: Background process 1 ended]", ""),
        (None, ""),
    ],
)
def test_only_the_speakers_own_words_are_kept(stored, said):
    assert message_text.parse_user_message(stored, shared=False).text == said
