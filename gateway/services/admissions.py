"""Lets in everybody of a server, a role or a group, by writing the config's own allowlists."""

import asyncio
import re
from dataclasses import dataclass
from typing import Literal, NamedTuple

from adapters import registry
from adapters.messages import Chat
from adapters.readers import space_id
from common.i18n import tr
from gateway.access.actor import Actor, Role
from gateway.access.alerts import Alerts
from gateway.access.errors import Refusal
from gateway.access.places import settings_of
from gateway.config.editing import set_keys
from gateway.config.keys import Keys
from gateway.config.live import LiveConfig

Crowd = Literal["server", "role", "group"]

_KEYS: dict[Crowd, str] = {
    "server": "allow_workspaces",
    "role": "allow_roles",
    "group": "allow_chats",
}
_ID = re.compile(r"-?\d+|[A-Z][A-Z0-9]{2,}")  # a name must not pass for one


class Admission(NamedTuple):
    """An entry of one of a platform's allowlists. A group's people are let in there only.

    Attributes:
        is_server: The role was named as a server. The config itself does not tell the two apart.
    """

    crowd: Crowd
    platform: str
    id: str
    is_server: bool = False

    @property
    def description(self) -> str:
        """The people whom it lets in, as a phrase."""
        name = f"{self.platform}:{self.id}"
        match self.crowd:
            case "server":
                return tr("everybody in the workspace `{name}`, guests included", name=name)
            case "role" if self.is_server:
                return tr("everybody in the server `{name}`", name=name)
            case "role":
                return tr("everybody in the role or server `{name}`", name=name)
            case "group":
                return tr("everybody in the chat `{name}`, there only", name=name)


@dataclass(frozen=True)
class AdmissionService:
    """Manages the allowlists that name many people at once. All of it is for admins."""

    live: LiveConfig
    alerts: Alerts

    def list_all(self, actor: Actor) -> list[Admission]:
        """Return every entry, whether it was made from chat or by hand."""
        actor.require(Role.ADMIN)
        return [
            Admission(crowd, platform.name, id)
            for platform in registry.bot_platforms()
            for crowd in _KEYS
            for id in self._ids(platform.name, crowd)
        ]

    def list_open_platforms(self, actor: Actor) -> list[str]:
        """Return the platforms on which the config lets everybody in, whatever is listed."""
        actor.require(Role.ADMIN)
        names = [platform.name for platform in registry.bot_platforms()]
        return [name for name in names if settings_of(name, self.live.current).allow == "everyone"]

    def propose(self, actor: Actor, chat: Chat, crowd: Crowd, typed: str = "") -> Admission:
        """Return the entry that `admit` would make, and change nothing."""
        actor.require(Role.ADMIN)
        admission = _resolve(chat, crowd, typed)
        is_new = admission.id not in self._ids(admission.platform, admission.crowd)
        if is_new and typed and not _ID.fullmatch(admission.id):
            raise Refusal(tr("Give its id, and not its name, since names change hands."))
        return admission

    async def admit(self, actor: Actor, chat: Chat, crowd: Crowd, typed: str = "") -> Admission:
        """Let in the crowd with the typed id, or else this chat's, and return its entry."""
        admission = self.propose(actor, chat, crowd, typed)
        ids = self._ids(admission.platform, admission.crowd)
        if admission.id not in ids:
            await self._save(admission, [*ids, admission.id])
        return admission

    async def withdraw(self, actor: Actor, chat: Chat, crowd: Crowd, typed: str = "") -> Admission:
        """Undo `admit`."""
        actor.require(Role.ADMIN)
        admission = _resolve(chat, crowd, typed)
        ids = self._ids(admission.platform, admission.crowd)
        if admission.id not in ids:
            raise Refusal(tr("That is not among those that have been let in. /grant lists them."))
        await self._save(admission, [id for id in ids if id != admission.id])
        return admission

    def _ids(self, platform: str, crowd: Crowd) -> list[str]:
        return getattr(settings_of(platform, self.live.current), _KEYS[crowd], [])

    async def _save(self, admission: Admission, ids: list[str]) -> None:
        key = ("platforms", admission.platform, _KEYS[admission.crowd])
        changes: dict[Keys, object] = {key: ids}
        await asyncio.to_thread(set_keys, self.live.home, changes)
        await self.alerts.refresh_config()


def _resolve(chat: Chat, crowd: Crowd, typed: str) -> Admission:
    """Return the entry that is meant by `PLATFORM:ID`, a bare id, or nothing at all."""
    name, _, id = typed.rpartition(":")
    known = {platform.name: platform for platform in registry.bot_platforms()}
    platform = known.get(name.lower() or chat.platform)
    if platform is None:
        raise Refusal(tr("Write it as PLATFORM:ID, with one of {names}.", names=", ".join(known)))
    if crowd == "role" and not platform.has_roles:
        raise Refusal(tr("{platform} has no roles that I can see.", platform=platform.title))
    if not id:
        if typed or crowd == "role" or chat.direct:
            raise Refusal(tr("Give its id, or send that in the server or group that you mean."))
        id = chat.id if crowd == "group" else space_id(chat)

    if crowd != "server" or platform.users_have_workspace:
        return Admission(crowd, platform.name, id)
    if platform.server_is_role:
        return Admission("role", platform.name, id, is_server=True)
    raise Refusal(
        tr("I can't let in a server on {platform}. Use `/grant group`.", platform=platform.title)
    )
