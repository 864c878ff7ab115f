-- Messages up to this id are not in search_space_index yet. They are added in the background.
CREATE TABLE search_backlog (last_id BIGINT NOT NULL);
INSERT INTO search_backlog SELECT COALESCE(MAX(id), 0) FROM messages;

-- Finds the blocks of ids that a time range touches. The number is message_search.BLOCK_SIZE.
CREATE INDEX messages_by_block_and_time ON messages ((id / 8192), at);
