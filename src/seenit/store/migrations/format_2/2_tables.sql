-- What format 2 stores of vectors, videos, tracks, scans and drafts.

-- In format 1 these three tables came with the first set, so a collection may lack them.

CREATE TABLE IF NOT EXISTS vector_sets (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    bits INTEGER NOT NULL,
    dimensions INTEGER,  -- NULL for ready-made codes
    count INTEGER NOT NULL,
    largest_id INTEGER NOT NULL,  -- of all that were ever added, or -1
    removals INTEGER NOT NULL,  -- while it stays the same, blocks are only appended
    checksum INTEGER NOT NULL  -- CRC-32 of the columns above
);

CREATE TABLE IF NOT EXISTS vector_encoders (
    vector_set INTEGER PRIMARY KEY REFERENCES vector_sets ON DELETE CASCADE,
    checksum INTEGER NOT NULL,
    data BLOB NOT NULL  -- little-endian float32: ITQ's mean, then its projection, row by row
);

CREATE TABLE IF NOT EXISTS vector_blocks (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    vector_set INTEGER NOT NULL REFERENCES vector_sets ON DELETE CASCADE,
    checksum INTEGER NOT NULL,  -- CRC-32 of the blobs below, in order
    ids BLOB NOT NULL,  -- little-endian int64
    codes BLOB NOT NULL  -- one after another
);
CREATE INDEX IF NOT EXISTS vector_blocks_by_set ON vector_blocks (vector_set);

-- The files whose rows were numbered on adding, so that adding one again makes no copies.
CREATE TABLE vector_files (
    vector_set INTEGER NOT NULL REFERENCES vector_sets ON DELETE CASCADE,
    digest BLOB NOT NULL,  -- SHA-256 of the rows
    first_id INTEGER NOT NULL,
    PRIMARY KEY (vector_set, digest)
) WITHOUT ROWID;

-- Videos that have no file of their own to go back to. Each is kept for as long as any row refers to it.

CREATE TABLE footage (
    digest TEXT PRIMARY KEY,  -- SHA-256, which names the file in the folder `footage`
    bytes INTEGER NOT NULL
) WITHOUT ROWID;

-- What playing and exporting need of a video's file. A video that was added in format 1 has no row.
CREATE TABLE video_files (
    item INTEGER PRIMARY KEY REFERENCES videos ON DELETE CASCADE,
    kept TEXT REFERENCES footage,
    frame_rate REAL NOT NULL,
    first_s REAL NOT NULL,  -- when its first frame is shown
    timecode TEXT           -- of that frame, if the file has one
);
CREATE INDEX video_files_by_kept ON video_files (kept) WHERE kept IS NOT NULL;
CREATE TRIGGER video_file_erased AFTER DELETE ON video_files WHEN old.kept IS NOT NULL BEGIN
    UPDATE erasures SET made = made + 1;
END;

-- A few seconds of a video in very small pictures, by which a clip is placed in time.

CREATE TABLE filmstrips (
    item INTEGER NOT NULL REFERENCES videos ON DELETE CASCADE,
    start_s REAL NOT NULL,
    end_s REAL NOT NULL,
    checksum INTEGER NOT NULL,  -- CRC-32 of data
    data BLOB NOT NULL,
    UNIQUE (item, start_s)
);

ALTER TABLE track_files ADD COLUMN kept TEXT REFERENCES footage;
ALTER TABLE track_files ADD COLUMN bytes INTEGER;
ALTER TABLE track_samples ADD COLUMN boxes BLOB;

-- The scan log. It names an item by ids alone, so removing the item leaves nothing of it here: by its own, and by
-- that of a picture, which leads to the item that it has since been merged into.

CREATE TABLE scan_log (
    enabled INTEGER NOT NULL DEFAULT 0,
    pictures INTEGER NOT NULL DEFAULT 0,
    days INTEGER NOT NULL DEFAULT 30,
    megabytes INTEGER NOT NULL DEFAULT 200,
    scans INTEGER NOT NULL DEFAULT 0,
    content_bytes INTEGER NOT NULL DEFAULT 0
);
INSERT INTO scan_log DEFAULT VALUES;

CREATE TABLE scans (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    time REAL NOT NULL,
    kind TEXT NOT NULL,
    verdict TEXT NOT NULL,
    confidence REAL NOT NULL,
    items TEXT NOT NULL,  -- a JSON list of [item, picture]
    filtered INTEGER NOT NULL,
    state TEXT NOT NULL,
    item INTEGER,  -- what the owner says that it shows
    picture INTEGER,
    learned INTEGER NOT NULL DEFAULT 0,
    outline TEXT,  -- JSON: where the object lies in the kept photo
    alike INTEGER  -- the first scan of its group; null until it has been compared
);
CREATE INDEX scans_by_time ON scans (time);
CREATE INDEX scans_open ON scans (id) WHERE state = 'open';

CREATE TABLE scan_contents (
    scan INTEGER PRIMARY KEY REFERENCES scans ON DELETE CASCADE,
    width INTEGER,  -- null for a packet
    height INTEGER,
    checksum INTEGER NOT NULL,  -- CRC-32 of data
    data BLOB NOT NULL
);

CREATE TRIGGER scan_added AFTER INSERT ON scans BEGIN
    UPDATE scan_log SET scans = scans + 1;
END;
CREATE TRIGGER scan_content_added AFTER INSERT ON scan_contents BEGIN
    UPDATE scan_log SET content_bytes = content_bytes + length(new.data);
END;
CREATE TRIGGER scan_erased AFTER DELETE ON scans BEGIN
    UPDATE scan_log SET scans = scans - 1;
    UPDATE erasures SET made = made + 1;
END;
CREATE TRIGGER scan_content_erased AFTER DELETE ON scan_contents BEGIN
    UPDATE scan_log SET content_bytes = content_bytes - length(old.data);
    UPDATE erasures SET made = made + 1;
END;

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
