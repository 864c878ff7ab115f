"""Every key of config.yaml. `config.example.yaml` explains each."""

import re
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, ValidationInfo, create_model, field_validator

from adapters import registry
from adapters.platform import Platform
from agent_core.settings import CoreSettings, HonchoSettings, ModelSettings, Section
from common import languages
from common.i18n import tr
from common.money import parse_dollars

ChatMode = Literal["mention", "all", "listen"]

COMMUNITY_NAME = re.compile(r"\w[\w -]{0,39}")
COMMUNITY_NAME_RULE = tr("a community's name is up to 40 letters, digits, spaces and dashes")
_SPACE_ID = re.compile(r"[^\s<@#]\S*")

_WEB_SCHEMES = ("http", "https")
_SCHEMES_BY_SECTION: dict[str | None, tuple[str, ...]] = {
    "redis": ("redis", "rediss", "unix"),
    "database": ("postgresql", "postgres"),
}


def check_url(url: str | None, *schemes: str, name: str = tr("the address")) -> str | None:
    """Return the address if it has one of the schemes (by default, the web's), or else raise.

    An address that starts with `${VARIABLE}` passes, since it is checked once that is filled in.
    """
    starts = tuple(f"{scheme}://" for scheme in schemes or _WEB_SCHEMES)
    if not url or url.startswith(starts) or url.startswith("${"):
        return url
    choices = starts[0]
    for start in starts[1:]:
        choices = tr("{first} or {second}", first=choices, second=start)
    raise ValueError(tr("{name} must start with {choices}", name=name, choices=choices))


def _check_ids(values: list[str]) -> list[str]:
    if any(value.lower() in ("everyone", "*") for value in values):
        raise ValueError(tr("list ids here; only `allow: everyone`, alone, lets everybody in"))
    if any(value.startswith(("@", "<", "#")) for value in values):
        raise ValueError(tr("list ids, not names, since names change hands"))
    return values


def _normalize_personality(name: str) -> str:
    name = name.strip().lower()
    return "none" if name in ("", "off", "false") else name


Ids = Annotated[list[str], AfterValidator(_check_ids)]


def _check_communities(communities: dict[str, list[str]]) -> dict[str, list[str]]:
    joined: dict[str, str] = {}
    for name, spaces in communities.items():
        if not COMMUNITY_NAME.fullmatch(name):
            raise ValueError(COMMUNITY_NAME_RULE)
        for space in spaces:
            if joined.setdefault(space, name) != name:
                raise ValueError(tr("{space} can be in only one community", space=space))
    return {name: list(dict.fromkeys(spaces)) for name, spaces in communities.items()}


def _normalize_space(space: str) -> str:
    platform, _, id = (part.strip() for part in space.partition(":"))
    names = [known.name for known in registry.bot_platforms()]
    if platform.lower() not in names or not _SPACE_ID.fullmatch(id):
        raise ValueError(
            tr(
                'write each as "PLATFORM:ID", with the id of a server, a workspace or a Telegram '
                "group. The platforms are {names}. /community on does this from the chat",
                names=", ".join(names),
            )
        )
    return f"{platform.lower()}:{id}"


SpaceName = Annotated[str, AfterValidator(_normalize_space)]


def _check_language(typed: str) -> str:
    if typed.strip().lower() in ("", languages.AUTO):
        return languages.AUTO
    if language := languages.find(typed):
        return language
    codes = ", ".join([languages.AUTO, *languages.available()])
    raise ValueError(tr("write one of {codes}", codes=codes))


class DisplaySettings(Section):
    """Which personality the bot has, who may choose another, and the bot's language."""

    personality: Annotated[str, AfterValidator(_normalize_personality)] = "none"
    personal_choice: bool = True  # people may choose a personality for their own direct chat
    language: Annotated[str, AfterValidator(_check_language)] = languages.AUTO


class PlatformSettings(Section):
    """The keys that every platform has. Its description adds the rest."""

    allow: Ids | Literal["everyone"] = []
    admins: Ids = []
    allow_chats: Ids = []  # everybody in these groups or channels, there only
    moderators: bool = False  # a group's own moderators get its `here` commands
    chats: dict[str, ChatMode] = {}  # by chat id; the default is `mention`
    api_url: Annotated[str | None, AfterValidator(check_url)] = None


class WorkspacePlatformSettings(PlatformSettings):
    """The keys of a platform that has public channels."""

    places: dict[str, list[str]] = {}  # public channels that share one memory, by a name


def _create_platform_section(platform: Platform) -> type[PlatformSettings]:
    """Return the model of `platforms.NAME`, with the keys that the platform's description needs."""
    fields: dict[str, Any] = {}  # each is a type and a default, as `create_model` takes them
    if platform.has_roles:
        fields["allow_roles"] = (Ids, [])
    if platform.users_have_workspace:
        fields["allow_workspaces"] = (Ids, [])
    for option in platform.options:
        fields[option.name] = (option.annotation, option.default)
    base = WorkspacePlatformSettings if platform.has_public_channels else PlatformSettings
    return create_model(f"{platform.name.capitalize()}Settings", __base__=base, **fields)


def _create_platforms_section() -> type[Section]:
    fields: dict[str, Any] = {}
    for platform in registry.bot_platforms():
        section = _create_platform_section(platform)
        fields[platform.name] = (section, section())
    return create_model("PlatformSections", __base__=Section, **fields)


class Platforms(_create_platforms_section()):  # type: ignore[misc]  # its base is built at import
    """One `PlatformSettings` for each platform in `adapters/`, under the platform's name."""


class StoreSettings(Section):
    """Where Redis or the database is. With no address, the embedded one is used."""

    url: str | None = None


class LimitSettings(Section):
    """How much each person, and the whole bot, may ask and spend."""

    messages_per_minute: int = Field(default=20, ge=1)
    daily_spend_per_person: float | None = Field(default=2.0, gt=0)  # US dollars; `none` lifts it
    daily_budget: float | None = Field(default=50.0, gt=0)
    monthly_budget: float | None = Field(default=None, gt=0)  # for a calendar month, in UTC
    concurrent_turns: int = Field(default=256, ge=1)
    reminders_per_person: int = Field(default=25, ge=0)

    @field_validator("daily_spend_per_person", "daily_budget", "monthly_budget", mode="before")
    @classmethod
    def _read_dollars(cls, value: object) -> object:
        """Take `$1,500` as well as a plain number."""
        if not isinstance(value, str):
            return value
        try:
            return float(value)
        except ValueError:
            return parse_dollars(value)


class HealthSettings(Section):
    """Where the health and metrics endpoints listen."""

    host: str = "127.0.0.1"
    port: int | None = Field(default=8642, ge=0, le=65535)  # `none` turns the endpoints off


def _check_dashboard_url(url: str | None) -> str | None:
    if not check_url(url) or url is None:
        return None
    parts = urlsplit(url)
    if not parts.hostname or parts.username or parts.path.strip("/") or parts.query:
        raise ValueError(tr("give it a host of its own, such as https://rapport.example.org"))
    return f"{parts.scheme}://{parts.netloc.lower()}"


class DashboardSettings(Section):
    """Where the dashboard listens, and where browsers reach it."""

    host: str = "127.0.0.1"
    port: int | None = Field(default=8643, ge=1, le=65535)  # `none` turns it off
    url: Annotated[str | None, AfterValidator(_check_dashboard_url)] = None  # a reverse proxy's

    @property
    def listens_everywhere(self) -> bool:
        """Whether the host stands for all of this computer's networks."""
        return self.host in ("", "0.0.0.0", "::")

    @property
    def address(self) -> str:
        """What its links start with."""
        host = "127.0.0.1" if self.listens_everywhere else self.host
        return self.url or f"http://{f'[{host}]' if ':' in host else host}:{self.port}"


class LogSettings(Section):
    """How much is logged, and in what form."""

    level: Literal["debug", "info", "warning", "error"] = "info"
    format: Literal["auto", "text", "json"] = "auto"  # auto: text on a terminal


class Config(CoreSettings):
    """The whole of config.yaml."""

    display: DisplaySettings = DisplaySettings()
    platforms: Platforms = Platforms()
    communities: Annotated[dict[str, list[SpaceName]], AfterValidator(_check_communities)] = {}
    redis: StoreSettings = StoreSettings()
    database: StoreSettings = StoreSettings()
    limits: LimitSettings = LimitSettings()
    health: HealthSettings = HealthSettings()
    dashboard: DashboardSettings = DashboardSettings()
    log: LogSettings = LogSettings()

    @field_validator("model", "honcho", "redis", "database")
    @classmethod
    def _check_address(
        cls, section: ModelSettings | HonchoSettings | StoreSettings, info: ValidationInfo
    ) -> Section:
        key = "base_url" if isinstance(section, ModelSettings) else "url"
        schemes = _SCHEMES_BY_SECTION.get(info.field_name, _WEB_SCHEMES)
        check_url(getattr(section, key), *schemes, name=tr("its {key}", key=key))
        return section
