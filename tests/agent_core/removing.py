"""Runs a deletion to its end, as the gateway's clean-up does."""

from agent_core.archive import removals
from agent_core.deletion import forgetting, removal
from agent_core.deletion.transaction import Deletion


async def begin(archive, home, change, *arguments):
    """Make only its first write, and return the ids of the removals that it has begun."""

    def apply(tx):
        deletion = Deletion(tx, home)
        change(deletion, *arguments)
        deletion.finish()
        return deletion.removals

    return await archive.write(apply)


async def finish(archive, home, begun):
    await removal.trace(archive, home, begun)
    await removal.delete_messages(archive, home, begun)
    await archive.write(removals.end, begun)


async def delete(archive, home, change, *arguments):
    await finish(archive, home, await begin(archive, home, change, *arguments))


async def forget(archive, home, person, words):
    footprint = await archive.read_at_length(forgetting.plan, home, person, words)
    await delete(archive, home, forgetting.forget, footprint, words)
