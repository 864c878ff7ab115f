"""Imports SOUL.md, the bot's lasting identity."""

from common import files
from common.i18n import tr
from gateway.importers.hermes import ledger
from gateway.importers.hermes.run import RAPPORT_HAS_ITS_OWN, ImportRun

_FILE_NAME = "SOUL.md"


async def import_soul(run: ImportRun) -> None:
    """Copy Hermes's SOUL.md, unless Rapport has a different one."""
    soul = files.read_text(run.source.path / _FILE_NAME) or ""
    if not soul.strip() or await run.was_imported(ledger.SOUL_KEY):
        return
    destination = run.home.path / _FILE_NAME
    existing = files.read_text(destination)
    if existing and existing != soul:
        run.skip(_FILE_NAME, RAPPORT_HAS_ITS_OWN)
        return

    if not run.dry_run:
        files.write_atomically(destination, soul)
    await run.mark_imported(ledger.SOUL_KEY)
    run.count(_FILE_NAME)
    if "Hermes" in soul:
        run.notify(
            tr("SOUL.md names Hermes. Edit {path} to give the bot another name.", path=destination)
        )
