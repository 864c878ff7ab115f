-- Like search_index, with one key for a word in all the channels of a server or workspace.
CREATE VIRTUAL TABLE search_space_index USING fts5 (
    keys, content = '', detail = none, columnsize = 0, tokenize = ascii
);
