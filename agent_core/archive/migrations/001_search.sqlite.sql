-- Holds the keys that search/index.py makes of a message's words, and no text.
CREATE VIRTUAL TABLE search_index USING fts5 (
    keys, content = '', detail = none, columnsize = 0, tokenize = ascii
);

CREATE TABLE search_vectors (
    id INTEGER PRIMARY KEY REFERENCES messages (id) ON DELETE CASCADE,
    model TEXT NOT NULL,
    vector BLOB  -- NULL after an edit, until it is made again
);
CREATE INDEX search_vectors_stale ON search_vectors (id) WHERE vector IS NULL;
