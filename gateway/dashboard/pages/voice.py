"""To be written."""

from common.i18n import tr
from gateway.access.actor import Role
from gateway.dashboard.page import Page, Values, Visit


async def _load(visit: Visit) -> Values:
    return {}


PAGE = Page(name="voice", title=tr("Voice"), summary="", role=Role.ADMIN, load=_load)
