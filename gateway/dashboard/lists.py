"""Reads what a visitor asks of a long list: its tab, its search and its page.

A search is somebody's words, so it is posted and never put in an address. The macros that draw
all three are in `templates/lists.html`.
"""

import re
from collections.abc import Sequence

from gateway.dashboard.page import Option, Outcome, Show, Visit
from gateway.services.lookup import Lookup

_MAX_NAME_CHARACTERS = 100
_PAGE_NUMBER = re.compile(r"[0-9]{1,6}")


def tab_of(visit: Visit, tabs: Sequence[Option], parameter: str = "show") -> Option:
    """Return the tab that the address names, or else the first."""
    return next((tab for tab in tabs if tab == visit.query.get(parameter)), tabs[0])


def page_number(visit: Visit) -> int:
    """Return the page that was asked for. Anything but a number counts as the first."""
    typed = visit.text("page") or visit.query.get("page", "")
    return int(typed) if _PAGE_NUMBER.fullmatch(typed) else 1


def lookup_of(visit: Visit) -> Lookup:
    """Return the name that is searched for, and the page of the results."""
    name = visit.text("find").strip()[:_MAX_NAME_CHARACTERS]
    return Lookup(name, page_number(visit))


async def search(visit: Visit) -> Outcome:
    """Answer a search box. The page's `load` reads what was typed, so there is no more to do."""
    return Show({})
