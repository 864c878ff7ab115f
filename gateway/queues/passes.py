"""The dashboard's sign-in links and signed-in browsers, which every worker can check.

Each is a random token that stands for a pass. Redis has only the token's hash.
"""

import hashlib
import logging
import secrets
from dataclasses import dataclass

from redis.asyncio import Redis

from adapters.messages import Chat
from common.ids import AccountId
from common.stored_json import JsonFormat, UnreadableEntry

log = logging.getLogger(__name__)

LINK_MINUTES = 10
SIGNED_IN_HOURS = 12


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
        return await self._issue("link", holder, seconds=LINK_MINUTES * 60)

    async def has_link(self, token: str) -> bool:
        """Say whether a link still works, without using it up."""
        return bool(await self._redis.exists(self._key("link", token)))

    async def redeem(self, token: str) -> str | None:
        """Use a link up, and return the token for the browser to keep."""
        holder = _decode(await self._redis.getdel(self._key("link", token)))
        if holder is None:
            return None
        return await self._issue("browser", holder, seconds=SIGNED_IN_HOURS * 3600)

    async def of_browser(self, token: str) -> Pass | None:
        """Return the pass of a browser that is signed in."""
        return _decode(await self._redis.get(self._key("browser", token)))

    async def revoke(self, token: str) -> None:
        """Sign one browser out."""
        await self._redis.delete(self._key("browser", token))

    async def revoke_all(self, account: AccountId) -> None:
        """Sign an account out of every browser, and void its links."""
        index = self._index_of(account)
        await self._redis.delete(index, *await self._redis.smembers(index))

    async def _issue(self, kind: str, holder: Pass, *, seconds: int) -> str:
        token = secrets.token_hex(20)  # letters and digits only, so that no markup can break it
        key = self._key(kind, token)
        index = self._index_of(holder.account)
        async with self._redis.pipeline() as pipeline:
            pipeline.set(key, _FORMAT.encode(holder), ex=seconds)
            pipeline.sadd(index, key)
            pipeline.expire(index, SIGNED_IN_HOURS * 3600)
            await pipeline.execute()
        return token

    def _key(self, kind: str, token: str) -> str:
        digest = hashlib.sha256(token.encode(errors="replace")).hexdigest()
        return f"{self._prefix}{kind}:{digest}"

    def _index_of(self, account: AccountId) -> str:
        return f"{self._prefix}of:{account}"


def _decode(stored: str | bytes | None) -> Pass | None:
    if stored is None:
        return None
    try:
        return _FORMAT.decode(stored)
    except UnreadableEntry as error:
        log.warning("Somebody must sign in to the dashboard again: %s.", error)
        return None
