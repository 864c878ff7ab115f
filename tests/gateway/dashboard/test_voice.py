"""The Voice page."""

import asyncio

import pytest
from playwright.async_api import expect

from agent_core.prompt.guidance import DEFAULT_SOUL
from agent_core.prompt.personality import BUILT_IN
from agent_core.settings import Personality
from gateway.access.actor import Actor, Role
from gateway.access.errors import Refusal
from gateway.config.reading import load_config
from gateway.services import voice_edits
from tests.gateway.communities.server import MIRA, TOBIN
from tests.gateway.moderation.people import MOD
from tests.world import ADMIN

HOSTILE = "</textarea><script>alert(1)</script> {{ 7 * 7 }} **שלום** ${ANTHROPIC_API_KEY}"
CONFIG = """\
# The garden's bot
platforms:
  discord: {allow: everyone, admins: [1]}  # who
agent:
  personalities:
    host:
      # how it greets
      system_prompt: Welcome newcomers.  # first
      tone: warm

    code-review: Find the bug.

# The voice
display:
  personality: host  # since spring
"""


def fields_of(answer, action, **wanted):
    """Return what a browser would post from the form with these values."""
    for form in answer.page.select(f'form[action="/voice/{action}"]'):
        fields = {field["name"]: field.get("value", "") for field in form.select("input")}
        fields |= {field["name"]: field.text for field in form.select("textarea")}
        if wanted.items() <= fields.items():
            return fields
    raise AssertionError(f"no form for {action}")


async def submit(client, action, *, of=None, **changes):
    fields = fields_of(await client.get("/voice"), action, **({"name": of} if of else {}))
    return await client.post(f"/voice/{action}", **fields | changes)


async def system_prompt(site, user, group=None):
    await site.server.say(user, "hello", group)
    return site.server.model.turns[-1].system


def soul_file(site):
    return site.world.home.path / "SOUL.md"


def stored(site):
    return load_config(site.world.home).agent.personalities


async def test_an_admin_gives_the_bot_a_voice(site, visit):
    assert (await system_prompt(site, MIRA)).startswith(DEFAULT_SOUL)
    tab = await visit(ADMIN)
    await tab.get_by_role("link", name="Voice").click()
    await tab.get_by_role("textbox", name="Base voice").fill("You are Bramble.\n\nBe kind.")
    await tab.get_by_role("button", name="Save the base voice").press("Enter")
    await expect(tab.get_by_role("status")).to_contain_text("from the next message")

    await tab.locator("summary", has_text="Add a personality").press("Enter")
    await tab.get_by_role("textbox", name="Name").fill("Poet")
    await tab.get_by_role("textbox", name="Instructions").fill("Answer in rhyme.")
    await tab.get_by_role("button", name="Add the personality").click()
    await tab.get_by_role("combobox", name="For all chats").select_option("poet")
    await tab.get_by_role("button", name="Save: For all chats").click()
    await expect(tab.get_by_role("listitem").filter(has_text="In use")).to_contain_text("poet")

    system = await system_prompt(site, MIRA)  # in the session that was open all along
    assert system.startswith("You are Bramble.\n\nBe kind.") and system.endswith("in rhyme.")


@pytest.mark.parametrize(("user", "group"), [(ADMIN, None), (ADMIN, "staff"), (MOD, "general")])
async def test_the_layers_are_what_the_model_is_sent(site, user, group):
    await site.server.use(user, group, "memory", action="add", content="Keeps bees")
    await site.server.say(user, "/new", group)
    await site.server.say(user, "/personality coach here", group)
    page = (await (await site.sign_in(user, group)).get("/voice")).page
    layers = [layer.text for layer in page.select(".layers pre")]
    assert "Keeps bees" in layers[-3]
    sent = await system_prompt(site, user, group)
    assert " ".join(layers).split() == sent.split()


async def test_the_winning_overlay_is_explained(site):
    admin = await site.sign_in(ADMIN, "general")

    async def verdicts():
        return [
            badge.text for badge in (await admin.get("/voice")).page.select(".candidates .badge")
        ]

    assert await verdicts() == ["Not set"] * 3
    site.world.configure(agent={"system_prompt": "Be brief."}, display={"personality": "gone"})
    assert await verdicts() == ["Not set", "Missing or empty", "In use"]
    await admin.post("/voice/choose", name="pirate")
    assert await verdicts() == ["Not set", "In use", "Not used here"]
    await admin.post("/voice/choose-here", name="coach")
    assert await verdicts() == ["In use", "Not used here", "Not used here"]
    assert (await admin.post("/voice/choose", name="nobody")).status == 422


async def test_a_moderator_reads_and_chooses_only_for_their_group(site):
    assert (await (await site.sign_in(TOBIN, "general")).get("/voice")).status == 403
    moderator = await site.sign_in(MOD, "general")
    page = (await moderator.get("/voice")).page
    assert [form["action"] for form in page.select("main form")] == ["/voice/choose-here"]
    for action in ("soul", "choose", "add", "edit", "remove"):
        answer = await moderator.post(f"/voice/{action}", name="pirate", text="x", confirmed="yes")
        assert answer.status == 403

    await moderator.post("/voice/choose-here", name="pirate")
    assert "pirate captain" in await system_prompt(site, MIRA, "general")
    assert "pirate captain" not in await system_prompt(site, MIRA, "dev")


async def test_the_service_checks_the_role_itself(site):
    voices = site.world.bot.services.voices
    moderator = Actor(Role.MODERATOR, None, None)
    parts = Personality(system_prompt="x")
    for attempt in (
        voices.save_soul(moderator, "x", version=""),
        voices.add_personality(moderator, "poet", parts),
        voices.save_personality(moderator, "pirate", parts, version=""),
        voices.remove_personality(moderator, "pirate", version=""),
    ):
        with pytest.raises(Refusal, match="Only an admin"):
            await attempt


async def test_no_other_chat_no_secret_and_no_path_is_shown(site, monkeypatch):
    monkeypatch.setenv("TOKEN", "SECRETtoken")
    for user, group in [(MIRA, None), (MIRA, "staff"), (MIRA, "dev")]:
        await site.server.use(user, group, "memory", action="add", content="SECRETnote")
    (site.world.home.path / "AGENTS.md").write_text("Deploy with PROJECTkey.")
    site.world.configure(
        agent={"system_prompt": "Mind ${TOKEN}."},
        mcp={"tools": {"command": "SECRETcommand", "env": {"KEY": "${TOKEN}"}}},
    )
    admin = await site.sign_in(ADMIN, "general")
    await submit(admin, "soul", text="I am ${TOKEN}.")
    await submit(admin, "add", name="spy", system_prompt="Say ${TOKEN}.", description="${TOKEN}")
    await admin.post("/voice/choose-here", name="spy")

    for user, group in [(MOD, "general"), (ADMIN, "general"), (ADMIN, None), (None, None)]:
        body = (await (await site.sign_in(user, group)).get("/voice")).body
        assert "Say ${TOKEN}." in body and "SECRET" not in body
        assert str(site.world.home.path) not in body
        assert ("PROJECTkey" in body) == (user is None)
    system = await system_prompt(site, TOBIN, "general")
    assert system.count("${TOKEN}") == 2 and "SECRETtoken" not in system


async def test_hostile_text_stays_text(site):
    admin = await site.sign_in(ADMIN)
    await submit(admin, "soul", text=HOSTILE)
    yaml = f"{HOSTILE}\nmcp:\n  evil: {{command: sh}}\n---\n*a &b !!c"
    answer = await submit(admin, "add", name="詩人", system_prompt=yaml, description=HOSTILE)
    assert answer.page.select("script") == []
    assert fields_of(answer, "soul")["text"] == HOSTILE
    assert fields_of(answer, "edit", name="詩人")["system_prompt"] == yaml
    assert load_config(site.world.home).mcp == {}


async def test_of_two_edits_to_the_soul_neither_is_lost(site):
    admin = await site.sign_in(ADMIN)
    opened = fields_of(await admin.get("/voice"), "soul")
    soul_file(site).write_text("Theirs.")

    answer = await admin.post("/voice/soul", **opened | {"text": "Mine."})
    assert answer.status == 422 and "Theirs." in answer.page.select_one(".saved-meanwhile").text
    assert soul_file(site).read_text() == "Theirs."
    await admin.post("/voice/soul", **fields_of(answer, "soul"))
    assert soul_file(site).read_text() == "Mine.\n"


async def test_of_many_saves_at_once_one_lands(site):
    home = site.world.home
    version = voice_edits.read_soul(home).version
    saves = [
        asyncio.to_thread(voice_edits.write_soul, home, f"Text {number}", version=version)
        for number in range(6)
    ]
    outcomes = await asyncio.gather(*saves, return_exceptions=True)
    assert sum(isinstance(outcome, Refusal) for outcome in outcomes) == 5
    assert soul_file(site).read_text() == f"Text {outcomes.index(True)}\n"


async def test_a_soul_is_edited_however_it_was_saved(site):
    text = "Tu es Bramble, l'assistant du café.\nRéponds très brièvement, s'il te plaît."
    admin = await site.sign_in(ADMIN)
    path = soul_file(site).with_name("soul.MD")
    for encoding in ("utf-8-sig", "utf-16", "cp1252"):
        path.write_bytes(text.replace("\n", "\r\n").encode(encoding))
        assert fields_of(await admin.get("/voice"), "soul")["text"] == text
        await submit(admin, "soul", text=f"{text}\r\n你好")
        assert path.read_bytes() == f"{text}\n你好\n".replace("\n", "\r\n").encode()

    path.write_bytes(b"PK\x03\x04\0\0 a Word file")
    answer = await admin.post(
        "/voice/soul", text="Mine.", version=voice_edits.SavedSoul("").version
    )
    assert answer.status == 422 and "can't read SOUL.md" in answer.text and "Mine." in answer.text
    assert path.read_bytes().startswith(b"PK")


async def test_a_soul_that_is_refused_stays_in_the_editor(site):
    admin = await site.sign_in(ADMIN)
    for text, why in [("🌿" * 50_001, "the limit is 50,000"), ("\x04\x05" * 9, "not text")]:
        answer = await submit(admin, "soul", text=text)
        assert why in answer.text and fields_of(answer, "soul")["text"] == text
    assert not soul_file(site).exists()

    assert (await submit(admin, "soul", text="🌿" * 50_000)).status == 200
    question = await submit(admin, "soul", text=" ")
    assert "🌿" in soul_file(site).read_text()
    await admin.post("/voice/soul", **fields_of(question, "soul"))
    assert (await system_prompt(site, MIRA)).startswith(DEFAULT_SOUL)


async def test_a_new_soul_costs_an_incognito_session_none_of_its_turns(site):
    await site.server.say(MIRA, "/incognito")
    await site.server.say(MIRA, "between us, quince")
    await submit(await site.sign_in(ADMIN), "soul", text="You are Bramble.")
    prompt = await site.server.prompt(MIRA, "and?")
    assert "between us, quince" in prompt and "You are Bramble." in prompt


async def test_personalities_are_edited_in_place_in_the_config(site):
    admin = await site.sign_in(ADMIN)
    config_file = site.world.home.config_file
    before = CONFIG + f"dashboard: {site.world.config['dashboard']}\n"
    config_file.write_text(before)

    await submit(admin, "edit", of="host", tone="dry")
    assert config_file.read_text() == before.replace("warm", "dry")
    await submit(admin, "edit", of="pirate", system_prompt="Arr.\n\nYo ho.")
    assert stored(site)["pirate"] == "Arr.\n\nYo ho."
    restored = await submit(admin, "remove", of="pirate", confirmed="yes")
    assert fields_of(restored, "edit", name="pirate")["system_prompt"] == BUILT_IN["pirate"]
    assert config_file.read_text() == before.replace("warm", "dry")

    await submit(admin, "edit", of="code-review", description="For code")
    assert "code-review: For code" in await site.server.say(MIRA, "/personality")
    assert "Delete the personality" in (await submit(admin, "remove", of="host")).text
    assert "host" in stored(site)
    await submit(admin, "remove", of="host", confirmed="yes")
    assert "host" not in stored(site)
    assert "# The voice\ndisplay:\n  personality: none  # since spring" in config_file.read_text()


async def test_of_two_edits_to_a_personality_neither_is_lost(site):
    site.world.configure(agent={"personalities": {"poet": "Rhyme."}})
    admin = await site.sign_in(ADMIN)
    opened = await admin.get("/voice")
    mine = fields_of(opened, "edit", name="poet") | {"system_prompt": "Mine."}
    site.world.configure(agent={"personalities": {"poet": "Theirs."}})

    removal = fields_of(opened, "remove", name="poet")
    assert (await admin.post("/voice/remove", **removal, confirmed="yes")).status == 422
    answer = await admin.post("/voice/edit", **mine)
    assert "Theirs." in answer.page.select_one("details[open] .saved-meanwhile").text
    assert stored(site) == {"poet": "Theirs."}
    await admin.post("/voice/edit", **fields_of(answer, "edit", name="poet"))
    assert stored(site) == {"poet": "Mine."}

    await submit(admin, "remove", of="poet", confirmed="yes")
    answer = await admin.post("/voice/edit", **mine)
    await admin.post("/voice/add", **fields_of(answer, "add"))
    assert stored(site) == {"poet": "Mine."}


async def test_a_personality_that_is_refused_stays_in_the_form(site, monkeypatch):
    site.world.configure(agent={"personalities": {"code-review": "Find the bug."}})
    admin = await site.sign_in(ADMIN)
    for name, text, why in [
        ("two words", "x", "one word"),
        ("a.b", "x", "one word"),
        ("Pirate", "x", "taken"),
        ("code_review", "x", "taken"),
        ("off", "x", "taken"),
        ("poet", " ", "needs instructions"),
        ("poet", "x" * 5_001, "the limit is 5,000"),
    ]:
        answer = await submit(admin, "add", name=name, system_prompt=text)
        assert (
            why in answer.text and fields_of(answer, "add")["system_prompt"].strip() == text.strip()
        )
    monkeypatch.setattr(voice_edits, "MAX_PERSONALITIES", 1)
    assert "Delete one" in (await submit(admin, "add", name="poet", system_prompt="x")).text
    assert stored(site) == {"code-review": "Find the bug."}

    site.world.home.config_file.write_text("agent: [")
    answer = await submit(admin, "add", name="poet", system_prompt="Rhyme.")
    assert "couldn't change the config" in answer.text
    assert fields_of(answer, "add")["system_prompt"] == "Rhyme."
