"""Every key of config.yaml. `config.example.yaml` explains each."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field, ValidationInfo, field_validator

from agent_core.settings import CoreSettings, HonchoSettings, ModelSettings, Section

ChatMode = Literal["mention", "all", "listen"]
_SCHEMES: dict[str | None, tuple[str, ...]] = {
    "redis": ("redis", "rediss", "unix"),
    "database": ("postgresql", "postgres"),
}


def check_url(url: str | None, *schemes: str, name: str = "the address") -> str | None:
    starts = [f"{scheme}://" for scheme in schemes or ("http", "https")]
    if url and not url.startswith((*starts, "${")):
        raise ValueError(f"{name} must start with {' or '.join(starts)}")
    return url


def _ids(values: list[str]) -> list[str]:
    if any(value.lower() in ("everyone", "*") for value in values):
        raise ValueError("list ids here; only `allow: everyone`, alone, lets everybody in")
    if any(value.startswith(("@", "<", "#")) for value in values):
        raise ValueError("list ids, not names, since names change hands")
    return values


def _personality(name: str) -> str:
    name = name.strip().lower()
    return "none" if name in ("", "off", "false") else name


Ids = Annotated[list[str], AfterValidator(_ids)]


class DisplaySettings(Section):
    personality: Annotated[str, AfterValidator(_personality)] = "none"
    personal_choice: bool = True  # people may choose a personality for their own direct chat


class PlatformSettings(Section):
    allow: Ids | Literal["everyone"] = []
    admins: Ids = []
    allow_chats: Ids = []  # everybody in these groups or channels, there only
    moderators: bool = False  # a group's own moderators get its `here` commands
    chats: dict[str, ChatMode] = {}  # by chat id; the default is `mention`
    api_url: Annotated[str | None, AfterValidator(check_url)] = None


class WorkspacePlatformSettings(PlatformSettings):
    places: dict[str, list[str]] = {}  # public channels that share one memory, by a name


class DiscordSettings(WorkspacePlatformSettings):
    allow_roles: Ids = []
    threads: bool = True  # answer a mention in a new thread


class SlackSettings(WorkspacePlatformSettings):
    allow_workspaces: Ids = []


class Platforms(Section):
    telegram: PlatformSettings = PlatformSettings()
    discord: DiscordSettings = DiscordSettings()
    slack: SlackSettings = SlackSettings()


class StoreSettings(Section):
    url: str | None = None


class LimitSettings(Section):
    messages_per_minute: int = Field(default=20, ge=1)
    daily_spend_per_person: float | None = Field(default=2.0, gt=0)  # US dollars; `none` lifts it
    daily_budget: float | None = Field(default=50.0, gt=0)
    concurrent_turns: int = Field(default=256, ge=1)
    reminders_per_person: int = Field(default=25, ge=0)


class HealthSettings(Section):
    host: str = "127.0.0.1"
    port: int | None = Field(default=8642, ge=0, le=65535)  # `none` turns the endpoints off


class LogSettings(Section):
    level: Literal["debug", "info", "warning", "error"] = "info"
    format: Literal["auto", "text", "json"] = "auto"  # auto: text on a terminal


class Config(CoreSettings):
    display: DisplaySettings = DisplaySettings()
    platforms: Platforms = Platforms()
    redis: StoreSettings = StoreSettings()
    database: StoreSettings = StoreSettings()
    limits: LimitSettings = LimitSettings()
    health: HealthSettings = HealthSettings()
    log: LogSettings = LogSettings()

    @field_validator("model", "honcho", "redis", "database")
    @classmethod
    def _addresses(
        cls, section: ModelSettings | HonchoSettings | StoreSettings, info: ValidationInfo
    ) -> Section:
        key = "base_url" if isinstance(section, ModelSettings) else "url"
        check_url(getattr(section, key), *_SCHEMES.get(info.field_name, ()), name=f"its {key}")
        return section
