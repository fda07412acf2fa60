-- A cluster begins its journal again, now one that trims itself, and then copies its shards anew.
DROP TRIGGER IF EXISTS journal_insert_on_items;
DROP TRIGGER IF EXISTS journal_update_on_items;
DROP TRIGGER IF EXISTS journal_delete_on_items;
DROP TRIGGER IF EXISTS journal_insert_on_views;
DROP TRIGGER IF EXISTS journal_delete_on_views;
DROP TRIGGER IF EXISTS journal_insert_on_videos;
DROP TRIGGER IF EXISTS journal_update_on_videos;
DROP TABLE IF EXISTS journal;
