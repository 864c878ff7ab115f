"""The base of the adapters that connect to nothing: the demo's, and that of `doctor --live`."""

import asyncio

from adapters.base import Adapter, Intake
from adapters.messages import Chat, Progress, Target


class OfflineAdapter(Adapter):
    """Has no connection, brings no events of its own, and shows no previews."""

    def __init__(self) -> None:
        self.is_listening = asyncio.Event()

    async def open(self) -> str:
        return "Rapport"

    async def close(self) -> None:
        """Do nothing, since there is no connection."""

    async def listen(self, intake: Intake) -> None:
        """Wait to be cancelled."""
        intake.connected()
        self.is_listening.set()
        await asyncio.Event().wait()

    def render(self, markdown: str) -> list[str]:
        return [markdown]

    async def show(self, target: Target, progress: Progress, preview: str = "") -> str:
        return ""

    def preview_interval(self, chat: Chat) -> float:
        return 1
