"""The privacy markers, looked for on every page as every kind of visitor."""

import asyncio
from collections import defaultdict
from urllib.parse import urljoin

import pytest

from gateway.dashboard.pages.registry import PAGES
from tests.fakes.model import KEY
from tests.gateway.dashboard.every_page import markers
from tests.gateway.dashboard.every_page.markers import MARKER, READERS, VISITORS, WORD
from tests.gateway.dashboard.every_page.town import Caller, links_in

SEARCHES = [
    ("/knowledge/try", {"question": WORD}),
    ("/knowledge/filter", {"words": WORD}),
    ("/people/find", {"find": "secret"}),
    ("/chats/find", {"find": "secret"}),
    ("/memory/find", {"words": WORD}),
    ("/memory/export", {}),
]


async def crawl(caller, start=()):
    """Return every page that a visitor can reach by a link, by its address."""
    pages = {}
    waiting = [*start, *(page.path for page in PAGES)]
    while waiting:
        address = waiting.pop()
        if address in pages or "days=7" in address or "days=90" in address:  # more of the same
            continue
        answer = await caller.get(address)
        assert answer.status in (200, 303, 403), address
        pages[address] = await answer.text()
        waiting += [urljoin(address, link) for link in links_in(pages[address])]
    return pages


async def guesses(world):
    """Return addresses and forms that name each marked thing by its id, as if it were listed."""

    async def column(sql):
        return [str(value) for (value,) in await world.rows(sql)]

    places = await column("SELECT DISTINCT place FROM messages WHERE text LIKE '%SECRET%'")
    addresses = [f"/overview?chat={place}" for place in places]
    addresses += [f"/questions?view=answers&chat={place}" for place in places]
    forms = [("/people/block-here", {"account": "discord:109"})]
    for id in await column("SELECT id FROM vetted_answers"):
        forms += [("/knowledge/edit", {"id": id}), ("/knowledge/delete", {"id": id})]
    return addresses, forms


async def read_everything(caller, addresses, forms):
    pages = await crawl(caller, addresses)
    for path, fields in [*SEARCHES, *forms]:
        answer = await caller.post(path, **fields)
        assert answer.status in (200, 403, 422), path
        pages[f"{path} {fields}"] = await answer.text()
    return pages


@pytest.mark.timeout(600)  # it opens hundreds of pages
async def test_each_marker_is_seen_by_its_readers_and_by_nobody_else(site, visit, monkeypatch):
    await markers.plant(site.server, monkeypatch)
    addresses, forms = await guesses(site.world)
    callers = [await Caller.of(await visit(user, group)) for user, group in VISITORS.values()]
    read = await asyncio.gather(*(read_everything(one, addresses, forms) for one in callers))

    seen = defaultdict(dict)
    for visitor, pages in zip(VISITORS, read, strict=True):
        for address, body in pages.items():
            assert KEY not in body, address
            assert str(site.world.home.path) not in body or visitor in markers.ADMINS, address
            for marker in MARKER.findall(body):
                seen[marker].setdefault(visitor, address)
    wrong = {
        marker: {"missed by": readers - seen[marker].keys(), "seen by": seen[marker]}
        for marker, readers in READERS.items()
        if seen[marker].keys() != readers
    }
    assert not wrong, "\n".join(map(str, wrong.items()))
    assert seen.keys() == READERS.keys()
