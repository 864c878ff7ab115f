import contextlib
from pathlib import Path

import pytest
import skills_ref
from hypothesis import example, given
from hypothesis import strategies as st

from agent_core.skills import document, folders
from agent_core.skills.types import SkillError

REAL = Path(__file__).parents[4] / "shared/data/skills"
BODY = "# Steps\n\nPack.\n\n---\n\nGo to the café."
CLEAN = f"---\nname: trips\ndescription: Trips: plan and pack\n---\n{BODY}\n"


def put(root, content, name="trips", file="SKILL.md"):
    (root / name).mkdir(parents=True, exist_ok=True)
    (root / name / file).write_bytes(content if isinstance(content, bytes) else content.encode())
    return root / name


def described(value):
    return CLEAN.replace("Trips: plan and pack", value)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("\n", "\r\n"),
        "\n " + CLEAN.replace("---\nname", "---  \nname"),
        CLEAN.replace("name:", "  Name :").replace("description:", "  DESCRIPTION:"),
        CLEAN.replace("name: trips\n", "# no name\ntags: [open\n"),
        described(">\n  Trips: plan\n  and pack"),
        described("|-\n  Trips: plan and pack"),
        described("Trips: plan\n  and pack  "),
        described('"Trips: plan and pack" # why'),
    ],
)
@pytest.mark.parametrize("file", ["SKILL.md", "skill.MD"])
def test_a_skill_loads_however_it_was_saved(tmp_path, content, file):
    folder = put(tmp_path, content, "travel/trips", file)
    assert folders.discover(tmp_path) == [("trips", "Trips: plan and pack", folder)]
    assert document.parse(folders.read(folder, "SKILL.md")).body == BODY


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (BODY, "between two --- lines"),
        (described(""), "needs a description"),
        (described('""'), "needs a description"),
        (described("x" * 20_000), "Shorten it"),
        (b"\x89PNG\0\0\0\0", "UTF-8"),
        (CLEAN + "x" * 2**20, "1 MiB"),
    ],
    ids=range(6),
)
def test_a_broken_skill_is_skipped_with_its_path_and_the_others_load(
    tmp_path, caplog, content, cause
):
    put(tmp_path, CLEAN)
    broken = put(tmp_path, content, "broken")
    assert [skill.name for skill in folders.discover(tmp_path)] == ["trips"]
    assert str(broken / "SKILL.md") in caplog.text
    assert cause in caplog.text


def test_an_edit_by_hand_is_seen_at_once(tmp_path):
    for description in ("Old", "Newer"):
        put(tmp_path, described(description))
        assert folders.discover(tmp_path)[0].description == description


@pytest.mark.skipif(not REAL.is_dir(), reason="the sample of published skills is not here")
def test_published_skills_read_as_the_formats_own_reader_has_them():
    found = folders.discover(REAL)
    assert len(found) == 6
    for skill in found:
        expected = skills_ref.read_properties(skill.folder)
        assert (skill.name, skill.description) == (expected.name, expected.description)
        assert all(folders.read(skill.folder, path) for path in folders.list_files(skill.folder))


PIECES = st.sampled_from([*"aé日 :#-\"'\\[]{}&*!|>%@\t\x85\u2028\x1b🌿", "---", "no", "\n  "])
VALUES = st.lists(PIECES, min_size=1, max_size=8).map("".join)


@given(description=VALUES, extra=VALUES, name=st.sampled_from(["trips", "123", "no", "旅行"]))
@example("a --- b", "\n  hermes:\n    tags: [a, b]", "trips")
@example("plain", '\n  "": x\n  a: ""', "trips")
def test_what_we_write_passes_the_formats_validator(tmp_path, description, extra, name):
    text = f"---\ndescription: {description}\nversion: {extra}\nmetadata: {extra}\n---\n{BODY}"
    try:
        meant = document.parse(text).text("description")
    except SkillError:
        return
    strict = document.conform(name, text)
    folder = put(tmp_path, strict, name)
    assert skills_ref.validate(folder) == []
    assert skills_ref.read_properties(folder).description == meant
    assert document.parse(strict).body == BODY
    assert document.conform(name, strict) == strict


@pytest.mark.parametrize("value", ["[" * 5000, "\n  " + "- " * 3000, "&a [*a]", "{[a]: b}", "!x y"])
def test_nesting_aliases_and_tags_are_no_danger(value):
    with contextlib.suppress(SkillError):
        strict = document.conform("trips", described(f"Trips\nmetadata: {value}"))
        assert document.parse(strict).text("description") == "Trips"
