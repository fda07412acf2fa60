"""The places of a collection in a folder."""

import builtins
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from sqlite3 import Connection

from seenit.codes import neural
from seenit.codes.local import LocalCodes
from seenit.codes.model import Model
from seenit.codes.query import Query
from seenit.errors import InputError, NotFoundError
from seenit.index.snapshot import Reference
from seenit.media.files import printable
from seenit.media.photos import PhotoSource, read_photo
from seenit.places import index_files, locating, storage
from seenit.places.background import background_of
from seenit.places.base import BasePlaces
from seenit.places.describing import Describer
from seenit.places.graph import Graph
from seenit.places.index import PlaceIndex
from seenit.places.records import (
    Example,
    ExampleOutcome,
    LocateOptions,
    Location,
    Place,
    Settings,
    Tuning,
    check_group,
)
from seenit.places.waypoints import Waypoints
from seenit.records.items import CheckReport
from seenit.records.options import checked_id, checked_text
from seenit.records.results import StoredView
from seenit.store.database import Database
from seenit.store.sql import LAST_ID
from seenit.system.threads import usable_cores
from seenit.verify.verifier import Verifier

_SAME_PLACE = (
    2.0  # the log-odds that two pictures share a part; things come and go, so the rest need not agree
)


class Places(BasePlaces):
    def __init__(self, database: Database, model: Callable[[], Model]) -> None:
        self._database, self._model = database, model
        self._lock = threading.Lock()
        self._extraction: dict[str | None, Describer] = {}
        self._built: tuple[str, PlaceIndex, Tuning, Waypoints] | None = None  # with its revision
        self._mapped: tuple[str, PlaceIndex, Tuning] | None = None  # the saved index, with its files' prefix

    def _describer(self, settings: Settings) -> Describer:
        if settings.neural not in self._extraction:
            self._extraction[settings.neural] = Describer(self._model(), settings.neural)
        return self._extraction[settings.neural]

    def settings(self) -> Settings:
        with self._database.read() as connection:
            return storage.read_state(connection)[1]

    def configure(self, settings: Settings) -> None:
        self._database.make()
        with self._database.read() as connection:
            same = settings == storage.read_state(connection)[1]
            if same and not (settings.neural and storage.without_signature(connection)):
                return
        self._database.require_writable()
        if (reader := self._describer(settings).neural) is not None:
            reader.load()
            self._catch_up(reader)
        with self._database.write() as connection:
            storage.write_settings(connection, settings)

    def _catch_up(self, reader: neural.NeuralConcepts) -> None:
        """Show DINOv2 the thumbnails of pictures learned without it, which are the size of its input."""
        with self._database.read() as connection:
            pictures = storage.without_signature(connection)
        for picture in pictures:
            with self._database.read() as connection:
                found = dict(storage.read_codes(connection, [picture]))
            for codes in found.values():
                grids, signature = reader.read(read_photo(codes.thumbnail).rgb)
                graph = Graph.from_bytes(codes.graph).joined(Graph.of(grids))
                updated = replace(codes, graph=graph.to_bytes(), signature=signature.tobytes())
                with self._database.write() as connection:
                    storage.write_codes(connection, picture, updated)

    def stamps(self, sources: Sequence[str]) -> dict[str, str]:
        with self._database.read() as connection:
            return storage.read_stamps(connection, [checked_text(source, "A path") for source in sources])

    def put(
        self, examples: Sequence[Example], jobs: int | None = None, settings: Settings | None = None
    ) -> builtins.list[ExampleOutcome]:
        self._database.require_writable()
        describer = self._describer(settings or self.settings())
        if describer.neural is not None:
            describer.neural.load()  # first, so that its absence is not blamed on each picture
        with ThreadPoolExecutor(jobs or usable_cores(), "seenit-places") as pool:
            encoded = list(pool.map(lambda example: self._encode(example, describer), examples))
        with self._database.write() as connection:
            return [
                ExampleOutcome(printable(str(codes)))
                if isinstance(codes, InputError)
                else storage.store(connection, example, codes)
                for example, codes in encoded
            ]

    def _encode(
        self, example: Example, describer: Describer
    ) -> tuple[Example, storage.Codes | InputError | None]:
        """Return the example, with its EXIF's position if it had none, and its codes or why it has none."""
        if example.photo is None:
            return example, None
        try:
            photo = read_photo(example.photo)
            codes = describer.codes_of(photo)
        except InputError as error:
            return example, error
        return replace(example, position=example.position or photo.position), codes

    def _current(self) -> tuple[PlaceIndex, Tuning, Waypoints, Settings]:
        with self._lock, self._database.read() as connection:
            revision, settings = storage.read_state(connection)
            if self._built is None or self._built[0] != revision:
                self._built = None  # so that its memory is free meanwhile
                index, tuning = self._up_to_date(connection, settings)
                waypoints = Waypoints(index, storage.read_waypoints(connection, index.ids.tolist()))
                self._built = revision, index, tuning, waypoints
            return *self._built[1:], settings

    def _up_to_date(self, connection: Connection, settings: Settings) -> tuple[PlaceIndex, Tuning]:
        """Add the latest pictures to the saved index or, if more has changed, build and save another."""
        if not (order := storage.read_order(connection)):
            raise NotFoundError("This collection has no places yet: `seenit places learn` adds some.")
        saved = self._load(index_files.IndexFiles.find(self._database.folder, order, settings))
        if saved and (index := index_files.extend(connection, order, settings, saved[0])):
            return index, saved[1]
        saved = self._mapped = None
        files = index_files.IndexFiles(self._database.folder, order, settings)
        built = index_files.build(connection, order, settings, lambda: background_of(self._model()))
        with suppress(InputError, OSError):  # read-only or full: it still works from memory
            files.save(*built)
        return self._load(files) or built

    def _load(self, files: index_files.IndexFiles | None) -> tuple[PlaceIndex, Tuning] | None:
        if files is None:
            return None
        if self._mapped is None or self._mapped[0] != files.prefix:
            loaded = files.load()
            self._mapped = None if loaded is None else (files.prefix, *loaded)
        return None if self._mapped is None else self._mapped[1:]

    def _saved(self, connection: Connection) -> index_files.IndexFiles | None:
        order, settings = storage.read_order(connection), storage.read_state(connection)[1]
        return index_files.IndexFiles.find(self._database.folder, order, settings)

    def tuning(self) -> Tuning:
        return self._current()[1]

    def warm(self) -> None:
        self.run_locate([self.thumbnail(int(self._current()[0].ids[0]))], LocateOptions())

    def run_locate(self, photos: Sequence[PhotoSource], options: LocateOptions) -> Location:
        started = time.perf_counter()
        check_group(len(photos), options)
        index, _, waypoints, settings = self._current()
        descriptions = (
            self._describer(settings).describe(read_photo(photo), options.fast) for photo in photos
        )
        if options.trail is None:
            answer = locating.locate(index, descriptions, self._verify, options)
        else:
            answer = locating.follow(index, next(descriptions), self._verify, options)
        return replace(waypoints.situate(*answer), ms=1000 * (time.perf_counter() - started))

    def _verify(self, query: Query, pictures: Sequence[int]) -> dict[int, int]:
        with self._database.read() as connection:
            found = list(storage.read_codes(connection, pictures))
        verifier, inliers = Verifier(query, self._model()), {}
        for picture, codes in found:
            local = LocalCodes.from_bytes(codes.local)
            matches = verifier.verify(
                Reference(StoredView(picture, picture, local.size), local), closely=False
            )
            if shared := [len(match.query_rows) for match in matches if match.kinship > _SAME_PLACE]:
                inliers[picture] = max(shared)
        return inliers

    def list(self) -> builtins.list[Place]:
        with self._database.read() as connection:
            return storage.read_places(connection)

    def remove_names(self, names: Sequence[str], pictures: Sequence[int] = ()) -> int:
        with self._database.write() as connection:
            removed = storage.remove(connection, [checked_text(name, "A name") for name in names], pictures)
            untouched = self._saved(connection)
        index_files.delete(self._database.folder, keep=untouched, unfinished=True)
        self._database.give_back_space()
        return removed

    def thumbnail(self, picture: int) -> bytes:
        picture = checked_id(picture, "A picture's id")
        with self._database.read() as connection:
            for _, codes in storage.read_codes(connection, [picture] if 0 < picture <= LAST_ID else []):
                return codes.thumbnail
        raise NotFoundError(f"There is no picture {picture} of a place.")

    def check(self, report: CheckReport) -> CheckReport:
        """Add the damage to places, or its repair, to what a check of the rest found."""
        with self._database.read() as connection:
            problems = (*report.problems, *dict.fromkeys(storage.damage(connection)))
            files = self._saved(connection)
        if problems or not files or files.load():
            return replace(report, problems=problems)
        if self._database.read_only:
            return replace(report, problems=("The index of places is damaged, and was left as it is.",))
        index_files.delete(self._database.folder)
        with self._lock:
            self._built = self._mapped = None
        self.tuning()
        return replace(
            report, repairs=(*report.repairs, "The index of places was damaged, and has been rebuilt.")
        )
