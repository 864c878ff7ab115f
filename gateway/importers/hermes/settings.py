"""Merges Hermes's secrets and settings into Rapport's .env and config.yaml.

Whatever Rapport has already is kept.
"""

from dataclasses import dataclass, field

from pydantic import ValidationError

from common.i18n import tr
from gateway.config import secrets
from gateway.config.editing import set_keys
from gateway.config.errors import ConfigError
from gateway.config.home import Home
from gateway.config.keys import Keys
from gateway.config.reading import load_config
from gateway.config.schema import Config
from gateway.importers.hermes import access, agent, honcho, ledger
from gateway.importers.hermes.ledger import ItemKey
from gateway.importers.hermes.run import RAPPORT_HAS_ITS_OWN, ImportRun
from gateway.importers.hermes.source import PLATFORMS, TIMEZONE_VARIABLE
from gateway.importers.hermes.values import lookup

# Where a value goes: the name of a variable in .env, or the path to a key in config.yaml.
_Location = str | Keys
_Values = dict[_Location, object]

_MODEL_URL: Keys = ("model", "base_url")
# Each service is taken whole or not at all. Half from each home could send a key to a server
# that it is not for.
_SERVICES: tuple[set[_Location], ...] = (
    {"ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", _MODEL_URL},
    {honcho.KEY_VARIABLE, ("honcho", "url")},
    {"SLACK_BOT_TOKEN", "SLACK_APP_TOKEN"},
)
# The top-level keys of Hermes's config.yaml that the import reads, wholly or in part.
_SECTIONS_READ = ("timezone", *PLATFORMS)
_SECTIONS_READ_IN_PART = ("agent", "display", "model", "platforms")
_UNUSED = tr("Rapport does not use these, or sets them in its own way")


class _ExistingValues:
    """The secrets and settings that the operator has given Rapport, without its defaults."""

    def __init__(self, home: Home) -> None:
        self._config = load_config(home).model_dump(exclude_unset=True)
        self._variables = secrets.variables(home)

    def get(self, location: _Location) -> object:
        if isinstance(location, str):
            return self._variables.get(location)
        return lookup(self._config, *location)


@dataclass
class _Plan:
    """The values to write, and the items that count as imported afterwards."""

    changes: _Values = field(default_factory=dict)
    ledger_keys: list[ItemKey] = field(default_factory=list)


async def import_settings(run: ImportRun) -> None:
    """Import the keys, tokens, allowlists, personalities and Honcho settings."""
    unread = dict(run.source.env)
    found = _keep_valid(run, _read_values(run, unread))
    plan = await _plan_changes(run, found)
    if not run.dry_run:
        _write(run.home, plan.changes)
    await run.mark_imported(*plan.ledger_keys)

    _report_changes(run, plan.changes)
    for name in sorted(unread.keys() - {TIMEZONE_VARIABLE}):
        run.skip(name, _UNUSED)
    _report_unused_config(run, found)


def _read_values(run: ImportRun, unread: dict[str, str]) -> _Values:
    """Return Hermes's values in Rapport's terms, and take the variables read out of `unread`."""
    found: _Values = {}
    honcho_setup = honcho.read_setup(run, unread)
    if honcho_setup.api_key:
        found[honcho.KEY_VARIABLE] = honcho_setup.api_key
    found.update(honcho_setup.settings.items())
    found.update(agent.read_settings(run.source.config).items())
    found.update(access.read_settings(run, unread).items())
    for name in secrets.NAMES:
        if name in unread:
            found[name] = unread.pop(name)
    return found


def _keep_valid(run: ImportRun, found: _Values) -> _Values:
    valid: _Values = {}
    for location, value in found.items():
        try:
            if not isinstance(location, str):
                Config.model_validate(_nest(location, value))
            elif secrets.tidy(location, str(value)) is None:
                continue  # a blank variable is as good as none
        except (ConfigError, ValidationError):
            run.skip(_name_of(location), tr("Rapport does not take this value"))
            continue
        valid[location] = value
    return valid


def _nest(keys: Keys, value: object) -> object:
    """Return a config that holds this one value."""
    for key in reversed(keys):
        value = {key: value}
    return value


async def _plan_changes(run: ImportRun, found: _Values) -> _Plan:
    existing = _ExistingValues(run.home)
    reserved = _find_reserved(found, existing)
    plan = _Plan()
    for location, value in found.items():
        current = existing.get(location)
        if isinstance(value, list) and location[0] == "platforms" and current != access.EVERYONE:
            listed = current if isinstance(current, list) else []
            await _plan_added_ids(run, plan, location=location, ids=value, listed=listed)
            continue

        name = _name_of(location)
        key = ledger.setting_key(name)
        if await run.was_imported(key):
            continue
        if location in reserved or current not in (None, [], value):
            run.skip(name, RAPPORT_HAS_ITS_OWN)
        else:
            plan.changes[location] = value
            plan.ledger_keys.append(key)
    return plan


def _find_reserved(found: _Values, existing: _ExistingValues) -> set[_Location]:
    """Return every location of each service for which Rapport has a value that Hermes has not."""
    reserved: set[_Location] = set()
    for service in _SERVICES:
        if any(existing.get(location) not in (None, found.get(location)) for location in service):
            reserved |= service
    return reserved


async def _plan_added_ids(
    run: ImportRun, plan: _Plan, *, location: _Location, ids: list[str], listed: list[str]
) -> None:
    """Extend one of Rapport's lists. Each id is imported once, so a removed one stays out."""
    added = []
    for candidate in ids:
        key = ledger.listed_id_key(_name_of(location), candidate)
        if await run.was_imported(key):
            continue
        plan.ledger_keys.append(key)
        if candidate not in listed:
            added.append(candidate)
    if added:
        plan.changes[location] = listed + added


def _write(home: Home, changes: _Values) -> None:
    settings: dict[Keys, object] = {}
    variables: dict[str, str] = {}
    for location, value in changes.items():
        if isinstance(location, str):
            variables[location] = str(value)
        else:
            settings[location] = value
    if settings:
        set_keys(home, settings)
    if variables:
        secrets.save_secrets(home, variables)


def _report_changes(run: ImportRun, changes: _Values) -> None:
    for location in changes:
        run.count(_name_of(location))
    if any(token in changes for token in secrets.BOT_TOKENS):
        run.notify(tr("Stop Hermes before you start Rapport: they have the same bot tokens."))
    if _MODEL_URL in changes:
        run.notify(tr("Set model.name and model.utility to models that model.base_url has."))


def _report_unused_config(run: ImportRun, found: _Values) -> None:
    """Report what is set in Hermes's config.yaml and was not read, down to the second level."""
    used = {location[:2] for location in found if isinstance(location, tuple)}
    used |= {("platforms", platform) for platform in PLATFORMS}
    for section, content in run.source.config.items():
        if section in _SECTIONS_READ_IN_PART and isinstance(content, dict):
            for key, value in content.items():
                if value and (section, key) not in used:
                    run.skip(f"{section}.{key}", _UNUSED)
        elif content and section not in _SECTIONS_READ and not str(section).startswith("_"):
            run.skip(str(section), _UNUSED)


def _name_of(location: _Location) -> str:
    return location if isinstance(location, str) else ".".join(location)
