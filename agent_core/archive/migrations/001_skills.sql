-- Files are JSON objects from a path inside the skill's folder to its content.
CREATE TABLE skill_writes (
    id {serial},
    call TEXT NOT NULL UNIQUE,
    place TEXT NOT NULL,
    session TEXT NOT NULL,
    turn TEXT NOT NULL,
    account TEXT NOT NULL,  -- the speaker
    name TEXT NOT NULL,
    earlier TEXT,  -- the files before the turn changed them, NULL if they are not kept
    pending TEXT  -- the files as they are to be, NULL once they are on the disk
);
CREATE INDEX skill_writes_by_place ON skill_writes (place, name, id);
CREATE INDEX skill_writes_by_account ON skill_writes (account);

CREATE TABLE skill_offers (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    description TEXT NOT NULL,
    account TEXT NOT NULL,  -- empty once the giver of an accepted skill is erased
    place TEXT NOT NULL,
    files TEXT,  -- what the admin reviews, NULL once it is accepted
    at DOUBLE PRECISION NOT NULL
);
