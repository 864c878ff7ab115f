"""Takes the traces of what was deleted out of the full-text indexes, in short writes."""

from agent_core.archive import passages, search_index
from agent_core.archive.database import Database


async def scrub_indexes(archive: Database) -> None:
    """Leave no key of a deleted word in an index. On SQLite, that rewrites each from end to end."""
    for table in (passages.INDEX, search_index.BY_PLACE, search_index.FULL_TEXT_BY_SPACE):
        has_more = await archive.write_behind(table.scrub_some, is_first=True)
        while has_more:
            has_more = await archive.write_behind(table.scrub_some, is_first=False)
