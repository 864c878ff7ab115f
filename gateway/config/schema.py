"""Every key of config.yaml. `config.example.yaml` explains each."""

from typing import Literal

from pydantic import Field

from agent_core.settings import CoreSettings, Section

ChatMode = Literal["mention", "all", "listen"]


class DisplaySettings(Section):
    personality: str = "none"
    personal_choice: bool = True  # people may choose a personality for their own direct chat


class PlatformSettings(Section):
    allow: Literal["everyone"] | list[str] = []
    admins: list[str] = []
    allow_chats: list[str] = []  # everybody in these groups or channels, there only
    moderators: bool = False  # a group's own moderators get its `here` commands
    chats: dict[str, ChatMode] = {}  # by chat id; the default is `mention`
    api_url: str | None = None


class WorkspacePlatformSettings(PlatformSettings):
    places: dict[str, list[str]] = {}  # public channels that share one memory, by a name


class DiscordSettings(WorkspacePlatformSettings):
    allow_roles: list[str] = []
    threads: bool = True  # answer a mention in a new thread


class SlackSettings(WorkspacePlatformSettings):
    allow_workspaces: list[str] = []


class Platforms(Section):
    telegram: PlatformSettings = PlatformSettings()
    discord: DiscordSettings = DiscordSettings()
    slack: SlackSettings = SlackSettings()


class StoreSettings(Section):
    url: str | None = None


class LimitSettings(Section):
    messages_per_minute: int = Field(20, ge=1)
    daily_spend_per_person: float | None = Field(2.0, gt=0)  # US dollars; `none` lifts it
    daily_budget: float | None = Field(50.0, gt=0)
    concurrent_turns: int = Field(256, ge=1)
    reminders_per_person: int = Field(25, ge=0)


class HealthSettings(Section):
    host: str = "127.0.0.1"
    port: int | None = Field(8642, ge=0, le=65535)  # `none` turns the endpoints off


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
