"""A made-up town: each building is a random picture, photographed from a few angles."""

import functools

import cv2
import numpy as np

from seenit.codes.model import Model
from seenit.codes.views import describe
from seenit.media.photos import read_photo
from seenit.records.items import Upload
from seenit.store.uploads import Described
from tests.pictures import picture

CENTRE = (48.0, 11.0)


def shot(building, number):
    """Photos 0 and 1 are for the collection; others are queries."""
    rng = np.random.default_rng([building, number])
    corners = np.float32([(0, 0), (320, 0), (320, 240), (0, 240)])
    warp = cv2.getPerspectiveTransform(corners, corners + rng.normal(0, 9, (4, 2)).astype(np.float32))
    warped = cv2.warpPerspective(picture(building), warp, (320, 240), borderMode=cv2.BORDER_REFLECT)
    return np.clip(warped * rng.uniform(0.7, 1) + rng.normal(0, 3, warped.shape), 0, 255).astype(np.uint8)


@functools.cache
def view_of(building, number):
    return describe(read_photo(shot(building, number)), Model.shipped())


def at(east_m, north_m=0.0, origin=CENTRE):
    longitude = origin[1] + east_m / 111_195 / np.cos(np.radians(origin[0]))
    return origin[0] + north_m / 111_195, float((longitude + 180) % 360 - 180)


def put_up(collection, positions, labelled=True):
    """Add two photos of each building in {building: position}."""
    uploads = (
        (
            Upload(None, f"{building}-{number}", f"house {building}" if labelled else None, {}, position),
            building,
            number,
        )
        for building, position in positions.items()
        for number in range(2)
    )
    collection.commit([Described(upload, [view_of(*which)]) for upload, *which in uploads])


def street(buildings, east_m=0.0, origin=CENTRE):
    """Put buildings 30 m apart."""
    return {building: at(east_m + 30 * place, origin=origin) for place, building in enumerate(buildings)}
