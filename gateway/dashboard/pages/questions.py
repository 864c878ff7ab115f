"""To be written."""

from common.i18n import tr
from gateway.access.actor import Role
from gateway.dashboard.page import Page, Values, Visit


async def _load(visit: Visit) -> Values:
    return {}


PAGE = Page(name="questions", title=tr("Questions"), summary="", role=Role.MODERATOR, load=_load)
