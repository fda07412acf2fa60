-- Every item has at least one picture. A video is its item's only one.
CREATE TABLE pictures (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    item INTEGER NOT NULL REFERENCES items ON DELETE CASCADE,
    rank INTEGER NOT NULL,  -- orders an item's pictures
    checksum INTEGER NOT NULL,  -- CRC-32 of rating
    source TEXT UNIQUE,
    kind TEXT NOT NULL,
    rating REAL,
    rating_reason TEXT,
    digest TEXT,
    stamp TEXT,
    uploaded INTEGER NOT NULL,
    replaced_source TEXT,  -- the file whose picture `replace` took the place of
    replaced_digest TEXT,
    pages INTEGER,
    outline TEXT,  -- JSON: the polygon along which it was cut out of its file
    corners TEXT,  -- JSON: the thing's four corners in what was cut out
    detail INTEGER,
    given_uid TEXT,  -- what `add` last gave for it
    guest INTEGER NOT NULL DEFAULT 0  -- what is given with its file is about another item
);
CREATE INDEX pictures_by_item ON pictures (item, rank);
CREATE INDEX pictures_by_digest ON pictures (digest) WHERE digest IS NOT NULL;
CREATE INDEX pictures_by_replaced_digest ON pictures (replaced_digest) WHERE replaced_digest IS NOT NULL;
CREATE INDEX views_by_picture ON views (picture, region_x);

CREATE TRIGGER picture_erased AFTER DELETE ON pictures BEGIN
    UPDATE erasures SET made = made + 1;
END;
CREATE TRIGGER picture_text_erased AFTER UPDATE OF source ON pictures WHEN old.source IS NOT new.source BEGIN
    UPDATE erasures SET made = made + 1;
END;

-- The uid of an item that was merged into another still leads there.
CREATE TABLE former_uids (
    uid TEXT PRIMARY KEY,
    item INTEGER NOT NULL REFERENCES items ON DELETE CASCADE
) WITHOUT ROWID;
CREATE INDEX former_uids_by_item ON former_uids (item);

-- Each key and value among the tags, under its spelling without letter case or spare space.
CREATE TABLE facets (
    folded_key TEXT NOT NULL,
    folded TEXT NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL,
    items INTEGER NOT NULL,
    PRIMARY KEY (folded_key, folded, key, value)
) WITHOUT ROWID;
CREATE INDEX shared_facets ON facets (folded_key, items DESC) WHERE items > 1;

-- What a filter's text is looked for in, folded likewise.
CREATE TABLE texts (
    id INTEGER PRIMARY KEY REFERENCES items ON DELETE CASCADE,
    facts TEXT NOT NULL,  -- uid, label and the values of the metadata
    files TEXT NOT NULL,  -- the names of its files, each after its folder's
    paths TEXT NOT NULL
);

-- What has been discarded lies here, outside the catalogue, until it is restored or erased.
CREATE TABLE removals (id INTEGER PRIMARY KEY AUTOINCREMENT, erase_at REAL NOT NULL);
CREATE TABLE discarded_rows (
    removal INTEGER NOT NULL REFERENCES removals ON DELETE CASCADE,
    picture INTEGER NOT NULL,  -- that it goes with
    origin TEXT NOT NULL,  -- the table that it was in
    kept TEXT REFERENCES footage,  -- a video's file, which must not be deleted meanwhile
    fields TEXT NOT NULL  -- JSON: column -> value
);
CREATE INDEX discarded_rows_by_removal ON discarded_rows (removal, picture);
CREATE INDEX discarded_rows_by_kept ON discarded_rows (kept) WHERE kept IS NOT NULL;
CREATE TRIGGER removal_erased AFTER DELETE ON removals BEGIN
    UPDATE erasures SET made = made + 1;
END;
