"""Shares out the dashboard's time, so that no visitor holds up the others, or the bot."""

import asyncio
import contextlib
import time
import weakref
from collections import defaultdict
from collections.abc import AsyncIterator
from http import HTTPStatus

from agent_core.archive.database import unhurried
from common.i18n import tr
from common.ids import AccountId
from gateway.access.actor import Role
from gateway.dashboard.guards import TurnedAway
from gateway.dashboard.page import Page
from gateway.queues.cache import Cache

FORMS_PER_MINUTE = 120  # for each account, over all workers
# Requests that are worked on at once; replies need the threads and the processor too. With fewer
# than `Database.LONG_READERS`, members' exports always leave a thread for erasures.
SLOTS = 2


async def check_rate(cache: Cache, account: AccountId) -> None:
    """Count a posted form, and refuse it if the account has sent too many."""
    count = await cache.count_in_minute(f"dashboard-forms:{account}", time.time())
    if count > FORMS_PER_MINUTE:
        advice = tr(
            "You can send up to {limit} forms a minute. Wait a minute, then reload this page to "
            "send this one again.",
            limit=FORMS_PER_MINUTE,
        )
        raise TurnedAway(HTTPStatus.TOO_MANY_REQUESTS, tr("Nothing was changed"), advice)


class Slots:
    """Lets a few requests be worked on at a time.

    The members' pages and the moderators' have slots of their own, so that long exports never
    keep a moderator out.
    """

    def __init__(self) -> None:
        self._by_role: defaultdict[Role, asyncio.Semaphore] = defaultdict(
            lambda: asyncio.Semaphore(SLOTS)
        )
        self._by_account: weakref.WeakValueDictionary[AccountId, asyncio.Lock] = (
            weakref.WeakValueDictionary()
        )

    @contextlib.asynccontextmanager
    async def take(self, page: Page, account: AccountId) -> AsyncIterator[None]:
        """Wait for a slot. An account holds one at most, however many requests it sends."""
        own_turn = self._by_account.setdefault(account, asyncio.Lock())
        async with own_turn, self._by_role[page.role]:
            with unhurried():
                yield
