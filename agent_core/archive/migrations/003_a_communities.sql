-- The groups and channels of the spaces that are in a community, as the platform last listed them.
CREATE TABLE chats (
    place TEXT PRIMARY KEY,
    space TEXT NOT NULL,  -- as the config names it, such as discord:SERVER
    workspace TEXT NOT NULL,
    channels TEXT NOT NULL,  -- its id or, for a pool, their ids
    title TEXT NOT NULL,
    restriction TEXT NOT NULL,  -- empty if every member of the space can read it
    grants TEXT NOT NULL,  -- with bars, the platform's account of who can read it
    bars TEXT NOT NULL,
    takes_posts INTEGER NOT NULL,
    by_hand TEXT NOT NULL,  -- open or closed, if an admin has said so
    open_to TEXT NOT NULL,  -- the community's place, empty while it is closed
    announced TEXT NOT NULL,  -- the value of open_to that the chat was last told of
    surveyed_at DOUBLE PRECISION NOT NULL
);
CREATE INDEX chats_by_space ON chats (space);
CREATE INDEX chats_by_community ON chats (open_to);
