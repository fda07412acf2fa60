-- Videos that have no file of their own to go back to. Each is kept for as long as any row refers to it.

CREATE TABLE footage (
    digest TEXT PRIMARY KEY,  -- SHA-256, which names the file in the folder `footage`
    bytes INTEGER NOT NULL
) WITHOUT ROWID;
