-- Has one key for a word in all the channels of a server or workspace. See posting_table.py.
CREATE TABLE search_space_index (key BIGINT NOT NULL, id BIGINT NOT NULL);
CREATE INDEX search_space_index_by_key ON search_space_index (key, id);
-- The planner's statistics would keep samples of keys after they were erased.
ALTER TABLE search_space_index ALTER COLUMN key SET STATISTICS 0;
