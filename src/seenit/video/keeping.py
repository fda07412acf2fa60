"""What is kept of a video's file as it is added: how it counts frames, and a copy if it was uploaded."""

import io
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from sqlite3 import Connection
from typing import Any

from seenit.media.playback import timebase_of
from seenit.media.video import Video
from seenit.records.items import Upload
from seenit.store.database import Database
from seenit.store.footage import staged
from seenit.store.items import require_items
from seenit.video.storage import original_of, write_video_file


def file_of(upload: Upload) -> Any:
    """Return a video's path, or its content as an open file."""
    return io.BytesIO(upload.photo) if isinstance(upload.photo, bytes) else upload.video or upload.photo


@contextmanager
def keeping(database: Database, upload: Upload) -> Iterator[Callable[[Connection], None]]:
    """Yield what to call in a transaction, once that has written the video's record."""
    source = file_of(upload)
    has_path, done = isinstance(source, str | os.PathLike), False
    with Video(source, None if has_path else upload.source, threads=1) as video:
        timebase = timebase_of(video, next(video.frames()).time_s)

    def keep(connection: Connection) -> None:
        nonlocal done
        query = "SELECT item FROM videos WHERE digest = ?"
        ids = [] if done else [item_id for (item_id,) in connection.execute(query, [upload.digest])]
        for item in require_items(connection, ids):
            kept = None
            if copy and not original_of(item):
                copy.keep(connection)
                kept = upload.digest
            write_video_file(connection, item.id, timebase, kept)
        done = True

    with ExitStack() as stack:
        copy = None if has_path else stack.enter_context(staged(database, source, upload.digest or ""))
        yield keep
