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
