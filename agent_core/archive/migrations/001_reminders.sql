CREATE TABLE reminders (
    id TEXT PRIMARY KEY,
    account TEXT NOT NULL,  -- the owner
    place TEXT NOT NULL,
    origin TEXT NOT NULL,  -- the gateway's note of where to send it
    text TEXT NOT NULL,
    task INTEGER NOT NULL,  -- run as a turn, rather than sent as written
    due_at BIGINT NOT NULL,
    cron TEXT NOT NULL,  -- empty unless it repeats by the calendar
    every_minutes INTEGER NOT NULL,  -- 0 unless it repeats at an interval
    zone TEXT NOT NULL,
    turn TEXT NOT NULL  -- the turn that made it, empty if imported
);
CREATE INDEX reminders_by_time ON reminders (due_at);
CREATE INDEX reminders_by_account ON reminders (account);
CREATE INDEX reminders_by_place ON reminders (place);
