"""What a sender may do in a chat. The bot is closed until the config or an admin opens it."""

import secrets
from dataclasses import dataclass
from enum import IntEnum

from adapters.messages import Chat, Message, Sender
from agent_core.archive import choices, people
from agent_core.archive.database import Tx
from agent_core.archive.people import Account
from agent_core.audience import Audience
from agent_core.tools.base import Rights
from gateway.access.places import place_of, settings_of
from gateway.config.schema import ChatMode, Config, Platforms
from gateway.platforms.catalog import TERMINAL


class Role(IntEnum):
    BLOCKED = 0
    STRANGER = 1
    MEMBER = 2
    MODERATOR = 3  # of this group only
    ADMIN = 4


@dataclass(frozen=True)
class Caller:
    role: Role
    known: Account | None
    audience: Audience  # this chat's
    person: Audience  # their own, for what only they will read
    rights: Rights


def role_of(sender: Sender, chat: Chat, config: Config, known: Account | None) -> Role:
    settings, standing = settings_of(sender.platform, config), known.standing if known else ""
    if sender.platform == TERMINAL or sender.id in settings.admins or standing == "admin":
        return Role.ADMIN
    if standing == "blocked":
        return Role.BLOCKED
    allowed = (
        standing == "allowed"
        or settings.allow == "everyone"
        or sender.id in settings.allow
        or (not chat.direct and chat.id in settings.allow_chats)
        or set(sender.roles) & set(getattr(settings, "allow_roles", ()))
        or sender.workspace in getattr(settings, "allow_workspaces", ())
    )
    if settings.moderators and sender.moderator and not chat.direct and allowed:
        return Role.MODERATOR
    return Role.MEMBER if allowed else Role.STRANGER


def identify(tx: Tx, message: Message, config: Config) -> Caller:
    account, chat = message.sender.account, message.chat
    known, place = people.get(tx, account), place_of(chat, account, config)
    role = role_of(message.sender, chat, config, known)
    may_write = role >= Role.MODERATOR or not choices.get(tx, place, choices.LOCKED)
    audience, person = people.audience_of(tx, place, account), people.alone(tx, account)
    rights = Rights(role == Role.ADMIN, may_write)
    return Caller(role, known, audience, person, rights)


def mode_of(tx: Tx, chat: Chat, config: Config) -> ChatMode:
    """A choice made in the chat wins over the config."""
    chosen = choices.get(tx, channel_scope(chat), choices.MODE)
    modes: dict[str | None, ChatMode] = {"mention": "mention", "all": "all", "listen": "listen"}
    return modes.get(chosen) or settings_of(chat.platform, config).chats.get(chat.id, "mention")


def channel_scope(chat: Chat) -> str:
    return f"channel:{chat.platform}:{chat.workspace}:{chat.id}"


def admins(tx: Tx, config: Config) -> list[Sender]:
    listed = [
        Sender(platform, user)
        for platform in Platforms.model_fields
        for user in settings_of(platform, config).admins
    ]
    claimed = [Sender.from_account(each.account) for each in people.with_standing(tx, "admin")]
    return list({(each.platform, each.id): each for each in listed + claimed}.values())


def admin_code(tx: Tx, config: Config) -> str | None:
    """While there is no admin, the code that makes one."""
    code = choices.get(tx, choices.BOT, choices.ADMIN_CODE) or new_code()
    choices.put(tx, choices.BOT, choices.ADMIN_CODE, None if admins(tx, config) else code)
    return choices.get(tx, choices.BOT, choices.ADMIN_CODE)


def claim_admin(tx: Tx, sender: Sender, typed: str, config: Config) -> bool:
    code = choices.get(tx, choices.BOT, choices.ADMIN_CODE)
    if not code or admins(tx, config) or not secrets.compare_digest(code, typed):
        return False
    people.set_standing(tx, sender.account, "admin", sender.name)
    choices.put(tx, choices.BOT, choices.ADMIN_CODE, None)
    return True


CODE = r"[A-Z2-9]{5}-[A-Z2-9]{5}"


def new_code() -> str:
    letters = "".join(secrets.choice("ABCDEFGHJKMNPQRSTUVWXYZ23456789") for _ in range(10))
    return f"{letters[:5]}-{letters[5:]}"
