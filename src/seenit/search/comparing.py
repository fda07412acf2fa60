"""Two photos against each other, with no collection."""

import time
from dataclasses import replace

import cv2
import numpy as np

from seenit.codes.model import Model
from seenit.codes.query import Query
from seenit.codes.views import describe
from seenit.features.geometry import corners_of
from seenit.index.snapshot import MemorySnapshot
from seenit.jit.arrays import F64
from seenit.media.given import located_name
from seenit.media.photos import Photo, PhotoSource, read_photo
from seenit.records.options import SearchOptions
from seenit.records.results import Hit, Result
from seenit.search.engine import recognise
from seenit.verify.retouching import superpose, with_exact_differences


def compare(item: PhotoSource, query: PhotoSource, model: Model | None = None) -> Result:
    """Search for `query` in a collection that holds only `item`. Hits come with their matched points."""
    model = model or Model.shipped()
    stored = read_photo(located_name(item))
    snapshot = MemorySnapshot(model, [describe(stored, model)], items=[1])
    started = time.perf_counter()
    photo = read_photo(located_name(query))
    result = recognise(Query.in_colour(photo, model), snapshot, SearchOptions(points=True))
    hits, related = (
        tuple(_sharpened(hit, stored, photo) for hit in each) for each in (result.hits, result.related)
    )
    return replace(
        result, hits=hits, related=related, query=photo.name, ms=1000 * (time.perf_counter() - started)
    )


def homography_of(hit: Hit) -> F64:
    """Return the map from a verified hit's item to the query."""
    assert hit.item_size and hit.outline
    corners = corners_of((0, 0, *hit.item_size)).astype(np.float32)
    return np.asarray(cv2.getPerspectiveTransform(corners, np.array(hit.outline, np.float32)), np.float64)


def _sharpened(hit: Hit, item: Photo, query: Photo) -> Hit:
    """A search has only the item's thumbnail. Here both pictures are at hand, and show smaller changes."""
    both = superpose(query.grey, query.size, item.grey, item.size, homography_of(hit))
    return replace(hit, source=item.name, differences=with_exact_differences(hit.differences, both))
