"""The steps of a reread.

With the same model, each batch of pictures is replaced as soon as it has been read, so it may stop anywhere.
Codes of two models cannot be searched together, so those of another wait as drafts, and take over at once.
Whoever has the collection open holds its model in memory, so that is done only while nobody else has.
"""

from collections import Counter
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from sqlite3 import Connection
from typing import TYPE_CHECKING, Literal

from seenit.collection.rereading import drafts, storage, wording
from seenit.collection.rereading.models import ModelChange
from seenit.collection.rereading.originals import Originals
from seenit.collection.rereading.places import read_place, read_place_thumbnail
from seenit.collection.rereading.readings import NewViews, read_still, read_thumbnails, read_video
from seenit.errors import CollectionError, InputError
from seenit.media.files import printable
from seenit.places import index_files
from seenit.places import storage as place_storage
from seenit.places.describing import Describer
from seenit.places.storage import Codes
from seenit.records.items import Item
from seenit.records.rereading import RereadReport, RereadRequest, UnreadPicture
from seenit.records.steps import Steps
from seenit.store.footage import kept_file
from seenit.store.items import find_pictures
from seenit.store.locks import FolderLock
from seenit.store.sql import AMONG, as_list, integers, scalar
from seenit.store.upkeep import Upkeep
from seenit.system.threads import usable_cores
from seenit.video.storage import read_video_record

if TYPE_CHECKING:
    from seenit.collection.local import Collection

_BATCH = 64  # pictures to a transaction
_SLACK_S = 1.0  # by which decoders disagree on where a video ends


@dataclass(frozen=True, eq=False)
class _Read:
    """What became of one picture."""

    owner: int  # its last view, or its id as a picture of a place
    content: NewViews | Codes | None = None  # unless nothing is to be written
    unread: UnreadPicture | None = None
    counts_as: Literal["reread", "unchanged", "from_thumbnails", "unread"] = "reread"


class Rereader:
    """One run. `reopen` makes the collection take up a new model, and is None if it cannot."""

    def __init__(
        self,
        collection: "Collection",
        request: RereadRequest,
        upkeep: Upkeep,
        reopen: Callable[[], Upkeep] | None,
    ) -> None:
        self._collection, self._database, self._request = collection, collection.database, request
        self._upkeep, self._reopen = upkeep, reopen
        self._change = ModelChange.of(collection.model, request.model)
        self._originals = Originals(request.look_in, request.served)
        self._jobs = request.jobs or usable_cores()
        self._counts, self._unread = Counter[str](), list[UnreadPicture]()
        self._steps = Steps(0, 0)

    def run(self) -> Iterator[Steps | RereadReport]:
        """Yield progress, and last the report. No transaction is open meanwhile."""
        self._database.require_writable()
        with self._database.explained(), FolderLock(self._database.folder / "reread.lock").held(0) as held:
            if not held:
                raise CollectionError(f"{self._database.folder} is being read again already: wait for that.")
            yield from self._read_all()
            to_do = self._change_over() if self._change.parts else None
        if to_do is None:
            self._derive()
        model: Literal["same", "replaced", "waiting"] = "same"
        if self._change.parts:
            model = "waiting" if to_do else "replaced"
        counts = self._counts
        yield RereadReport(
            model,
            counts["reread"],
            counts["unchanged"],
            counts["from_thumbnails"],
            tuple(self._unread),
            wording.summary_of(model, counts, len(self._unread), to_do),
        )

    def _read_all(self) -> Iterator[Steps]:
        with self._database.write() as connection:
            drafts.drop_unusable(connection, self._change)
            pictures = integers(connection, "SELECT id FROM pictures ORDER BY id").tolist()
            # Nothing tells whether a client sent the path of a place's picture, so a server leaves those.
            query = "SELECT id FROM place_pictures WHERE NOT ? ORDER BY id"
            places = integers(connection, query, [self._request.served]).tolist()
            neural = place_storage.read_state(connection)[1].neural
        self._steps = Steps(0, len(pictures) + len(places))
        yield self._steps
        describer = Describer(self._change.model, neural) if places else None
        if describer and describer.neural:
            describer.neural.load()  # first, so that its absence is not blamed on each picture
        with ThreadPoolExecutor(self._jobs, "seenit-reread") as pool:
            for start in range(0, len(pictures), _BATCH):
                ids = pictures[start : start + _BATCH]
                stills, videos = self._due(ids)
                yield self._write(list(pool.map(self._read_still, stills)), len(ids) - len(videos))
                for video in videos:
                    yield self._write([(yield from self._read_video(video))], 1)
            for start in range(0, len(places), _BATCH):
                ids = places[start : start + _BATCH]
                with self._database.read() as connection:
                    query = f"SELECT id, place, source, time_s FROM place_pictures WHERE id {AMONG}"
                    rows = connection.execute(query, [as_list(ids)]).fetchall()
                assert describer is not None
                reads = pool.map(lambda row: self._read_place(describer, *row), rows)
                yield self._write([read for read in reads if read], len(ids))

    def _due(self, ids: Sequence[int]) -> tuple[list[tuple[Item, int]], list[tuple[Item, int]]]:
        """Return the stills and the videos that have yet to be read, each with its last view."""
        stills, videos = list[tuple[Item, int]](), list[tuple[Item, int]]()
        with self._database.read() as connection:
            for item in find_pictures(connection, "id", ids):
                if (last := storage.last_view(connection, item.shown.id)) is None:
                    continue
                if drafts.has_draft(connection, "view", last):
                    self._counts["reread"] += 1
                else:
                    (videos if item.kind == "video" else stills).append((item, last))
        return stills, videos

    def _read_still(self, due: tuple[Item, int]) -> _Read:
        item, last = due
        try:
            with self._originals.of_picture(item, item.digest) as path:
                reading = read_still(path, item.shown, self._change.model)
        except InputError as error:
            return self._without_file(item, last, error)
        with self._database.read() as connection:
            lost = storage.stored_pages(connection, item.shown.id) - {view.page for view in reading.views}
        if lost:
            return self._without_file(item, last, InputError(f"Its page {min(lost)} can no longer be read."))
        return self._with_file(item, last, reading)

    def _read_video(self, due: tuple[Item, int]) -> Generator[Steps, None, _Read]:
        item, last = due
        with self._database.read() as connection:
            record = read_video_record(connection, item.id)
            digest = scalar(connection, "SELECT kept FROM video_files WHERE item = ?", [item.id])
        kept = kept_file(self._database.folder, digest)
        try:
            with self._originals.of_picture(item, record.digest if record else None, kept) as path:
                reading = yield from read_video(path, self._change.model, self._jobs, self._steps)
            if record and reading.video and reading.video["indexed_s"] < record.indexed_s - _SLACK_S:
                raise InputError("Its end can no longer be read.")
        except InputError as error:
            return self._without_file(item, last, error)
        return self._with_file(item, last, reading)

    def _with_file(self, item: Item, last: int, reading: NewViews) -> _Read:
        with self._database.read() as connection:
            same = not self._change.parts and storage.is_stored(connection, item.id, item.shown.id, reading)
        return _Read(last, counts_as="unchanged") if same else _Read(last, reading)

    def _without_file(self, item: Item, last: int, cause: InputError) -> _Read:
        unread = UnreadPicture(item.id, item.name, item.source, printable(str(cause)))
        if not self._takes_thumbnails(self._change.outdates_items):
            return _Read(last, None, unread, "unread")
        try:
            with self._database.read() as connection:
                stored = storage.stored_views(connection, item.shown.id)
                return _Read(
                    last, read_thumbnails(stored, item.shown, self._change), unread, "from_thumbnails"
                )
        except InputError as error:
            return _Read(last, None, replace(unread, cause=f"{unread.cause} {error}"), "unread")

    def _read_place(
        self, describer: Describer, picture: int, place: str, source: str | None, time_s: float | None
    ) -> _Read | None:
        with self._database.read() as connection:
            if drafts.has_draft(connection, "place_picture", picture):
                return _Read(picture)
            if (stored := dict(place_storage.read_codes(connection, [picture])).get(picture)) is None:
                return None
        try:
            codes = read_place(stored, source, time_s, self._originals, describer)
        except InputError as error:
            unread = UnreadPicture(None, place, source, printable(str(error)))
            if not self._takes_thumbnails(outdated := self._change.outdates_places):
                return _Read(picture, None, unread, "unread")
            codes = read_place_thumbnail(stored, describer) if outdated else stored
            return _Read(picture, codes, unread, "from_thumbnails")
        if codes == stored and not self._change.parts:
            return _Read(picture, counts_as="unchanged")
        return _Read(picture, codes)

    def _takes_thumbnails(self, with_loss: bool) -> bool:
        return bool(self._change.parts) and (self._request.from_thumbnails or not with_loss)

    def _write(self, reads: Sequence[_Read], steps: int) -> Steps:
        """What has been changed or removed since it was read is left alone, and not counted."""
        done = [read for read in reads if read.content is None]
        if len(done) < len(reads):
            with self._database.write() as connection:
                done = [read for read in reads if self._store(connection, read)]
            self._upkeep.catch_up(busy=True)
        self._counts.update(read.counts_as for read in done)
        self._unread += (read.unread for read in done if read.unread)
        self._steps = replace(self._steps, done=self._steps.done + steps)
        return self._steps

    def _store(self, connection: Connection, read: _Read) -> bool:
        if read.content is None:
            return True
        if self._change.parts:
            return drafts.write_draft(connection, read.owner, read.content, self._change, not read.unread)
        if isinstance(read.content, NewViews):
            return storage.replace_views(connection, read.owner, read.content, self._change.model)
        place_storage.write_codes(connection, read.owner, read.content)
        return True

    def _change_over(self) -> str | None:
        """Replace the model, or return what the user must do first."""
        if self._request.served or self._reopen is None:
            return wording.SERVED if self._request.served else wording.CLUSTERED
        if self._counts["unread"]:
            return wording.UNREADABLE if self._request.from_thumbnails else wording.WITHOUT_FILES
        self._upkeep.wait()
        with self._database.alone() as connection:
            if connection is None:
                return wording.IN_USE
            if scalar(connection, "SELECT 1 FROM removals"):  # which would bring back codes of the old model
                return wording.UNDOABLE
            if not drafts.are_complete(connection):
                return wording.CHANGING
            index_files.delete(self._database.folder)
            drafts.take_over(connection, self._change.model)
        self._upkeep = self._reopen()
        return None

    def _derive(self) -> None:
        """Make what follows from the codes now, or the next searches would have to."""
        collection = self._collection
        self._upkeep.rebuild([])
        self._upkeep.catch_up()
        self._upkeep.give_back_space()
        with collection.database.read() as connection:
            has_places = scalar(connection, "SELECT 1 FROM place_pictures")
            had_landmarks = scalar(connection, "SELECT region_size FROM landmark_state")
        if has_places:
            collection.places.tuning()
        if had_landmarks:
            with suppress(InputError):  # no photo has a position any more
                collection.landmarks.build(jobs=self._request.jobs)
