"""An uploaded file's name is anybody's word."""

import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_core.audience import EVERYBODY, Place
from agent_core.knowledge import uploads
from agent_core.knowledge.errors import UnreadablePage


@pytest.mark.parametrize(
    ("given_name", "stored"),
    [
        ("../../config.txt", "config.txt"),
        ("C:\\Users\\noor\\Rules.DOCX", "Rules.DOCX"),
        ("rules\r\n\x00\x1b v2.md. ", "rules v2.md"),
        ("invoice\u202efdp.txt", "invoicefdp.txt"),
        ("窯の\u3000使い方.pdf", "窯の 使い方.pdf"),
        ("cafe\u0301.md", "café.md"),
        ("say %22hi%22 100%25.md", 'say "hi" 100%25.md'),
        ("a..b.md", "a..b.md"),
    ],
)
def test_a_name_is_tidied(given_name, stored):
    assert uploads.stored_name(given_name) == stored
    uploads.check(stored, size=1)


@pytest.mark.parametrize(
    ("name", "size", "cause"),
    [
        ("..", 1, "hidden"),
        ("docs/", 1, "hidden"),
        (".env", 1, "hidden"),
        ("\u200b.env", 1, "hidden"),
        ("~$rules.docx", 1, "temporary"),
        ("窯" * 84 + ".pdf", 1, "too long"),
        ("kiln.png", 1, "not a kind"),
        ("kiln.md", 0, "no text"),
        ("kiln.md", 50_000_001, "over 50 MB"),
    ],
)
def test_what_would_not_be_read_is_refused(name, size, cause):
    with pytest.raises(UnreadablePage, match=cause):
        uploads.check(uploads.stored_name(name), size)


@given(st.text(st.sampled_from("./\\ \n\0~$aé窯\ud800") | st.characters(), max_size=100))
def test_any_name_is_refused_or_is_one_listed_file_in_its_folder(tmp_path_factory, given_name):
    name = uploads.stored_name(f"{given_name}.md")
    try:
        uploads.check(name, size=1)
    except UnreadablePage:
        return
    home = tmp_path_factory.mktemp("home")
    folder = uploads.make_folder(home, EVERYBODY)
    uploads.store(folder, name, io.BytesIO(b"x"))
    assert [path.parent for path in home.rglob("*") if path.is_file()] == [folder]
    assert uploads.delete(home, EVERYBODY, name)


def test_no_two_sets_of_readers_share_a_folder(tmp_path):
    places = [EVERYBODY, *map(Place.community, ["everybody", "garden", "Garden", "𠮷" * 40])]
    made = {str(uploads.make_folder(tmp_path, place)).lower() for place in places}
    assert len(made) == len(places)
