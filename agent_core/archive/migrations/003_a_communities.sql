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
    announced TEXT NOT NULL  -- the value of open_to that the chat was last told of
);
CREATE INDEX chats_by_space ON chats (space);
CREATE INDEX chats_by_community ON chats (open_to);

CREATE TABLE community_representations (
    community TEXT NOT NULL,
    account TEXT NOT NULL,
    who TEXT NOT NULL,  -- the user representation
    behaviour TEXT NOT NULL,  -- the AI representation
    places TEXT NOT NULL,  -- the open chats that it draws on, one a line
    through BIGINT NOT NULL,  -- the id of the newest message that it draws on
    corrected_at BIGINT NOT NULL,  -- the id of the person's newest message when they corrected it
    edition TEXT NOT NULL,  -- new whenever something is taken out of it
    due BIGINT NOT NULL,  -- how often a revision has been asked for since the last
    PRIMARY KEY (account, community)
);
CREATE INDEX community_representations_due ON community_representations (community) WHERE due > 0;

CREATE TABLE profiles (account TEXT PRIMARY KEY, text TEXT NOT NULL);

-- A profile that the bot has proposed, and that waits for a yes.
CREATE TABLE profile_offers (
    account TEXT PRIMARY KEY,
    text TEXT NOT NULL,
    conversation TEXT NOT NULL,
    turn TEXT NOT NULL,
    at DOUBLE PRECISION NOT NULL
);

-- The groups in which an account has given its time zone.
CREATE TABLE zone_disclosures (
    account TEXT NOT NULL,
    place TEXT NOT NULL,
    PRIMARY KEY (account, place)
);

ALTER TABLE messages ADD COLUMN edits INTEGER NOT NULL DEFAULT 0;

-- What each answer was given. It holds ids and hashes, and no words.
CREATE TABLE sources (
    answer BIGINT NOT NULL REFERENCES messages (id) ON DELETE CASCADE,
    kind TEXT NOT NULL,
    place TEXT NOT NULL,
    item TEXT NOT NULL,
    version TEXT NOT NULL
);
CREATE INDEX sources_by_answer ON sources (answer);
CREATE INDEX sources_by_item ON sources (kind, item);

-- The platform's messages that each answer was sent as.
CREATE TABLE deliveries (
    key TEXT PRIMARY KEY,
    answer BIGINT NOT NULL REFERENCES messages (id) ON DELETE CASCADE
);
CREATE INDEX deliveries_by_answer ON deliveries (answer);

-- The turn whose correction wrote a version. It is empty for all others.
ALTER TABLE representations ADD COLUMN turn TEXT NOT NULL DEFAULT '';
