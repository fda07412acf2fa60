-- A few seconds of a video in very small pictures, by which a clip is placed in time.

CREATE TABLE filmstrips (
    item INTEGER NOT NULL REFERENCES videos ON DELETE CASCADE,
    start_s REAL NOT NULL,
    end_s REAL NOT NULL,
    checksum INTEGER NOT NULL,  -- CRC-32 of data
    data BLOB NOT NULL,
    UNIQUE (item, start_s)
);
