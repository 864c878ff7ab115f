"""The Knowledge page: its sources, uploading, and what a question would find."""

import asyncio
import errno
import io
import re
import time

import aiohttp
from playwright.async_api import expect

from agent_core.archive import collections, documents
from agent_core.archive.documents import PageState
from agent_core.audience import EVERYBODY, Place
from agent_core.knowledge import uploads
from agent_core.knowledge.converting import Converter
from agent_core.knowledge.indexing import SITE_INTERVAL
from gateway.backup import contents
from gateway.services import uploads as upload_service
from tests.agent_core.knowledge.shelf import pdf_file, store, word_file, write
from tests.fakes.loopback import until
from tests.gateway.communities.server import MIRA, TOBIN
from tests.gateway.moderation.people import MOD
from tests.world import ADMIN

GARDEN = Place.community("garden")
SHED = Place.community("shed")
ASKED = "How long does the kiln cool?"
KILN = "# Kiln cooling\nLet the kiln cool for SECRETtwelve hours."


async def upload(client, *files, place=GARDEN, **fields):
    form = aiohttp.FormData({"key": client.key, "place": place} | fields, quote_fields=False)
    for name, content in files:
        raw = content.encode() if isinstance(content, str) else content
        form.add_field("files", io.BytesIO(raw), filename=name)
    return await client.request("POST", "/knowledge/upload", data=form)


async def once_read(client):
    async def page():
        answer = await client.get("/knowledge")
        return answer if "Being read" not in answer.text else await asyncio.sleep(0.1)

    return await until(page)


def row(answer, name):
    (found,) = [one for one in answer.page.select("li") if one.strong and one.strong.text == name]
    return found.get_text(" ", strip=True)


def stored_files(site):
    return sorted(path.name for path in site.world.home.path.glob("uploads/*/*"))


async def shelve(site, pages, place=EVERYBODY):
    def add(tx):
        store(tx, pages, place)
        # There is no such folder, so the bot must not look for it.
        collections.set_state(tx, collections.at_location(tx, f"/{place}").id, due_at=1e12)

    await site.world.bot.archive.write(add)


async def test_an_admin_uploads_files_tries_a_question_and_removes_one(site, visit, tmp_path):
    files = {
        "窯の使い方.docx": word_file("Kiln cooling", "The kiln must cool for SECRETtwelve hours.")
    }
    files |= {"scan.pdf": pdf_file("")}
    folder = write(tmp_path / "desktop", files)
    tab = await visit(ADMIN, "general")
    await tab.goto("/knowledge")
    await tab.get_by_text("Upload files").click()
    await tab.get_by_label("Files").set_input_files([folder / name for name in files])
    await tab.get_by_role("button", name="Upload", exact=True).click()
    await expect(tab.get_by_role("status")).to_contain_text("Uploaded 2 files.")
    while await tab.get_by_role("link", name="Check again").count():
        async with tab.expect_navigation():
            await tab.get_by_role("link", name="Check again").click()
    rows = tab.get_by_role("listitem")
    await expect(rows.filter(has_text="窯の使い方.docx")).to_contain_text("In use")
    await expect(rows.filter(has_text="scan.pdf")).to_contain_text("Run it through OCR")

    await tab.get_by_role("textbox", name="Try a question").fill(ASKED)
    await tab.keyboard.press("Enter")
    given = tab.get_by_role("region", name="Given to the bot with the question")
    await expect(given).to_contain_text("SECRETtwelve")
    assert "SECRETtwelve" in await site.server.prompt(TOBIN, ASKED, "support")

    await tab.get_by_role("button", name="Remove 窯の使い方.docx").click()
    await tab.get_by_role("button", name="Remove the file").click()
    await expect(tab.get_by_role("status")).to_contain_text("Removed")
    assert "SECRETtwelve" not in await site.server.prompt(MIRA, ASKED, "dev")
    assert stored_files(site) == ["scan.pdf"]


async def test_a_reply_does_not_wait_for_a_file_that_is_being_read(site, monkeypatch):
    read_page = Converter.read_page
    started = asyncio.Event()
    may_finish = asyncio.Event()

    async def slowly(*arguments):
        started.set()
        await may_finish.wait()
        return await read_page(*arguments)

    monkeypatch.setattr(Converter, "read_page", slowly)
    write(site.world.home.path / "knowledge", {"clay.md": "Clay"})
    await started.wait()
    admin = await site.sign_in(ADMIN)
    answer = await upload(admin, ("kiln.md", KILN))
    assert "Being read" in row(answer, "kiln.md")
    assert "Being read" in row(answer, "knowledge")
    assert "SECRET" not in await site.server.prompt(TOBIN, ASKED, "support")
    may_finish.set()
    assert "In use" in row(await once_read(admin), "kiln.md")


async def test_a_file_is_replaced_only_when_that_is_asked_for(site):
    admin = await site.sign_in(ADMIN)
    await upload(admin, ("kiln.md", KILN))
    await once_read(admin)
    newer = ("Kiln.MD", KILN.replace("twelve", "six"))
    refused = await upload(admin, newer)
    assert refused.status == 422 and "already there" in refused.text

    await upload(admin, newer, replace="on")
    await once_read(admin)
    found = await admin.post("/knowledge/try", question=ASKED)
    assert "SECRETsix" in found.text and "SECRETtwelve" not in found.text
    assert stored_files(site) == ["kiln.md"]


async def test_every_fault_is_named_and_nothing_is_stored(site, monkeypatch):
    admin = await site.sign_in(ADMIN)
    names = ["good.md", "a/twice.md", "b/TWICE.md", "photo.jpg", ".env", "x" * 300 + ".md"]
    refused = await upload(admin, *((name, KILN) for name in names), ("empty.txt", ""))
    faults = [item.text for item in refused.page.select("[role=alert] li")]
    causes = ["Two of these", "not a kind", "hidden", "too long", "no text"]
    assert all(cause in fault for cause, fault in zip(causes, faults, strict=True))

    assert "Choose between 1 and 100" in (await upload(admin)).text
    monkeypatch.setattr(upload_service, "MAX_PER_PLACE", 1)
    assert "Remove some first" in (await upload(admin, ("a.md", "a"), ("b.md", "b"))).text
    assert stored_files(site) == []


async def test_a_name_stays_text_and_leads_nowhere_else(site):
    admin = await site.sign_in(ADMIN)
    names = ["../../SOUL.md", "<img src=x> **a** {b}.md", "دليل الفرن.txt"]
    answer = await upload(admin, *((name, KILN) for name in names))
    assert stored_files(site) == sorted(["SOUL.md", *names[1:]])
    assert row(answer, names[1]) and not answer.page.select("main img")

    for name in ("../../config.yaml", "", "..", "*", "a\0"):
        answer = await admin.post("/knowledge/remove", place=GARDEN, name=name, confirmed="yes")
        assert "no such file" in answer.text
    assert site.world.home.config_file.exists() and len(stored_files(site)) == 3


async def test_a_full_disk_says_how_far_it_got(site, monkeypatch):
    store_file = uploads.store

    def store_one(folder, name, content):
        if name == "b.md":
            raise OSError(errno.ENOSPC, "No space left on device", str(folder))
        store_file(folder, name, content)

    monkeypatch.setattr(uploads, "store", store_one)
    admin = await site.sign_in(ADMIN)
    answer = await upload(admin, ("a.md", KILN), ("b.md", KILN))
    assert "Only 1 of 2 files could be stored: No space" in answer.text
    assert "In use" in row(await once_read(admin), "a.md")


async def test_who_may_upload_and_for_whom(site):
    moderator = await site.sign_in(MOD, "general")
    admin = await site.sign_in(ADMIN, "general")
    assert (await upload(moderator, ("kiln.md", KILN))).status == 403
    for place in (SHED, "community:../..", "group:x", ""):
        assert (await upload(admin, ("kiln.md", KILN), place=place)).status == 422
    await upload(admin, ("kiln.md", KILN))
    await upload(await site.sign_in(None), ("clay.md", "Clay"), place=EVERYBODY)

    seen = await once_read(moderator)
    assert "In use" in row(seen, "kiln.md") and "In use" in row(seen, "clay.md")
    assert not seen.page.select("[action$=upload], [action$=remove]")
    places = await site.world.rows("SELECT path, place FROM documents ORDER BY path")
    assert places == [("clay.md", EVERYBODY), ("kiln.md", GARDEN)]
    backed_up = {path.name for path in contents.walk_files(site.world.home.path)}
    assert backed_up >= {"kiln.md", "clay.md"}


async def test_only_the_operator_sees_host_paths_and_nobody_sees_credentials(site, tmp_path):
    docs = write(
        tmp_path / "SECRETpath/docs", {"kiln.md": "Kiln", "locked.pdf": pdf_file("a", password="b")}
    )
    address = "https://docs.example.org/sitemap.xml?token=SECRETkey"
    visited_at = time.time() - 3600

    def add(tx):
        collections.put(tx, str(docs), place=GARDEN, base_url="")
        collections.put(tx, str(tmp_path / "SECRETpath/disk/gone"), place=GARDEN, base_url="")
        collections.put(tx, str(tmp_path / "SECRETshed"), place=SHED, base_url="")
        web = collections.put(tx, address, place=EVERYBODY, base_url="")
        collections.set_state(tx, web.id, due_at=visited_at + SITE_INTERVAL)
        cause = "It redirects to another host. Add https://me:SECRETkey@sso.example.org/ instead."
        documents.save_page(tx, web.id, f"{address}&page=2", PageState("", "", cause), None)

    await site.world.bot.archive.write(add)
    await until(lambda: site.world.rows("SELECT 1 FROM documents WHERE path = 'kiln.md'"))
    await until(lambda: site.world.rows("SELECT 1 FROM collections WHERE problem <> ''"))

    seen = await once_read(await site.sign_in(MOD, "general"))
    assert "SECRET" not in seen.body
    assert "In use Every chat of garden 1 page Last change:" in row(seen, "docs")
    assert "locked.pdf It has a password. Save a copy without one." in row(seen, "docs")
    assert "Whoever runs the bot can see why" in row(seen, "gone")
    web = row(seen, "https://docs.example.org/sitemap.xml")
    assert time.strftime("%H:%M UTC", time.gmtime(visited_at)) in web
    assert "Add https://sso.example.org/ instead." in web

    seen = await (await site.sign_in(ADMIN)).get("/knowledge")
    assert "SECRET" not in seen.body and str(tmp_path) not in seen.body
    assert "Whoever runs the bot can see why" in row(seen, "gone")

    operator = await site.sign_in(None)
    seen = await operator.get("/knowledge", headers={"Accept-Language": "ja"})
    assert "パスワード" in row(seen, str(docs))
    assert "SECRETpath/disk/gone" in seen.page.select_one(".fault").text
    assert "SECRETkey" not in seen.body and "SECRETshed" not in seen.body


async def test_the_box_shows_what_a_turn_gets_and_asks_no_model(site):
    pages = {
        f"kiln{n}.md": f"# Kiln cooling {n}\nThe kiln needs long to cool: MARK{n}."
        for n in range(8)
    }
    await shelve(site, pages)
    await shelve(site, {"shed.md": KILN}, SHED)
    await site.server.say(ADMIN, f"/answer {ASKED} MARK9 <b>hours</b>.", "dev")
    await site.server.say(ADMIN, f"/answer {ASKED} SECRETstaff.", "staff")
    admin = await site.sign_in(ADMIN, "general")  # who can read #staff, but not from there
    requests = len(site.world.model.requests)
    answer = await admin.post("/knowledge/try", question=ASKED)
    assert len(site.world.model.requests) == requests
    assert "SECRET" not in answer.page.select_one("[aria-labelledby=trying]").text

    def marks(label):
        return re.findall(r"MARK\d", answer.page.select_one(f"[aria-labelledby={label}]").text)

    await site.server.say(TOBIN, ASKED, "general")
    given = re.findall(r"MARK\d", site.world.model.turns[-1].newest)
    assert marks("unasked") == given and len(given) == 3
    result = await site.server.use(TOBIN, "general", "knowledge_search", query=ASKED)
    searched = [mark for mark in re.findall(r"MARK\d", str(result)) if mark not in given]
    assert marks("by-search") == searched and searched
    assert "<b>hours</b>" in answer.text


async def test_the_box_takes_any_text(site):
    await shelve(site, {"kiln.md": KILN})
    operator = await site.sign_in(None)
    assert "Type a question first" in (await operator.post("/knowledge/try", question=" ")).text
    for question in ("?!", "\0", '"><i>zebra', "zebra " * 100_000):
        answer = await operator.post("/knowledge/try", question=question)
        assert "Nothing was found" in answer.text and not answer.page.select("i")


async def test_a_new_bot_says_what_to_do_next(site):
    moderator = await site.sign_in(MOD, "general")
    admin = await site.sign_in(ADMIN)
    assert "An admin can upload some" in (await moderator.get("/knowledge")).text
    assert "Upload a handbook" in (await admin.get("/knowledge")).text


async def test_a_name_that_cannot_be_parsed_is_refused_with_its_fix_and_not_logged(
    recwarn, site, caplog
):
    admin = await site.sign_in(ADMIN)
    refused = await upload(admin, ("clay; glaze; kiln.md", KILN))
    assert refused.status == 400 and "semicolon (;). Rename that file" in refused.text
    assert "glaze" not in caplog.text + str([warning.message for warning in recwarn])
    assert "Uploaded 1 file" in (await upload(admin, ("clay; glaze.md", KILN))).text
