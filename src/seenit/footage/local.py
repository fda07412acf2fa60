"""The footage of a collection in a folder."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from sqlite3 import Connection
from typing import TYPE_CHECKING, BinaryIO

from seenit.errors import InputError, NotFoundError
from seenit.footage.base import BaseFootage
from seenit.footage.records import Excerpt, ExportFormat, FollowRequest, FrameOutline
from seenit.media.playback import FootageFile, Playback, describe, timebase_of
from seenit.records.items import CheckReport, Item, file_name
from seenit.records.options import checked_id
from seenit.store import footage
from seenit.store.database import Database
from seenit.store.items import require_items
from seenit.video.storage import read_timebase, read_video_record, video_file

if TYPE_CHECKING:
    from seenit.codes.model import Model
    from seenit.footage.exports import SourceVideo


class Footage(BaseFootage):
    def __init__(self, database: Database, model: Callable[[], "Model"]) -> None:
        self._database, self._model = database, model

    def file(self, item_id: int) -> FootageFile:
        """Return the file that a video is played from."""
        with self._database.read() as connection:
            (item,) = require_items(connection, [checked_id(item_id)])
            if (file := self._file(connection, item)) is None:
                raise NotFoundError(f"The collection does not have a video file for item {item.id}.")
        return file

    def kept(self, digest: str) -> str:
        """Return the path of a kept video, for a backup."""
        if (path := footage.kept_file(self._database.folder, digest)) is None:
            raise NotFoundError("The collection keeps no video with that digest.")
        return str(path)

    def about(self, item_id: int) -> Playback:
        return describe(self.file(item_id))

    def write_clip(self, excerpt: Excerpt, target: BinaryIO) -> None:
        from seenit.media.transcoding import write_clip

        write_clip(self.file(excerpt.id), excerpt.start_s, excerpt.end_s, target)

    def run_export(self, excerpts: Sequence[Excerpt], format: ExportFormat, named: bool = True) -> bytes:
        """Unless `named`, a video goes by its label or its id, and nothing tells of its file."""
        from seenit.footage.exports import WRITERS, Cut

        with self._database.read() as connection:
            items = require_items(connection, list({checked_id(each.id) for each in excerpts}))
            reels = {item.id: self._reel(connection, item, named) for item in items}
        return WRITERS[format]([Cut.of(each, reels[each.id]) for each in excerpts])

    def run_follow(self, item_id: int, request: FollowRequest) -> list[FrameOutline]:
        from seenit.footage.following import follow

        return follow(self.file(item_id), request, self._model())

    def check(self, report: CheckReport) -> CheckReport:
        """Read each kept video, and delete what a killed process left behind."""
        found, problems = footage.faults(self._database), []
        with self._database.read() as connection:
            for digest, fault in found.items():
                rows = connection.execute("SELECT item FROM video_files WHERE kept = ?", [digest]).fetchall()
                items = require_items(connection, [item_id for (item_id,) in rows])
                names = ", ".join(f"{file_name(item.source) or item.name} (item {item.id})" for item in items)
                problems.append(
                    f"The kept video {names or digest} {fault}: "
                    f"upload it again, or copy footage/{digest} from a backup."
                )
        if not (self._database.read_only or report.problems):
            with self._database.write() as connection:
                footage.delete_strays(connection, self._database.folder)
        return replace(report, problems=(*report.problems, *problems))

    def _file(self, connection: Connection, item: Item) -> FootageFile | None:
        record = read_video_record(connection, item.id)
        if record is None or (path := video_file(connection, self._database.folder, item)) is None:
            return None
        return FootageFile(
            path, file_name(item.source) or item.name, record.duration_s if item.digest else None
        )

    def _reel(self, connection: Connection, item: Item, named: bool) -> "SourceVideo":
        from seenit.footage.exports import SourceVideo

        if (record := read_video_record(connection, item.id)) is None:
            raise InputError(f"Item {item.id} is not a video.")
        timebase = read_timebase(connection, item.id)
        if timebase is None and (file := self._file(connection, item)):  # it was added in format 1
            with file.open() as video:
                timebase = timebase_of(video, next(video.frames()).time_s)
        shown = item if named else replace(item, source=None)
        return SourceVideo(
            file_name(shown.source) or shown.name, item.label, shown.source, record.duration_s, timebase
        )
