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
