-- An item becomes a thing with pictures. The next step fills these tables.

ALTER TABLE views ADD COLUMN picture INTEGER REFERENCES pictures ON DELETE CASCADE;
ALTER TABLE views ADD COLUMN page INTEGER;
ALTER TABLE views ADD COLUMN region_x INTEGER;
ALTER TABLE views ADD COLUMN region_y INTEGER;
ALTER TABLE views ADD COLUMN picture_width INTEGER;
ALTER TABLE views ADD COLUMN picture_height INTEGER;

CREATE TABLE pictures (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    item INTEGER NOT NULL REFERENCES items ON DELETE CASCADE,
    rank INTEGER NOT NULL,
    checksum INTEGER NOT NULL,
    source TEXT UNIQUE,
    kind TEXT NOT NULL,
    rating REAL,
    rating_reason TEXT,
    digest TEXT,
    stamp TEXT,
    uploaded INTEGER NOT NULL,
    replaced_source TEXT,
    replaced_digest TEXT,
    pages INTEGER,
    outline TEXT,
    corners TEXT,
    detail INTEGER,
    given_uid TEXT,
    guest INTEGER NOT NULL DEFAULT 0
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
CREATE TABLE former_uids (
    uid TEXT PRIMARY KEY,
    item INTEGER NOT NULL REFERENCES items ON DELETE CASCADE
) WITHOUT ROWID;
CREATE INDEX former_uids_by_item ON former_uids (item);
CREATE TABLE facets (
    folded_key TEXT NOT NULL,
    folded TEXT NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL,
    items INTEGER NOT NULL,
    PRIMARY KEY (folded_key, folded, key, value)
) WITHOUT ROWID;
CREATE INDEX shared_facets ON facets (folded_key, items DESC) WHERE items > 1;
CREATE TABLE texts (
    id INTEGER PRIMARY KEY REFERENCES items ON DELETE CASCADE,
    facts TEXT NOT NULL,
    files TEXT NOT NULL,
    paths TEXT NOT NULL
);
CREATE TABLE removals (id INTEGER PRIMARY KEY AUTOINCREMENT, erase_at REAL NOT NULL);
CREATE TABLE discarded_rows (
    removal INTEGER NOT NULL REFERENCES removals ON DELETE CASCADE,
    picture INTEGER NOT NULL,
    origin TEXT NOT NULL,
    kept TEXT REFERENCES footage,
    fields TEXT NOT NULL
);
CREATE INDEX discarded_rows_by_removal ON discarded_rows (removal, picture);
CREATE INDEX discarded_rows_by_kept ON discarded_rows (kept) WHERE kept IS NOT NULL;
CREATE TRIGGER removal_erased AFTER DELETE ON removals BEGIN
    UPDATE erasures SET made = made + 1;
END;
