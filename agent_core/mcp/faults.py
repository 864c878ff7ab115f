"""Says what went wrong with a server, in words that hold none of its secrets.

A fault is a clause, such as "it exited with status 1", which is put into a longer message.
"""

import httpx2
from mcp import ConnectionClosedError, MCPError
from pydantic import ValidationError

from agent_core.settings import McpServer
from common.i18n import error_text, tr

_MAX_QUOTED = 200  # characters of a server's own error message
_SHORTEST_SECRET = 6  # shorter words, such as `-m`, would match all over a text


class ServerFault(Exception):
    """A server cannot be used. The message is a clause that says why, and holds no secret."""


def explain(error: BaseException, server: McpServer) -> str:
    """Return the fault behind an exception.

    Libraries' own messages are left out, since they quote URLs, headers and whole answers.
    """
    if isinstance(error, BaseExceptionGroup):
        most_telling = error.subgroup(ServerFault) or error
        return explain(most_telling.exceptions[0], server)
    if isinstance(error, ServerFault):
        return error_text(error)
    if isinstance(error, ConnectionClosedError):
        if error.__cause__:
            return explain(error.__cause__, server)
        return tr("it closed the connection")
    if isinstance(error, MCPError):
        message = redact(error.message, server)[:_MAX_QUOTED]
        return tr("it answered {message}", message=repr(message))
    if isinstance(error, httpx2.ProxyError):
        return tr("the proxy gave no connection to it")
    if isinstance(error, httpx2.ConnectError):
        return tr("nothing answers at its `url`, or its certificate is not trusted")
    if isinstance(error, ValidationError):
        return tr("its answer is not valid MCP")
    return tr("the exchange ended in {error}", error=type(error).__name__)


def timed_out(seconds: float) -> str:
    """Return the fault of a server that took longer than this."""
    return tr("it did not answer within {seconds:g} s", seconds=seconds)


def redact(text: str, server: McpServer) -> str:
    """Hide every word of a server's environment, headers and arguments, since any may be a key."""
    given = [*server.env.values(), *server.headers.values(), *server.args]
    words = set(" ".join(given).replace("=", " ").split())
    for word in sorted(words, key=len, reverse=True):
        if len(word) >= _SHORTEST_SECRET:
            text = text.replace(word, "…")
    return text
