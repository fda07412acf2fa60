"""The landmarks of a collection in a folder."""

import threading
import time
from collections.abc import Callable
from dataclasses import replace
from sqlite3 import Connection

from seenit.codes.model import Model
from seenit.errors import CollectionError, InputError, NotFoundError
from seenit.landmarks import maps, storage
from seenit.landmarks.answering import Answerer, Recognise
from seenit.landmarks.base import BaseLandmarks, BuildProgress
from seenit.landmarks.instalments import Receipts
from seenit.landmarks.records import REGION_SIZE, Bounds, BuildReport, LandmarkOptions, Region, Reply, Spot
from seenit.landmarks.survey import Survey
from seenit.records.items import CheckReport
from seenit.records.options import check_top
from seenit.store.database import Database
from seenit.system.threads import usable_cores

_MOST_JOBS = 4  # each holds up to 400 MB
_QUICK_PHOTOS = 1000  # a search itself learns regions again if they have no more than this


class Landmarks(BaseLandmarks):
    def __init__(self, database: Database, model: Callable[[], Model], recognise: Recognise) -> None:
        super().__init__(model)
        self._database, self._recognise = database, recognise
        self._building, self._receipts = threading.Lock(), Receipts()
        self._surveyed: tuple[tuple[int, int], Survey] | None = None
        self._left_for_build: Survey | None = None

    def run_build(
        self, region_size: int | None, afresh: bool, jobs: int | None, progress: BuildProgress | None
    ) -> BuildReport:
        from seenit.landmarks.building import Plan

        started = time.perf_counter()
        with self._building:
            before = self._survey()
            if not len(before.photos) and not before.tags:
                raise InputError("No photo has a position: add some with GPS, or a list with lat and lon.")
            size = region_size or before.region_size or REGION_SIZE
            with self._database.write() as connection:
                if before.region_size is None:  # so that an interrupted first build resumes
                    storage.write_region_size(connection, size)
                storage.outdate_regions(connection, storage.damaged_regions(connection))
            plan = Plan.of(self._survey(), size, afresh or size != before.region_size)
            jobs = jobs or min(usable_cores(), _MOST_JOBS)
            learned = plan.carry_out(self._database, self._model(), jobs, progress)
            if before.region_size not in (None, size):  # only now: a rerun must still see that it is new
                with self._database.write() as connection:
                    storage.write_region_size(connection, size)
        after = self._survey()
        return BuildReport(len(after.photos), len(after.tags), learned, time.perf_counter() - started)

    def exchange(self, packet: bytes, top: int = LandmarkOptions.top) -> Reply:
        check_top(top)
        self._catch_up()
        with self._database.read() as connection:
            answerer = Answerer(connection, self._survey_of(connection), self._model(), top)
            return answerer.answer(packet, self._recognise, self._receipts)

    def codebook(self, tag: int, form: str, bits: int | None = None) -> bytes:
        LandmarkOptions(codebook=form, codebook_bits=bits)  # type: ignore[arg-type]
        with self._database.read() as connection:
            return storage.read_codebooks(connection, tag).packets[form][: bits and bits // 8]

    def regions(self) -> list[Region]:
        with self._database.read() as connection:
            return maps.read_regions(connection, self._survey_of(connection))

    def spots(self, bounds: Bounds | None = None) -> list[Spot]:
        with self._database.read() as connection:
            return maps.read_spots(connection, bounds)

    def check(self, report: CheckReport) -> CheckReport:
        """Add the damage to codebooks, or its repair, to what a check of the rest found."""
        with self._database.read() as connection:
            if not storage.damaged_regions(connection):
                return report
        if self._database.read_only or report.problems:
            return replace(report, problems=(*report.problems, "A landmark codebook is damaged."))
        self.build()
        return replace(report, repairs=(*report.repairs, "A damaged landmark codebook was learned again."))

    def _catch_up(self) -> None:
        """Learn a few changed regions again. More wait for `build`, and their queries are verified."""
        survey = self._survey()
        if survey.region_size is None:
            raise NotFoundError("The collection has no landmark codebooks yet: run `seenit landmarks build`.")
        if survey.is_current or survey is self._left_for_build or self._database.read_only:
            return
        if not self._building.acquire(blocking=False):
            return
        try:
            from seenit.landmarks.building import Plan

            plan = Plan.of(self._survey(), survey.region_size)
            if plan.n_photos > _QUICK_PHOTOS:
                self._left_for_build = survey
            else:
                plan.carry_out(self._database, self._model(), 1, None)
        except CollectionError:  # a full disk must not stop searches
            self._left_for_build = survey
        finally:
            self._building.release()

    def _survey(self) -> Survey:
        with self._database.read() as connection:
            return self._survey_of(connection)

    def _survey_of(self, connection: Connection) -> Survey:
        version, surveyed = storage.version(connection), self._surveyed
        if surveyed is None or surveyed[0] != version:
            surveyed = self._surveyed = version, storage.read_survey(connection)
        return surveyed[1]
