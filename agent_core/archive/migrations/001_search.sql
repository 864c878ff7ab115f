-- For a search within a time range. Imported messages are not stored in the order of their times.
CREATE INDEX messages_by_place_and_time ON messages (place, at, id);
CREATE INDEX messages_by_account_and_time ON messages (account, at, id);
