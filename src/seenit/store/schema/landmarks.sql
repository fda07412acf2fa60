-- Regions of geotagged photos, and their codebooks. All of it can be learned again from the catalogue.

CREATE TABLE landmark_state (
    revision INTEGER NOT NULL DEFAULT 0,  -- grows whenever a region comes or goes
    region_size INTEGER                   -- landmarks; NULL until the first build
);
INSERT INTO landmark_state DEFAULT VALUES;

-- A region never changes. Learning it again replaces it with one of another id and tag.
CREATE TABLE landmark_regions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    tag INTEGER NOT NULL UNIQUE,          -- names its codebooks on the wire
    outdated INTEGER NOT NULL DEFAULT 0,  -- a photo has since been removed, relabelled or moved
    photos INTEGER NOT NULL,
    landmarks INTEGER NOT NULL,
    word_bits INTEGER NOT NULL,           -- the first code of each form
    pool_bits INTEGER NOT NULL
);

CREATE TABLE landmark_codebooks (
    region INTEGER PRIMARY KEY REFERENCES landmark_regions ON DELETE CASCADE,
    checksum INTEGER NOT NULL,  -- CRC-32 of the blobs below, in order
    words BLOB NOT NULL,        -- as sent to a device
    pools BLOB NOT NULL,
    weights BLOB NOT NULL,      -- float32 (landmarks + 1, words): what decodes a code of words
    owners BLOB NOT NULL        -- a byte for each pool: its landmark
);

CREATE TABLE landmark_photos (
    view INTEGER PRIMARY KEY REFERENCES views ON DELETE CASCADE,
    region INTEGER NOT NULL REFERENCES landmark_regions ON DELETE CASCADE,
    landmark INTEGER NOT NULL,  -- its number in the region, or -1 if the codebooks leave it out
    typicality REAL NOT NULL    -- orders a landmark's photos
);
CREATE INDEX landmark_photos_by_region ON landmark_photos (region);

CREATE TRIGGER landmark_photo_removed AFTER DELETE ON landmark_photos BEGIN
    UPDATE landmark_regions SET outdated = 1 WHERE id = old.region;
END;
CREATE TRIGGER landmark_item_edited AFTER UPDATE OF label, latitude, longitude ON items
WHEN (old.label, old.latitude, old.longitude) IS NOT (new.label, new.latitude, new.longitude)
BEGIN
    DELETE FROM landmark_photos WHERE view IN (SELECT id FROM views WHERE item = new.id);
END;
