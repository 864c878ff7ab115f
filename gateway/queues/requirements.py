"""What Rapport needs of a Redis server, and how to find out whether one has it."""

from redis import exceptions as redis_errors
from redis.asyncio import Redis

from common.i18n import tr
from gateway import outages

# Every command that the bot sends or that its scripts call, each with arguments that fit it.
# `{key}` stands for a key or a channel of the bot's own.
NEEDED_COMMANDS = (
    "DECR {key}",
    "DEL {key}",
    "EVAL return 1 {key}",
    "EVALSHA 0 1 {key}",
    "EXISTS {key}",
    "EXPIRE {key} 1",
    "GET {key}",
    "GETDEL {key}",
    "HDEL {key} field",
    "HEXISTS {key} field",
    "HGET {key} field",
    "HGETALL {key}",
    "HINCRBY {key} field 1",
    "HLEN {key}",
    "HMGET {key} field",
    "HSET {key} field value",
    "HVALS {key}",
    "INCR {key}",
    "INCRBY {key} 1",
    "INFO",
    "LRANGE {key} 0 0",
    "MGET {key}",
    "PUBLISH {key} message",
    "RENAME {key} {key}",
    "RPUSH {key} value",
    "RPUSHX {key} value",
    "SADD {key} member",
    "SCAN 0",
    "SCRIPT LOAD return",
    "SET {key} value",
    "SMEMBERS {key}",
    "SUBSCRIBE {key}",
    "TIME",
    "XADD {key} * field value",
    "XDEL {key} 0",
    "XLEN {key}",
    "XRANGE {key} - +",
    "ZADD {key} 0 member",
    "ZCARD {key}",
    "ZINCRBY {key} 0 member",
    "ZRANGE {key} 0 0",
    "ZRANGEBYSCORE {key} 0 0",
    "ZREM {key} member",
    "ZREMRANGEBYRANK {key} 0 0",
    "ZREVRANGE {key} 0 0",
    "ZSCORE {key} member",
)

# The keys of one script are in different hash slots, as these two are.
_PROBE_KEYS = ("{probe}", "{other}")
_CLUSTER_ERRORS = (
    redis_errors.ClusterError,
    redis_errors.AskError,
    redis_errors.ClusterCrossSlotError,
)


async def find_obstacle(client: Redis, prefix: str) -> str | None:
    """Return why the bot can never run on this server, with the fix, or None if it can.

    Raises:
        RedisError: The server is out of service for now, as a replica is until it is promoted.
    """
    keys = [prefix + name for name in _PROBE_KEYS]
    try:
        await client.getdel(keys[0])  # a write, and the newest command that Rapport uses
        await client.register_script("return 1")(keys)
    except redis_errors.AuthenticationError:
        return tr("It refused the password. Check redis.url.")
    except redis_errors.NoPermissionError:
        return tr(
            "Its user may not run scripts, or may not use the bot's keys. "
            "Give the user the rights `~{prefix}* &{prefix}* +@all`.",
            prefix=prefix,
        )
    except redis_errors.ResponseError as error:
        if outages.is_outage(error):
            raise
        return await _explain_refusal(client, error)
    return None


async def _explain_refusal(client: Redis, error: redis_errors.ResponseError) -> str:
    words = str(error).lower()
    if isinstance(error, _CLUSTER_ERRORS) or "cluster mode" in words:
        return tr(
            "It is in cluster mode, where one script cannot change several keys. "
            "Use a server with `cluster-enabled no`."
        )
    if "db index is out of range" in words:
        return tr("It has no database of that number. Correct the end of redis.url.")
    if not words.startswith("unknown command"):
        raise error
    if "evalsha" in words or "script" in words:
        return tr("It has scripts turned off. Allow EVAL, EVALSHA and SCRIPT LOAD.")
    if await _is_sentinel(client):
        return tr(
            "It is a Sentinel, which holds no data. Give redis.url an address that always leads "
            "to the primary."
        )
    return tr("It is too old. It needs 6.2 or newer.")


async def _is_sentinel(client: Redis) -> bool:
    try:
        return bool(await client.info("sentinel"))
    except redis_errors.ResponseError:  # it is too old even to greet this client
        return False


async def find_forbidden(client: Redis, prefix: str, commands: tuple[str, ...]) -> list[str]:
    """Return the names of the commands that the server lacks, or forbids to this user.

    Each is queued in a transaction that is never run: the server checks it, and changes nothing.
    """
    forbidden = []
    connection = await client.connection_pool.get_connection()  # type: ignore[no-untyped-call]
    try:
        await connection.send_command("MULTI")
        try:
            await connection.read_response()
        except redis_errors.ResponseError:
            return ["MULTI"]
        for command in commands:
            words = [prefix + "probe" if word == "{key}" else word for word in command.split()]
            await connection.send_command(*words)
            try:
                await connection.read_response()
            except redis_errors.ResponseError as error:
                if not _is_forbidden(error):
                    raise
                forbidden.append(words[0])
    finally:
        await connection.disconnect()  # which abandons the transaction
        await client.connection_pool.release(connection)
    return forbidden


def _is_forbidden(error: redis_errors.ResponseError) -> bool:
    is_unknown = str(error).startswith("unknown command")
    return is_unknown or isinstance(error, redis_errors.NoPermissionError)
