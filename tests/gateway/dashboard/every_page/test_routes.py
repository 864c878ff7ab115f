"""Every route against every role."""

import asyncio
from types import SimpleNamespace

from gateway.dashboard.app import create_app
from tests.fakes.instant import PLATFORM
from tests.gateway.communities.server import GUEST, MIRA, TOBIN
from tests.gateway.dashboard.every_page.town import FAR_MOD, PEARS, Caller
from tests.gateway.moderation.people import ALT, MOD
from tests.world import ADMIN

# `ok` is any answer from the route's own code. A form is posted empty, so that may be a refusal.
# The stranger and the two who are blocked lost their access after they had signed in. `afar` is a
# moderator of another community, who gets the same pages; `test_privacy` shows what is on them.
TABLE = """
route                           nobody stranger blocked banned member moderator afar admin operator
GET  /static                    ok     ok       ok      ok     ok     ok        ok   ok    ok
GET  /sign-in/{token}           ok     ok       ok      ok     ok     ok        ok   ok    ok
POST /sign-in/{token}           410    410      410     410    410    410       410  410   410
GET  /                          401    403      403     403    ok     ok        ok   ok    ok
GET  /overview                  401    403      403     403    403    ok        ok   ok    ok
GET  /questions                 401    403      403     403    403    ok        ok   ok    ok
POST /questions/answer          401    403      403     403    403    ok        ok   ok    ok
POST /questions/correct         401    403      403     403    403    ok        ok   ok    ok
POST /questions/retract         401    403      403     403    403    ok        ok   ok    ok
POST /questions/dismiss         401    403      403     403    403    ok        ok   ok    ok
POST /questions/split           401    403      403     403    403    ok        ok   ok    ok
GET  /knowledge                 401    403      403     403    403    ok        ok   ok    ok
POST /knowledge/try             401    403      403     403    403    ok        ok   ok    ok
POST /knowledge/upload          401    403      403     403    403    403       403  ok    ok
POST /knowledge/remove          401    403      403     403    403    403       403  ok    ok
POST /knowledge/filter          401    403      403     403    403    ok        ok   ok    ok
POST /knowledge/add             401    403      403     403    403    ok        ok   ok    ok
POST /knowledge/edit            401    403      403     403    403    ok        ok   ok    ok
POST /knowledge/change          401    403      403     403    403    ok        ok   ok    ok
POST /knowledge/delete          401    403      403     403    403    ok        ok   ok    ok
GET  /people                    401    403      403     403    403    ok        ok   ok    ok
POST /people/find               401    403      403     403    403    ok        ok   ok    ok
POST /people/block-here         401    403      403     403    403    ok        ok   ok    ok
POST /people/unblock-here       401    403      403     403    403    ok        ok   ok    ok
POST /people/allow              401    403      403     403    403    403       403  ok    ok
POST /people/remove-member      401    403      403     403    403    403       403  ok    ok
POST /people/block              401    403      403     403    403    403       403  ok    ok
POST /people/unblock            401    403      403     403    403    403       403  ok    ok
POST /people/make-moderator     401    403      403     403    403    403       403  ok    ok
POST /people/remove-moderator   401    403      403     403    403    403       403  ok    ok
POST /people/make-admin         401    403      403     403    403    403       403  ok    ok
POST /people/remove-admin       401    403      403     403    403    403       403  ok    ok
POST /people/admit              401    403      403     403    403    403       403  ok    ok
POST /people/withdraw           401    403      403     403    403    403       403  ok    ok
GET  /chats                     401    403      403     403    403    ok        ok   ok    ok
POST /chats/find                401    403      403     403    403    ok        ok   ok    ok
POST /chats/listen              401    403      403     403    403    ok        ok   ok    ok
POST /chats/personality         401    403      403     403    403    ok        ok   ok    ok
POST /chats/open                401    403      403     403    403    403       403  ok    ok
POST /chats/close               401    403      403     403    403    403       403  ok    ok
POST /chats/listen-everywhere   401    403      403     403    403    403       403  ok    ok
POST /chats/join                401    403      403     403    403    403       403  ok    ok
POST /chats/leave               401    403      403     403    403    403       403  ok    ok
GET  /tasks                     401    403      403     403    403    ok        ok   ok    ok
POST /tasks/cancel              401    403      403     403    403    ok        ok   ok    ok
GET  /voice                     401    403      403     403    403    ok        ok   ok    ok
POST /voice/soul                401    403      403     403    403    403       403  ok    ok
POST /voice/choose              401    403      403     403    403    403       403  ok    ok
POST /voice/choose-here         401    403      403     403    403    ok        ok   ok    ok
POST /voice/add                 401    403      403     403    403    403       403  ok    ok
POST /voice/edit                401    403      403     403    403    403       403  ok    ok
POST /voice/remove              401    403      403     403    403    403       403  ok    ok
GET  /memory                    401    403      403     403    ok     ok        ok   ok    ok
POST /memory/profile            401    403      403     403    ok     ok        ok   ok    ok
POST /memory/correct            401    403      403     403    ok     ok        ok   ok    ok
POST /memory/find               401    403      403     403    ok     ok        ok   ok    ok
POST /memory/forget             401    403      403     403    ok     ok        ok   ok    ok
POST /memory/keep               401    403      403     403    ok     ok        ok   ok    ok
POST /memory/export             401    403      403     403    ok     ok        ok   ok    ok
POST /memory/erase              401    403      403     403    ok     ok        ok   ok    ok
POST /sign-out                  ok     ok       ok      ok     ok     ok        ok   ok    ok
"""
HEADING, *LINES = [line.split() for line in TABLE.strip().splitlines()]
ROLES = HEADING[1:]
ROUTES = {(method, path): dict(zip(ROLES, cells, strict=True)) for method, path, *cells in LINES}
FORMS = [path for method, path in ROUTES if method == "POST" and "{token}" not in path]


def test_the_table_has_every_route():
    routes = {
        (route.method, route.resource.canonical)
        for route in create_app(SimpleNamespace()).router.routes()
        if route.method != "HEAD"  # which the same code answers as GET
    }
    assert routes == set(ROUTES)


async def sign_in_every_role(site, visit, chromium):
    town = site.server
    await town.say(ADMIN, f"/allow {GUEST}")
    places = {
        "stranger": (GUEST, None),
        "blocked": (TOBIN, "general"),
        "banned": (ALT, None),
        "member": (MIRA, "general"),
        "moderator": (MOD, "general"),
        "afar": (FAR_MOD, PEARS),
        "admin": (ADMIN, "general"),
        "operator": (None, None),
    }
    callers = {"nobody": Caller(await chromium.new_page(base_url=site.url))}
    for role, (user, group) in places.items():
        callers[role] = await Caller.of(await visit(user, group))

    await town.say(MOD, f"/block {TOBIN} here", "general")
    await town.say(ADMIN, f"/block {ALT}")
    await town.say(ADMIN, f"/revoke member {GUEST}")
    site.world.configure(platforms={PLATFORM: {"allow": [str(MIRA), str(TOBIN), str(ALT)]}})
    return callers


async def test_each_route_answers_each_role_as_the_table_says(site, visit, chromium):
    callers = await sign_in_every_role(site, visit, chromium)
    addresses = {
        ("GET", "/static"): "/static/style.css",
        ("GET", "/sign-in/{token}"): await site.link(None),
        ("POST", "/sign-in/{token}"): "/sign-in/guessed",
    }
    found = {route: {} for route in ROUTES}

    async def try_every_route(role):
        for method, path in ROUTES:
            send = callers[role].get if method == "GET" else callers[role].post
            status = (await send(addresses.get((method, path), path))).status
            found[method, path][role] = "ok" if status in (200, 303, 422) else str(status)

    await asyncio.gather(*map(try_every_route, ROLES))
    assert found == ROUTES


async def test_every_form_needs_its_key_and_our_origin(site, visit):
    admin = await Caller.of(await visit(ADMIN, "general"))
    another = await Caller.of(await visit(ADMIN, "general"))
    elsewhere = {"Origin": "https://elsewhere.example"}
    for path in FORMS:
        forged = [
            await admin.tab.request.post(path, form={"confirmed": "yes"}, max_redirects=0),
            await admin.post(path, key=another.key),
            await admin.post(path, headers=elsewhere),
            await admin.post(path, headers={"Sec-Fetch-Site": "cross-site"}),
        ]
        for answer in forged:
            assert answer.status == 403 and "did not come from" in await answer.text(), path

    link = await site.link(ADMIN)  # whose token is its key
    assert (await admin.post(link, headers=elsewhere)).status == 403
    assert (await admin.post(link, headers={"Origin": site.url})).status == 303
