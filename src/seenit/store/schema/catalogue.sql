-- Items, their views and their codes. Triggers keep the counts, so that no reader has to scan for them.

CREATE TABLE model (checksum INTEGER NOT NULL, data BLOB NOT NULL);

CREATE TABLE state (
    generation INTEGER NOT NULL DEFAULT 0,  -- grows with every change that a search could notice
    edits INTEGER NOT NULL DEFAULT 0,       -- grows when an item's label, metadata or position changes
    items INTEGER NOT NULL DEFAULT 0,
    views INTEGER NOT NULL DEFAULT 0,
    thumbnail_bytes INTEGER NOT NULL DEFAULT 0
);
INSERT INTO state DEFAULT VALUES;

CREATE TABLE items (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    uid TEXT,
    label TEXT,
    metadata TEXT NOT NULL,  -- a JSON object
    latitude REAL,
    longitude REAL,
    added REAL NOT NULL,
    checksum INTEGER NOT NULL,  -- CRC-32 of latitude and longitude
    edited INTEGER,  -- state.edits after its last edit
    history TEXT NOT NULL  -- JSON: field -> source -> a fingerprint of what that last gave
);
CREATE UNIQUE INDEX items_by_uid ON items (uid) WHERE uid IS NOT NULL;
CREATE INDEX items_by_edit ON items (edited) WHERE edited IS NOT NULL;

-- Each item's uid, label and metadata once more, as the text that filters compare.
CREATE TABLE tags (
    key TEXT NOT NULL,
    value TEXT NOT NULL,
    item INTEGER NOT NULL,
    PRIMARY KEY (key, value, item)
) WITHOUT ROWID;

-- A view never changes. Replacing a picture, or giving it to another item, makes views with higher ids.
CREATE TABLE views (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    item INTEGER NOT NULL REFERENCES items ON DELETE CASCADE,
    width INTEGER NOT NULL,
    height INTEGER NOT NULL,
    fingerprint INTEGER NOT NULL,
    time_s REAL,
    start_s REAL,
    end_s REAL,
    checksum INTEGER NOT NULL,  -- CRC-32 of item, width, height, the three times, and any page and region
    picture INTEGER REFERENCES pictures ON DELETE CASCADE,
    page INTEGER,  -- from 1, in a document
    region_x INTEGER,  -- these four are NULL unless it shows only a part of its picture or page
    region_y INTEGER,
    picture_width INTEGER,
    picture_height INTEGER
);
CREATE INDEX views_by_item ON views (item);
CREATE INDEX views_by_band_0 ON views (fingerprint & 2097151, fingerprint) WHERE time_s IS NULL;
CREATE INDEX views_by_band_1 ON views (fingerprint >> 21 & 2097151, fingerprint) WHERE time_s IS NULL;
CREATE INDEX views_by_band_2 ON views (fingerprint >> 42 & 2097151, fingerprint) WHERE time_s IS NULL;

CREATE TABLE channels (
    name TEXT PRIMARY KEY,
    digest TEXT,  -- of the model part that makes it
    views INTEGER NOT NULL DEFAULT 0
) WITHOUT ROWID;

CREATE TABLE codes (
    view INTEGER NOT NULL REFERENCES views ON DELETE CASCADE,
    channel TEXT NOT NULL,
    checksum INTEGER NOT NULL,  -- CRC-32 of data
    data BLOB NOT NULL,
    UNIQUE (view, channel)
);

CREATE TABLE thumbnails (
    view INTEGER PRIMARY KEY REFERENCES views ON DELETE CASCADE,
    checksum INTEGER NOT NULL,
    data BLOB NOT NULL
);

-- Each segment file holds the views that had ids in its range when it was written. Ranges never overlap.
CREATE TABLE segments (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    first_view INTEGER NOT NULL UNIQUE,
    last_view INTEGER NOT NULL,
    views INTEGER NOT NULL,
    removed INTEGER NOT NULL,  -- how many of them are in removed_views
    edits INTEGER NOT NULL,    -- state.edits when their positions were copied
    size INTEGER NOT NULL,     -- the file's bytes
    checksum INTEGER NOT NULL, -- the file's CRC-32
    layout TEXT NOT NULL       -- JSON: array name -> [offset, dtype, shape]
);

-- Views that are gone but still lie in a segment.
CREATE TABLE removed_views (view INTEGER PRIMARY KEY);

CREATE TRIGGER item_added AFTER INSERT ON items BEGIN
    UPDATE state SET items = items + 1;
END;
CREATE TRIGGER item_removed AFTER DELETE ON items BEGIN
    UPDATE state SET items = items - 1;
END;
CREATE TRIGGER item_edited AFTER UPDATE OF uid, label, metadata, latitude, longitude ON items
WHEN (old.uid, old.label, old.metadata, old.latitude, old.longitude)
    IS NOT (new.uid, new.label, new.metadata, new.latitude, new.longitude)
BEGIN
    UPDATE state SET generation = generation + 1, edits = edits + 1;
    UPDATE items SET edited = (SELECT edits FROM state) WHERE id = new.id;
END;

CREATE TRIGGER view_added AFTER INSERT ON views BEGIN
    UPDATE state SET generation = generation + 1, views = views + 1;
END;
CREATE TRIGGER view_removed AFTER DELETE ON views BEGIN
    UPDATE state SET generation = generation + 1, views = views - 1;
    UPDATE segments SET removed = removed + 1 WHERE old.id BETWEEN first_view AND last_view;
    INSERT INTO removed_views SELECT old.id FROM segments WHERE old.id BETWEEN first_view AND last_view;
END;

CREATE TRIGGER codes_added AFTER INSERT ON codes BEGIN
    UPDATE channels SET views = views + 1 WHERE name = new.channel;
END;
CREATE TRIGGER codes_removed AFTER DELETE ON codes BEGIN
    UPDATE channels SET views = views - 1 WHERE name = old.channel;
END;

CREATE TRIGGER thumbnail_added AFTER INSERT ON thumbnails BEGIN
    UPDATE state SET thumbnail_bytes = thumbnail_bytes + length(new.data);
END;
CREATE TRIGGER thumbnail_removed AFTER DELETE ON thumbnails BEGIN
    UPDATE state SET thumbnail_bytes = thumbnail_bytes - length(old.data);
END;

CREATE TRIGGER segment_added AFTER INSERT ON segments BEGIN
    UPDATE state SET generation = generation + 1;
END;
CREATE TRIGGER segment_removed AFTER DELETE ON segments BEGIN
    UPDATE state SET generation = generation + 1;
    DELETE FROM removed_views WHERE view BETWEEN old.first_view AND old.last_view;
END;
