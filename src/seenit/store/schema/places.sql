-- Pictures of places. The files in the folder places/ are derived from them.

CREATE TABLE place_state (
    revision TEXT NOT NULL,  -- random, and new with every change: it tells readers that their index is out of date
    settings TEXT NOT NULL  -- JSON
);
INSERT INTO place_state VALUES ('', '{}');

CREATE TABLE place_pictures (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    place TEXT NOT NULL,
    route TEXT,
    step INTEGER NOT NULL,  -- its order on the route
    source TEXT,
    time_s REAL,  -- of a video's frame
    stamp TEXT,  -- its file's size and modification time
    digest BLOB,  -- SHA-256 of its thumbnail, which a file, its bytes and its pixels have in common
    latitude REAL,
    longitude REAL
);
CREATE INDEX place_pictures_by_place ON place_pictures (place);
CREATE INDEX place_pictures_by_source ON place_pictures (source, time_s);
CREATE INDEX place_pictures_by_digest ON place_pictures (digest);

CREATE TABLE place_codes (
    picture INTEGER PRIMARY KEY REFERENCES place_pictures ON DELETE CASCADE,
    checksum INTEGER NOT NULL,  -- CRC-32 of the blobs below, in order
    layout_rows INTEGER NOT NULL,
    signature BLOB NOT NULL,  -- empty unless DINOv2 has seen the picture
    graph BLOB NOT NULL,
    layout BLOB NOT NULL,
    local BLOB NOT NULL,  -- the photo engine's codes
    thumbnail BLOB NOT NULL
);
