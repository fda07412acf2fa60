-- What an item that is a video has beside its views, which are its keyframes.

CREATE TABLE videos (
    item INTEGER PRIMARY KEY REFERENCES items ON DELETE CASCADE,
    digest TEXT NOT NULL,     -- of the file; the item gets it only once all of the file has been read
    indexed_s REAL NOT NULL,  -- where a later `add` carries on
    duration_s REAL,
    overlays TEXT NOT NULL,   -- JSON: boxes of logos and clocks, in shares of the frame's sides
    damage TEXT
);

CREATE TABLE shots (
    item INTEGER NOT NULL REFERENCES videos ON DELETE CASCADE,
    start_s REAL NOT NULL,
    PRIMARY KEY (item, start_s)
) WITHOUT ROWID;

CREATE INDEX keyframes_by_time ON views (item, start_s, end_s) WHERE time_s IS NOT NULL;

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
