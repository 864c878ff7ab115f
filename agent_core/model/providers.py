"""The services that Claude can be had from. Each is a client factory and a few capabilities.

The clouds' clients read their regions and credentials from the environment themselves.
"""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import anthropic

from agent_core.model import requests
from agent_core.model.errors import ModelMisconfigured
from agent_core.model.requests import Request
from agent_core.model.uploads import StreamingClient
from common.byte_budget import ByteBudget
from common.extras import install_command
from common.i18n import tr

Client = (
    anthropic.AsyncAnthropic
    | anthropic.AsyncAnthropicBedrockMantle
    | anthropic.AsyncAnthropicVertex
)

_ANTHROPIC_URL = "https://api.anthropic.com"
# The SDK adds `/v1/messages` itself, but servers' docs give their address with it or with `/v1`.
_ENDPOINT = re.compile(r"(/v1(/messages|/chat/completions)?)?/*$")
_SIGNED_FILE_BYTES = 45_000_000  # at once. The SDK makes about four times as many of them
_SECRET_VARIABLE = re.compile(r"(ANTHROPIC|AWS)_\w*(KEY|TOKEN)\w*")


@dataclass(frozen=True)
class Capabilities:
    """What a service has, beyond the core of the Messages API."""

    automatic_caching: bool = False  # a `cache_control` for the whole request
    structured_output: bool = False
    user_ids: bool = False
    hosted_tools: bool = False  # and the files that they make
    only_claude: bool = True


_ANTHROPIC = Capabilities(
    automatic_caching=True, structured_output=True, user_ids=True, hosted_tools=True
)
# OpenRouter, Ollama, vLLM and llama.cpp each either use these fields or ignore them.
_COMPATIBLE_SERVER = Capabilities(
    automatic_caching=True, structured_output=True, user_ids=True, only_claude=False
)
# What the clouds have differs by model and by account, so they are sent only the core.
_CLOUD = Capabilities()


@dataclass(frozen=True)
class Provider:
    """A service, ready to be called.

    Attributes:
        sign_in_advice: What to do if it refuses the credentials.
        sign_in_errors: What its client raises when it cannot find or refresh them.
        name_prefix: What its names for Claude have in front of Anthropic's own.
        file_memory: Is set if its client signs a request's whole body. Files cannot then be
            streamed, and so wait for their share of this.
    """

    client: Client
    capabilities: Capabilities
    sign_in_advice: str
    sign_in_errors: tuple[type[Exception], ...] = ()
    name_prefix: str = ""
    file_memory: ByteBudget | None = None

    @property
    def host(self) -> str:
        return self.client.base_url.host

    @property
    def secrets(self) -> list[str]:
        """The credentials that an error might repeat."""
        found = [value for name, value in os.environ.items() if _SECRET_VARIABLE.fullmatch(name)]
        return [*found, getattr(self.client, "api_key", None) or ""]

    def adapt(self, request: Request) -> Request:
        """Return a request as this service takes it."""
        request = request.copy()
        if request["model"].startswith("claude-"):
            request["model"] = self.name_prefix + request["model"]
        if not self.capabilities.user_ids:
            request.pop("metadata", None)
        if not self.capabilities.structured_output:
            request = requests.without_output_option(request, "format")
        if not self.capabilities.automatic_caching:
            request = requests.with_explicit_caching(request)
        return request


def connect(name: str, api_key: str | None, base_url: str | None) -> Provider:
    """Return the provider that `model.provider` names. Nothing is sent yet.

    Raises:
        ModelMisconfigured: Its extra is not installed, or one of its variables is not set.
    """
    return _FACTORIES[name](api_key, _root_of(base_url) if base_url else None)


def _anthropic(api_key: str | None, base_url: str | None) -> Provider:
    workspace = os.environ.get("ANTHROPIC_WORKSPACE_ID", "").strip()
    client = anthropic.AsyncAnthropic(
        api_key=api_key or "none",  # a local server needs no key, but the SDK does
        base_url=base_url or _ANTHROPIC_URL,
        default_headers={"anthropic-workspace-id": workspace} if workspace else None,
        **_client_options(),
    )
    is_anthropic = client.base_url.host == urlsplit(_ANTHROPIC_URL).hostname
    return Provider(
        client=client,
        capabilities=_ANTHROPIC if is_anthropic else _COMPATIBLE_SERVER,
        sign_in_advice=tr("Set a working ANTHROPIC_API_KEY with `rapport setup`, and restart."),
    )


def _bedrock(api_key: str | None, base_url: str | None) -> Provider:
    sign_in_errors: tuple[type[Exception], ...] = ()
    signs = not os.environ.get("AWS_BEARER_TOKEN_BEDROCK")  # a Bedrock API key needs no signing
    if signs:
        try:
            import boto3  # noqa: F401
            from botocore.exceptions import BotoCoreError, ClientError
        except ImportError:
            raise _missing_extra("bedrock") from None
        sign_in_errors = (BotoCoreError, ClientError, RuntimeError)
    try:
        client = anthropic.AsyncAnthropicBedrockMantle(base_url=base_url, **_client_options())
    except anthropic.AnthropicError:  # neither a variable nor the AWS profile has a region
        raise _missing_variable("bedrock", "AWS_REGION", example="us-east-1") from None
    return Provider(
        client=client,
        capabilities=_CLOUD,
        sign_in_advice=tr(
            "Check AWS_BEARER_TOKEN_BEDROCK, AWS_PROFILE, or AWS_ACCESS_KEY_ID and "
            "AWS_SECRET_ACCESS_KEY, and restart."
        ),
        sign_in_errors=sign_in_errors,
        name_prefix="anthropic.",
        file_memory=ByteBudget(_SIGNED_FILE_BYTES) if signs else None,
    )


def _vertex(api_key: str | None, base_url: str | None) -> Provider:
    try:
        from google.auth.exceptions import GoogleAuthError
    except ImportError:
        raise _missing_extra("vertex") from None
    _require("vertex", "CLOUD_ML_REGION", example="global")
    _require("vertex", "ANTHROPIC_VERTEX_PROJECT_ID", example="my-project")
    client = anthropic.AsyncAnthropicVertex(
        base_url=f"{base_url}/v1" if base_url else None, **_client_options()
    )
    return Provider(
        client=client,
        capabilities=_CLOUD,
        sign_in_advice=tr(
            "Set GOOGLE_APPLICATION_CREDENTIALS to a service account's key file, or run "
            "`gcloud auth application-default login`, and restart."
        ),
        sign_in_errors=(GoogleAuthError, RuntimeError),
    )


def _foundry(api_key: str | None, base_url: str | None) -> Provider:
    _require("foundry", "ANTHROPIC_FOUNDRY_API_KEY", example="YOUR_KEY")
    if address := base_url or os.environ.get("ANTHROPIC_FOUNDRY_BASE_URL"):
        client = anthropic.AsyncAnthropicFoundry(base_url=_root_of(address), **_client_options())
    else:
        _require("foundry", "ANTHROPIC_FOUNDRY_RESOURCE", example="my-resource")
        client = anthropic.AsyncAnthropicFoundry(**_client_options())
    return Provider(
        client=client,
        capabilities=_CLOUD,
        sign_in_advice=tr("Set a working ANTHROPIC_FOUNDRY_API_KEY, and restart."),
    )


_FACTORIES: dict[str, Callable[[str | None, str | None], Provider]] = {
    "anthropic": _anthropic,
    "bedrock": _bedrock,
    "vertex": _vertex,
    "foundry": _foundry,
}


def _client_options() -> dict[str, Any]:
    return {
        # The default transport goes through all its connections at every request.
        "http_client": StreamingClient(),
        # The SDK would retry each request by itself, with no regard for a shared outage.
        "max_retries": 0,
    }


def _root_of(url: str) -> str:
    parts = urlsplit(url)
    return parts._replace(path=_ENDPOINT.sub("", parts.path)).geturl()


def _require(provider: str, variable: str, *, example: str) -> None:
    if not os.environ.get(variable, "").strip():
        raise _missing_variable(provider, variable, example=example)


def _missing_variable(provider: str, variable: str, *, example: str) -> ModelMisconfigured:
    return ModelMisconfigured(
        tr(
            "`model.provider: {provider}` needs {variable}. Put a line such as "
            "`{variable}={example}` in .env, and start Rapport again.",
            provider=provider,
            variable=variable,
            example=example,
        )
    )


def _missing_extra(provider: str) -> ModelMisconfigured:
    return ModelMisconfigured(
        tr(
            "`model.provider: {provider}` needs an extra. Run `{command}`, and start Rapport "
            "again.",
            provider=provider,
            command=install_command(provider),
        )
    )
