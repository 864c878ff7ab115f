-- `choices` keeps only what people chose. Its other rows get tables of their own.
CREATE TABLE withdrawals (key TEXT PRIMARY KEY);
INSERT INTO withdrawals SELECT scope FROM choices WHERE name = 'withdrawn';

CREATE TABLE admin_code (code TEXT NOT NULL);
INSERT INTO admin_code SELECT value FROM choices WHERE name = 'admin_code';

CREATE TABLE import_ledger (
    source TEXT NOT NULL,  -- the importer, such as hermes
    key TEXT NOT NULL,
    note TEXT NOT NULL,
    PRIMARY KEY (source, key)
);
INSERT INTO import_ledger SELECT scope, name, value FROM choices WHERE scope = 'hermes';

-- It is filled in the next file, since the two databases split a text differently.
CREATE TABLE undo_marks (
    conversation TEXT PRIMARY KEY,
    command TEXT NOT NULL,  -- the key of the message that asked for it
    turn TEXT NOT NULL
);

-- After compression has failed, the window's size in tokens at which to try again.
ALTER TABLE sessions ADD COLUMN compress_after BIGINT NOT NULL DEFAULT 0;
UPDATE sessions SET compress_after = (
    SELECT CAST(value AS BIGINT) FROM choices WHERE scope = sessions.id AND name = 'compress_after'
) WHERE id IN (SELECT scope FROM choices WHERE name = 'compress_after');

-- The account whose edit made the next reflection necessary, and which pays for it.
ALTER TABLE sessions ADD COLUMN payer TEXT NOT NULL DEFAULT '';

ALTER TABLE sessions RENAME COLUMN digest TO running_summary;
ALTER TABLE sessions RENAME COLUMN digest_through TO summarised_through;
CREATE INDEX sessions_incognito ON sessions (conversation, closed_at) WHERE incognito = 1;

-- A reminder that cannot be read is not fired, so that it holds up no other.
ALTER TABLE reminders ADD COLUMN set_aside INTEGER NOT NULL DEFAULT 0;
