"""An outage is waited out, and a bug is not."""

import errno

import pytest
from redis import exceptions as redis_errors

from agent_core.archive.errors import ArchiveUnavailable
from gateway import outages


@pytest.mark.parametrize(
    "error",
    [
        ArchiveUnavailable("It is locked."),
        redis_errors.ConnectionError(),
        redis_errors.ResponseError("MISCONF Errors writing to the AOF file: No space left"),
        redis_errors.NoScriptError("No matching script.", status_code="NOSCRIPT"),
        OSError(errno.ENOSPC, "No space left on device"),
    ],
)
async def test_an_outage_is_waited_out(error):
    failures = [error, error]

    async def attempt():
        if failures:
            raise failures.pop()
        return "done"

    assert await outages.retry_until_available(attempt) == "done"


@pytest.mark.parametrize(
    "error",
    [
        FileNotFoundError(errno.ENOENT, "No such file"),
        TimeoutError(),
        redis_errors.ResponseError("user_script:3: attempt to compare nil with number"),
        redis_errors.DataError("Invalid input of type: 'NoneType'"),
    ],
)
async def test_a_bug_is_raised_at_once(error):
    async def attempt():
        raise error

    with pytest.raises(type(error)):
        await outages.retry_until_available(attempt)
    with pytest.raises(type(error)), outages.tolerated():
        raise error
