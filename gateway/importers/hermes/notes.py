"""Imports Hermes's one pair of notes files, as the notes of the account that owns them."""

import time

from agent_core.archive import note_writes, people, sessions
from agent_core.archive.messages import NO_TURN
from agent_core.archive.note_writes import NoteWrite, Target
from agent_core.archive.transaction import Tx
from agent_core.audience import Place
from agent_core.notes.entries import FILE_NAMES, split
from agent_core.notes.store import Notes
from common import files
from common.i18n import tr
from common.ids import AccountId, ConversationId
from gateway.importers.hermes import ledger
from gateway.importers.hermes.run import ImportRun
from gateway.importers.report import NOTES

_NEEDS_OWNER = tr("Hermes kept one set of notes for all people. Say whose they are with --owner")


async def import_notes(run: ImportRun) -> None:
    """Add the entries of MEMORY.md and USER.md to the notes of the owner's direct chat."""
    for target, name in FILE_NAMES.items():
        entries = split(files.read_text(run.source.path / "memories" / name) or "")
        if run.owner:
            await _import_entries(run, entries, owner=run.owner, target=target)
        elif entries:
            run.skip(f"memories/{name}", _NEEDS_OWNER)


async def _import_entries(
    run: ImportRun, entries: list[str], *, owner: AccountId, target: Target
) -> None:
    new_entries = []
    for entry in dict.fromkeys(entries):
        if not await run.was_imported(ledger.note_key(owner, target, entry)):
            new_entries.append(entry)
    if not new_entries:
        return

    # The write transaction is the lock on the notes files too.
    def add(tx: Tx) -> None:
        _record_writes(tx, new_entries, owner=owner, target=target)
        notes = Notes(run.home.path)
        place = Place.direct(owner)
        merged = list(dict.fromkeys(notes.load(place, target) + new_entries))
        if not run.dry_run:
            notes.save(place, target, merged)

    await run.write(add)
    run.count(NOTES, len(new_entries))


def _record_writes(tx: Tx, entries: list[str], *, owner: AccountId, target: Target) -> None:
    """Record the entries as the `memory` tool would, so that they are mirrored and erasable."""
    place = Place.direct(owner)
    session = ledger.notes_session_id(owner)
    conversation = ConversationId(f"notes:{owner}")
    now = time.time()
    people.register(tx, owner)
    sessions.add_imported(tx, session, place, conversation, opened_at=now, closed_at=now)
    for entry in entries:
        key = ledger.note_key(owner, target, entry)
        write = NoteWrite(
            call=ledger.note_call_id(key),
            place=place,
            session=session,
            turn=NO_TURN,
            account=owner,
            target=target,
            old=None,
            new=entry,
            at=now,
        )
        note_writes.add(tx, write)
        ledger.record(tx, key)
