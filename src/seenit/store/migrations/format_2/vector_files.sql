-- The files whose rows were numbered on adding, so that adding one again makes no copies.
CREATE TABLE vector_files (
    vector_set INTEGER NOT NULL REFERENCES vector_sets ON DELETE CASCADE,
    digest BLOB NOT NULL,  -- SHA-256 of the rows
    first_id INTEGER NOT NULL,
    PRIMARY KEY (vector_set, digest)
) WITHOUT ROWID;
