"""The state of one import, which all of its parts share."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Concatenate, ParamSpec

from agent_core.archive.database import Database
from agent_core.archive.transaction import Tx
from common.i18n import tr
from common.ids import AccountId
from gateway.config.home import Home
from gateway.importers.hermes import ledger
from gateway.importers.hermes.ledger import ItemKey
from gateway.importers.hermes.source import HermesHome
from gateway.importers.report import ImportReport

Arguments = ParamSpec("Arguments")

# The reason for skipping an item that would replace one of Rapport's.
RAPPORT_HAS_ITS_OWN = tr("Rapport has its own, which is kept")


class _RollBack(Exception):
    """Ends a dry run's transaction without committing it."""


@dataclass(frozen=True, kw_only=True)
class ImportRun:
    """One import of a Hermes home into one of Rapport's."""

    source: HermesHome
    home: Home
    archive: Database
    owner: AccountId | None  # who gets the notes, and the jobs that name nobody
    report: ImportReport

    @property
    def dry_run(self) -> bool:
        """Say whether the run only reports, and must change nothing."""
        return self.report.dry_run

    def count(self, name: str, number: int = 1) -> None:
        """Report that items were imported."""
        self.report.imported[name] += number

    def skip(self, item: str, reason: str) -> None:
        """Report that an item is left behind, and why."""
        self.report.skipped.setdefault(reason, []).append(item)

    def notify(self, notice: str) -> None:
        """Report something that the operator should know or do."""
        self.report.notices.append(notice)

    async def was_imported(self, key: ItemKey) -> bool:
        """Say whether the ledger has an item already."""
        return await self.archive.read(ledger.get_note, key) is not None

    async def mark_imported(self, *keys: ItemKey) -> None:
        """Add items to the ledger, so that no later run imports them again."""
        await self.write(ledger.record, *keys)

    async def write(
        self,
        change: Callable[Concatenate[Tx, Arguments], object],
        /,
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> None:
        """Change the archive. A dry run makes the change too, to meet its errors, and undoes it."""

        def attempt(tx: Tx) -> None:
            change(tx, *args, **kwargs)
            if self.dry_run:
                raise _RollBack

        with contextlib.suppress(_RollBack):
            await self.archive.write(attempt)
