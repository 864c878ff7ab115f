"""Hermes's allowlists as Rapport's settings."""

import re
from collections.abc import Iterator
from typing import Any

from gateway.config.interpreting import Keys
from gateway.importers.hermes.move import Move
from gateway.importers.hermes.source import PLATFORMS, dig, is_off, is_on, listed, read_json

USER_IDS = {"telegram": r"\d{1,16}", "discord": r"\d+", "slack": r"[UW][A-Z0-9]+"}
_CHAT_IDS = {"telegram": r"-\d+", "discord": r"\d+", "slack": r"[CG][A-Z0-9]+"}
_NOT_A_GRANT = (
    "These confined Hermes to some chats. Rapport answers allowed people wherever it has been "
    "added, and its `allow_chats` would let everybody in those chats in"
)


def settings(move: Move, unread: dict[str, str]) -> Iterator[tuple[Keys, Any]]:
    """Takes the variables that it reads out of `unread`."""
    common = listed(unread.pop("GATEWAY_ALLOWED_USERS", ""))
    open_to_all = is_on(unread.pop("GATEWAY_ALLOW_ALL_USERS", ""))
    for platform in PLATFORMS:
        on = f"{platform.upper()}_BOT_TOKEN" in move.source.env
        reader = _Platform(move, unread, platform)
        for keys, value in reader.settings(common if on else [], open_to_all and on):
            if value:
                yield ("platforms", platform, *keys), value


class _Platform:
    def __init__(self, move: Move, unread: dict[str, str], name: str) -> None:
        self.move, self.unread, self.name = move, unread, name
        config = move.source.config
        nested = (dig(config, "platforms", name), dig(config, "gateway", "platforms", name))
        self.sections = [dig(config, name), *nested, *(dig(each, "extra") for each in nested)]

    def settings(self, common: list[str], open_to_all: bool) -> Iterator[tuple[Keys, Any]]:
        users = [*listed(self._option("allowed_users", "allow_from")), *common]
        roles = listed(self._option("allowed_roles")) if self.name == "discord" else []
        everyone = is_on(self._option("allow_all_users")) or "*" in users
        if everyone or (open_to_all and not users and not roles):
            yield ("allow",), "everyone"
            self.move.notices.append(f"Hermes let everybody on {self.name} in.")
        else:
            yield ("allow",), self._ids([*users, *self._paired()], USER_IDS)
        yield ("admins",), self._ids(listed(self._option("allow_admin_from")), USER_IDS)
        yield ("allow_roles",), self._ids(roles, USER_IDS)
        yield ("allow_chats",), self._ids(listed(self._option("group_allowed_chats")), _CHAT_IDS)
        kind = "chats" if self.name == "telegram" else "channels"
        confined = listed(self._option(f"allowed_{kind}"))
        if confined:
            self.move.leave(f"{self.name.upper()}_ALLOWED_{kind.upper()}", _NOT_A_GRANT)
        unprompted = listed(self._option(f"free_response_{kind}"))
        if is_off(self._option("require_mention")):
            unprompted += confined
            if not confined:
                reason = "Rapport needs a mention, except where `chats` says `all`"
                self.move.leave(f"{self.name.upper()}_REQUIRE_MENTION", reason)
        yield from ((("chats", chat), "all") for chat in self._ids(unprompted, _CHAT_IDS))

    def _option(self, *names: str) -> Any:
        """From .env, or else from any of the places that config.yaml may have it in."""
        given = [self.unread.pop(f"{self.name}_{names[0]}".upper(), None)]
        given += [dig(section, name) for section in self.sections for name in names]
        return next((value for value in given if value not in (None, "", [])), None)

    def _paired(self) -> Iterator[str]:
        for folder in ("pairing", "platforms/pairing"):
            approved = read_json(self.move.source.path / folder / f"{self.name}-approved.json")
            yield from approved if isinstance(approved, dict) else ()

    def _ids(self, given: list[str], shapes: dict[str, str]) -> list[str]:
        bare = (re.sub(r"^(?:user:|<[@#][!&]?)|>$", "", each) for each in given)
        ids = []
        for id in dict.fromkeys(bare):
            if re.fullmatch(shapes[self.name], id):
                ids.append(id)
            else:
                self.move.leave(f"{self.name} {id}", "Rapport takes ids, since names change hands")
        return ids
