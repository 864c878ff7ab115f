-- Holds the keys that search/index.py makes of a message's words. A huge one takes several rows.
CREATE TABLE search_index (rowid BIGINT NOT NULL, keys TSVECTOR NOT NULL);
CREATE INDEX search_index_by_message ON search_index (rowid);
-- With fastupdate, every search would read through everybody's newest messages.
CREATE INDEX search_index_by_key ON search_index USING GIN (keys) WITH (fastupdate = off);

CREATE TABLE search_vectors (
    id BIGINT PRIMARY KEY REFERENCES messages (id) ON DELETE CASCADE,
    model TEXT NOT NULL,
    vector BYTEA  -- NULL after an edit, until it is made again
);
CREATE INDEX search_vectors_stale ON search_vectors (id) WHERE vector IS NULL;

-- The planner's statistics would keep samples of messages after they were erased.
ALTER TABLE messages ALTER COLUMN text SET STATISTICS 0;
