"""Says what kind of work an inbox entry is, and which entries are handled together."""

from collections.abc import Iterable

from adapters.messages import Revision
from gateway.platforms.pieces import continues
from gateway.queues.items import Incoming
from gateway.queues.mailboxes import InboxEntry

MAX_BATCH = 30  # messages of one sender


def gather(first: InboxEntry, later: Iterable[InboxEntry]) -> list[InboxEntry]:
    """Return an entry with its sender's next questions, or the rest of its pieces."""
    batch = [first]
    last = _plain_message(first)
    if last is None:
        return batch
    others_came_between = False
    for entry in later:
        item = entry.item
        if not isinstance(item, Incoming) or item.message.sender.id != last.message.sender.id:
            others_came_between = True
            continue
        asks_on = item.kind == last.kind == "ask" and not others_came_between
        if not _plain_message(entry) or not (asks_on or continues(last.message, item.message)):
            break
        if last.message.reply_token or item.message.reply_token:  # each awaits its own reply
            break
        batch.append(entry)
        last = item
    return batch[:MAX_BATCH]


def awaits_more(entries: list[InboxEntry]) -> bool:
    """Say whether more of the batch's album or split paste may still come."""
    last = _plain_message(entries[-1])
    return last is not None and last.message.expects_more and len(entries) < MAX_BATCH


def command_in(entry: InboxEntry) -> str:
    """Return the name of the command that an entry is, or nothing."""
    item = entry.item
    return item.message.command.name if isinstance(item, Incoming) and item.message.command else ""


def is_question(entry: InboxEntry) -> bool:
    """Say whether an entry is a message for the model to answer."""
    item = _plain_message(entry)
    return item is not None and item.kind == "ask"


def starts_turn(entry: InboxEntry) -> bool:
    """Say whether an entry is a question, a task or a /retry."""
    is_task = isinstance(entry.item, Incoming) and entry.item.kind == "task"
    return is_task or is_question(entry) or command_in(entry) == "retry"


def is_chatter(entry: InboxEntry) -> bool:
    """Say whether an entry is a whole message that is only to be remembered."""
    item = _plain_message(entry)
    if item is None or item.kind != "overhear":
        return False
    return not (item.message.expects_more or item.message.album)


def is_unaddressed(entry: InboxEntry) -> bool:
    """Say whether an entry has words that the bot may take only if it listens."""
    if isinstance(entry.item, Revision):
        return not is_deletion(entry)
    item = _plain_message(entry)
    return item is not None and not item.message.calls_bot


def rewrites_history(entry: InboxEntry) -> bool:
    """Say whether an entry is an edit, a deletion, an /undo or a /retry."""
    return isinstance(entry.item, Revision) or command_in(entry) in ("undo", "retry")


def is_scheduled(entry: InboxEntry) -> bool:
    return isinstance(entry.item, Incoming) and entry.item.is_scheduled


def is_deletion(entry: InboxEntry) -> bool:
    return isinstance(entry.item, Revision) and entry.item.text is None


def needs_no_model(entry: InboxEntry) -> bool:
    """Say whether an entry is a plain reminder, a moderator's answer or a command."""
    item = entry.item
    if not isinstance(item, Incoming):
        return False
    return item.kind in ("reminder", "relay") or bool(item.message.command)


def _plain_message(entry: InboxEntry) -> Incoming | None:
    """Return an entry's item if it is something that a person wrote, and not a command."""
    item = entry.item
    if not isinstance(item, Incoming) or item.message.command:
        return None
    return item if item.kind in ("ask", "overhear", "fragment") else None
