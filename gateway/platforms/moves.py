"""Follows a chat that has been given a new id, as a Telegram group is when it becomes a supergroup.

Its settings, blocks and reminders move. What it remembers stays in its former place, which the new
one may read and erase as its own.
"""

import asyncio
import logging
from dataclasses import replace

from adapters.messages import Chat
from agent_core.archive import blocks, chats, choices, moderators, reminders, zone_disclosures
from agent_core.archive.transaction import Tx
from agent_core.durations import DAY
from common.i18n import error_text, tr
from common.stored_json import UnreadableEntry
from gateway.access import listening
from gateway.access.alerts import Alerts
from gateway.access.places import channel_place, former_place, pools_of, settings_of
from gateway.communities.spaces import Space
from gateway.config.editing import set_keys
from gateway.config.errors import ConfigError
from gateway.config.keys import Keys
from gateway.config.schema import Config
from gateway.queues.items import Origin

log = logging.getLogger(__name__)


async def follow(alerts: Alerts, old: Chat, new: Chat) -> None:
    """Put the new id in place of the old. Doing it again changes nothing."""
    # The config goes first, or the new chat would count as having left its community.
    await _move_in_config(alerts, old, new)
    await alerts.archive.write(_move_in_archive, old, new)


async def _move_in_config(alerts: Alerts, old: Chat, new: Chat) -> None:
    await alerts.refresh_config()
    changes = _config_changes(alerts.live.current, old, new)
    if not changes:
        return
    news = tr("The chat `{old}` now has the id `{new}`.", old=old.id, new=new.id)
    try:
        await asyncio.to_thread(set_keys, alerts.live.home, changes)
    except (ConfigError, OSError) as error:
        news = tr(
            "{news} Put that in place of the old id in config.yaml, which I could not change. "
            "{cause}",
            news=news,
            cause=error_text(error),
        )
    else:
        news = tr("{news} I've changed it in config.yaml.", news=news)
        await alerts.refresh_config()
    log.warning("%s", news)
    await alerts.send(f"moved:{old.conversation}", news, quiet_for=DAY)


def _config_changes(config: Config, old: Chat, new: Chat) -> dict[Keys, object]:
    section = ("platforms", old.platform)
    settings = settings_of(old.platform, config)
    changes: dict[Keys, object] = {}

    def rename_in(keys: Keys, names: list[str], before: str, after: str) -> None:
        if before in names and before != after:
            changes[keys] = list(dict.fromkeys(after if one == before else one for one in names))

    rename_in((*section, "allow_chats"), settings.allow_chats, old.id, new.id)
    for pool, channels in pools_of(old.platform, config).items():
        rename_in((*section, "places", pool), channels, old.id, new.id)
    for community, spaces in config.communities.items():
        rename_in(("communities", community), spaces, Space.of(old).name, Space.of(new).name)
    if old.id in settings.chats and new.id not in settings.chats:
        changes[(*section, "chats", new.id)] = settings.chats[old.id]
    return changes


def _move_in_archive(tx: Tx, old: Chat, new: Chat) -> None:
    before = channel_place(old)
    after = channel_place(new)
    if former_place(tx, after):
        return
    choices.copy_scope(tx, before, after)
    choices.put(tx, after, choices.FORMER_PLACE, before)
    listening.copy_choices(tx, old, new)
    zone_disclosures.copy(tx, before, after)
    _move_standings(tx, old, new)
    _move_reminders(tx, old, new)

    if known := chats.get(tx, before):
        moved = known._replace(space=Space.of(new).name, channels=(new.id,))
        chats.save(tx, moved._replace(place=after))
        chats.save(tx, moved._replace(takes_posts=False, by_hand=""))


def _move_standings(tx: Tx, old: Chat, new: Chat) -> None:
    before = channel_place(old)
    after = channel_place(new)
    for block in blocks.in_spaces(tx, [Space.of(old).name]):
        if block.area == before:
            # Its old area still hides the words there, and is lifted with the new one.
            blocks.delete(tx, [block])
            blocks.add(tx, block._replace(space=Space.of(new).name))
            blocks.add(tx, block._replace(area=after, space=Space.of(new).name))
    for moderator in moderators.everybody(tx):
        if moderator.scope == before:
            moderators.delete(tx, moderator)
            moderators.add(tx, moderator._replace(scope=after))


def _move_reminders(tx: Tx, old: Chat, new: Chat) -> None:
    for reminder in reminders.for_groups(tx):
        try:
            origin = Origin.decode(reminder.origin)
        except UnreadableEntry:  # it is reported when it falls due
            continue
        moved = reminder
        if reminder.place == channel_place(old):
            moved = moved._replace(place=channel_place(new))
        if channel_place(origin.chat) == channel_place(old):
            chat = replace(origin.chat, id=new.id)
            moved = moved._replace(origin=replace(origin, chat=chat).encode())
        if moved != reminder:
            reminders.move(tx, moved)
