"""Records which items have been imported, and makes the ids that they get in the archive.

An item is imported once, so a repeated import does not bring back what has since been erased,
cancelled or taken off an allowlist. The ledger outlives an erasure, so it holds only hashes.

Existing archives hold these keys and ids. If the text of one changes, its items come in again.
"""

import hashlib
from typing import NewType

from agent_core.archive import import_ledger
from agent_core.archive.note_writes import Target
from agent_core.archive.transaction import Tx
from common.ids import AccountId, MessageKey, SessionId
from gateway.importers.hermes.message_text import MessageText
from gateway.importers.hermes.values import text_at

ItemKey = NewType("ItemKey", str)  # names one item of a Hermes home

SOUL_KEY = ItemKey("soul")

_SOURCE = "hermes"
_HASH_CHARACTERS = 32


def get_note(tx: Tx, key: ItemKey) -> str | None:
    """Return the note that an item was recorded with, or None if it has not been imported."""
    return import_ledger.get(tx, _SOURCE, _digest(key))


def record(tx: Tx, *keys: ItemKey, note: str = "") -> None:
    """Record that items were imported, with a note such as how far the import got."""
    for key in keys:
        import_ledger.put(tx, _SOURCE, _digest(key), note)


def setting_key(name: str) -> ItemKey:
    """Return the key of a secret or a setting, such as `display.personality`."""
    return ItemKey(name)


def listed_id_key(setting: str, listed_id: str) -> ItemKey:
    """Return the key of one id on a list, such as `platforms.telegram.allow`."""
    return ItemKey(f"{setting} {listed_id}")


def skill_key(name: str) -> ItemKey:
    """Return the key of a skill."""
    return ItemKey(f"skill {name}")


def note_key(owner: AccountId, target: Target, entry: str) -> ItemKey:
    """Return the key of one entry in a notes file."""
    return ItemKey(f"note {owner} {target} {entry}")


def transcript_key(first_session: str) -> ItemKey:
    """Return the key of a transcript, from Hermes's id for the session that began it."""
    return ItemKey(f"session {first_session}")


def job_key(job: object) -> ItemKey:
    """Return the key of a cron job. One that has no id is known by its whole content."""
    return ItemKey(f"job {text_at(job, 'id') or job}")


def reminder_key(job: ItemKey) -> str:
    """Return the key with which a job's task is created."""
    return f"hermes {job}"


def note_call_id(note: ItemKey) -> str:
    """Return the id that stands in for the tool call that would have written a note."""
    return _digest(note)


def notes_session_id(owner: AccountId) -> SessionId:
    """Return the id of the session in which an account's imported notes count as written."""
    return SessionId(_digest("notes", owner))


def batch_session_id(first_message: MessageKey) -> SessionId:
    """Return the id of the session that holds a batch of imported messages."""
    return SessionId(_digest(first_message))


def message_key(first_session: str, *, role: str, at: object, content: MessageText) -> MessageKey:
    """Return a message's key in the archive, which is the same for each copy that Hermes keeps."""
    words = (
        f"Words(text={content.text!a}, name={content.speaker_name!a}, id={content.speaker_id!a})"
    )
    return MessageKey("hermes:" + _hash(f"({first_session!a}, {role!a}, {at!a}, {words})"))


def _digest(*parts: str) -> str:
    return _hash(ascii(parts))


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:_HASH_CHARACTERS]
