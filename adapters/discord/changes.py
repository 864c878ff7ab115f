"""Notices the events after which a server's channels may have other readers."""

import discord


class ReaderEvents:
    """Handlers for a `discord.Client`, which call `note_readers_changed` with the server."""

    def note_readers_changed(self, server: discord.Guild) -> None:
        """Take note that a server's channels or memberships may have changed."""
        raise NotImplementedError

    async def on_guild_channel_create(self, channel: discord.abc.GuildChannel) -> None:
        self.note_readers_changed(channel.guild)

    async def on_guild_channel_update(
        self, _before: discord.abc.GuildChannel, channel: discord.abc.GuildChannel
    ) -> None:
        self.note_readers_changed(channel.guild)

    async def on_guild_channel_delete(self, channel: discord.abc.GuildChannel) -> None:
        self.note_readers_changed(channel.guild)

    async def on_guild_role_update(self, _before: discord.Role, role: discord.Role) -> None:
        self.note_readers_changed(role.guild)

    async def on_guild_role_delete(self, role: discord.Role) -> None:
        self.note_readers_changed(role.guild)

    async def on_guild_join(self, server: discord.Guild) -> None:
        self.note_readers_changed(server)

    async def on_guild_update(self, _before: discord.Guild, server: discord.Guild) -> None:
        self.note_readers_changed(server)

    async def on_guild_remove(self, server: discord.Guild) -> None:
        self.note_readers_changed(server)

    async def on_member_update(self, _before: discord.Member, member: discord.Member) -> None:
        # Without the privileged Server Members intent, this comes only for the bot itself, whose
        # roles decide which channels it can see.
        self.note_readers_changed(member.guild)
