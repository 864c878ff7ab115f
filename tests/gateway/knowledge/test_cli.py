"""`rapport knowledge`, with the bot stopped."""

import asyncio
import json
import re
import shutil

import pytest

from agent_core.archive import collections
from agent_core.audience import Place
from agent_core.knowledge import uploads
from gateway.cli.main import main
from gateway.config.home import Home
from gateway.stores import open_archive
from tests.agent_core.knowledge.shelf import write
from tests.operating import clean_environment  # noqa: F401


@pytest.fixture
def docs(tmp_path, home):
    (home / "config.yaml").write_text("communities: {garden: ['discord:1'], shed: ['discord:2']}")
    pages = {"kiln.md": "# Kiln\nCool it.", "staff/pay.md": "# Pay\nSECRET", "bad.pdf": "%PDF-"}
    return write(tmp_path / "docs", pages | {"logo.png": ""})


@pytest.fixture
def run(capsys):
    def run(*words, code=0):
        assert main(["knowledge", *map(str, words)]) == code
        printed = capsys.readouterr()
        return json.loads(printed.out) if "--json" in words else printed.out + printed.err

    return run


def test_add_search_list_and_remove(run, docs):
    assert "no documents yet" in run("list")
    added = run("add", docs, "--base-url", "https://docs.example.org/{page}/")
    assert "2 pages, for everybody" in added
    assert "bad.pdf: It is damaged" in added
    assert "logo.png" in added
    assert run("search", "cooling", "kilns", "--json") == [
        {
            "source": str(docs / "kiln.md"),
            "title": "Kiln",
            "text": "Cool it.",
            "link": "https://docs.example.org/kiln/",
        }
    ]
    assert run("--json", "list")[0]["unreadable"][0]["path"] == "bad.pdf"
    assert "Removed" in run("remove", "1")
    assert run("search", "kiln", "--json") == []
    assert (docs / "kiln.md").exists()


def test_doctor_names_what_nobody_can_read(run, docs, home, capsys):
    run("add", docs, "--community", "garden")
    (home / "config.yaml").write_text("communities: {renamed: ['discord:1']}")
    main(["doctor", "--json"])
    findings = json.loads(capsys.readouterr().out)["findings"]
    wrong, note = (finding for finding in findings if finding["check"] == "knowledge")
    assert (wrong["status"], note["status"]) == ("wrong", "note")
    assert "no community called garden" in wrong["message"]
    assert "1 page" in note["message"]


def test_doctors_advice_on_a_renamed_communitys_uploads_works(run, home, tmp_path, capsys):
    def findings():
        main(["doctor", "--json"])
        found = json.loads(capsys.readouterr().out)["findings"]
        return [finding["message"] for finding in found if finding["check"] == "knowledge"]

    async def upload(garden):
        write(uploads.make_folder(home, garden), {"kiln.md": "# Kiln\nCool it."})
        async with open_archive(Home(home), None) as archive:
            location = uploads.location_for(garden)
            await archive.write(collections.put, location, place=garden, base_url="")

    asyncio.run(upload(Place.community("garden")))
    (home / "config.yaml").write_text("communities: {renamed: ['discord:1']}")
    (advice,) = findings()
    folder, number = re.search(r"Move the folder (\S+) .* remove (\d+)`", advice).groups()

    shutil.move(home / folder, tmp_path / "moved")
    run("add", tmp_path / "moved", "--community", "renamed")
    run("remove", number)
    assert findings() == []
    assert len(run("search", "kiln", "--community", "renamed", "--json")) == 1


def test_search_reads_the_homes_folder_first_and_gives_ten(run, home):
    write(home / "knowledge", {f"{number}.txt": "clay" for number in range(12)})
    assert len(run("search", "clay", "--json")) == 10
    assert "always read" in run("remove", home / "knowledge", code=78)


def test_a_folder_inside_another_has_its_own_readers_until_told_otherwise(run, docs):
    run("add", docs)
    run("add", docs / "staff", "--community", "garden")
    run("add", docs / "staff")
    assert len(run("search", "secret", "--community", "garden", "--json")) == 1
    assert run("search", "secret", "--community", "shed", "--json") == []
    assert "other readers" in run("remove", docs / "staff", code=78)
    run("add", docs / "staff", "--everybody")
    assert len(run("search", "secret", "--community", "shed", "--json")) == 1


def test_no_other_name_for_a_communitys_folder_shares_it(run, docs, tmp_path):
    run("add", docs)
    (tmp_path / "alias").symlink_to(docs / "staff")
    run("add", docs / "staff")
    run("add", tmp_path / "alias", "--community", "garden")
    assert run("search", "secret", "--community", "shed", "--json") == []
    (docs / "staff").rename(docs / "crew")
    assert run("search", "secret", "--community", "shed", "--json") == []
    assert "is gone" in run("list")


def test_one_file_may_be_given_its_whole_address(run, docs):
    run("add", docs / "kiln.md", "--base-url", "https://docs.example.org/k.html")
    (found,) = run("search", "kiln", "--json")
    assert found["link"] == "https://docs.example.org/k.html"
    assert found["source"] == str(docs / "kiln.md")


def test_mistakes_are_named_and_add_nothing(run, docs, home):
    write(home, {"places/dm/MEMORY.md": "SECRET"})
    for words, cause in [
        ([docs / "nowhere"], "nothing to read"),
        ([docs / "logo.png"], "not a kind of file"),
        ([home / "places/dm"], "private data"),
        ([""], "Name a folder"),
        ([home], "private data"),
        ([docs, "--community", "gardn"], "garden, shed"),
        ([docs, "--base-url", "docs.example.org"], "no address"),
        (["https://me:pw@docs.example.org"], "password"),
        (["https://"], "address"),
    ]:
        assert cause in run("add", *words, code=78)
    assert run("list", "--json") == []
    assert "has not been added" in run("remove", docs, code=78)


def test_a_backup_brings_it_to_a_machine_without_the_folder(
    run, docs, tmp_path, monkeypatch, capsys, any_database_url
):
    mounted = tmp_path / "disk/docs"
    shutil.copytree(docs, mounted)
    run("add", mounted, "--community", "garden")
    assert main(["backup", str(tmp_path / "saved.zip")]) == 0
    shutil.rmtree(mounted.parent)

    config = json.dumps({"database": {"url": any_database_url}})
    monkeypatch.setenv("RAPPORT_HOME", str(write(tmp_path / "new", {"config.yaml": config})))
    assert main(["restore", str(tmp_path / "saved.zip")]) == 0
    capsys.readouterr()
    assert run("search", "kiln", "--json")[0]["text"] == "Cool it."
    assert run("search", "kiln", "--community", "shed", "--json") == []
    assert "Cannot read" in run("list", "--json")[0]["problem"]


def test_nothing_gives_an_upload_other_readers(run, docs, home):
    folder = uploads.make_folder(home, Place.community("garden"))
    write(folder, {"pay.md": "SECRET"})
    (home / "knowledge").mkdir()
    (home / "knowledge/linked").symlink_to(folder)
    for path in (folder, folder.parent, folder / "pay.md"):
        assert "uploaded on the dashboard" in run("add", path, code=78)
    assert run("search", "secret", "--json") == []
