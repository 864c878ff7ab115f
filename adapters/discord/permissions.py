"""Works out who can read and write in a channel, from its overwrites and the server's roles."""

import discord

from adapters.readers import Restriction

AGE_BAR = "age_restricted"

_VIEW = "view_channel"
_HISTORY = "read_message_history"
_CONNECT = "connect"
_SEND = "send_messages"


def restriction_of(channel: discord.abc.GuildChannel) -> Restriction:
    """Return why a channel's readers are not exactly the server's members, if they are not."""
    if isinstance(channel, discord.VoiceChannel) and "GUESTS_ENABLED" in channel.guild.features:
        return "outsiders"  # an invite can let a guest into this channel alone
    if not _everyone_has(channel, _needed_to_enter(channel)):
        return "private"
    if _is_age_restricted(channel):
        return "age_restricted"
    if not _everyone_has(channel, [_HISTORY]):
        return "history_hidden"
    return ""


def is_public(channel: discord.abc.GuildChannel) -> bool:
    """Return what `Chat.public` is for a channel."""
    return not restriction_of(channel)


def can_view(member: discord.Member, channel: discord.abc.GuildChannel) -> bool:
    """Return whether a member can see that the channel is there."""
    return channel.permissions_for(member).view_channel


def can_read(member: discord.Member, channel: discord.abc.GuildChannel) -> bool:
    """Return whether a member is sure to be able to read a channel, history included."""
    if _is_age_restricted(channel):  # Discord does not tell a bot how old anybody is
        return False
    return _has(channel.permissions_for(member), _needed_to_read(channel))


def can_write(member: discord.Member, channel: discord.abc.GuildChannel) -> bool:
    """Return whether a member can write in a channel. The library allows for a time-out."""
    return _has(channel.permissions_for(member), [*_needed_to_enter(channel), _SEND])


def is_moderator(member: discord.Member) -> bool:
    """Return whether a member may manage the server, or its messages."""
    return member.guild_permissions.manage_guild or member.guild_permissions.manage_messages


def grants_and_bars(
    channel: discord.abc.GuildChannel, *, bot_id: int
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Return `Channel.grants` and `Channel.bars`.

    Each permission has words of its own, since a person can get one from each of two roles.
    """
    server = channel.guild
    # What bots may read is of no account, so removing one from the server narrows nothing.
    bot_ids = {bot_id} | {role.id for role in server.roles if role.is_bot_managed()}
    roles = [role for role in server.roles if role.id not in bot_ids]
    overwrites = {
        target.id: overwrite
        for target, overwrite in channel.overwrites.items()
        if target.id not in bot_ids
    }
    for_everyone = overwrites.pop(server.id, discord.PermissionOverwrite())

    grants = [f"administrator:{role.id}" for role in roles if role.permissions.administrator]
    bars = [AGE_BAR] if _is_age_restricted(channel) else []
    for permission in _needed_to_read(channel):
        # Not `permissions_for`, which drops every other permission where viewing is missing.
        in_channel = getattr(for_everyone, permission)
        in_server = getattr(server.default_role.permissions, permission)
        if in_channel or (in_channel is None and in_server):
            grants.append(f"{permission}:everyone")
        elif in_channel is None:  # a deny for `@everyone` cancels what roles have server-wide
            holders = [role for role in roles if getattr(role.permissions, permission)]
            grants += [f"{permission}:role:{role.id}" for role in holders]
        for target_id, overwrite in overwrites.items():
            is_allowed = getattr(overwrite, permission)
            if is_allowed is not None:
                words = grants if is_allowed else bars
                words.append(f"{permission}:overwrite:{target_id}")
    return tuple(sorted(grants)), tuple(sorted(bars))


def _needed_to_enter(channel: discord.abc.GuildChannel) -> list[str]:
    if isinstance(channel, discord.VoiceChannel | discord.StageChannel):
        return [_VIEW, _CONNECT]  # its chat is closed to those who cannot join it
    return [_VIEW]


def _needed_to_read(channel: discord.abc.GuildChannel) -> list[str]:
    return [*_needed_to_enter(channel), _HISTORY]


def _has(held: discord.Permissions, needed: list[str]) -> bool:
    return all(getattr(held, permission) for permission in needed)


def _everyone_has(channel: discord.abc.GuildChannel, needed: list[str]) -> bool:
    for overwrite in channel.overwrites.values():
        if any(getattr(overwrite, permission) is False for permission in needed):
            return False
    everyone = channel.guild.get_role(channel.guild.id)
    return everyone is not None and _has(channel.permissions_for(everyone), needed)


def _is_age_restricted(channel: discord.abc.GuildChannel) -> bool:
    return getattr(channel, "nsfw", False)
