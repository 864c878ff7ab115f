"""A long paste that the app has split. Only its first piece has the mention."""

from collections.abc import Hashable
from dataclasses import replace

from adapters.messages import Message
from adapters.recent import Recent


class Pastes:
    def __init__(self, gap: float) -> None:
        """`gap` is the seconds within which the next message continues a full one."""
        self._gap = gap
        self._last: Recent[Hashable, Message] = Recent(60)

    def join(self, writer: Hashable, message: Message, *, stands_alone: bool) -> Message:
        """Send a later piece where the first went. `writer` is who typed it, and where."""
        last = self._last.get(writer)
        soon = last is not None and 0 <= message.sent_at - last.sent_at <= self._gap
        if last and soon and last.expects_more and last.addressed and not stands_alone:
            message = replace(
                message, chat=last.chat, addressed=True, opens_thread=last.opens_thread
            )
        if last or message.expects_more:
            self._last[writer] = message
        return message
