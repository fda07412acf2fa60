"""Storing a video a few keyframes at a time, so that memory is bounded and a kill undoes little.

Until its last keyframes are in, the item has no digest and no stamp. The next `add` therefore takes the file
for a changed one, and finds here that it need only carry on.
"""

import os
from collections.abc import Callable
from dataclasses import replace
from sqlite3 import Connection

from seenit.codes.model import Model
from seenit.errors import NotFoundError
from seenit.records.items import Outcome, Upload
from seenit.store.database import Database
from seenit.store.duplicates import find_twin
from seenit.store.items import require_items, update_item
from seenit.store.uploads import Described, store_upload, target_of, with_content_of
from seenit.store.views import insert_views
from seenit.video.filmstrips import write_filmstrip
from seenit.video.keeping import file_of, keeping
from seenit.video.keyframes import KeyframeBatch, KeyframeReader
from seenit.video.storage import VideoRecord, read_video_record, write_video_record


def add_video(
    database: Database,
    model: Model,
    upload: Upload,
    committed: Callable[[], None],
    open_reader: Callable[..., KeyframeReader] = KeyframeReader,
) -> Outcome:
    """Index an upload that has its digest. `committed` is called after each transaction."""
    with database.read() as connection:
        old, begun = target_of(connection, upload), _begun(connection, upload)
    if old is not None and with_content_of(old, upload):
        with keeping(database, upload) as keep, database.write() as connection:
            outcome = store_upload(connection, Described(upload, None), model)
            keep(connection)  # which brings back a copy that was lost
            return outcome
    source = file_of(upload)
    name = None if isinstance(source, str | os.PathLike) else upload.source
    with keeping(database, upload) as keep, open_reader(source, name, upload.threads, model) as reader:
        writer = _VideoWriter(model, upload, reader, begun is not None)
        for batch in reader.batches(begun.indexed_s if begun else 0.0, upload.watch):
            with database.write() as connection:
                outcome = writer.write(connection, batch)
                keep(connection)
            committed()
    return replace(outcome, status="replaced" if old and not begun else "added")


def _begun(connection: Connection, upload: Upload) -> VideoRecord | None:
    """Return how far this file has been indexed: by this run, an earlier one, or one beside it."""
    item = target_of(connection, upload)
    record = read_video_record(connection, item.id) if item else None
    return record if record and record.digest == upload.digest else None


class _VideoWriter:
    def __init__(self, model: Model, upload: Upload, reader: KeyframeReader, begun: bool) -> None:
        self._model, self._upload, self._reader, self._begun = model, upload, reader, begun

    def write(self, connection: Connection, batch: KeyframeBatch) -> Outcome:
        old = _begun(connection, self._upload) or self._begin(connection)
        self._upload, self._begun = replace(self._upload, item=old.item), True
        views = (view for view in batch.views if (view.start_s or 0) >= old.indexed_s)
        insert_views(connection, old.item, views, self._model)
        new = replace(
            old,
            indexed_s=max(old.indexed_s, batch.reached_s),
            duration_s=batch.reached_s if batch.last else old.duration_s,
            overlays=old.overlays if batch.overlays is None else batch.overlays,
            damage=batch.damage or old.damage,
        )
        write_video_record(connection, new, (start_s for start_s in batch.cuts if start_s >= old.indexed_s))
        write_filmstrip(
            connection, old.item, (each for each in batch.filmstrip if each.start_s >= old.indexed_s)
        )
        return self._finish(connection, new) if batch.last else Outcome("added")

    def _begin(self, connection: Connection) -> VideoRecord:
        """Make the item, or empty the one that the video replaces."""
        if self._begun:
            raise NotFoundError(f"{self._reader.name} was removed or replaced while it was being added.")
        unfinished = Described(
            replace(self._upload, digest=None, stamp=""), [], "video", self._reader.position
        )
        item_id = store_upload(connection, unfinished, self._model).id or 0
        return VideoRecord(item_id, self._upload.digest or "", duration_s=self._reader.duration_s)

    def _finish(self, connection: Connection, record: VideoRecord) -> Outcome:
        (old,) = require_items(connection, [record.item])
        twin = find_twin(connection, record.digest, None) if old.digest is None else None
        new = replace(self._upload.applied_to(old), digest=record.digest, stamp=self._upload.stamp)
        update_item(connection, old, new)
        blank = None if new.view else f"{self._reader.name} is blank, so nothing will be found in it."
        outcome = replace(self._upload.outcome(old, new, "added"), cause=record.damage or blank)
        return twin.noted_in(outcome) if twin else outcome
