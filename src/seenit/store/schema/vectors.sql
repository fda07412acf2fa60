-- Sets of the user's own vectors.

CREATE TABLE vector_sets (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    bits INTEGER NOT NULL,
    dimensions INTEGER,  -- NULL for ready-made codes
    count INTEGER NOT NULL,
    largest_id INTEGER NOT NULL,  -- of all that were ever added, or -1
    removals INTEGER NOT NULL,  -- while it stays the same, blocks are only appended
    checksum INTEGER NOT NULL  -- CRC-32 of the columns above
);

CREATE TABLE vector_encoders (
    vector_set INTEGER PRIMARY KEY REFERENCES vector_sets ON DELETE CASCADE,
    checksum INTEGER NOT NULL,
    data BLOB NOT NULL  -- little-endian float32: ITQ's mean, then its projection, row by row
);

CREATE TABLE vector_blocks (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    vector_set INTEGER NOT NULL REFERENCES vector_sets ON DELETE CASCADE,
    checksum INTEGER NOT NULL,  -- CRC-32 of the blobs below, in order
    ids BLOB NOT NULL,  -- little-endian int64
    codes BLOB NOT NULL  -- one after another
);
CREATE INDEX vector_blocks_by_set ON vector_blocks (vector_set);

-- The files whose rows were numbered on adding, so that adding one again makes no copies.
CREATE TABLE vector_files (
    vector_set INTEGER NOT NULL REFERENCES vector_sets ON DELETE CASCADE,
    digest BLOB NOT NULL,  -- SHA-256 of the rows
    first_id INTEGER NOT NULL,
    PRIMARY KEY (vector_set, digest)
) WITHOUT ROWID;
