-- Pictures of places may have a position.

ALTER TABLE place_pictures ADD COLUMN latitude REAL;
ALTER TABLE place_pictures ADD COLUMN longitude REAL;
