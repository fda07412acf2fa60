"""Bringing the regions up to date: only those that have gained or lost a photo are learned again."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from seenit.codes.local import LocalCodes
from seenit.codes.model import Model
from seenit.jit.arrays import I64
from seenit.landmarks import partition, storage
from seenit.landmarks.learning import Learned, learn_district
from seenit.landmarks.records import REACH_M
from seenit.landmarks.survey import UNASSIGNED, Photos, Survey, groups_of, points_of
from seenit.store.database import Database


@dataclass(frozen=True, eq=False)
class Plan:
    survey: Survey
    size: int  # landmarks a region
    replaced: frozenset[int]  # the regions that go
    areas: list[tuple[Photos, int]]  # photos to divide anew, and how many landmarks they may have undivided

    @classmethod
    def of(cls, survey: Survey, size: int, afresh: bool = False) -> "Plan":
        """A new photo joins the region of the nearest old one, if that is within reach."""
        photos = survey.photos
        if afresh:
            return cls(survey, size, frozenset(survey.tags), [(photos, size)] if len(photos) else [])
        new, regions = photos.regions == UNASSIGNED, photos.regions.copy()
        if new.any() and not new.all():
            points = points_of(photos.positions)
            distances, nearest = KDTree(points[~new]).query(points[new])
            regions[new] = np.where(distances <= REACH_M, regions[~new][nearest], UNASSIGNED)
        touched = survey.outdated | set(regions[new].tolist())
        areas = [
            (photos[rows], size if regions[rows[0]] == UNASSIGNED else 2 * size)  # a region may grow a little
            for rows in groups_of(regions)
            if regions[rows[0]] in touched
        ]
        return cls(survey, size, touched - {UNASSIGNED}, areas)

    @property
    def n_photos(self) -> int:
        return sum(len(photos) for photos, _ in self.areas)

    def carry_out(
        self, database: Database, model: Model, jobs: int, progress: Callable[[int, int], None] | None
    ) -> int:
        """Learn and store district by district, so that an interrupted build resumes. Count the regions."""

        def read_codes(views: I64) -> list[LocalCodes]:
            with database.read() as connection:
                return storage.read_codes(connection, views)

        def learn(district: tuple[Photos, int]) -> list[Learned]:
            return learn_district(district[0], read_codes, model, self.size, district[1])

        districts = [
            (photos[rows], limit)
            for photos, limit in self.areas
            for rows in partition.districts(photos.positions)
        ]
        done = count = 0
        with ThreadPoolExecutor(jobs, "seenit-landmarks") as pool:
            for (photos, _), regions in zip(districts, pool.map(learn, districts), strict=True):
                with database.write() as connection:
                    storage.delete_regions(connection, np.unique(photos.regions).tolist())
                    for region in regions:
                        storage.insert_region(connection, region, self.survey.edits)
                done, count = done + len(photos), count + len(regions)
                if progress:
                    progress(done, self.n_photos)
        with database.write() as connection:
            storage.delete_regions(connection, self.replaced)  # those that have no photo left
        return count
