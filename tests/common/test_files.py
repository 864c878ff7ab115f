import gzip
import io
import random
import subprocess
import sys
import zipfile
from pathlib import Path

import chardet
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from common import files

TEXT = "Sé brève.\nNo lists.\n"
RUSSIAN = "Наш клуб садоводов собирается каждую субботу утром. Возьмите перчатки и лейку.\n"
LOG_LINE = "12:00 INFO Zoë said привет → ok\n"


def zipped(text):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as folder:
        folder.writestr(zipfile.ZipInfo("notes.txt"), text)
    return archive.getvalue()


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, encoding):
    (tmp_path / "soul.MD").write_bytes(TEXT.replace("\n", "\r\n").encode(encoding))
    assert files.read_text(tmp_path / "SOUL.md") == TEXT


@pytest.mark.parametrize("repeats", [1, 500])
@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("gbk", "请简短回答，不要用列表。\n"),
        ("big5", "請簡短回答，不要用列表。\n"),
        ("shift_jis", "短く答えてください。\n"),
        ("euc_kr", "짧게 대답해 주세요.\n"),
        ("cp1251", "Будь краток\n"),
        ("koi8_r", RUSSIAN),
        ("cp1250", "mąka, sól, masło, żółtka\n"),
        ("cp1254", "Unu ve şekeri bir kapta karıştırın, yağı ekleyin.\n"),
        ("cp1252", "agent:\n  system_prompt: Be brief – don’t use “lists”.\n"),
        ("cp1252", "# José's key\nANTHROPIC_API_KEY=sk-abc\n"),
        ("utf-16-le", RUSSIAN),
        ("utf-16-be", RUSSIAN),
        ("utf-32-le", RUSSIAN),
        ("utf-32-be", RUSSIAN),
    ],
)
def test_each_languages_usual_encoding_is_read(encoding, text, repeats):
    assert files.decode(text.encode(encoding) * repeats) == text * repeats


@given(st.text(st.characters(exclude_categories=["Cc", "Cs"]) | st.sampled_from("\t\n\r\x1b")))
@example("")
@example("+/v8 and C+AOk- are not UTF-7, nor is ~{<:Ky~} Chinese")
@example('<meta charset="koi8-r">é')
@example("# coding: cp037\n")
@example("\x1b[31mERROR\x1b[0m failed\n")
@example("\x02nick\x0f \x0304red\x03 \x1ditalic\x1f\x07 50%\x08\x08\x08 8=FIX\x0135=D\x1e\n")
@example("plain\n" * 50_000 + "é")
def test_utf8_reads_back_exactly(text):
    assert files.decode(text.encode()) == files.normalise_text(text)


@given(
    st.text(st.sampled_from(TEXT + RUSSIAN + "请简短回答短く答えてください\\~") | st.characters()),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252", "cp1251", "shift_jis", "gbk"]),
)
def test_the_encoding_is_the_one_that_chardets_public_function_finds(text, encoding):
    raw = text.encode(encoding, errors="ignore")
    era = chardet.EncodingEra.MODERN_WEB
    public = chardet.detect(raw, encoding_era=era, prefer_superset=True, compat_names=False)
    assert files._detect_encoding(raw) == public["encoding"]


def test_only_an_older_encoding_loads_the_language_models():
    program = """
from chardet.models import _load_models_data
from common import files
for encoding in ("ascii", "utf-8", "utf-8-sig", "utf-16", "cp1252"):
    files.decode("Sé brève.".encode(encoding, errors="ignore"))
    print(_load_models_data.cache_info().currsize, end="")
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "00001"


def test_normalised_text_has_no_mark_and_one_line_ending():
    assert files.normalise_text("\ufeffone\r\ntwo\rthree\n") == "one\ntwo\nthree\n"


def test_a_log_cut_inside_a_character_keeps_the_rest():
    assert files.decode((LOG_LINE + "→").encode()[:-1]) == LOG_LINE + "\ufffd"


@pytest.mark.xfail(strict=True, reason="chardet rules out UTF-8 at the first bad byte")
def test_one_bad_byte_spoils_nothing_else():
    half = LOG_LINE * 50
    assert files.decode(half.encode() + b"\xff" + half.encode()) == f"{half}\ufffd{half}"


@pytest.mark.xfail(strict=True, raises=UnicodeError, reason="chardet takes it for a picture")
def test_utf8_that_resembles_binary_reads_back():
    text = "GIF89a is a format"
    assert files.decode(text.encode()) == text


@pytest.mark.parametrize(
    "raw",
    [
        pytest.param(b"Be brief and kind to everybody.\n\0\n", id="nul"),
        pytest.param(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\1\0\0\0\1", id="png"),
        pytest.param(b"\xff\xd8\xff\xe0\0\x10JFIF\0", id="jpeg"),
        pytest.param(zipped(TEXT * 100), id="zip"),
        pytest.param(gzip.compress(TEXT.encode(), mtime=0), id="gzip"),
        pytest.param(Path(sys.executable).read_bytes()[:50_000], id="program"),
        pytest.param(random.Random(1).randbytes(200), id="noise"),
    ],
)
def test_what_would_be_misread_is_refused_with_the_fix(tmp_path, raw):
    (tmp_path / "SOUL.md").write_bytes(raw)
    with pytest.raises(files.UnreadableFile, match=r"SOUL\.md .* Save it as UTF-8"):
        files.read_text(tmp_path / "SOUL.md")
