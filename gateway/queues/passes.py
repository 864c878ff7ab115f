"""The dashboard's sign-in links and signed-in browsers, which every worker can check.

Each is a random token that stands for a pass, and only its hash is kept here. A link also passes
through the outbox, as any reply does.
"""

import hashlib
import logging
import re
import secrets
from dataclasses import dataclass

from redis.asyncio import Redis

from adapters.messages import Chat
from common.ids import AccountId
from common.stored_json import JsonFormat, UnreadableEntry

log = logging.getLogger(__name__)

LINK_MINUTES = 10
SIGNED_IN_HOURS = 12
SIGN_IN_PATH = "/sign-in/"

_TOKEN_BYTES = 20
_TOKEN_IN_LINK = re.compile(f"(?<={SIGN_IN_PATH})[0-9a-f]{{{2 * _TOKEN_BYTES}}}")

# Each is one step, so that no link becomes a browser's pass just as all of them are revoked.
_REDEEM = """
if redis.call('EXISTS', KEYS[1]) == 0 then return 0 end
redis.call('RENAME', KEYS[1], KEYS[2])
redis.call('EXPIRE', KEYS[2], ARGV[1])
redis.call('SADD', KEYS[3], KEYS[2])
return redis.call('EXPIRE', KEYS[3], ARGV[1])
"""
_REVOKE_ALL = """
for _, key in ipairs(redis.call('SMEMBERS', KEYS[1])) do redis.call('DEL', key) end
redis.call('DEL', KEYS[1])
"""


@dataclass(frozen=True)
class Pass:
    """Who asked for a link, and in which chat. It holds no role, since that is checked anew."""

    account: AccountId
    chat: Chat


_FORMAT: JsonFormat[Pass] = JsonFormat(Pass)


class Passes:
    """Gives out tokens, and says whose they are."""

    def __init__(self, redis: Redis, prefix: str) -> None:
        self._redis = redis
        self._prefix = f"{prefix}dashboard:"

    async def new_link(self, holder: Pass) -> str:
        """Return a token that `redeem` takes once."""
        token = _new_token()
        key = self._key("link", token)
        index = self._index_of(holder.account)
        async with self._redis.pipeline() as pipeline:
            pipeline.set(key, _FORMAT.encode(holder), ex=LINK_MINUTES * 60)
            pipeline.sadd(index, key)
            pipeline.expire(index, SIGNED_IN_HOURS * 3600)
            await pipeline.execute()
        return token

    async def has_link(self, token: str) -> bool:
        """Say whether a link still works, without using it up."""
        return bool(await self._redis.exists(self._key("link", token)))

    async def redeem(self, token: str) -> str | None:
        """Use a link up, and return the token for the browser to keep."""
        link = self._key("link", token)
        holder = _decode(await self._redis.get(link))
        if holder is None:
            return None
        browser_token = _new_token()
        keys = (link, self._key("browser", browser_token), self._index_of(holder.account))
        was_unused = await self._redis.eval(_REDEEM, len(keys), *keys, SIGNED_IN_HOURS * 3600)
        return browser_token if was_unused else None

    async def of_browser(self, token: str) -> Pass | None:
        """Return the pass of a browser that is signed in."""
        return _decode(await self._redis.get(self._key("browser", token)))

    async def revoke(self, token: str) -> None:
        """Sign one browser out."""
        await self._redis.delete(self._key("browser", token))

    async def revoke_all(self, account: AccountId) -> None:
        """Sign an account out of every browser, and void its links."""
        await self._redis.eval(_REVOKE_ALL, 1, self._index_of(account))

    def _key(self, kind: str, token: str) -> str:
        digest = hashlib.sha256(token.encode(errors="replace")).hexdigest()
        return f"{self._prefix}{kind}:{digest}"

    def _index_of(self, account: AccountId) -> str:
        return f"{self._prefix}of:{account}"


def without_tokens(text: str) -> str:
    """Return a text in which no sign-in link works."""
    return _TOKEN_IN_LINK.sub("…", text)


def _new_token() -> str:
    return secrets.token_hex(_TOKEN_BYTES)  # letters and digits, so that no markup can break it


def _decode(stored: str | bytes | None) -> Pass | None:
    if stored is None:
        return None
    try:
        return _FORMAT.decode(stored)
    except UnreadableEntry as error:
        log.warning("Somebody must sign in to the dashboard again: %s.", error)
        return None
