"""The sections of config.yaml that the core reads. `config.example.yaml` explains each key."""

from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ModelWrapValidatorHandler, model_validator

from agent_core.durations import DAY, MINUTE, Duration, is_ambiguous

Level = Literal["minimal", "low", "medium", "high", "max"]


class Section(BaseModel):
    """A section of config.yaml cannot be changed once read, and refuses unknown keys."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


class Personality(Section):
    """A personality can be written as these parts in place of one text."""

    system_prompt: str = ""
    tone: str = ""
    style: str = ""
    description: str = ""


class AgentSettings(Section):
    """The `agent` section shapes the system prompt and bounds a turn."""

    system_prompt: str = ""
    personalities: dict[str, str | Personality] = {}
    context_dir: Path | None = None
    max_steps: int = Field(default=25, ge=1)
    file_after_characters: int | None = Field(default=None, ge=1)  # None splits a long answer


class Price(Section):
    """A model's price is in US dollars for a million tokens."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)
    cache_read: float | None = Field(default=None, ge=0)  # None is a tenth of `input`


class ModelSettings(Section):
    """The `model` section says which models are called, where, and at what price."""

    provider: Literal["anthropic", "bedrock", "vertex", "foundry"] = "anthropic"
    name: str = "claude-sonnet-5-6"
    utility: str = "claude-haiku-5-5"
    fallback: str | None = None
    base_url: str | None = None
    effort: Literal["default", "low", "medium", "high", "xhigh", "max"] = "default"
    max_tokens: int = Field(default=16_000, ge=1)
    cache_lifetime: Literal["5m", "1h"] = "1h"
    prices: dict[str, Price] = {}


class SessionSettings(Section):
    """The `session` section says when a session is compressed and when it closes."""

    idle_after: Duration = 30 * MINUTE
    max_age: Duration = DAY
    compress_at_tokens: int = Field(default=60_000, ge=1)


class MemorySettings(Section):
    """The `memory` section says how much is recalled and how long messages are kept."""

    recall_tokens: int = Field(default=2100, ge=0)
    knowledge_tokens: int = Field(default=1700, ge=0)
    semantic: bool = True  # has effect only with the `semantic` extra
    semantic_model: str = "Xenova/all-MiniLM-L6-v2"
    retention: Duration | None = None  # None keeps every message

    _ambiguous_retention: str | None = None

    @property
    def ambiguous_retention(self) -> str | None:
        """Return what was written for `retention`, if it was ignored for being ambiguous."""
        return self._ambiguous_retention

    @model_validator(mode="wrap")
    @classmethod
    def _ignore_ambiguous_retention(
        cls, values: object, validate: ModelWrapValidatorHandler[Self]
    ) -> Self:
        """Keep every message, since a wrong guess would delete them for good.

        Refusing the value instead would stop a bot that starts with it today.
        """
        if not isinstance(values, dict):
            return validate(values)
        written = values.get("retention")
        if not isinstance(written, str) or not is_ambiguous(written):
            return validate(values)
        settings = validate({**values, "retention": None})
        settings._ambiguous_retention = written
        return settings


class Observation(Section):
    """These switches say what Honcho models for one peer. The names are Honcho's own."""

    observeMe: bool = True
    observeOthers: bool = True


class Observations(Section):
    """The `honcho.observation` section has switches for people and for the assistant."""

    user: Observation = Observation()
    ai: Observation = Observation()


class DialecticSettings(Section):
    """The `honcho.dialectic` section paces Honcho's reasoning in the background."""

    depth: int = Field(default=1, ge=1, le=3)
    levels: list[Level] = ["low"]
    every_turns: int = Field(default=10, ge=0)
    daily_cap: int = Field(default=200, ge=0)


class HonchoSettings(Section):
    """The `honcho` section says where Honcho is and how much a reply takes from it."""

    url: str | None = None
    workspace: str = Field(default="rapport", pattern=r"^[A-Za-z0-9_-]{1,64}$")
    context_tokens: int = Field(default=1100, ge=0)
    recall_deadline: Duration = 0.5
    observation: Observations = Observations()
    dialectic: DialecticSettings = DialecticSettings()


class ToolSettings(Section):
    """The `tools` section turns the optional tools on and off."""

    reminders: bool = True
    web_search: bool = False
    web_fetch: bool = False
    code_execution: bool = False


class McpServer(Section):
    """An entry under `mcp` says how to reach one server, and who may use its tools."""

    command: str | None = None
    args: list[str] = []
    env: dict[str, str] = {}
    url: str | None = None
    headers: dict[str, str] = {}
    allow: Literal["admins", "everyone"] | list[str] = "admins"  # or accounts: telegram:101
    confirm: bool | list[str] = False  # every tool, or the named ones
    timeout: Duration = MINUTE


class VoiceSettings(Section):
    """The `voice` section says how voice messages are transcribed."""

    model: str = "openai/whisper-base"
    max_length: Duration = 5 * MINUTE


class CoreSettings(Section):
    """These are the sections that the core reads. The gateway's `Config` adds the rest."""

    agent: AgentSettings = AgentSettings()
    model: ModelSettings = ModelSettings()
    session: SessionSettings = SessionSettings()
    memory: MemorySettings = MemorySettings()
    honcho: HonchoSettings = HonchoSettings()
    tools: ToolSettings = ToolSettings()
    mcp: dict[str, McpServer] = {}
    voice: VoiceSettings = VoiceSettings()
