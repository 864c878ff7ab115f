-- What Honcho has been told. These tables hold nobody's words.
CREATE TABLE honcho_workspace (
    stamp TEXT PRIMARY KEY,  -- `archive:filling`, in the workspace's metadata too
    target TEXT NOT NULL,  -- the URL and workspace, empty until the stamp is written there
    switches TEXT NOT NULL  -- the observation switches at the last audit
);

CREATE TABLE honcho_places (
    place TEXT PRIMARY KEY,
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
    rewrites BIGINT NOT NULL,  -- the value of sessions.rewrites last acted on
    edition TEXT NOT NULL,  -- part of its id in Honcho, new for each refill
    members TEXT NOT NULL,  -- peer ids, empty if Honcho does not have the session
    switches TEXT NOT NULL,  -- as the members have them, empty if unknown
    through BIGINT NOT NULL,  -- the position of the last piece sent
    pieces BIGINT NOT NULL,  -- how many Honcho should hold
    in_flight BIGINT NOT NULL,  -- how many were sent with no answer yet
    failures BIGINT NOT NULL,  -- 500s since the session was last up to date
    concluded TEXT NOT NULL,  -- a digest of the notes and the summary that Honcho has
    doubted INTEGER NOT NULL  -- to be compared again at the place's recheck
);
CREATE INDEX honcho_sessions_by_place ON honcho_sessions (place);

-- Sessions to delete from Honcho. One that is gone is kept until the place's recheck.
CREATE TABLE honcho_retired (
    place TEXT NOT NULL,
    name TEXT NOT NULL,
    gone INTEGER NOT NULL,
    PRIMARY KEY (place, name)
);

CREATE TABLE honcho_people (
    peer TEXT NOT NULL,
    place TEXT NOT NULL,
    account TEXT NOT NULL,
    PRIMARY KEY (peer, place)
);
CREATE INDEX honcho_people_by_place ON honcho_people (place);

CREATE TABLE honcho_cards (
    place TEXT NOT NULL,
    peer TEXT NOT NULL,
    version BIGINT NOT NULL,  -- the representation's id, 0 for an empty card, below 0 if unknown
    doubted INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (place, peer)
);

CREATE TABLE honcho_erasures (id {serial}, place TEXT NOT NULL, peer TEXT NOT NULL);
CREATE INDEX honcho_erasures_by_place ON honcho_erasures (place);

-- The turn at which the dialectic last ran for a speaker, and the calls made on each UTC day.
CREATE TABLE honcho_dialectics (
    session TEXT NOT NULL,
    peer TEXT NOT NULL,
    turn BIGINT NOT NULL,
    PRIMARY KEY (session, peer)
);
CREATE TABLE honcho_questions (day TEXT PRIMARY KEY, asked BIGINT NOT NULL);

CREATE INDEX sessions_unmirrored_by_place ON sessions (place) WHERE changes > mirrored;
CREATE INDEX sessions_rewritten ON sessions (place) WHERE changes > mirrored AND rewrites > 0;
