ALTER TABLE track_files ADD COLUMN kept TEXT REFERENCES footage;
ALTER TABLE track_files ADD COLUMN bytes INTEGER;
ALTER TABLE track_samples ADD COLUMN boxes BLOB;
