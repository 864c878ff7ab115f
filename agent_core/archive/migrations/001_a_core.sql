-- Times are Unix seconds.
CREATE TABLE accounts (
    account TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    person TEXT,  -- shared by linked accounts
    standing TEXT NOT NULL DEFAULT '',  -- waiting, allowed, admin or blocked, if set from chat
    time_zone TEXT,
    overhear INTEGER NOT NULL DEFAULT 1,
    created_at DOUBLE PRECISION NOT NULL
);
CREATE INDEX accounts_by_standing ON accounts (standing);
CREATE INDEX accounts_by_person ON accounts (person) WHERE person IS NOT NULL;

-- The epoch grows whenever something that a place could read is taken away.
CREATE TABLE places (place TEXT PRIMARY KEY, epoch BIGINT NOT NULL);

-- The newest lease that has written for a piece of work. An older one may write no more.
CREATE TABLE fences (work TEXT PRIMARY KEY, token BIGINT NOT NULL);

CREATE TABLE sessions (
    id TEXT PRIMARY KEY,
    place TEXT NOT NULL,
    conversation TEXT NOT NULL,
    opened_at DOUBLE PRECISION NOT NULL,
    active_at DOUBLE PRECISION NOT NULL,
    closed_at DOUBLE PRECISION,
    closed_by TEXT,  -- idle, age or new
    incognito INTEGER NOT NULL DEFAULT 0,
    soul TEXT NOT NULL DEFAULT '',  -- digest of the SOUL.md that it opened with
    digest TEXT NOT NULL DEFAULT '',  -- compression's summary of the messages up to digest_through
    digest_through BIGINT NOT NULL DEFAULT 0,
    summary TEXT,  -- NULL until it is reflected on
    changes BIGINT NOT NULL DEFAULT 0,  -- grows with anything that Honcho should hear of
    rewrites BIGINT NOT NULL DEFAULT 0,  -- grows when something is edited or removed
    mirrored BIGINT NOT NULL DEFAULT 0  -- the value of `changes` that Honcho has
);
CREATE INDEX sessions_by_conversation ON sessions (conversation, opened_at);
CREATE INDEX sessions_by_place ON sessions (place, closed_at);
CREATE UNIQUE INDEX sessions_open ON sessions (conversation) WHERE closed_at IS NULL;
CREATE INDEX sessions_unreflected ON sessions (place, closed_at)
    WHERE closed_at IS NOT NULL AND summary IS NULL;
CREATE INDEX sessions_unmirrored ON sessions (active_at) WHERE changes > mirrored;

CREATE TABLE messages (
    id {serial},
    key TEXT NOT NULL UNIQUE,  -- from the platform's id, so that a redelivery is not stored again
    session TEXT NOT NULL REFERENCES sessions (id),
    place TEXT NOT NULL,
    turn TEXT NOT NULL,  -- shared by a question and its answer, empty if only overheard
    role TEXT NOT NULL,  -- user or assistant
    account TEXT NOT NULL,  -- the author or, for the assistant, the one it answered
    name TEXT NOT NULL,  -- the author's display name at the time
    text TEXT NOT NULL,
    at DOUBLE PRECISION NOT NULL
);
CREATE INDEX messages_by_session ON messages (session, id);
CREATE INDEX messages_by_place ON messages (place, id);
CREATE INDEX messages_by_account ON messages (account, id);
CREATE INDEX messages_by_time ON messages (at);

-- Every version is kept, so that a removal can go back to one from before it.
CREATE TABLE representations (
    id {serial},
    place TEXT NOT NULL,
    account TEXT NOT NULL,  -- empty for the AI representation
    session TEXT NOT NULL,
    through DOUBLE PRECISION NOT NULL,  -- when the newest session that it draws on closed
    text TEXT NOT NULL
);
CREATE INDEX representations_by_subject ON representations (place, account, id);

CREATE TABLE note_writes (
    id {serial},
    call TEXT NOT NULL UNIQUE,
    place TEXT NOT NULL,
    session TEXT NOT NULL,
    turn TEXT NOT NULL,
    account TEXT NOT NULL,  -- the speaker
    target TEXT NOT NULL,  -- memory or user
    old TEXT,  -- the whole entry that went, NULL for an addition
    new TEXT,  -- the entry that came, NULL for a removal
    at DOUBLE PRECISION NOT NULL
);
CREATE INDEX note_writes_by_place ON note_writes (place, id);
CREATE INDEX note_writes_by_session ON note_writes (session, id);

-- What was chosen from chat. The scope is a place, a conversation, or empty for the whole bot.
CREATE TABLE choices (
    scope TEXT NOT NULL,
    name TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (scope, name)
);

CREATE TABLE usage (
    day TEXT NOT NULL,  -- UTC
    account TEXT NOT NULL,  -- empty for background work, * for the day's total
    calls BIGINT NOT NULL,
    input_tokens BIGINT NOT NULL,
    cache_read_tokens BIGINT NOT NULL,
    cache_write_tokens BIGINT NOT NULL,
    output_tokens BIGINT NOT NULL,
    cost DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (account, day)
);
