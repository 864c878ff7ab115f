"""To be written."""

from common.i18n import tr
from gateway.access.actor import Role
from gateway.dashboard.page import Page, Values, Visit


async def _load(visit: Visit) -> Values:
    return {}


PAGE = Page(name="memory", title=tr("My memory"), summary="", role=Role.MEMBER, load=_load)
