-- What Honcho has been told. These tables hold nobody's words.
CREATE TABLE honcho_workspace (
    stamp TEXT PRIMARY KEY,  -- in the workspace's metadata too, while it mirrors this archive
    target TEXT NOT NULL,  -- the URL and workspace, empty until the stamp is written there
    switches TEXT NOT NULL  -- the observation switches at the last audit
);

CREATE TABLE honcho_places (
    place TEXT PRIMARY KEY,
    notes_through BIGINT NOT NULL DEFAULT 0,
    removing_since DOUBLE PRECISION,  -- while set, nothing is read from the place
    refilled_at DOUBLE PRECISION NOT NULL DEFAULT 0,
    recheck_at DOUBLE PRECISION,  -- when a request of unknown fate can no longer land
    rest_until DOUBLE PRECISION NOT NULL DEFAULT 0
);
CREATE INDEX honcho_places_removing ON honcho_places (rest_until) WHERE removing_since IS NOT NULL;
CREATE INDEX honcho_places_recheck ON honcho_places (recheck_at) WHERE recheck_at IS NOT NULL;

CREATE TABLE honcho_sessions (
    session TEXT PRIMARY KEY,
    place TEXT NOT NULL,
    rewrites BIGINT NOT NULL DEFAULT 0,  -- the value of sessions.rewrites last acted on
    members TEXT NOT NULL DEFAULT '',  -- peer ids, empty if Honcho does not have the session
    switches TEXT NOT NULL DEFAULT '',  -- as the members have them
    through BIGINT NOT NULL DEFAULT 0,  -- the position of the last piece sent
    pieces BIGINT NOT NULL DEFAULT 0,  -- how many Honcho should hold
    in_flight BIGINT NOT NULL DEFAULT 0,  -- how many were sent with no answer yet
    stale INTEGER NOT NULL DEFAULT 0,  -- to be deleted, then filled again
    doubted INTEGER NOT NULL DEFAULT 0  -- to be counted at the place's recheck
);
CREATE INDEX honcho_sessions_by_place ON honcho_sessions (place);

CREATE TABLE honcho_cards (
    place TEXT NOT NULL,
    account TEXT NOT NULL,  -- empty for the AI representation
    version BIGINT NOT NULL,  -- the representation's id, 0 if unknown
    PRIMARY KEY (place, account)
);

CREATE TABLE honcho_erasures (id {serial}, place TEXT NOT NULL, peer TEXT NOT NULL);
CREATE INDEX honcho_erasures_by_place ON honcho_erasures (place);

CREATE TABLE honcho_questions (day TEXT PRIMARY KEY, asked BIGINT NOT NULL);

CREATE INDEX sessions_unmirrored_by_place ON sessions (place) WHERE changes > mirrored;
CREATE INDEX sessions_rewritten ON sessions (place) WHERE changes > mirrored AND rewrites > 0;
