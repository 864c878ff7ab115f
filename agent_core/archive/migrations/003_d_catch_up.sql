-- The newest message of each chat that a catch-up has told an account of.
CREATE TABLE catch_up_marks (
    account TEXT NOT NULL,
    place TEXT NOT NULL,  -- the chat's own, also if it is pooled
    at DOUBLE PRECISION NOT NULL,
    message BIGINT NOT NULL,  -- its id, which orders messages of the same time
    PRIMARY KEY (account, place)
);

-- The title of the chat that it posts in, or empty if that is where it was made.
ALTER TABLE reminders ADD COLUMN destination TEXT NOT NULL DEFAULT '';
-- When a recurring task was last carried out, or 0.
ALTER TABLE reminders ADD COLUMN last_run DOUBLE PRECISION NOT NULL DEFAULT 0;
