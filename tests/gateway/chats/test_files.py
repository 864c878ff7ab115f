"""What people send is read, what is left out is named to both sides, and files go back too."""

import base64
import re

import pytest

from agent_core.attachments import room
from tests.agent_core.attachments import samples
from tests.agent_core.attachments.samples import opened, paper, picture
from tests.agent_core.knowledge.shelf import word_file
from tests.fakes.model import Failure, blocks
from tests.gateway.chats.driving import on

ANY = "application/octet-stream"


def files_in(request):
    content = [block for m in request.body["messages"] for block in blocks(m["content"])]
    return [base64.b64decode(block["source"]["data"]) for block in content if "source" in block]


def pdf(word, pages=1, padding=0):
    return (f"{word}.pdf", "application/pdf", paper(*[f"On {word}"] * pages, padding=padding))


@pytest.fixture
def room_for_one_pdf(monkeypatch):
    monkeypatch.setattr(room, "MAX_REQUEST_BYTES", 200_000)


async def test_documents_photos_and_logs_are_read_and_each_cut_is_named(bot):
    files = [
        ("plan.docx", ANY, word_file("Plan", "Sow quince")),
        ("beds.xlsx", ANY, samples.workbook("medlar", 4172)),
        ("IMG_1.HEIC", ANY, picture("HEIF", orientation=6)),
        ("page.png", "image/png", picture("PNG", (300, 9000))),
        ("run.log", ANY, samples.log(10_000)),
    ]
    reply = await bot.ask(101, "look MSG1X", files=files)
    (request,) = bot.model.turns
    assert [opened(raw).size for raw in files_in(request)] == [(40, 60), (86, 2576)]
    for part in ("Sow quince", "medlar", "4172", "step 0 ", "step 9999 ", "middle is left out"):
        assert part in request.newest
    assert "scaled down" in request.newest and not bot.model.refusals
    assert reply.startswith("Noted. MSG1X") and "page.png" in reply and "run.log" in reply
    assert "plan.docx" not in reply and "HEIC" not in reply


async def test_the_model_hears_of_a_refused_file_that_came_with_no_words(bot):
    reply = await bot.ask(101, "", files=[("all.zip", ANY, samples.packed({"a": "b"}))])
    assert "all.zip" in reply and "I can read only" in reply
    await bot.ask(101, "what is in it?")
    assert "all.zip" in bot.model.turns[-1].text and "I can read only" in bot.model.turns[-1].text


async def test_pdfs_that_do_not_fit_together_are_given_as_text(bot, room_for_one_pdf):
    files = [pdf(word, padding=100_000) for word in ("quince", "medlar")]
    reply = await bot.ask(101, "compare MSG1X", files=files)
    (request,) = bot.model.turns
    assert files_in(request) == [files[0][2]]
    assert "On medlar" in request.newest and "only its text" in request.newest
    assert "only the text of" in reply and "medlar.pdf" in reply and "quince" not in reply


async def test_a_pdf_that_a_new_one_pushes_out_leaves_its_text(bot, room_for_one_pdf):
    await bot.ask(101, "first", files=[pdf("quince", padding=100_000)])
    second = pdf("medlar", padding=100_000)
    reply = await bot.ask(101, "second", files=[second])
    assert "only the text of" in reply and "quince.pdf" in reply
    assert await bot.ask(101, "third MSG1X") == "Noted. MSG1X"
    request = bot.model.turns[-1]
    assert files_in(request) == [second[2]] and "On quince" in request.text
    assert not bot.model.refusals  # of thinking that the change has unbound


async def test_a_picture_that_is_pushed_out_is_named_to_both_sides(bot, monkeypatch):
    monkeypatch.setattr(room, "MAX_PICTURES", 1)
    await bot.ask(101, "first", files=[("old.png", "image/png", picture("PNG"))])
    reply = await bot.ask(101, "second", files=[("new.gif", "image/gif", picture("GIF"))])
    request = bot.model.turns[-1]
    assert files_in(request) == [picture("GIF")] and not bot.model.refusals
    assert "no room for" in reply and "There is no room for it" in request.text


async def test_a_long_pdf_stays_through_questions_a_summary_and_a_rebuilt_window(bot):
    report = pdf("quince", pages=30)
    await bot.ask(101, "read this " * 30, files=[report])
    for _ in range(3):
        await bot.ask(101, "and what else? " * 30)
        await bot.settled()
    assert not bot.model.writings
    await bot.ask(101, "/compress")
    await bot.settled()
    await bot.ask(101, "and then?")
    await bot.bot.state.redis.delete(*await bot.bot.state.redis.keys("*window*"))
    await bot.ask(101, "and last?")
    assert all(files_in(request) == [report[2]] for request in bot.model.turns)
    assert all("read this" not in request.text for request in bot.model.turns[-2:])
    assert not bot.model.refusals


@on("telegram")
async def test_earlier_files_have_less_room_than_the_latest(bot):
    book = pdf("quince", pages=90)
    await bot.ask(101, "first", files=[book])
    await bot.ask(101, "again")
    assert files_in(bot.model.turns[-1]) == [book[2]]
    reply = await bot.ask(101, "second", files=[pdf("medlar")])
    assert "quince.pdf" in reply and "[Page 90]" in bot.model.turns[-1].text


@on("telegram")
@pytest.mark.parametrize(
    "refusal", ["prompt is too long: 250000 tokens > 200000 maximum", "The PDF was not valid."]
)
async def test_a_pdf_that_the_model_refuses_is_given_as_text(bot, refusal):
    await bot.ask(101, "about damsons")
    bot.model.trouble = lambda request: files_in(request) and Failure(400, refusal)
    reply = await bot.ask(101, "look MSG1X", files=[pdf("quince")])
    assert reply.startswith("Noted. MSG1X") and "only the text of" in reply
    assert "On quince" in bot.model.turns[-1].text and "damsons" in bot.model.turns[-1].text


async def test_a_file_that_the_model_writes_is_sent_as_a_file(bot):
    bot.model.queue += ["Here it is.\n\n````file:beds.csv\ncrop,kg\nleek,3*4\n````"]
    assert (await bot.ask(101, "as a file, please")).strip() == "Here it is."
    assert [upload[:1] + upload[-1:] for upload in bot.chat.uploads(user=101)] == [
        ("beds.csv", b"crop,kg\nleek,3*4\n")
    ]


async def test_an_answer_past_the_set_length_is_sent_as_a_file(bot):
    bot.configure(agent={"file_after_characters": 100})
    answer = "\n".join(["Sow **leeks** in March."] * 5)
    bot.model.queue.append(answer)
    assert "sending it as a file" in await bot.ask(101, "all of it, please")
    assert await bot.ask(101, "thanks MSG1X") == "Noted. MSG1X"
    assert bot.chat.uploads(user=101) == [("answer.md", answer.encode())]
    assert not any("leeks" in text for text in bot.chat.texts(user=101))


async def test_a_file_that_the_chat_refuses_arrives_as_messages(bot, platform):
    if platform == "telegram":
        bot.chat.fail("sendDocument", 400, "Bad Request: not enough rights to send documents")
    elif platform == "discord":
        bot.chat.upload_limit = 10
    else:
        bot.chat.scopes.remove("files:write")
    rows = [f"leek,{number}" for number in range(1500)]
    bot.model.queue.append("````file:beds.csv\n" + "\n".join(rows) + "\n````")
    await bot.ask(101, "as a file, please")
    shown = "\n".join(bot.chat.texts(user=101))
    assert "couldn't send the file" in shown and re.findall(r"leek,\d+", shown) == rows


@on("telegram")
async def test_a_file_that_has_outlasted_its_turn_is_still_forgotten(bot):
    await bot.ask(101, "about damsons " * 30, files=[pdf("quince")])
    await bot.ask(101, "and what else? " * 30)
    await bot.ask(101, "/compress")
    await bot.ask(101, "and then?")
    assert files_in(bot.model.turns[-1])
    await bot.ask(101, "/forget damsons")
    await bot.ask(101, "/forget yes")
    await bot.ask(101, "and last?")
    assert not files_in(bot.model.turns[-1]) and "quince" not in bot.model.turns[-1].text
