"""The sections of config.yaml that the core reads. `config.example.yaml` explains each key."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}


def _seconds(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if match := re.fullmatch(r"(\d+(?:\.\d+)?)\s*(ms|[smhdw])?", value.strip().lower()):
        return float(match[1]) * _SECONDS[match[2] or "s"]
    raise ValueError("write a duration such as 2s, 30m, 1h or 90d")


Duration = Annotated[float, BeforeValidator(_seconds), Field(gt=0)]
Level = Literal["minimal", "low", "medium", "high", "max"]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


class Personality(Section):
    system_prompt: str = ""
    tone: str = ""
    style: str = ""
    description: str = ""


class AgentSettings(Section):
    system_prompt: str = ""
    personalities: dict[str, str | Personality] = {}
    context_dir: Path | None = None
    max_steps: int = Field(default=25, ge=1)


class Price(Section):
    """US dollars for a million tokens."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)


class ModelSettings(Section):
    name: str = "claude-sonnet-5-6"
    utility: str = "claude-haiku-5-5"
    base_url: str | None = None
    effort: Literal["default", "low", "medium", "high", "xhigh", "max"] = "default"
    max_tokens: int = Field(default=16_000, ge=1)
    prices: dict[str, Price] = {}


class SessionSettings(Section):
    idle_after: Duration = 1800
    max_age: Duration = 86400
    compress_at_tokens: int = Field(default=60_000, ge=1)


class MemorySettings(Section):
    recall_tokens: int = Field(default=1500, ge=0)
    semantic: bool = True  # has effect only with the `semantic` extra
    semantic_model: str = "Xenova/all-MiniLM-L6-v2"
    retention: Duration | None = None


class Observation(Section):
    observeMe: bool = True
    observeOthers: bool = True


class Observations(Section):
    user: Observation = Observation()
    ai: Observation = Observation()


class DialecticSettings(Section):
    depth: int = Field(default=1, ge=1, le=3)
    levels: list[Level] = ["low"]
    every_turns: int = Field(default=10, ge=0)
    daily_cap: int = Field(default=200, ge=0)


class HonchoSettings(Section):
    url: str | None = None
    workspace: str = Field(default="rapport", pattern=r"^[A-Za-z0-9_-]{1,64}$")
    context_tokens: int = Field(default=800, ge=0)
    recall_deadline: Duration = 0.5
    observation: Observations = Observations()
    dialectic: DialecticSettings = DialecticSettings()


class ToolSettings(Section):
    reminders: bool = True
    web_search: bool = False
    web_fetch: bool = False
    code_execution: bool = False


class McpServer(Section):
    command: str | None = None
    args: list[str] = []
    env: dict[str, str] = {}
    url: str | None = None
    headers: dict[str, str] = {}
    allow: Literal["admins", "everyone"] | list[str] = "admins"  # or accounts: telegram:101
    confirm: bool | list[str] = False  # every tool, or the named ones
    timeout: Duration = 60


class VoiceSettings(Section):
    model: str = "openai/whisper-base"
    max_length: Duration = 300


class CoreSettings(Section):
    agent: AgentSettings = AgentSettings()
    model: ModelSettings = ModelSettings()
    session: SessionSettings = SessionSettings()
    memory: MemorySettings = MemorySettings()
    honcho: HonchoSettings = HonchoSettings()
    tools: ToolSettings = ToolSettings()
    mcp: dict[str, McpServer] = {}
    voice: VoiceSettings = VoiceSettings()
