"""The table of all pages. The menu and the routes are made from it."""

from gateway.access.actor import Role
from gateway.dashboard.page import Page
from gateway.dashboard.pages import (
    chats,
    knowledge,
    memory,
    overview,
    people,
    questions,
    tasks,
    voice,
)

PAGES = (
    overview.PAGE,
    questions.PAGE,
    knowledge.PAGE,
    people.PAGE,
    chats.PAGE,
    tasks.PAGE,
    voice.PAGE,
    memory.PAGE,
)


def open_to(role: Role) -> list[Page]:
    """Return the pages that a role may see, in the menu's order."""
    return [page for page in PAGES if page.role <= role]
