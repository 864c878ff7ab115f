-- Grows when conclusions are deleted by their words, which outdates what workers have kept of them.
ALTER TABLE honcho_places ADD COLUMN retractions BIGINT NOT NULL DEFAULT 0;
