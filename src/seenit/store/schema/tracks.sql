-- Tracks as they were read. The index is derived from them in memory.

CREATE TABLE recordings (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    revision INTEGER NOT NULL DEFAULT 0,  -- grows when objects are removed
    name TEXT NOT NULL,
    points INTEGER NOT NULL DEFAULT 0,
    about TEXT  -- the rest of a Recording, as a JSON object
);
CREATE INDEX recordings_by_name ON recordings (name);

CREATE TABLE track_files (
    id INTEGER PRIMARY KEY,
    recording INTEGER NOT NULL REFERENCES recordings ON DELETE CASCADE,
    source TEXT NOT NULL UNIQUE,
    kept TEXT REFERENCES footage,  -- for a video that cannot be played from its source
    bytes INTEGER                  -- of any video
);
CREATE INDEX track_files_by_recording ON track_files (recording);

CREATE TABLE tracks (
    id INTEGER PRIMARY KEY,
    file INTEGER NOT NULL REFERENCES track_files ON DELETE CASCADE,
    object TEXT NOT NULL,
    camera TEXT NOT NULL,
    UNIQUE (file, object, camera)
);

-- A track has a row for each stretch of its file that was read at once.
CREATE TABLE track_samples (
    track INTEGER NOT NULL REFERENCES tracks ON DELETE CASCADE,
    start_s REAL NOT NULL,
    end_s REAL NOT NULL,
    checksum INTEGER NOT NULL,
    data BLOB NOT NULL,  -- seconds, x and y of each sample, as little-endian float64
    boxes BLOB           -- from a video: left, top, width and height of each, as little-endian float32
);
CREATE INDEX track_samples_by_track ON track_samples (track);
