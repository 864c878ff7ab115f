"""Each kind of file becomes something that the model takes, or is refused with its cause."""

import io
import random
import struct
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from agent_core import tokens
from agent_core.attachments import converter, pictures
from agent_core.attachments.converter import Converter
from agent_core.attachments.excerpts import head_and_tail
from agent_core.attachments.reading import FileReader, UnsupportedFile
from agent_core.attachments.written import separate
from tests.agent_core.attachments import samples
from tests.agent_core.attachments.samples import opened, picture
from tests.agent_core.knowledge.shelf import pdf_file, word_file


async def read(raw, text_tokens=80_000):
    return await FileReader(Converter(), text_tokens).read("sent", raw)


def is_red(drawn, across, down):
    red, _, blue = drawn.convert("RGB").getpixel((drawn.width * across, drawn.height * down))
    return red > 200 and blue < 60


@pytest.mark.parametrize(
    "raw",
    [
        pytest.param(word_file("Beds", "Leeks 白菜"), id="docx"),
        pytest.param(samples.workbook("Leeks 白菜", 12), id="xlsx"),
        pytest.param(samples.slides("Leeks 白菜"), id="pptx"),
        pytest.param(samples.open_document("Leeks 白菜"), id="odt"),
        pytest.param(rb"{\rtf1\ansi Leeks \u30333?\u-31780?\par}", id="rtf"),
    ],
)
async def test_an_office_document_is_read_as_text(raw):
    info, _ = await read(raw)
    assert "Leeks 白菜" in info.block["text"] and not info.complaint


async def test_the_pictures_that_a_documents_text_lacks_are_named():
    parts = samples.unpacked(word_file("Beds", "Leeks")) | {"word/media/a.png": picture("PNG")}
    info, _ = await read(samples.packed(parts))
    assert "cannot see its pictures" in info.block["text"] and "pictures in" in info.complaint


@pytest.mark.parametrize("file_format", ["HEIF", "AVIF", "TIFF", "BMP", "JPEG2000"])
async def test_a_picture_in_another_format_is_redrawn(file_format):
    info, content = await read(picture(file_format))
    drawn = opened(content)
    assert drawn.format in ("PNG", "JPEG") and drawn.size == (60, 40) and is_red(drawn, 0.2, 0.2)
    assert info.block["source"]["media_type"] == drawn.get_format_mimetype()
    assert not info.complaint


@pytest.mark.parametrize("file_format", ["JPEG", "PNG", "WEBP", "HEIF", "AVIF", "TIFF"])
async def test_a_photo_that_was_taken_on_its_side_is_turned_upright(file_format):
    _, content = await read(picture(file_format, orientation=6))
    drawn = opened(content)
    assert drawn.size == (40, 60) and is_red(drawn, 0.8, 0.2) and not drawn.getexif()


@pytest.mark.parametrize("file_format", ["JPEG", "PNG", "GIF", "WEBP"])
async def test_a_picture_that_the_model_takes_is_left_alone(file_format):
    assert (await read(picture(file_format))).content == picture(file_format)


@pytest.mark.parametrize(("file_format", "mode"), [("PNG", "P"), ("PNG", "RGBA"), ("JPEG", "CMYK")])
async def test_an_oversized_picture_is_scaled_and_both_sides_are_told(file_format, mode):
    info, content = await read(picture(file_format, (300, 9000), mode=mode))
    assert opened(content).size == (86, 2576) and is_red(opened(content), 0.2, 0.2)
    assert "scaled" in info.complaint and "scaled" in info.caption


async def test_a_heavy_picture_is_made_light_enough_for_ten_to_fit():
    noise = Image.frombytes("RGBA", (900, 900), random.Random(1).randbytes(4 * 900 * 900))
    noise.save(saved := io.BytesIO(), "PNG")
    info, content = await read(saved.getvalue())
    assert info.size == len(content) <= pictures.MAX_BYTES < len(saved.getvalue())


async def test_sixteen_bit_grey_keeps_its_shade():
    Image.new("I;16", (9, 9), 128 * 256).save(saved := io.BytesIO(), "TIFF")
    assert opened((await read(saved.getvalue())).content).getpixel((4, 4)) == (128, 128, 128)


@pytest.mark.parametrize("file_format", ["GIF", "TIFF"])
async def test_later_frames_are_named(file_format):
    second = [Image.new("RGB", (60, 40), "green")]
    info, _ = await read(picture(file_format, save_all=True, append_images=second))
    assert "first frame" in info.complaint and "first frame" in info.caption


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
async def test_a_long_log_keeps_its_start_and_its_end(encoding):
    text = f"Démarrage\r\n{samples.log(10_000).decode()}Échec à l'étape créée\r\n"
    info, _ = await read(text.encode(encoding))
    shown = info.block["text"]
    assert ">Démarrage\n" in shown and "Échec à l'étape créée\n</file>" in shown
    assert "is done\n[The middle is left out" in shown and "step 5000 " not in shown
    assert "its start and its end" in info.complaint and 79_000 < info.tokens < 81_000


@given(st.text("ab \né白", max_size=400), st.integers(10, 100))
def test_any_excerpt_is_the_texts_own_start_and_end(text, budget):
    excerpt = head_and_tail(text, budget)
    head, _, rest = excerpt.text.partition("\n[The middle")
    tail = rest.partition("]\n")[2]
    assert text.startswith(head) and text.endswith(tail)
    assert excerpt.is_cut == (head != text) and tokens.estimate(head + tail) <= budget


async def test_a_pdf_brings_its_text_page_by_page():
    info, content = await read(pdf_file("Leeks", "", "Peas"))
    assert content.startswith(b"%PDF") and info.tokens == 7500
    assert info.text.split("\n\n") == [
        "[Page 1]\nLeeks",
        "[Page 2]\n(It has no text, and may be a scan.)",
        "[Page 3]\nPeas",
    ]


async def test_a_text_that_mentions_a_signature_is_text():
    for raw in (b'MAGIC = "%PDF-"\n', b"BMW and Audi\n", b"II* is a numeral\n"):
        assert (await read(raw)).info.block["type"] == "text"
    assert (await read(b"\xef\xbb\xbf" + pdf_file("Leeks"))).info.block["type"] == "document"


def png_that_claims(side):
    raw = picture("PNG")
    header = b"IHDR" + struct.pack(">II", side, side) + raw[24:29]
    return raw[:12] + header + struct.pack(">I", zlib.crc32(header)) + raw[33:]


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: samples.packed({"a.txt": "Leeks"}), "I can read only"),
        (lambda: b"\0\0\0\x14ftypqt  \0\0\0\0", "I can read only"),
        (lambda: word_file("", ""), "no text"),
        (lambda: word_file("Beds", "Leeks")[:-40], "damaged"),
        (lambda: picture("HEIF")[:100], "damaged"),
        (lambda: pdf_file("Leeks", password="x"), "password"),
        (lambda: png_that_claims(50_000), "too large"),
        (lambda: word_file("Beds", " " * 2**27), "too large"),
    ],
)
async def test_what_cannot_be_read_is_refused_with_its_cause(make, cause):
    with pytest.raises(UnsupportedFile, match=cause):
        await read(make())


async def test_a_conversion_that_takes_too_long_is_ended(monkeypatch):
    monkeypatch.setattr(converter, "MAX_WAIT_SECONDS", 0)
    with pytest.raises(UnsupportedFile, match="too large"):
        await read(word_file("Beds", "Leeks"))


def test_a_written_file_may_hold_code_blocks_and_may_be_cut_off():
    text, files = separate("So:\n````file:a.md\n```\nx\n```\n````\nAnd\n```file:b.csv\n白菜,1")
    assert text == "So:\nAnd"
    assert [(file.name, file.content) for file in files] == [
        ("a.md", b"```\nx\n```\n"),
        ("b.csv", "白菜,1".encode("utf-8-sig")),
    ]


@pytest.mark.parametrize(
    ("typed", "name"), [("../../.env", ".env"), ("a.pdf", "a.pdf.txt"), ("..", "file.txt")]
)
def test_a_written_file_has_a_harmless_name(typed, name):
    assert separate(f"```file:{typed}\nx\n```").files[0].name == name


def test_other_code_blocks_stay():
    answer = "```py\nx\n```\n`````\n````file:a.txt\nx\n````\n`````\n"
    assert separate(answer) == (answer, ())


@pytest.mark.parametrize("line", ["1/5 [=>]\b\b\b2/5 done\a", "8=FIX.4.4\x0135=D\x01"])
async def test_a_log_with_control_characters_is_read(line):
    info, _ = await read(f"{line}\n".encode() * 20)
    assert line[:8] in info.block["text"]
