"""What the pages with a long list share: its tabs, its search by name, and its page numbers.

A name is somebody's words, so it is posted and never put in an address. The macros are in
`templates/finding.html`.
"""

from collections.abc import Sequence
from typing import TypeVar

from common.i18n import tr
from gateway.access.errors import Refusal
from gateway.dashboard.page import Action, Outcome, Show, Visit
from gateway.services.lookup import Lookup

Option = TypeVar("Option", bound=str)

_MAX_NAME_CHARACTERS = 100
_MAX_PAGE_DIGITS = 6


def lookup_of(visit: Visit) -> Lookup:
    """Return what the visitor is looking for. A page number that is none counts as the first."""
    page = visit.text("page") or visit.query.get("page", "")
    is_number = page.isascii() and page.isdigit() and len(page) <= _MAX_PAGE_DIGITS
    name = visit.text("find").strip()[:_MAX_NAME_CHARACTERS]
    return Lookup(name, int(page) if is_number else 1)


def tab_of(visit: Visit, tabs: Sequence[Option]) -> Option:
    """Return the tab that the address names, or else the first."""
    return next((tab for tab in tabs if tab == visit.query.get("show")), tabs[0])


def posted_option(visit: Visit, field: str, options: Sequence[Option]) -> Option:
    """Return a field that must hold one of some options."""
    for option in options:
        if option == visit.text(field):
            return option
    raise Refusal(tr("That form is incomplete. Reload the page, and try again."))


async def _find(visit: Visit) -> Outcome:
    return Show({})  # the page reads the form by `lookup_of`


FIND = Action("find", _find)
