"""The model with its cost counted."""

import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from agent_core.archive import usage
from agent_core.archive.database import Database
from agent_core.archive.usage import Spend
from agent_core.model import pricing
from agent_core.model.errors import ModelUnavailable
from agent_core.model.stream import Reply
from agent_core.settings import ModelSettings
from agent_core.tools.base import Json

if TYPE_CHECKING:
    from agent_core.model.client import Model


class Meter:
    """`problem` is why the last request failed, until one succeeds."""

    def __init__(
        self,
        model: "Model",
        archive: Database,
        settings: Callable[[], ModelSettings],
        observe: Callable[[Spend], None],
    ) -> None:
        self.model, self.problem = model, ""
        self._archive, self._settings, self._observe = archive, settings, observe

    async def reply(
        self, request: Json, payer: str, watch: Callable[[Reply], None] | None = None
    ) -> Reply:
        """A request that is stopped or broken off is counted as far as it was reported."""
        attempts: list[Reply] = []

        def begun(reply: Reply) -> None:
            attempts.append(reply)
            if watch:
                watch(reply)

        try:
            reply = await self.model.reply(request, begun)
            self.problem = ""
            return reply
        except ModelUnavailable as error:
            self.problem = str(error)
            raise
        finally:
            for attempt in attempts:
                if attempt.usage:
                    spend = pricing.spend(attempt, request["model"], self._settings())
                    self._observe(spend)
                    await self._archive.write(usage.record, payer, spend, time.time())

    async def write(self, instructions: str, material: str, payer: str, schema: Json | None) -> str:
        """A piece of writing by the utility model. Empty if it did not finish one."""
        request: Json = {
            "model": self._settings().utility,
            "max_tokens": self._settings().max_tokens,
            "system": instructions,
            "messages": [{"role": "user", "content": material}],
        }
        if schema:
            request["output_config"] = {"format": {"type": "json_schema", "schema": schema}}
        reply = await self.reply(request, payer)
        usable = reply.stop_reason in ("end_turn", "stop_sequence", "max_tokens")
        return reply.text if usable else ""
