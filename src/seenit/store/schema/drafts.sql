-- Pictures as another model describes them. They wait here until all are ready, and go with what they describe.

CREATE TABLE drafts (
    id INTEGER PRIMARY KEY,
    view INTEGER UNIQUE REFERENCES views ON DELETE CASCADE,  -- the last view of an item's picture
    place_picture INTEGER UNIQUE REFERENCES place_pictures ON DELETE CASCADE,
    model TEXT NOT NULL,  -- its digests, and seenit's version
    from_file INTEGER NOT NULL
);

CREATE TABLE draft_parts (
    draft INTEGER NOT NULL REFERENCES drafts ON DELETE CASCADE,
    checksum INTEGER NOT NULL,  -- CRC-32 of fields
    fields TEXT NOT NULL  -- JSON
);
CREATE INDEX draft_parts_by_draft ON draft_parts (draft);
