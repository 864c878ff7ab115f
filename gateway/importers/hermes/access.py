"""Translates Hermes's allowlists into Rapport's settings under `platforms`."""

import re
from collections.abc import Callable

from adapters import registry
from common.i18n import tr
from gateway.config.keys import Keys
from gateway.importers.hermes.run import ImportRun
from gateway.importers.hermes.source import PLATFORMS, read_json
from gateway.importers.hermes.values import as_list, is_off, is_on, lookup

EVERYONE = "everyone"

# The ids of groups and channels. Hermes's lists may also hold names and direct chats.
_GROUP_ID_PATTERNS = {"telegram": r"-\d+", "discord": r"\d+", "slack": r"[CG][A-Z0-9]+"}
# Hermes also takes an id written as `user:101`, or as a mention such as `<@101>`.
_ID_WRAPPING = re.compile(r"^(?:user:|<[@#][!&]?)|>$")
_PAIRING_FOLDERS = ("pairing", "platforms/pairing")
_NOT_A_GRANT = tr(
    "These confined Hermes to some chats. Rapport answers allowed people wherever it has been "
    "added, and its `allow_chats` would let everybody in those chats in"
)


def read_settings(run: ImportRun, unread: dict[str, str]) -> dict[Keys, object]:
    """Return who may talk to the bot on each platform, and where it needs no mention.

    Args:
        unread: The variables of Hermes's .env. Those that are read here are taken out.
    """
    gateway_users = as_list(unread.pop("GATEWAY_ALLOWED_USERS", ""))
    gateway_is_open = is_on(unread.pop("GATEWAY_ALLOW_ALL_USERS", ""))
    settings: dict[Keys, object] = {}
    for platform in PLATFORMS:
        # What holds for Hermes's whole gateway counts only on the platforms that it ran on.
        was_used = f"{platform.upper()}_BOT_TOKEN" in run.source.env
        found = _PlatformAccess(run, platform, unread).read(
            gateway_users=gateway_users if was_used else [],
            gateway_is_open=gateway_is_open and was_used,
        )
        for keys, value in found.items():
            if value:
                settings["platforms", platform, *keys] = value
    return settings


class _PlatformAccess:
    """Reads one platform's options from Hermes's .env, config.yaml and pairing files."""

    def __init__(self, run: ImportRun, name: str, unread: dict[str, str]) -> None:
        self._run = run
        self._name = name
        self._platform = registry.describe(name)
        self._unread = unread
        config = run.source.config
        in_platforms = lookup(config, "platforms", name)
        in_gateway = lookup(config, "gateway", "platforms", name)
        self._sections = [
            lookup(config, name),
            in_platforms,
            in_gateway,
            lookup(in_platforms, "extra"),
            lookup(in_gateway, "extra"),
        ]

    def read(self, *, gateway_users: list[str], gateway_is_open: bool) -> dict[Keys, object]:
        """Return the settings, by their keys inside the platform's section. Some may be empty."""
        users = as_list(self._take_option("allowed_users", alias="allow_from")) + gateway_users
        roles = as_list(self._take_option("allowed_roles")) if self._platform.has_roles else []
        admins = as_list(self._take_option("allow_admin_from"))
        groups = as_list(self._take_option("group_allowed_chats"))
        platform_is_open = is_on(self._take_option("allow_all_users")) or "*" in users

        settings: dict[Keys, object] = {}
        if platform_is_open or (gateway_is_open and not users and not roles):
            settings[("allow",)] = EVERYONE
            self._run.notify(tr("Hermes let everybody on {platform} in.", platform=self._name))
        else:
            settings[("allow",)] = self._keep_user_ids(users + self._read_paired_users())
        settings[("admins",)] = self._keep_user_ids(admins)
        settings[("allow_roles",)] = self._keep_user_ids(roles)  # a role's id has the same shape
        settings[("allow_chats",)] = self._keep_group_ids(groups)
        for group in self._keep_group_ids(self._read_groups_needing_no_mention()):
            settings["chats", group] = "all"
        return settings

    def _read_groups_needing_no_mention(self) -> list[str]:
        kind = "chats" if self._name == "telegram" else "channels"
        confined_to = as_list(self._take_option(f"allowed_{kind}"))
        if confined_to:
            self._run.skip(self._variable_for(f"allowed_{kind}"), _NOT_A_GRANT)
        groups = as_list(self._take_option(f"free_response_{kind}"))
        if not is_off(self._take_option("require_mention")):
            return groups
        if not confined_to:
            reason = tr("Rapport needs a mention, except where `chats` says `all`")
            self._run.skip(self._variable_for("require_mention"), reason)
        return groups + confined_to

    def _read_paired_users(self) -> list[str]:
        """Return the users whom the operator approved with a pairing code."""
        users: list[str] = []
        for folder in _PAIRING_FOLDERS:
            approved = read_json(self._run.source.path / folder / f"{self._name}-approved.json")
            if isinstance(approved, dict):
                users += approved.keys()
        return users

    def _take_option(self, option: str, *, alias: str | None = None) -> object:
        """Return an option from .env, or else from any section of config.yaml that may have it."""
        candidates: list[object] = [self._unread.pop(self._variable_for(option), None)]
        for section in self._sections:
            candidates.append(lookup(section, option))
            if alias:
                candidates.append(lookup(section, alias))
        return next((value for value in candidates if value not in (None, "", [])), None)

    def _variable_for(self, option: str) -> str:
        return f"{self._name}_{option}".upper()

    def _keep_user_ids(self, entries: list[str]) -> list[str]:
        return self._keep_ids(entries, self._platform.is_user_id)

    def _keep_group_ids(self, entries: list[str]) -> list[str]:
        return self._keep_ids(entries, re.compile(_GROUP_ID_PATTERNS[self._name]).fullmatch)

    def _keep_ids(self, entries: list[str], is_id: Callable[[str], object]) -> list[str]:
        """Return the distinct ids among a list's entries, and report the other entries."""
        unwrapped = [_ID_WRAPPING.sub("", entry) for entry in entries]
        ids = []
        for entry in dict.fromkeys(unwrapped):
            if is_id(entry):
                ids.append(entry)
            else:
                reason = tr("Rapport takes ids, since names change hands")
                self._run.skip(f"{self._name} {entry}", reason)
        return ids
