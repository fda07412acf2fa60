"""What a map shows: the outlines of regions, and the items, gathered where they are dense."""

from sqlite3 import Connection

import cv2
import numpy as np

from seenit.errors import InputError
from seenit.jit.arrays import F64
from seenit.landmarks.records import Bounds, Region, Spot
from seenit.landmarks.survey import Survey, groups_of
from seenit.records.items import Position, display_name

_GRID = 64  # spots along the longer side of a map
_LEAST_STEP = 1e-6  # degrees

_REGIONS = """
    SELECT id, photos, landmarks, word_bits, pool_bits, 8 * length(words), 8 * length(pools), outdated
    FROM landmark_regions JOIN landmark_codebooks ON region = id ORDER BY id
"""
_WITHIN = """
    SELECT id, ifnull(label, uid) AS label, latitude, longitude,
        longitude + 360 * (longitude < :west) AS east
    FROM items WHERE latitude BETWEEN :south AND :north AND east <= :east
"""
_SPOTS = f"""
    SELECT *, (SELECT source FROM pictures WHERE item = first ORDER BY rank),
        (SELECT region FROM views JOIN landmark_photos ON view = views.id WHERE item = first)
    FROM (
        SELECT avg(latitude), avg(east), count(*), min(id) AS first, label FROM ({_WITHIN})
        GROUP BY CAST((latitude + 90) / :step AS INTEGER), CAST((east + 180) / :step AS INTEGER)
    ) ORDER BY first
"""


def read_regions(connection: Connection, survey: Survey) -> list[Region]:
    photos = survey.photos
    outlines = {photos.regions[rows[0]]: _hull(photos.positions[rows]) for rows in groups_of(photos.regions)}
    return [
        Region(
            region,
            n_photos,
            landmarks,
            code_bits={"words": bits[0], "pools": bits[1]},
            codebook_bits={"words": bits[2], "pools": bits[3]},
            outline=outlines.get(region, ()),
            outdated=bool(outdated),
        )
        for region, n_photos, landmarks, *bits, outdated in connection.execute(_REGIONS)
    ]


def _hull(positions: F64) -> tuple[Position, ...]:
    offsets = (positions - positions[0] + 180) % 360 - 180
    corners = cv2.convexHull(offsets[:, ::-1].astype(np.float32), returnPoints=False).ravel()
    return tuple(map(tuple, positions[corners].tolist()))


def read_spots(connection: Connection, bounds: Bounds | None) -> list[Spot]:
    south, west, north, east = bounds or (-90, -180, 90, 180)
    if not (-90 <= south <= north <= 90 and abs(west) <= 180 and abs(east) <= 180):
        raise InputError(f"Bounds are south, west, north and east, in degrees on the globe, not {bounds}.")
    box = {"south": south, "west": west, "north": north, "east": east + 360 * (east < west)}
    spans = f"SELECT max(latitude) - min(latitude), max(east) - min(east) FROM ({_WITHIN})"
    step = max(_LEAST_STEP, *((span or 0) / _GRID for span in connection.execute(spans, box).fetchone()))
    return [
        Spot(
            (latitude, longitude - 360 * (longitude > 180)),
            count,
            first,
            display_name(first, label, source),
            region,
        )
        for latitude, longitude, count, first, label, source, region in connection.execute(
            _SPOTS, box | {"step": step}
        )
    ]
