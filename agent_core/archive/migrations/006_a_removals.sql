-- Removals that are under way. Their messages are hidden, and are deleted a few at a time.
CREATE TABLE removals (
    id {serial},
    kind TEXT NOT NULL,  -- words, account, place, expiry or block
    begun_at DOUBLE PRECISION NOT NULL,
    through BIGINT NOT NULL,  -- it takes no message with a greater id
    account TEXT,  -- it takes this account's messages,
    place TEXT,  -- or this place's,
    sent_before DOUBLE PRECISION,  -- or those from before this time, or those in removed_messages
    words TEXT NOT NULL,  -- what is to be forgotten, until it is traced
    places TEXT NOT NULL,  -- where, one a line
    traced INTEGER NOT NULL  -- all that was made from its messages is gone
);
CREATE TABLE removed_messages (
    removal BIGINT NOT NULL,
    message BIGINT NOT NULL,
    PRIMARY KEY (removal, message)
);

-- Grows with each edit or deletion that leaves the place's epoch as it is.
ALTER TABLE places ADD COLUMN revisions BIGINT NOT NULL DEFAULT 0;
-- Is added to the place's epoch, for the turns of this session alone.
ALTER TABLE sessions ADD COLUMN own_epoch BIGINT NOT NULL DEFAULT 0;

CREATE INDEX messages_by_turn ON messages (session, turn) WHERE turn <> '';
CREATE INDEX representations_by_session ON representations (session);
CREATE INDEX representations_by_account ON representations (account);
CREATE INDEX representations_by_turn ON representations (turn) WHERE turn <> '';

-- When each row was last written, by which it is pruned. The next file fills it in.
ALTER TABLE erased_messages ADD COLUMN at DOUBLE PRECISION NOT NULL DEFAULT 0;
ALTER TABLE withdrawals ADD COLUMN at DOUBLE PRECISION NOT NULL DEFAULT 0;
ALTER TABLE fences ADD COLUMN at DOUBLE PRECISION NOT NULL DEFAULT 0;
CREATE INDEX erased_messages_by_time ON erased_messages (at);
CREATE TABLE pruning_start (at DOUBLE PRECISION NOT NULL);
