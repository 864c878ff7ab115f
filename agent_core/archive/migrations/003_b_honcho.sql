ALTER TABLE honcho_places ADD COLUMN removals_begun BIGINT NOT NULL DEFAULT 0;
-- Grows when conclusions are deleted by their words, which outdates what workers have kept of them.
ALTER TABLE honcho_places ADD COLUMN retractions BIGINT NOT NULL DEFAULT 0;
-- The community whose assistant may hold something of the place.
ALTER TABLE honcho_places ADD COLUMN shared_with TEXT NOT NULL DEFAULT '';
ALTER TABLE honcho_places ADD COLUMN withdrawing INTEGER NOT NULL DEFAULT 0;
ALTER TABLE honcho_places ADD COLUMN copy_at DOUBLE PRECISION;
CREATE INDEX honcho_places_shared ON honcho_places (shared_with) WHERE shared_with <> '';

-- Whether a run has given an answer. Until one has, each run is the cold one.
ALTER TABLE honcho_dialectics ADD COLUMN answered INTEGER NOT NULL DEFAULT 1;

-- Each row is one session in Honcho, which holds a stretch of one of the archive's.
CREATE TABLE honcho_segments (
    session TEXT NOT NULL,
    place TEXT NOT NULL,
    starts_after BIGINT NOT NULL,  -- a position, 0 for a session's first segment
    ends_at BIGINT,  -- NULL for its last
    rewrites BIGINT NOT NULL,  -- in the first, the value of sessions.rewrites last acted on
    edition TEXT NOT NULL,  -- part of its id in Honcho, new for each refill
    members TEXT NOT NULL,  -- peer ids, empty if Honcho does not have the segment
    switches TEXT NOT NULL,  -- as the members have them, empty if unknown
    last_position BIGINT NOT NULL,
    parts_stored BIGINT NOT NULL,
    parts_in_flight BIGINT NOT NULL,
    server_errors BIGINT NOT NULL,
    conclusions_hash TEXT NOT NULL,
    unconfirmed INTEGER NOT NULL,
    hashed_through BIGINT NOT NULL,
    parts_hash TEXT NOT NULL,  -- empty if unknown
    complete INTEGER NOT NULL,
    sharing TEXT NOT NULL,
    PRIMARY KEY (session, starts_after)
);
CREATE INDEX honcho_segments_by_place ON honcho_segments (place);

-- A session that was mirrored whole becomes its own first segment, under the id that it has.
INSERT INTO honcho_segments
SELECT session, place, 0, NULL, rewrites, edition, members, switches,
    through, pieces, in_flight, failures, concluded, doubted, 0, '', 0, ''
FROM honcho_sessions;
DROP TABLE honcho_sessions;
