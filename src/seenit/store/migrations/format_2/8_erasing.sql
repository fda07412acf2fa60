-- Removed means erased. Triggers count what is removed or overwritten, so that `erasing.py` knows when to
-- clear the log, and they mark or delete what was derived from it.

CREATE TABLE erasures (
    made INTEGER NOT NULL DEFAULT 0,
    flushed INTEGER NOT NULL DEFAULT 0,    -- how many had been made when the log was last emptied
    compacted INTEGER NOT NULL DEFAULT 0,  -- and when the file was last rewritten
    last_move INTEGER NOT NULL DEFAULT 0   -- state.edits after a position was last overwritten
);
INSERT INTO erasures DEFAULT VALUES;

-- Segments that are to be rewritten although they have lost no view.
CREATE TABLE stale_segments (segment INTEGER PRIMARY KEY REFERENCES segments ON DELETE CASCADE);

CREATE TRIGGER position_erased BEFORE UPDATE OF latitude, longitude ON items
WHEN old.latitude IS NOT NULL AND (old.latitude, old.longitude) IS NOT (new.latitude, new.longitude)
BEGIN
    UPDATE erasures SET made = made + 1, last_move = (SELECT edits + 1 FROM state);
    INSERT OR IGNORE INTO stale_segments SELECT segments.id FROM views JOIN segments
    ON views.id BETWEEN first_view AND last_view WHERE item = old.id;
END;

-- A region's codebooks were learned from its photos, and an outdated one's also from some that have left it.
CREATE INDEX landmark_regions_outdated ON landmark_regions (id) WHERE outdated;
CREATE TRIGGER view_erased BEFORE DELETE ON views BEGIN
    UPDATE erasures SET made = made + 1;
    DELETE FROM landmark_regions WHERE id IN (SELECT region FROM landmark_photos WHERE view = old.id);
    DELETE FROM landmark_regions WHERE outdated AND old.time_s IS NULL;
END;
CREATE TRIGGER landmark_region_erased AFTER DELETE ON landmark_regions BEGIN
    UPDATE landmark_state SET revision = revision + 1;
END;

CREATE TRIGGER item_text_erased AFTER UPDATE OF uid, label, metadata ON items
WHEN (old.uid, old.label, old.metadata) IS NOT (new.uid, new.label, new.metadata)
BEGIN
    UPDATE erasures SET made = made + 1;
END;
CREATE TRIGGER place_text_erased AFTER UPDATE OF place, route, source, latitude, longitude ON place_pictures
WHEN (old.place, old.route, old.source, old.latitude, old.longitude)
    IS NOT (new.place, new.route, new.source, new.latitude, new.longitude)
BEGIN
    UPDATE erasures SET made = made + 1;
END;
CREATE TRIGGER item_erased AFTER DELETE ON items BEGIN
    UPDATE erasures SET made = made + 1;
END;
CREATE TRIGGER place_picture_erased AFTER DELETE ON place_pictures BEGIN
    UPDATE erasures SET made = made + 1;
END;
CREATE TRIGGER recording_erased AFTER DELETE ON recordings BEGIN
    UPDATE erasures SET made = made + 1;
END;
CREATE TRIGGER track_erased AFTER DELETE ON tracks BEGIN
    UPDATE erasures SET made = made + 1;
END;
CREATE TRIGGER vector_set_erased AFTER DELETE ON vector_sets BEGIN
    UPDATE erasures SET made = made + 1;
END;
CREATE TRIGGER vector_block_erased AFTER DELETE ON vector_blocks BEGIN
    UPDATE erasures SET made = made + 1;
END;
CREATE TRIGGER vectors_erased AFTER UPDATE ON vector_blocks BEGIN
    UPDATE erasures SET made = made + 1;
END;

-- Format 1 left overwritten positions in segments, and gave large ones checksums that missed swapped words.
INSERT INTO stale_segments SELECT id FROM segments
WHERE edits < (SELECT edits FROM state) OR instr(layout, '"seal.sums"');
DELETE FROM landmark_regions WHERE outdated;
