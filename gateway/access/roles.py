"""Decides what a sender may do in a chat. Only the config or an admin lets somebody in."""

from dataclasses import replace

from adapters import registry
from adapters.messages import Chat, Message, Sender
from agent_core.archive import choices, moderators, people
from agent_core.archive.fences import Fence
from agent_core.archive.people import Account
from agent_core.archive.transaction import Tx
from agent_core.audience import Place
from gateway.access import blocking
from gateway.access.actor import Actor, Role
from gateway.access.places import channel_place, place_of, pool_place, settings_of
from gateway.access.scopes import Scope
from gateway.config.schema import Config, Platforms


def identify(tx: Tx, message: Message, config: Config, fence: Fence | None = None) -> Actor:
    """Return a message's sender as an actor in its chat."""
    account = message.sender.account
    record = people.get(tx, account)
    place = place_of(message.chat, account, config)
    role = role_of(tx, message.sender, message.chat, config, record)
    audience = people.audience_of(tx, place, account)
    channel = channel_place(message.chat)
    direct = Place.direct(account)
    chosen = choices.among(tx, [place, channel, direct])
    if place == pool_place(message.chat, config):
        audience = replace(audience, before_pooling=channel)
    former = chosen.get((channel, choices.FORMER_PLACE))
    if former and not (message.chat.direct or message.chat.private_thread):
        audience = replace(audience, former_place=Place(former))
    return Actor(
        role=role,
        audience=audience,
        person=people.person_of(tx, account),
        record=record,
        may_write=role >= Role.MODERATOR or (place, choices.LOCKED) not in chosen,
        fence=fence,
        has_paused_reminders=(direct, choices.HAS_PAUSED) in chosen,
    )


def role_of(tx: Tx, sender: Sender, chat: Chat, config: Config, record: Account | None) -> Role:
    """Return a sender's role in a chat, given what the archive has on their account."""
    standing = record.standing if record else ""
    if is_admin(sender, config, record):
        return Role.ADMIN
    if standing == "blocked":
        return Role.BLOCKED
    if record and not chat.direct:  # whoever has been blocked or made a moderator has a record
        scope = Scope.of_chat(chat, config)
        if blocking.is_blocked_in(tx, sender.account, scope):
            return Role.BLOCKED
        if {scope.place, channel_place(chat)} & set(moderators.scopes_of(tx, sender.account)):
            return Role.MODERATOR
    if standing != "allowed" and not _allowed_by_config(sender, chat, config):
        return Role.STRANGER
    if settings_of(sender.platform, config).moderators and sender.moderator and not chat.direct:
        return Role.MODERATOR
    return Role.MEMBER


def is_admin(sender: Sender, config: Config, record: Account | None) -> bool:
    """Say whether a sender is an admin, which they are in every chat or in none."""
    return (
        registry.describe(sender.platform).is_operator
        or sender.id in settings_of(sender.platform, config).admins
        or (record is not None and record.standing == "admin")
    )


def allowed_roles(platform: str, config: Config) -> list[str]:
    """Return the ids of the platform's own roles that let somebody in."""
    return getattr(settings_of(platform, config), "allow_roles", [])


def admins(tx: Tx, config: Config) -> list[Sender]:
    """Return the admins: those in the config, and those made by a code, chat or the shell."""
    found = [
        Sender(platform, user_id)
        for platform in Platforms.model_fields
        for user_id in settings_of(platform, config).admins
    ]
    found += [Sender.from_account(admin.account) for admin in people.with_standing(tx, "admin")]
    return list({(admin.platform, admin.id): admin for admin in found}.values())


def _allowed_by_config(sender: Sender, chat: Chat, config: Config) -> bool:
    settings = settings_of(sender.platform, config)
    return (
        settings.allow == "everyone"
        or sender.id in settings.allow
        or (not chat.direct and chat.id in settings.allow_chats)
        or any(role in allowed_roles(sender.platform, config) for role in sender.roles)
        or sender.workspace in getattr(settings, "allow_workspaces", ())
    )
